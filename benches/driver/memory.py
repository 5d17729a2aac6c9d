"""The bodies that cost the most memory and are still within every limit."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cluster, report, reviews, servers
from .cluster import Json

CLIENTS, MAX_BODY = 200, 8 << 20
INJECT = "flink-admission/inject"
OURS = {"labels": {INJECT: "true"}, "annotations": {"flink-admission/carried": INJECT}}
"""The metadata of a template that we have labelled."""

Request = tuple[str, str, bytes]
"""A name, a path and a body."""


def bound(name: str) -> int:
    """A limit of src/json/bounds.rs, less room for the rest of a spec."""
    (value,) = re.findall(rf"{name}: usize = ([\d_]+)", Path("src/json/bounds.rs").read_text())
    return int(value) - 100


def templates(maps: int, values: int) -> Iterator[tuple[str, Json]]:
    """Pod specs that have that many maps and values."""
    main = {"name": "flink-main-container"}

    def filled(spec: Json, used: int) -> Json:
        return {"nodeSelector": {f"{number:x}": "v" for number in range(values - used)}, **spec}

    yield "Small maps", filled({"containers": [main], "tolerations": [{"key": "k"}] * maps}, 2 * maps)
    names = [{"name": f"{number:x}"} for number in range(min(maps, bound("MAX_CONTAINERS")))]
    rest = [{"key": "k"}] * (maps - len(names))
    yield "Containers with no image", filled({"containers": [main, *names], "tolerations": rest}, 2 * maps)
    yield "Mounts with no volume", {"containers": [{**main, "volumeMounts": [0] * values}]}
    capabilities = {"capabilities": {"add": [f"{number:x}" for number in range(values)]}}
    yield "Forbidden capabilities", {"containers": [{**main, "securityContext": capabilities}]}
    yield "Invalid node selectors", {"nodeSelector": {f"{number:x}!": "!" for number in range(values)}}
    items = [{"key": "k", "path": f"{number:x}"} for number in range(maps)]
    volume = {"name": "v", "secret": {"secretName": "s" * 253, "items": items}}
    mounted = {**main, "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    yield "Keys of a Secret", filled({"containers": [mounted], "volumes": [volume]}, 3 * maps)
    long = {"name": "v", "value": "v" * (values * 120)}
    spec = {"containers": [{**main, "env": [long]}, *names], "tolerations": rest}
    yield "Containers and a long text", filled(spec, 2 * maps)
    yield "Nulls below a long key", {"containers": [main], "k" * values: [None] * values}


def deployment(**spec: Json) -> Json:
    """Its namespace has a quota that others have used up, so the pods that run now are built too."""
    return reviews.deployment(cluster.CROWDED, **spec)


def update(create: Json) -> bytes:
    """It is in place, so the stored resource's pods are built too. The status repeats the spec, if there is room."""
    resource, without_status = create["request"]["object"], reviews.encode(reviews.in_place(create))
    last = reviews.encode({"spec": resource["spec"]}).decode()
    review = reviews.in_place(create)
    review["request"]["oldObject"]["status"] = {"reconciliationStatus": {"lastReconciledSpec": last}}
    body = reviews.encode(review)
    return body if len(body) <= MAX_BODY else without_status


def large_specs(maps: int, values: int, other_values: int) -> Iterator[tuple[str, Json]]:
    """A template is merged for both roles. Our label in it takes a copy of the whole spec that lacks the label."""
    own = {"resource": {"cpu": 1, "memory": "2048m"}, "podTemplate": {"metadata": {"labels": {"own": "yes"}}}}
    logs = {f"{number:x}": "v" for number in range(other_values)}
    for name, spec in templates(maps, values):
        template = {"metadata": OURS, "spec": spec}
        yield name, deployment(podTemplate=template, jobManager=own, taskManager=own, logConfiguration=logs)


