"""An installed webhook, and objects that show whether it works."""

import json
from base64 import b64decode
from dataclasses import dataclass

from .flink import flink_deployment
from .kube import REPOSITORY, Namespace, eventually, is_ready, kubectl, manifest, run

CHART = REPOSITORY / "deploy/chart"
REGISTRATIONS = "mutatingwebhookconfigurations,validatingwebhookconfigurations"
# The release that most tests share leaves namespaces with this label alone.
UNSERVED = {"e2e/unserved": "true"}


@dataclass(frozen=True)
class Release:
    namespace: Namespace
    name: str

    def helm(self, command, *flags, values=None):
        target = [self.name] if command == "uninstall" else [self.name, CHART]
        given = ["--values=-"] if values else []
        run(
            "helm",
            command,
            *target,
            "--namespace",
            self.namespace.name,
            *given,
            *flags,
            stdin=json.dumps(values),
        )

    def pods(self):
        return self.namespace.pods(f"app.kubernetes.io/instance={self.name}")

    def await_replicas(self, other_than=()):
        """Waits until there are just two pods, both ready, and none of them in `other_than`."""
        old = {pod["metadata"]["uid"] for pod in other_than}

        def settled():
            pods = self.pods()
            return len(pods) == 2 and all(is_ready(pod) and pod["metadata"]["uid"] not in old for pod in pods)

        eventually("two ready replicas", settled)

    def await_service(self):
        """Waits until the API server gets answers. A Service's rules trail its pods by a moment."""
        self.await_replicas()
        probe = flink_deployment("probe", annotations={"flink-admission/harden": "maybe"})
        denial = "[annotations/invalid]"
        eventually("the webhook's verdict", lambda: denial in self.namespace.refusal(probe))

    def scale(self, replicas):
        self.namespace.kubectl("scale", "deployment", self.name, f"--replicas={replicas}")

    def registrations(self):
        return self.namespace.items(REGISTRATIONS, f"--selector=app.kubernetes.io/instance={self.name}")

    def client_configs(self):
        return [hook["clientConfig"] for registration in self.registrations() for hook in registration["webhooks"]]

    def ca_bundles(self):
        """The distinct `caBundle`s of its webhooks."""
        return {b64decode(config.get("caBundle", "")).decode() for config in self.client_configs()}

    def paths(self):
        return {config["service"].get("path") for config in self.client_configs()}

    def blank_ca_bundles(self):
        for registration in self.registrations():
            paths = [f"/webhooks/{index}/clientConfig/caBundle" for index in range(len(registration["webhooks"]))]
            patch = json.dumps([{"op": "replace", "path": path, "value": ""} for path in paths])
            kubectl("patch", registration["kind"], registration["metadata"]["name"], "--type=json", "--patch", patch)


def flink_pod(name, script, annotations=None, labels=None, volumes=(), **container):
    """A pod like a JobManager's, with a read-only root, that runs `script` in place of Flink."""
    main = {
        "name": "flink-main-container",
        "image": "localhost/job:e2e",
        "args": ["bash", "-ec", script],
        "securityContext": {"readOnlyRootFilesystem": True},
        **container,
    }
    labels = {"type": "flink-native-kubernetes", "component": "jobmanager", **(labels or {})}
    spec = {"restartPolicy": "Never", "containers": [main], "volumes": list(volumes)}
    return manifest("v1", "Pod", name, labels, annotations, spec=spec)


def is_injected(pod):
    return any(init["name"] == "flink-admission-prepare" for init in pod["spec"].get("initContainers", []))


def is_carried(deployment):
    return "flink-admission/carried" in deployment["spec"]["podTemplate"].get("metadata", {}).get("annotations", {})
