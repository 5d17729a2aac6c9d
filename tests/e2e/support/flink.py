"""FlinkDeployments, and Flink clusters that no operator manages.

The operator's release may not know the newest Flink. So `Cluster` hands a stored FlinkDeployment to the Flink client
that the operator uses, with the operator's ServiceAccount and the owner reference that it sets.
"""

import json
import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

import requests
import yaml

from .kube import REPOSITORY, eventually, kubectl, manifest, restarts, run

IMAGES = {"v1_20": "localhost/job:e2e", "v2_2": "localhost/flink:2.2.1"}
RELEASES = {"v1_20": "1.20.3", "v2_2": "2.2.1"}
# These JVMs are short-lived, and share two processors.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
PREINSTALLED = {"external-resource-gpu", "metrics-jmx", "metrics-prometheus", "metrics-slf4j"}
SHARED = "/shared"
HA = {"high-availability.type": "kubernetes", "high-availability.storageDir": f"file://{SHARED}/ha"}


def flink_deployment(name, version="v1_20", annotations=None, configuration=None):
    """A session cluster with one TaskManager and a read-only root."""
    resource = {"resource": {"cpu": 0.05, "memory": "1024m"}}
    main = {"name": "flink-main-container", "securityContext": {"readOnlyRootFilesystem": True}}
    spec = {
        "image": IMAGES[version],
        "flinkVersion": version,
        "serviceAccount": "flink",
        "flinkConfiguration": {"slotmanager.number-of-slots.min": "1", **(configuration or {})},
        "jobManager": resource,
        "taskManager": resource,
        "podTemplate": {"spec": {"containers": [main]}},
    }
    return manifest("flink.apache.org/v1beta1", "FlinkDeployment", name, annotations=annotations, spec=spec)


def least_rbac(namespace, deployment):
    """What the tested image's `rbac` command prints for a deployment."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text("ownerReferenceEnforcement: true")
        Path(folder, "deployment.json").write_text(json.dumps(deployment))
        flags = ["--config", f"{folder}/config.yaml", "--namespace", namespace.name]
        printed = run(image_root() / "flink-admission", "rbac", *flags, f"{folder}/deployment.json")
    return [item for item in yaml.safe_load_all(printed) if item]


@cache
def image_root():
    """The files of the image that is tested."""
    archive, root = (Path(tempfile.mkdtemp(dir="/var/lib")) for _ in range(2))
    run("tar", "-xf", os.environ["E2E_IMAGE"], "-C", archive)
    for layer in json.loads((archive / "manifest.json").read_text())[0]["Layers"]:
        run("tar", "-xf", archive / layer, "-C", root)
    return root


def create_shared_volume(namespace):
    """Creates the PersistentVolumeClaim `shared`, and returns its directory on the node."""
    directory = Path("/var/lib/volumes", namespace.name)
    directory.mkdir(parents=True)
    directory.chmod(0o777)
    # The restricted profile allows a claim, but no hostPath.
    size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteMany"]}
    volume = {**modes, "capacity": size, "hostPath": {"path": str(directory)}}
    claim = {**modes, "resources": {"requests": size}, "volumeName": namespace.name}
    namespace.apply(
        manifest("v1", "PersistentVolume", namespace.name, spec=volume),
        manifest("v1", "PersistentVolumeClaim", "shared", spec=claim),
    )
    return directory


def mount_shared_volume(pod_spec):
    pod_spec["volumes"] = [{"name": "shared", "persistentVolumeClaim": {"claimName": "shared"}}]
    pod_spec["containers"][0]["volumeMounts"] = [{"name": "shared", "mountPath": SHARED}]


class Job:
    """Turns a deployment into an application that runs java/CopyJob.java, on a volume that the test shares."""

    def __init__(self, namespace, deployment, scheme="file"):
        self.folder = create_shared_volume(namespace)
        spec = deployment["spec"]
        del spec["flinkConfiguration"]["slotmanager.number-of-slots.min"]
        jar = "local:///opt/flink/usrlib/job.jar"
        spec["job"] = {"jarURI": jar, "args": [f"{scheme}://{SHARED}"], "parallelism": 1}
        mount_shared_volume(spec["podTemplate"]["spec"])

    def has_started(self):
        return (self.folder / "started").exists()

    def forget_start(self):
        (self.folder / "started").unlink()

    def feed(self, text):
        (self.folder / "input.part").write_text(text)
        (self.folder / "input.part").rename(self.folder / "input")

    def output(self):
        return (self.folder / "output").read_text()


class Flink:
    """The pods and the REST API of a Flink cluster, whoever deployed it."""

    def __init__(self, namespace, name):
        self.namespace, self.name = namespace, name

    def pods(self, component):
        return self.namespace.pods(f"app={self.name},component={component}")

    def rest(self, path):
        """The JobManager's answer, or nothing while it gives none."""
        try:
            (pod,) = self.pods("jobmanager")
            answer = requests.get(f"http://{pod['status']['podIP']}:8081{path}", timeout=5)
        except (ValueError, KeyError, requests.RequestException):
            return {}
        return answer.json() if answer.ok else {}

    def await_task_manager(self):
        eventually("a TaskManager to register", lambda: self.rest("/overview").get("taskmanagers"))

    def lose_job_manager(self):
        self.namespace.kubectl("delete", "pod", "--selector=component=jobmanager", "--force", "--grace-period=0")

    def assert_sound(self, downloaded):
        """Both roles started at the first try, on a read-only root, with the image's plugins and the downloaded one."""
        for component in ("jobmanager", "taskmanager"):
            pod = self.pods(component)[0]
            log = self.namespace.logs(pod)
            assert restarts(pod) == 0
            assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
            assert loaded_plugins(log) >= {*PREINSTALLED, downloaded}
            # Flink's entrypoint cannot edit `conf`, which is a ConfigMap in any pod.
            assert not [line for line in log.splitlines() if "Read-only file system" in line and "/conf/" not in line]


