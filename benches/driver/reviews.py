"""The requests that are measured, made from the samples that a real API server sent."""

import base64
import copy
import json
from pathlib import Path

from .cluster import Json, manifest


def sample(name: str) -> Json:
    return json.loads(Path(f"examples/reviews/{name}.json").read_text())


def encode(review: Json) -> bytes:
    """Compact, as the API server sends it."""
    return json.dumps(review, separators=(",", ":")).encode()


def patch_of(answer: bytes) -> list[Json]:
    operations: list[Json] = json.loads(base64.b64decode(json.loads(answer)["response"]["patch"]))
    return operations


def plain_pod() -> Json:
    """A TaskManager that needs only a security context."""
    return within("restricted", sample("pod-taskmanager"))


def pod() -> Json:
    """A TaskManager that needs all of injection: a security context, a volume and both init containers."""
    review = plain_pod()
    metadata = review["request"]["object"]["metadata"]
    metadata["labels"]["flink-admission/inject"] = "true"
    metadata["annotations"] = {"flink-admission/plugins": "s3-fs-presto@1.20.3"}
    return review


def nulls() -> Json:
    """The update with which an old operator adds its finalizer, and a null for each field that is unset."""
    return sample("deployment-update-nulls")


def deployment(namespace: str = "flink", **spec: Json) -> Json:
    """The create of a valid FlinkDeployment, with more fields in its spec."""
    review = within(namespace, sample("deployment-create"))
    review["request"]["object"]["spec"].update(spec)
    return review


def resource(namespace: str, name: str) -> Json:
    """That FlinkDeployment as a user sends it to the API server."""
    spec = deployment()["request"]["object"]["spec"]
    return manifest("flink.apache.org/v1beta1", "FlinkDeployment", name, {"namespace": namespace}, spec=spec)


def in_place(review: Json) -> Json:
    """An update that does not redeploy the job, so that the stored resource is judged too."""
    request = review["request"]
    stored = copy.copy(request["object"])
    options = {**stored["spec"]["flinkConfiguration"], "kubernetes.operator.savepoint.history.max.count": "5"}
    stored["spec"] = {**stored["spec"], "flinkConfiguration": options}
    return {**review, "request": {**request, "operation": "UPDATE", "oldObject": stored}}


def as_update(review: Json) -> Json:
    """An update that changes a deployment's image, so that both specs are read and compared."""
    request = review["request"]
    stored = copy.copy(request["object"])
    stored["spec"] = {**stored["spec"], "image": "flink:1.20.0"}
    return {**review, "request": {**request, "operation": "UPDATE", "oldObject": stored}}


def within(namespace: str, review: Json) -> Json:
    review["request"]["namespace"] = review["request"]["object"]["metadata"]["namespace"] = namespace
    return review
