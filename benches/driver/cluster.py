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
CONFIG = {
    "operators": [{"namespace": "flink-operator", "version": "1.15.0", "defaults": "none"}],
    "injection": {"image": IMAGE},
}
LEVELS = {"flink": "privileged", "restricted": "restricted"}
"""The namespaces that reviews name, with their Pod Security levels."""

RBAC = "rbac.authorization.k8s.io/v1"


class Api:
    """One connection, as an administrator."""

    def __init__(self) -> None:
        folder = Path(os.environ["CONTROL_PLANE"])
        (address,) = re.findall(r'https://([^"]+)', (folder / "kubeconfig").read_text())
        tls = ssl.create_default_context(cafile=folder / "apiserver.crt")
        self._connection = http.client.HTTPSConnection(address, context=tls, timeout=60)
        token = (folder / "tokens.csv").read_text().partition(",")[0]
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def create(self, resource: Json) -> None:
        version, namespace = resource["apiVersion"], resource["metadata"].get("namespace")
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        path = f"{root}{scope}/{resource['kind'].lower()}s"
        self._connection.request("POST", path, json.dumps(resource).encode(), self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 201, answer

    def install(self) -> None:
        """The FlinkDeployment CRD, the operator's account, and the namespaces of LEVELS."""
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
        self.add_namespace("flink-operator", {}, account="flink-operator")
        for name, level in LEVELS.items():
            self.add_namespace(name, {"pod-security.kubernetes.io/enforce": level})

    def add_namespace(self, name: str, labels: dict[str, str], account: str = "flink") -> None:
        """A namespace with an account that may do everything."""
        self.create(manifest("v1", "Namespace", name, {"labels": labels}))
        self.create(manifest("v1", "ServiceAccount", account, {"namespace": name}))
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
        subject = {"kind": "ServiceAccount", "namespace": name, "name": account}
        self.create(manifest(RBAC, "ClusterRoleBinding", name, roleRef=role, subjects=[subject]))


def manifest(version: str, kind: str, name: str, metadata: Json = None, **fields: Json) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}
