"""The background audit, beside the real operator and under a running job."""

import re
import time

import requests

from support.kube import eventually, run
from support.operated import Operated, application

INTERVAL = 5
# A round, and this test's own polling, on a busy machine.
SLACK = 10
RULE = "rbac/jobmanager"


class Audit:
    def __init__(self, site, job):
        self.release, self.job = site.webhook, job

    def metric(self, pod, series):
        """A replica that does not answer, and a series that is absent, count as 0."""
        try:
            text = requests.get(f"http://{pod['status']['podIP']}:8080/metrics", timeout=5).text
        except (KeyError, requests.RequestException):
            return 0
        found = re.search(rf"^flink_admission_audit_{re.escape(series)} (\d+)$", text, re.MULTILINE)
        return int(found[1]) if found else 0

    def total(self, series):
        return sum(self.metric(pod, series) for pod in self.release.pods())

    def affected(self):
        return self.total(f'resources{{namespace="{self.job.namespace.name}",rule="{RULE}",severity="deny"}}')

    def holder(self):
        return self.release.namespace.find("lease", self.release.name)["spec"].get("holderIdentity")

    def leader(self):
        """The pod that audits, once it has finished a round."""

        def find():
            return [pod for pod in self.release.pods() if self.metric(pod, "judged_resources")]

        (pod,) = eventually("a replica to audit", find)
        return pod

    def events(self):
        """The type and the count of each Event on the job about the rule. The binding's loss breaks others too."""
        selector = f"--field-selector=involvedObject.name={self.job.name},source=flink-admission"
        events = self.job.namespace.items("events", selector)
        return [(event["type"], event["count"]) for event in events if event["message"].startswith(f"[{RULE}]")]

    def await_within_an_interval(self, events, affected):
        started = time.monotonic()
        eventually(f"the Events {events}", lambda: (self.events(), self.affected()) == (events, affected))
        seconds = time.monotonic() - started
        print(f"{events} after {seconds:.1f} s")
        assert seconds < INTERVAL + SLACK


def kill(pod):
    """SIGKILL, so that it cannot hand the Lease on. The node's container runtime knows its process."""
    container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    run("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", container)


def test_a_removed_role_binding_is_reported_once_and_its_return_too(site):
    site.install_webhook(config={"audit": {"interval": f"{INTERVAL}s"}})
    site.start_operator()
    site.jobs.apply(application("orders"))
    job = Operated(site.jobs, "orders")
    generation = job.await_running()["metadata"]["generation"]
    audit, lives = Audit(site, job), job.lives()
    leader = audit.leader()
    assert (audit.events(), audit.affected()) == ([], 0)

    (binding,) = [item for item in site.jobs.items("rolebindings") if item["subjects"][0]["name"] == "flink"]
    site.jobs.kubectl("delete", "rolebinding", binding["metadata"]["name"])
    audit.await_within_an_interval([("Warning", 1)], 1)
    assert f"[{RULE}]" in site.jobs.kubectl("describe", "flinkdeployment", "orders")

    holder = audit.holder()
    kill(leader)
    eventually("another holder", lambda: audit.holder() != holder)
    successor, rounds = audit.leader(), 'rounds_total{result="complete"}'
    eventually("its second round", lambda: audit.metric(successor, rounds) >= 2)
    assert (audit.events(), audit.affected()) == ([("Warning", 1)], 1)

    site.jobs.apply(binding | {"metadata": {"name": binding["metadata"]["name"]}})
    audit.await_within_an_interval([("Warning", 1), ("Normal", 1)], 0)
    assert job.await_running()["metadata"]["generation"] == generation
    assert job.lives() == lives
