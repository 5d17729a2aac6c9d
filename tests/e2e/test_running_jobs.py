"""Jobs that the real operator deployed before the webhook was installed and their namespace became restricted.

The tests share two jobs, and run in order: those that replace a pod come last.
"""

import copy

import pytest

from support import updates, upstream
from support.kube import eventually
from support.operated import VENDOR_IMAGE, Operated, application, main_container
from support.webhook import is_carried

USERS = {"official": 9999, "vendor": 186}
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


class Existing(Operated):
    """Remembers the spec that its owner last sent, and the pods that it had before the install."""

    def __init__(self, namespace, deployment):
        super().__init__(namespace, deployment["metadata"]["name"])
        self.spec = deployment["spec"]
        updates.prepare(self.spec)
        namespace.create_without_warning(deployment)

    def remember_pods(self):
        self.await_running()
        self.await_checkpoint()
        self.first_lives = self.lives()
        assert len(self.first_lives) == 2

    def assert_undisturbed(self):
        self.await_running()
        assert self.lives() == self.first_lives
        assert self.checkpoints()["counts"]["restored"] == 0


@pytest.fixture(scope="module")
def jobs(site):
    """`official` starts as root, so its new pods need the webhook. `vendor` passes restricted by itself."""
    site.start_operator()
    official, vendor = application("official"), application("vendor")
    vendor["spec"]["image"] = VENDOR_IMAGE
    main_container(vendor["spec"])["securityContext"] = copy.deepcopy(RESTRICTED)
    jobs = {job.name: job for job in (Existing(site.jobs, official), Existing(site.jobs, vendor))}
    for job in jobs.values():
        job.remember_pods()

    site.install_webhook()
    site.restrict()
    return jobs


@pytest.mark.parametrize("name", USERS)
def test_a_job_keeps_its_pods_and_its_user_and_goes_on_checkpointing(jobs, name):
    job = jobs[name]

    job.await_checkpoint()
    job.assert_undisturbed()
    assert job.user("jobmanager") == job.user("taskmanager") == USERS[name]


@pytest.mark.parametrize("update", updates.IGNORED)
def test_an_update_that_the_operator_ignores_is_stored_as_sent_and_keeps_the_pods(jobs, update):
    for job in jobs.values():
        generation = job.stored()["metadata"]["generation"]
        update(job.spec)
        stored = job.replace_spec(job.spec)

        assert stored["metadata"]["generation"] > generation
        assert stored["spec"] == job.spec
        job.assert_undisturbed()


def test_an_annotation_that_asks_for_nothing_keeps_the_pods(site, jobs):
    for job in jobs.values():
        before = job.stored()["spec"]
        site.jobs.kubectl("annotate", "flinkdeployment", job.name, "flink-admission/harden=false")

        assert job.stored()["spec"] == before
        job.assert_undisturbed()


@pytest.mark.parametrize("name", USERS)
def test_a_replaced_task_manager_keeps_its_user_and_goes_on_checkpointing(site, jobs, name):
    job = jobs[name]
    last = job.await_checkpoint()
    (old,) = job.pods("taskmanager")
    site.jobs.kubectl("delete", "pod", old["metadata"]["name"])

    restored = eventually("the job to be restored", lambda: job.checkpoints()["latest"]["restored"])
    assert restored["id"] >= last["id"]
    job.await_checkpoint()
    assert job.user("taskmanager") == USERS[name]
    assert old["metadata"]["uid"] not in job.lives()
    assert job.pods("jobmanager")[0]["metadata"]["uid"] in job.first_lives


def test_a_savepoint_upgrade_finishes_and_brings_our_keys(site, jobs):
    job = jobs["official"]
    job.spec["job"]["upgradeMode"] = "savepoint"
    job.spec["flinkConfiguration"]["pipeline.name"] = "upgraded"

    assert is_carried(job.replace_spec(job.spec))
    job.await_running()
    assert not job.lives().keys() & job.first_lives.keys()
    restored = job.checkpoints()["latest"]["restored"]
    assert restored["is_savepoint"]
    job.await_checkpoint()
    assert job.user("jobmanager") == job.user("taskmanager") == USERS["official"]
    # From this release the operator records the savepoint, once it has already stopped the job.
    if upstream.is_at_least("1.10.0"):
        (snapshot,) = site.jobs.items("flinkstatesnapshots")
        assert snapshot["spec"]["jobReference"]["name"] == job.name
        assert snapshot["spec"]["savepoint"]["path"] == restored["external_path"]
