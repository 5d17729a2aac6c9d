"""The real operator, from upstream's chart, with no permission but those that a test grants it."""

import json
import re
import tempfile
from pathlib import Path

import yaml

from . import upstream
from .flink import image_root
from .kube import eventually, is_ready, kubectl, run

IMAGE = f"localhost/flink-kubernetes-operator:{upstream.VERSION}"
SELECTOR = "app.kubernetes.io/name=flink-kubernetes-operator"
# With the operator's default intervals and rate limit, the tests would mostly wait.
PROMPT = {
    "kubernetes.operator.observer.progress-check.interval": "2 s",
    "kubernetes.operator.observer.rest-ready.delay": "1 s",
    "kubernetes.operator.rate-limiter.limit": "1000",
    "kubernetes.operator.reconcile.interval": "5 s",
}


class Operator:
    """Runs in `namespace` as the ServiceAccount flink-operator, and watches the namespaces `watched`.

    A test may edit `chart` before it calls `start`.
    """

    def __init__(self, namespace, *watched):
        self.namespace, self.watched = namespace, watched
        self.chart = upstream.chart(namespace.name, [each.name for each in watched])
        self.template = self.chart["Deployment"]["spec"]["template"]
        (self.container,) = self.template["spec"]["containers"]
        self.container["image"] = IMAGE
        self.container["startupProbe"] |= {"periodSeconds": 1, "failureThreshold": 300}
        # A busy machine must not pass for a dead operator.
        self.container["livenessProbe"]["timeoutSeconds"] = 30

    def configure(self, options):
        """Appends options to the file that the operator reads. Of two lines with one key, the later wins."""
        lines = "".join(f"{key}: {value}\n" for key, value in options.items())
        self.chart["ConfigMap"]["data"]["flink-conf.yaml"] += f"\n{lines}"

    def options(self):
        lines = self.chart["ConfigMap"]["data"]["flink-conf.yaml"].splitlines()
        return dict(line.split(": ", 1) for line in lines if ": " in line and not line.startswith("#"))

    def entry(self):
        """Its entry in the webhook's `operators`."""
        watched = [each.name for each in self.watched]
        return {"namespace": self.namespace.name, "version": upstream.VERSION, "watchNamespaces": watched}

    def printed_rbac(self, namespace):
        """What the tested image's `rbac --operator` prints for every job of a namespace."""
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "flink-conf.yaml").write_text(self.chart["ConfigMap"]["data"]["flink-conf.yaml"])
            config = {"ownerReferenceEnforcement": True, "operators": [self.entry() | {"configDir": directory}]}
            Path(directory, "webhook.yaml").write_text(json.dumps(config))
            flags = ["--operator", "--namespace", namespace.name, "--config", f"{directory}/webhook.yaml"]
            printed = run(image_root() / "flink-admission", "rbac", *flags)
        return [item for item in yaml.safe_load_all(printed) if item]

    def grant_printed_rbac(self):
        for namespace in self.watched:
            objects = "\n".join(map(json.dumps, self.printed_rbac(namespace)))
            kubectl("apply", "--server-side", "--filename=-", stdin=objects)

    def start(self):
        self.namespace.apply(*self.chart.values())

    def stop(self):
        self.namespace.kubectl("delete", "deployment", self.chart["Deployment"]["metadata"]["name"])
        eventually("the operator to stop", lambda: not self.pods())

    def await_ready(self):
        return eventually("the operator", lambda: [pod for pod in self.pods() if is_ready(pod)])[0]

    def pods(self):
        return self.namespace.pods(SELECTOR)

    def log(self):
        """The log of its container, without the colours that the chart gives it."""
        (pod,) = self.pods()
        return re.sub(r"\x1b\[[\d;]*m", "", self.namespace.logs(pod))

    def forbidden(self):
        """The lines of its log that report a refused request."""
        log = self.log()
        assert "Starting Flink Kubernetes Operator" in log, "the log lacks its beginning, so it proves nothing"
        return [line for line in log.splitlines() if "forbidden" in line.lower()]
