"""The real operator with no webhook, and any release of Flink, for the tests of options."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from .flink import QUICK_START, grant_plenty
from .kube import REPOSITORY, Failed, Namespace, kubectl, manifest, restarts, run
from .operated import API_VERSION, OPENS, Operated
from .operator import PROMPT, Operator
from .reads import SCENARIOS

Json = dict[str, Any]
RELEASES = {"1.18": "1.18.1", "1.20": "1.20.3", "2.2": "2.2.1"}
MOUNT = "/lab"
# The chart's file appender starts its file anew when the process ends.
LOGGING = """
rootLogger.level = INFO
rootLogger.appenderRef.out.ref = Out
rootLogger.appenderRef.file.ref = File
appender.out.name = Out
appender.out.type = CONSOLE
appender.file.name = File
appender.file.type = File
appender.file.append = true
appender.file.fileName = ${sys:log.file}
"""
# A process ends, the job or a task fails, or no TaskManager can be created.
FATAL = re.compile(
    r"Could not start cluster entrypoint|Fatal error occurred|Terminating TaskManagerRunner with exit code [1-9]"
    r"|Application (FAILED|failed)|reached terminal state FAILED|switched from \w+ to FAILED"
    r"|at \S+KubernetesResourceManagerDriver\.requestResource"
)


class Bench:
    """Every pod has `directory` at MOUNT, with the idle job in it."""

    def __init__(self, name: str) -> None:
        self.directory = Path("/var/lib/volumes", name)
        self.directory.mkdir(parents=True)
        self.directory.chmod(0o777)
        shutil.copy(Path(os.environ["E2E_BUILD"], "idle.jar"), self.directory)
        for release in RELEASES.values():
            archive = run(REPOSITORY / "tests/lab/flink-image", release).strip()
            run("ctr", "--namespace=k8s.io", "images", "import", archive)
        self.jobs = Namespace.create(f"{name}-jobs", level="privileged")
        grant_plenty(self.jobs)
        self.operator = Operator(Namespace.create(f"{name}-operator", level="privileged"), self.jobs)
        self.operator.configure(PROMPT)
        self.mount(self.operator.template["spec"])
        accounts = [f"{name}-operator:flink-operator", f"{name}-jobs:flink"]
        flags = [f"--serviceaccount={account}" for account in accounts]
        kubectl("create", "clusterrolebinding", name, "--clusterrole=cluster-admin", *flags)

    def mount(self, pod: Json) -> Json:
        pod.setdefault("volumes", []).append({"name": "lab", "hostPath": {"path": str(self.directory)}})
        pod["containers"][0].setdefault("volumeMounts", []).append({"name": "lab", "mountPath": MOUNT})
        return pod

    def start(self) -> None:
        self.operator.start()
        self.operator.await_ready()

    def application(self, name: str, flink: str, options: dict[str, str]) -> Json:
        resource = {"resource": {"cpu": 0.05, "memory": "1024m"}}
        spec = {
            "image": f"localhost/flink:{RELEASES[flink]}",
            "flinkVersion": f"v{flink.replace('.', '_')}",
            "serviceAccount": "flink",
            "flinkConfiguration": {"env.java.opts.all": f"{OPENS} {QUICK_START} -Xverify:none", **options},
            "jobManager": resource,
            "taskManager": resource,
            "podTemplate": {"spec": self.mount({"containers": [{"name": "flink-main-container"}]})},
            "job": {"jarURI": f"local://{MOUNT}/idle.jar", "entryClass": "job.IdleJob", "parallelism": 1},
        }
        deployment: Json = manifest(API_VERSION, "FlinkDeployment", name, spec=spec)
        deployment["metadata"]["namespace"] = self.jobs.name
        return deployment

    def scenario(self, name: str, flink: str, scenario: str, options: dict[str, str]) -> Json:
        """One of the clusters on which the reads are measured, with more options."""
        deployment = self.application(name, flink, SCENARIOS[scenario] | options)
        if scenario == "standalone":
            deployment["spec"]["mode"] = "standalone"
        if scenario == "session":
            del deployment["spec"]["job"]
        return deployment

    def works(self, deployment: Json) -> bool:
        """Whether every task of its job runs, or a session cluster has a TaskManager."""
        flink = Operated(self.jobs, deployment["metadata"]["name"])
        if "job" not in deployment["spec"]:
            # Before 1.19 a session cluster starts no TaskManager until it has a job.
            wanted = int(deployment["spec"]["flinkVersion"] != "v1_18")
            return bool(flink.rest("/overview").get("taskmanagers", -1) >= wanted)
        jobs = flink.rest("/jobs/overview").get("jobs", [])
        return any(job["tasks"]["running"] == job["tasks"]["total"] > 0 for job in jobs)

    def deploy(self, deployment: Json) -> None:
        """Its logs go to the shared directory too, since Flink deletes a TaskManager that has failed."""
        name = deployment["metadata"]["name"]
        (self.directory / name).mkdir()
        (self.directory / name).chmod(0o777)
        deployment["spec"]["flinkConfiguration"]["env.log.dir"] = f"{MOUNT}/{name}"
        deployment["spec"]["logConfiguration"] = {"log4j-console.properties": LOGGING}
        self.jobs.apply(deployment)

    def failure(self, name: str) -> str:
        """What it has reported, once it has failed."""
        logs = "\n".join(file.read_text(errors="replace") for file in (self.directory / name).glob("*.log"))
        if FATAL.search(logs):
            return logs
        error = str(self.jobs.find("flinkdeployment", name).get("status", {}).get("error") or "")
        with suppress(Failed):
            ended = [pod for pod in self.jobs.pods(f"app={name}") if restarts(pod)]
            return error + "".join(logs + self.jobs.logs(pod, "--previous") for pod in ended)
        return error

    def remove(self, name: str) -> None:
        """Stops it at once, so that the next has the processors."""
        self.jobs.kubectl("delete", "flinkdeployment", name, "--wait=false")
        patch = json.dumps({"metadata": {"finalizers": None}})
        with suppress(Failed):
            self.jobs.kubectl("patch", "flinkdeployment", name, "--type=merge", "--patch", patch)
        self.jobs.kubectl("delete", "deployments,pods", f"--selector=app={name}", "--grace-period=1", "--wait=false")

    def delete(self) -> None:
        self.operator.namespace.delete()
        self.jobs.delete()
