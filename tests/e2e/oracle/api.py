"""The lab's API server, over HTTP. Hundreds of trials poll it, so they read from watches and never run kubectl."""

import json
import os
import threading
from collections import defaultdict
from pathlib import Path

import requests
import yaml

FLINK = "flink.apache.org/v1beta1"
RBAC = "rbac.authorization.k8s.io/v1"
API_VERSIONS = {
    "ClusterRole": RBAC,
    "ClusterRoleBinding": RBAC,
    "Deployment": "apps/v1",
    "FlinkBlueGreenDeployment": FLINK,
    "FlinkDeployment": FLINK,
    "FlinkSessionJob": FLINK,
    "FlinkStateSnapshot": FLINK,
    "Ingress": "networking.k8s.io/v1",
    "Lease": "coordination.k8s.io/v1",
    "Role": RBAC,
    "RoleBinding": RBAC,
    "SubjectAccessReview": "authorization.k8s.io/v1",
}


def path(kind, namespace=None, name=None, subresource=None):
    version = API_VERSIONS.get(kind, "v1")
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    scope = namespace and f"namespaces/{namespace}"
    return "/".join(filter(None, ["apis" if "/" in version else "api", version, scope, plural, name, subresource]))


def field(item, dotted):
    """The value at a path such as `status.jobStatus.state`, or None."""
    for key in dotted.split("."):
        item = (item or {}).get(key)
    return item


class Api:
    def __init__(self):
        self.kubeconfig = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
        self.cluster = self.kubeconfig["clusters"][0]["cluster"]
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.verify = self.cluster["certificate-authority"]
        self.session.headers["Authorization"] = f"Bearer {self.kubeconfig['users'][0]['user']['token']}"
        self.session.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=100))
        self.lock = threading.Lock()
        self.watched = {}

    def request(self, method, where, tolerated=(), **options):
        answer = self.session.request(method, f"{self.cluster['server']}/{where}", **options)
        assert answer.ok or answer.status_code in tolerated, f"{method} {where}: {answer.text}"
        return answer

    def create(self, kind, body, *place):
        return self.request("POST", path(kind, *place), json=body).json()

    def apply(self, item, tolerated=()):
        where = path(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"])
        headers = {"Content-Type": "application/apply-patch+yaml"}
        self.request("PATCH", f"{where}?fieldManager=oracle&force=true", tolerated, json=item, headers=headers)

    def patch(self, kind, *place, changes):
        """Merges `changes` into an object, unless it is gone."""
        headers = {"Content-Type": "application/merge-patch+json"}
        self.request("PATCH", path(kind, *place), [404], json=changes, headers=headers)

    def delete(self, kind, *place):
        self.request("DELETE", path(kind, *place), [404])

    def find(self, kind, namespace, name):
        return self._objects(kind)[namespace].get(name)

    def items(self, kind, namespace=None):
        objects = self._objects(kind)
        namespaces = [namespace] if namespace else list(objects)
        return [item for each in namespaces for item in list(objects[each].values())]

    def _objects(self, kind):
        with self.lock:
            if kind not in self.watched:
                objects = self.watched[kind] = defaultdict(dict)
                listed = self.request("GET", path(kind)).json()
                for item in listed["items"]:
                    objects[item["metadata"]["namespace"]][item["metadata"]["name"]] = item
                version = listed["metadata"]["resourceVersion"]
                threading.Thread(target=self._watch, args=(kind, objects, version), daemon=True).start()
            return self.watched[kind]

    def _watch(self, kind, objects, version):
        # The API server ends a watch whose reader falls behind, so it is taken up again where it ended.
        while True:
            stream = self.request("GET", f"{path(kind)}?watch=true&resourceVersion={version}", stream=True)
            for event in map(json.loads, stream.iter_lines(chunk_size=None)):
                assert event["type"] != "ERROR", event
                metadata = event["object"]["metadata"]
                version = metadata["resourceVersion"]
                if event["type"] == "DELETED":
                    objects[metadata["namespace"]].pop(metadata["name"], None)
                else:
                    objects[metadata["namespace"]][metadata["name"]] = event["object"]
