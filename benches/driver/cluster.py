"""The API server of tests/lab/control-plane, and what the benchmark puts in it."""

import http.client
import json
import os
import re
import ssl
from pathlib import Path
from typing import Any

Json = Any

IMAGE = "example.org/flink-admission:bench"
CLUSTER_WIDE, SCOPED = "flink-operator", "scoped-operator"
"""The ServiceAccounts of an operator that has a ClusterRoleBinding, and of one that has a RoleBinding a namespace."""

LEVELS = {"flink": "privileged", "restricted": "restricted"}
"""The namespaces that reviews name, with their Pod Security levels."""

CROWDED = "crowded"
"""A restricted namespace with a ResourceQuota that is used up."""

RBAC = "rbac.authorization.k8s.io/v1"

VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
FLINK_KINDS = ["flinkdeployments", "flinksessionjobs", "flinkstatesnapshots", "flinkbluegreendeployments"]
ROLES = {
    "job": {"": ["pods", "configmaps"], "apps": ["deployments", "deployments/finalizers"]},
    "operator": {
        "": ["pods", "services", "events", "configmaps", "secrets"],
        "apps": ["deployments", "deployments/finalizers", "deployments/scale"],
        "networking.k8s.io": ["ingresses"],
        "flink.apache.org": [kind + part for kind in FLINK_KINDS for part in ["", "/status", "/finalizers"]],
    },
}
"""Like those of the operator's chart, they list their verbs and resources, and have no wildcard."""


def config(operator: str = CLUSTER_WIDE) -> Json:
    """What is not judged in time is denied, so that it cannot pass for a fast answer."""
    return {
        "operators": [
            {"namespace": "flink-operator", "serviceAccount": operator, "version": "1.15.0", "defaults": "none"}
        ],
        "injection": {"image": IMAGE},
        "onClusterError": "deny",
        # Its first round would judge what earlier parts have stored, in the middle of a measurement.
        "audit": {"interval": "off"},
    }


class Api:
    """One connection, as an administrator."""

    def __init__(self) -> None:
        folder = Path(os.environ["CONTROL_PLANE"])
        (address,) = re.findall(r'https://([^"]+)', (folder / "kubeconfig").read_text())
        tls = ssl.create_default_context(cafile=folder / "apiserver.crt")
        self._connection = http.client.HTTPSConnection(address, context=tls, timeout=60)
        self._connection.connect()
        self.port = self._connection.port
        token = (folder / "tokens.csv").read_text().partition(",")[0]
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def create(self, resource: Json) -> None:
        status, answer = self.post(resource)
        assert status == 201, answer

    def post(self, resource: Json) -> tuple[int, bytes]:
        version, namespace = resource["apiVersion"], resource["metadata"].get("namespace")
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        path = f"{root}{scope}/{resource['kind'].lower()}s"
        self._connection.request("POST", path, json.dumps(resource).encode(), self._headers)
        response = self._connection.getresponse()
        return response.status, response.read()

    def set_status(self, path: str, status: Json) -> None:
        headers = {**self._headers, "Content-Type": "application/merge-patch+json"}
        self._connection.request("PATCH", f"{path}/status", json.dumps({"status": status}).encode(), headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    def delete(self, path: str) -> None:
        self._connection.request("DELETE", path, headers=self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    def metrics(self) -> str:
        self._connection.request("GET", "/metrics", headers=self._headers)
        return self._connection.getresponse().read().decode()

    def install(self) -> None:
        """The FlinkDeployment CRD, the roles, the operators' ServiceAccounts, and the namespaces named above."""
        # With no schema the API server has less to do, so a webhook's share of a create is the larger.
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": "flink.apache.org",
            "scope": "Namespaced",
            "names": {"kind": "FlinkDeployment", "plural": "flinkdeployments"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        }
        name = "flinkdeployments.flink.apache.org"
        self.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))
        for name, groups in ROLES.items():
            rules = [{"apiGroups": [group], "resources": kinds, "verbs": VERBS} for group, kinds in groups.items()]
            self.create(manifest(RBAC, "ClusterRole", name, rules=rules))
        self.add_namespace("flink-operator", {}, SCOPED)
        for name in [CLUSTER_WIDE, SCOPED]:
            self.create(manifest("v1", "ServiceAccount", name, {"namespace": "flink-operator"}))
        self.bind("operator", "flink-operator", CLUSTER_WIDE, None)
        for name, level in LEVELS.items():
            self.add_namespace(name, {"pod-security.kubernetes.io/enforce": level})
        self.add_namespace(CROWDED, {"pod-security.kubernetes.io/enforce": "restricted"})
        hard = {"pods": "100"}
        self.create(manifest("v1", "ResourceQuota", "pods", {"namespace": CROWDED}, spec={"hard": hard}))
        self.set_status(f"/api/v1/namespaces/{CROWDED}/resourcequotas/pods", {"hard": hard, "used": hard})

    def add_namespace(
        self, name: str, labels: dict[str, str], operator: str = CLUSTER_WIDE, *, has_role: bool = True
    ) -> None:
        """A namespace with the ServiceAccount `flink`, in which that operator may work."""
        self.create(manifest("v1", "Namespace", name, {"labels": labels}))
        self.create(manifest("v1", "ServiceAccount", "flink", {"namespace": name}))
        if has_role:
            self.bind("job", name, "flink", name)
        if operator == SCOPED:
            self.bind("operator", "flink-operator", SCOPED, name)

    def bind(self, role: str, home: str, account: str, scope: str | None, name: str | None = None) -> None:
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
        subject = {"kind": "ServiceAccount", "namespace": home, "name": account}
        kind = "RoleBinding" if scope else "ClusterRoleBinding"
        self.create(manifest(RBAC, kind, name or role, {"namespace": scope}, roleRef=reference, subjects=[subject]))


def manifest(version: str, kind: str, name: str, metadata: Json = None, **fields: Json) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}
