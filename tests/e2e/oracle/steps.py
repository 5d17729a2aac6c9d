"""What a user asks of the operator, and how to see that it was done."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from .api import Api, field
from .jobmanager import SAVEPOINT


@dataclass(frozen=True)
class Resource:
    """A Flink resource in the namespace of one trial."""

    api: Api
    manifest: dict
    home: str

    @property
    def name(self):
        return self.manifest["metadata"]["name"]

    @property
    def namespace(self):
        return self.manifest["metadata"]["namespace"]

    def find(self, kind=None, name=None):
        """It as it is stored, or another object in its namespace."""
        return self.api.find(kind or self.manifest["kind"], self.namespace, name or self.name)

    def status(self, dotted):
        return field(self.find(), f"status.{dotted}")

    def create(self):
        self.api.create(self.manifest["kind"], self.manifest, self.namespace)

    def change(self, spec):
        self.api.patch(self.manifest["kind"], self.namespace, self.name, changes={"spec": spec})

    def delete(self):
        self.api.delete(self.manifest["kind"], self.namespace, self.name)

    def is_running(self, restart_nonce=None):
        """Whether the operator has seen it run, with the spec that has this nonce."""
        stable = json.loads(self.status("reconciliationStatus.lastStableSpec") or "{}")
        if not stable or stable["spec"].get("restartNonce") != restart_nonce:
            return False
        if "job" in self.manifest["spec"]:
            return self.status("jobStatus.state") == "RUNNING"
        return self.status("jobManagerDeploymentStatus") == "READY"

    def snapshots(self):
        return self.api.items("FlinkStateSnapshot", self.namespace)


@dataclass(frozen=True, eq=False)
class Step:
    # How the table says that it was not done.
    failure: str
    is_done: Callable[[Resource], object]
    ask: Callable[[Resource], None] = lambda _: None
    # Without a step that is not essential, the job is only degraded.
    is_essential: bool = True


DEPLOY = Step("not deployed", Resource.is_running, Resource.create)
DELETE = Step("not deleted", lambda resource: not resource.find(), Resource.delete)


def upgrade(nonce, **spec):
    return Step(
        "not upgraded",
        lambda resource: resource.is_running(nonce),
        lambda resource: resource.change({"restartNonce": nonce, **spec}),
    )


RESCALE = Step(
    "not rescaled",
    lambda resource: field(resource.find("Deployment", f"{resource.name}-taskmanager"), "spec.replicas") == 2,
    lambda resource: resource.change({"job": {"parallelism": 2}}),
)


def ingress_has(host):
    """With no host, there must be no Ingress."""

    def is_done(resource):
        rules = field(resource.find("Ingress"), "spec.rules")
        return (rules and rules[0]["host"]) == host

    return Step("its Ingress is missing or stale", is_done, is_essential=False)


def has_updated_autoscaler_state(resource):
    """The operator creates the ConfigMap with its first sample of metrics at the latest, and each has a time."""
    config_map = resource.find("ConfigMap", f"autoscaler-{resource.name}")
    if not field(config_map, "data.collectedMetrics"):
        return False
    metadata = config_map["metadata"]
    return any(entry["time"] > metadata["creationTimestamp"] for entry in metadata["managedFields"])


KEEP_AUTOSCALER_STATE = Step("the autoscaler keeps no state", has_updated_autoscaler_state, is_essential=False)


def has_renewed_lease(resource):
    """A leader that cannot renew its Lease exits after ten seconds, so only a renewal shows that it lasts."""
    return any(
        datetime.fromisoformat(lease["spec"]["renewTime"]) - datetime.fromisoformat(lease["spec"]["acquireTime"])
        > timedelta(seconds=1)
        for lease in resource.api.items("Lease", resource.home)
    )


LEAD = Step("the operator does not stay leader", has_renewed_lease)

RESTORE = Step(
    "upgraded without its state",
    lambda resource: SAVEPOINT in str(resource.find("ConfigMap", f"flink-config-{resource.name}")),
)
TAKE_SNAPSHOT = Step("not taken", lambda resource: resource.status("state") == "COMPLETED", Resource.create)
RECORD_SNAPSHOT = Step(
    "the upgrade's snapshot is not recorded",
    lambda resource: any(field(item, "status.state") == "COMPLETED" for item in resource.snapshots()),
    is_essential=False,
)
PRUNE_SNAPSHOTS = Step("old snapshots stay", lambda resource: len(resource.snapshots()) == 1, is_essential=False)


def is_active(resource, colour):
    return resource.status("blueGreenState") == f"ACTIVE_{colour.upper()}"


DEPLOY_BLUE = Step("not deployed", lambda resource: is_active(resource, "blue"), Resource.create)


def switch_to(colour, nonce):
    return Step(
        f"not switched to {colour}",
        lambda resource: is_active(resource, colour),
        lambda resource: resource.change({"template": {"spec": {"restartNonce": nonce}}}),
    )


def update_in_place(colour):
    """A change to one of the operator's own options goes to the active child, with no switch."""
    option = "kubernetes.operator.oracle-colour"

    def is_done(resource):
        options = field(resource.find("FlinkDeployment", f"{resource.name}-{colour}"), "spec.flinkConfiguration")
        has_settled = f'"{option}":"{colour}"' in resource.status("lastReconciledSpec") and is_active(resource, colour)
        return has_settled and (options or {}).get(option) == colour

    def ask(resource):
        resource.change({"template": {"spec": {"flinkConfiguration": {option: colour}}}})

    return Step(f"an update does not reach {colour}", is_done, ask)