def loaded_plugins(log):
    return set(re.findall(r"Plugin loader with ID not found, creating it: (\S+)", log))


class Cluster(Flink):
    """Applies a FlinkDeployment, and deploys what the API server stored with Flink's own client."""

    def __init__(self, namespace, deployment):
        super().__init__(namespace, deployment["metadata"]["name"])
        self.stored = namespace.apply(deployment)
        spec = self.stored["spec"]
        home = Path(run(REPOSITORY / "tests/lab/tool", "flink", RELEASES[spec["flinkVersion"]]).strip())
        with tempfile.TemporaryDirectory() as conf:
            for file in (home / "conf").glob("log4j*"):
                shutil.copy(file, conf)
            Path(conf, "kubeconfig").write_text(operator_kubeconfig())
            Path(conf, "template.yaml").write_text(yaml.dump(spec["podTemplate"]))
            Path(conf, "config.yaml").write_text(yaml.dump(self._configuration(home, conf)))
            command = [home / "bin/kubernetes-session.sh"]
            if job := spec.get("job"):
                command = [home / "bin/flink", "run-application", "-t", "kubernetes-application"]
                command += [job["jarURI"], *job["args"]]
            run(*command, env={**os.environ, "FLINK_CONF_DIR": conf, "FLINK_LOG_DIR": conf})

    def _configuration(self, home, conf):
        spec, metadata = self.stored["spec"], self.stored["metadata"]
        owner = {key: self.stored[key] for key in ("apiVersion", "kind")}
        owner |= {
            "name": self.name,
            "uid": metadata["uid"],
            "blockOwnerDeletion": "true",
            "controller": "false",
        }
        java_options = yaml.safe_load((home / "conf/config.yaml").read_text())["env"]["java"]["opts"]["all"]
        configuration = {
            "env.java.opts.all": f"{java_options} {QUICK_START}",
            "execution.shutdown-on-application-finish": False,
            "kubernetes.cluster-id": self.name,
            "kubernetes.config.file": f"{conf}/kubeconfig",
            "kubernetes.container.image.ref": spec["image"],
            "kubernetes.jobmanager.owner.reference": [owner],
            "kubernetes.namespace": self.namespace.name,
            "kubernetes.pod-template-file.default": f"{conf}/template.yaml",
            "kubernetes.service-account": spec["serviceAccount"],
        }
        for role in ("jobManager", "taskManager"):
            configuration[f"kubernetes.{role.lower()}.cpu.amount"] = spec[role]["resource"]["cpu"]
            configuration[f"{role.lower()}.memory.process.size"] = spec[role]["resource"]["memory"]
        return configuration | spec["flinkConfiguration"]


@cache
def operator_kubeconfig():
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    token = kubectl("--namespace=flink-operator", "create", "token", "flink-operator", "--duration=24h")
    config["users"][0]["user"] = {"token": token.strip()}
    return yaml.dump(config)


def grant_plenty(namespace):
    """Lets the account `flink` run a deployment of any name."""
    namespace.kubectl("create", "serviceaccount", "flink")
    resources = "pods,deployments.apps,deployments.apps/finalizers"
    namespace.kubectl("create", "role", "flink", "--verb=*", f"--resource={resources}")
    namespace.kubectl("create", "rolebinding", "flink", "--role=flink", f"--serviceaccount={namespace.name}:flink")
