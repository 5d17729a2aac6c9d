"""FlinkDeployments that the real operator deploys."""

import json
import os
import re

from .flink import QUICK_START, SHARED, Flink, mount_shared_volume
from .kube import eventually, manifest, restarts

FLINK = os.environ["E2E_FLINK"].rpartition(".")[0]
OFFICIAL_IMAGE = f"localhost/flink:{FLINK}"
VENDOR_IMAGE = "localhost/vendor-flink:e2e"
API_VERSION = "flink.apache.org/v1beta1"
# Flink needs these on Java 17, and the chart of operator 1.7 does not set them.
OPENS = " ".join(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "util"))


def session_cluster(name, annotations=None, scheme="file"):
    """Its jobs checkpoint to the namespace's shared volume."""
    pod = {"containers": [{"name": "flink-main-container"}]}
    mount_shared_volume(pod)
    spec = {
        "image": OFFICIAL_IMAGE,
        "flinkVersion": f"v{FLINK.replace('.', '_')}",
        "serviceAccount": "flink",
        "flinkConfiguration": {
            "env.java.opts.all": f"{OPENS} {QUICK_START}",
            "execution.checkpointing.interval": "2 s",
            "state.checkpoints.dir": f"{scheme}://{SHARED}/{name}/checkpoints",
            "state.savepoints.dir": f"{scheme}://{SHARED}/{name}/savepoints",
            # Otherwise a TaskManager hands so little state to the JobManager, and writes no file itself.
            "state.storage.fs.memory-threshold": "0",
        },
        "jobManager": {"resource": {"cpu": 0.05, "memory": "1024m"}},
        "taskManager": {"resource": {"cpu": 0.05, "memory": "1024m"}},
        "podTemplate": {"spec": pod},
    }
    return manifest(API_VERSION, "FlinkDeployment", name, annotations=annotations, spec=spec)


def application(name, **options):
    """Runs java/IdleJob.java."""
    deployment = session_cluster(name, **options)
    jar = "local:///opt/flink/examples/idle.jar"
    deployment["spec"]["job"] = {"jarURI": jar, "entryClass": "job.IdleJob", "parallelism": 1}
    return deployment


def counter(name, upgrade_mode="savepoint"):
    """Runs java/CounterJob.java."""
    deployment = application(name)
    deployment["spec"]["job"] |= {"entryClass": "job.CounterJob", "upgradeMode": upgrade_mode}
    return deployment


def main_container(spec):
    return spec["podTemplate"]["spec"]["containers"][0]


def is_reconciled(resource):
    """Whether the operator has finished with this generation, whether it deployed it or ignored it."""
    status = resource.get("status", {})
    reconciliation = status.get("reconciliationStatus", {})
    if reconciliation.get("state") != "DEPLOYED":
        return False
    # Early releases keep the generation only inside the last reconciled spec.
    generation = status.get("observedGeneration")
    if generation is None:
        generation = json.loads(reconciliation["lastReconciledSpec"])["resource_metadata"]["metadata"]["generation"]
    return generation == resource["metadata"]["generation"]


def await_running(namespace, kind, name):
    def running():
        found = namespace.find(kind, name)
        return found and is_reconciled(found) and found["status"]["jobStatus"].get("state") == "RUNNING" and found

    return eventually(f"{kind} {name} to be RUNNING", running)


class Operated(Flink):
    """A FlinkDeployment, and the cluster that the operator makes of it."""

    def stored(self):
        return self.namespace.find("flinkdeployment", self.name)

    def await_running(self):
        return await_running(self.namespace, "flinkdeployment", self.name)

    def replace_spec(self, spec):
        """Returns the object as it is stored. A JSON patch keeps nulls, and drops whatever `spec` leaves out."""
        patch = json.dumps([{"op": "replace", "path": "/spec", "value": spec}])
        flags = ["--type=json", "--patch", patch, "--output=json"]
        return json.loads(self.namespace.kubectl("patch", "flinkdeployment", self.name, *flags))

    def delete(self):
        self.namespace.kubectl("delete", "flinkdeployment", self.name, "--wait=false")
        eventually("the operator to remove its finalizer", lambda: not self.stored())

    def lives(self):
        """Changes when a pod is replaced or is about to be, and when a container restarts."""
        pods = self.namespace.pods(f"app={self.name}")
        return {pod["metadata"]["uid"]: restarts(pod) for pod in pods if "deletionTimestamp" not in pod["metadata"]}

    def user(self, component):
        """The user of Flink's process, which the image's entrypoint may have changed."""
        (pod,) = self.pods(component)
        status = self.namespace.kubectl("exec", pod["metadata"]["name"], "--", "cat", "/proc/1/status")
        return int(re.search(r"^Uid:\s+(\d+)", status, re.MULTILINE)[1])

    def checkpoints(self):
        """Flink's statistics on the checkpoints of the cluster's one job."""

        def statistics():
            jobs = self.rest("/jobs").get("jobs")
            return jobs and self.rest(f"/jobs/{jobs[0]['id']}/checkpoints")

        return eventually("the statistics on checkpoints", statistics)

    def await_checkpoint(self):
        """Waits for a checkpoint that has not begun yet to complete, and returns it."""
        begun = max((checkpoint["id"] for checkpoint in self.checkpoints()["history"]), default=0)

        def completed():
            latest = self.checkpoints()["latest"]["completed"]
            return latest and latest["id"] > begun and latest

        return eventually("a new checkpoint", completed)
