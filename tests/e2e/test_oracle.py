"""Whether real Flink needs each permission that the webhook asks of a job's accounts.

Each run lacks one thing that `rbac` prints. The job must fail if the webhook denies it, and work if not.
A scenario's runs share the machine with a control run that lacks nothing. A run has failed when the API server
has refused it something, and its job has not started in twice the time that the control took.
"""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.flink import HA, Cluster, Job, flink_deployment, least_rbac
from support.kube import Namespace, eventually, restarts

pytestmark = pytest.mark.oracle

NAME = "job"
WORKS = "the job runs"
# The TaskManagers get an account of their own, so that a permission is taken from one role only.
PLAIN = {"kubernetes.taskmanager.service-account": "tasks"}
SCENARIOS = {
    "plain": PLAIN,
    "ha": PLAIN | HA,
    "host-network": PLAIN | {"kubernetes.hostnetwork.enabled": "true"},
}


@dataclass(frozen=True, order=True)
class Grant:
    """One verb on one object. With no verb, it is the account itself."""

    account: str
    resource: str = ""
    name: str = ""
    verb: str = ""
    group: str = ""

    def __str__(self):
        return " ".join(f"{self.account}: {self.verb or 'exists'} {self.resource} {self.name}".split())


def grants(manifests):
    accounts = {item["roleRef"]["name"]: item["subjects"][0]["name"] for item in manifests if "roleRef" in item}
    return {Grant(item["metadata"]["name"]) for item in manifests if item["kind"] == "ServiceAccount"} | {
        Grant(accounts[role["metadata"]["name"]], resource, name, verb, group)
        for role in manifests
        for rule in role.get("rules", [])
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [""])
        for verb in rule["verbs"]
    }


def without(manifests, lacking):
    """The same accounts, Roles and bindings, less one grant."""
    kept = grants(manifests) - {lacking}
    accounts = {item["roleRef"]["name"]: item["subjects"][0]["name"] for item in manifests if "roleRef" in item}
    for item in manifests:
        name = item["metadata"]["name"]
        if item["kind"] == "Role":
            yield item | {"rules": [rule(grant) for grant in kept if grant.verb and grant.account == accounts[name]]}
        elif item["kind"] != "ServiceAccount" or Grant(name) in kept:
            yield item


def rule(grant):
    names = [grant.name] if grant.name else []
    return {
        "apiGroups": [grant.group],
        "resources": [grant.resource],
        "resourceNames": names,
        "verbs": [grant.verb],
    }


class Run:
    def __init__(self, namespace, configuration, lacking):
        self.namespace, self.lacking, self.outcome = namespace, lacking, WORKS
        self.deployment = flink_deployment(NAME, configuration=configuration)
        self.job = Job(namespace, self.deployment)
        namespace.apply(*without(least_rbac(namespace, self.deployment), lacking))
        self.denied_by = sorted(set(re.findall(r"\[(rbac/[\w-]+)\]", namespace.refusal(self.deployment))))
        self.deployment["metadata"]["annotations"]["flink-admission/ignore"] = ",".join(self.denied_by)

    def deploy(self):
        self.cluster = Cluster(self.namespace, self.deployment)

    def refusals(self):
        """What the API server refused its accounts, or the controller that makes its JobManager."""
        events = map(json.loads, Path("/var/log/audit.log").read_text().splitlines()[:-1])
        return {
            f"{event['verb']} {event['objectRef']['resource']}"
            for event in events
            if event.get("objectRef", {}).get("namespace") == self.namespace.name
            and event["responseStatus"]["code"] == 403
        }

    def give_up(self, failure):
        crashes = sum(map(restarts, self.namespace.pods()))
        self.outcome = f"{failure}; {crashes} container restarts"
        self.seen = self.refusals()
        self.namespace.delete()


def sift(runs, began, failure):
    """Waits for the runs' jobs to start, and gives up on those that do not."""
    for run in runs:
        if not run.denied_by:
            eventually(f"the job without {run.lacking}", run.job.has_started)
    time.sleep(time.monotonic() - began)
    for run in runs:
        if not run.job.has_started():
            run.give_up(failure)
    return [run for run in runs if run.outcome == WORKS]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_job_fails_without_a_permission_exactly_when_that_is_denied(webhook, new_namespace, scenario):
    def needs(configuration):
        return grants(least_rbac(Namespace("any"), flink_deployment(NAME, configuration=configuration)))

    swept = needs(SCENARIOS[scenario]) - (set() if scenario == "plain" else needs(PLAIN))
    assert swept
    level = "privileged" if scenario == "host-network" else "restricted"
    runs = [Run(new_namespace(level=level), SCENARIOS[scenario], lacking) for lacking in [None, *sorted(swept)]]
    assert not runs[0].denied_by
    began = time.monotonic()
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(Run.deploy, runs))

    running = sift(runs, began, "the job never starts")
    if scenario == "ha":
        began = time.monotonic()
        for run in running:
            run.job.forget_start()
            run.cluster.lose_job_manager()
        running = sift(running, began, "the job starts, but not again after the loss of its JobManager")

    print(f"\n\n| {scenario}, without | Verdict | Outcome | Refused with 403 |\n|---|---|---|---|")
    for run in runs:
        run.seen = run.refusals() if run in running else run.seen
        verdict = ", ".join(run.denied_by) or "admitted"
        print(f"| {run.lacking or 'nothing'} | {verdict} | {run.outcome} | {', '.join(sorted(run.seen))} |")
    assert not runs[0].seen, "the control run was refused something"
    assert [run.lacking for run in runs if run.denied_by and (run in running or not run.seen)] == []
