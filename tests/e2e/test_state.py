"""A few edits of a stateful job on the real operator, and an outage of the webhook. test_updates.py has every edit.

The tests share one standalone job, and run in order.
"""

import pytest

from support import upstream
from support.cases import merged
from support.counted import Counted
from support.kube import eventually
from support.operated import counter


@pytest.fixture(scope="module")
def job(site):
    site.start_operator()
    site.install_webhook()
    job = Counted(site, merged(counter("orders"), {"spec": {"mode": "standalone"}}))
    job.step({}, "create", "empty")
    return job


def test_a_dropped_mode_is_denied_and_would_lose_the_state(job):
    job.step({"restartNonce": 1, "job": {"upgradeMode": None}}, "restart", "empty", denied_by="change/mode-dropped")
    job.step({"job": {"upgradeMode": "savepoint"}}, "none", "kept")


def test_a_savepoint_upgrade_finishes_with_its_state_while_no_replica_answers(site, job):
    # The operator is held back, so that every step of the upgrade falls in the outage.
    site.operator.stop()
    job.apply({"restartNonce": 2}, ("restart", "savepoint"))
    site.webhook.scale(0)
    eventually("every replica to be gone", lambda: not site.webhook.pods())
    site.operator.start()

    assert job.await_start() == "savepoint"
    if upstream.is_at_least("1.10.0"):
        (snapshot,) = site.jobs.items("flinkstatesnapshots")
        assert snapshot["spec"]["savepoint"]["path"] == job.restored
    assert "failed calling webhook" in site.jobs.refusal(counter("new"))


def test_deleting_it_gets_a_warning(site, job):
    site.webhook.scale(1)
    eventually("a replica to answer", lambda: not site.jobs.refusal(counter("new")))
    job.delete_with_a_warning()
