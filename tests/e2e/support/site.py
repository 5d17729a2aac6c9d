"""The real operator, the namespace that it watches, and a release of the webhook that serves only those two."""

from .flink import create_shared_volume
from .kube import Namespace, kubectl
from .operator import PROMPT, Operator
from .webhook import UNSERVED, Release

LABEL = "e2e/site"


class Site:
    """Both namespaces start at the baseline level. A test chooses which of the two programs comes first."""

    def __init__(self, name, mirror):
        self.name, self.mirror = name, mirror
        options = {"level": "baseline", "labels": {**UNSERVED, LABEL: name}}
        self.jobs = Namespace.create(f"{name}-jobs", **options)
        self.operator = Operator(Namespace.create(f"{name}-operator", **options), self.jobs)
        self.webhook = Release(self.operator.namespace, f"{name}-flink-admission")
        self.volume = create_shared_volume(self.jobs)

    def start_operator(self):
        """It and its jobs get no permission but those that `rbac` prints."""
        self.operator.configure(PROMPT)
        self.operator.grant_printed_rbac()
        self.operator.start()
        self.operator.await_ready()

    def install_webhook(self, entry=None, config=None):
        """`entry` is the operator's in the webhook's configuration, less what is particular to this site."""
        entry = (entry or {"configDir": "/etc/flink-operator"}) | self.operator.entry()
        values = {
            "config": {"operators": [entry], "plugins": self.mirror.settings(), **(config or {})},
            "webhook": {"namespaceExpressions": [{"key": LABEL, "operator": "In", "values": [self.name]}]},
        }
        # A ConfigMap that is there from the start spares the wait for the kubelet to mount it.
        self.operator.namespace.apply(self.operator.chart["ConfigMap"])
        self.webhook.helm("install", values=values)
        self.webhook.await_service()

    def restrict(self):
        self.jobs.restrict()
        self.operator.namespace.restrict()

    def delete(self):
        if self.webhook.registrations():
            self.webhook.helm("uninstall")
        # The operator goes first, or it would deploy the jobs again.
        self.operator.namespace.delete()
        self.jobs.delete()
        kubectl("delete", "persistentvolume", self.jobs.name, "--wait=false")