def large_texts(size: int) -> Iterator[tuple[str, Json]]:
    """Creates in which a text stands for something much larger."""
    levels = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 8)}]" for level in range(1, 5)]
    item = f"{{l0: &l0 {'x' * 10_000}, {', '.join(levels)}}}"
    hidden = json.dumps([item] * 5).replace("&", r"\x26").replace("*", r"\x2a")
    options = {
        "An option's items": {"kubernetes.secrets": ",".join(f"{number:x}:/a" for number in range(size // 10))},
        "An option's empty items": {"pipeline.jars": ";" * size},
        "Aliases behind escapes": {f"kubernetes.{role}.tolerations": hidden for role in ["jobmanager", "taskmanager"]},
        "A period's parts": {"job.autoscaler.enabled": "true", "job.autoscaler.excluded.periods": "-" * size},
    }
    for name, option in options.items():
        yield name, deployment(flinkConfiguration=option)

    fields: Json = {}
    for _ in range(90):
        fields = {"a": fields}
    owned = {"f:spec": {"f:podTemplate": {"f:metadata": {"a": [fields] * 10}}}}
    managed = deployment(podTemplate={"metadata": OURS})
    entry = {"operation": "Apply", "fieldsV1": owned}
    managed["request"]["object"]["metadata"]["managedFields"] = [entry] * (size // len(reviews.encode(entry)))
    yield "Managed fields", managed


def costly(maps: int, values: int, other_values: int = 0, size: int = 20_000) -> Iterator[Request]:
    """`maps` and `values` are in the template, and `other_values` outside it. `size` is that of a long text."""
    for name, create in large_specs(maps, values, other_values):
        body = update(create)
        for path in ["/mutate", "/validate"]:
            yield name, path, body
    for name, create in large_texts(size):
        yield name, "/validate", reviews.encode(create)
    pod = reviews.pod()
    pod["request"]["object"]["spec"]["containers"] += [{}] * maps
    pod["request"]["object"]["metadata"]["annotations"].update(
        {f"flink-admission/{number:x}": "" for number in range(size // 30)}
    )
    yield "A pod's containers and annotations", "/mutate", reviews.encode(pod)


def largest() -> Iterator[Request]:
    values = bound("MAX_TEMPLATE_VALUES")
    return costly(bound("MAX_MAPS"), values, bound("MAX_VALUES") - values, MAX_BODY - 10_000)


def run() -> None:
    rows, peaks = [], []
    # The ServiceAccount does not exist, so each validation waits to ask again.
    small = [body.replace(b'"serviceAccount":"flink"', b'"serviceAccount":"other"') for *_, body in costly(500, 2000)]
    for (name, path, body), small_body in zip(largest(), small, strict=True):
        with servers.with_two_operator_files() as server:
            before = server.cpu_time()
            for _ in range(3):
                answer = server.ask(path, body)
                assert "request/" not in json.dumps(json.loads(answer)["response"]["auditAnnotations"]), answer
            time, alone = (server.cpu_time() - before) / 3, server.peak_memory()
        with servers.with_two_operator_files() as server:
            crowd(server, path, small_body)
            together = server.peak_memory()
        peaks += [alone, together]
        rows.append([name, path, f"{len(body) / 2**20:.1f}", f"{1e3 * time:.0f}", f"{alone:.0f}", f"{together:.0f}"])
    report.table(["Body", "Path", "Size, MiB", "CPU, ms", "Peak, MiB", f"{CLIENTS} small ones, MiB"], rows)
    report.target(f"under {servers.MEMORY_LIMIT} MiB", max(peaks) < servers.MEMORY_LIMIT)


def crowd(server: servers.Server, path: str, body: bytes) -> None:
    with ThreadPoolExecutor(CLIENTS) as clients:
        statuses = set(clients.map(lambda _: server.offer(path, body), range(CLIENTS)))
    assert 200 in statuses and statuses <= {200, 503}, statuses
