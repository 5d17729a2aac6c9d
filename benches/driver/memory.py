"""The bodies that cost the most memory and are still within every limit."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import report, reviews, servers
from .cluster import Json

CLIENTS, MAX_BODY = 200, 8 << 20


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
    yield "Nulls below a long key", {"containers": [main], "k" * values: [None] * values}


def costly(maps: int, values: int) -> Iterator[tuple[str, str, bytes]]:
    """Each with its path.

    A template is merged for both roles, and repeated in the stored spec and in the status. The update is in place, so
    the stored resource's pods are built too.
    """
    own = {"resource": {"cpu": 1, "memory": "2048m"}, "podTemplate": {"metadata": {"labels": {"own": "yes"}}}}
    for name, template in templates(maps, values):
        create = reviews.deployment("restricted", podTemplate={"spec": template}, jobManager=own, taskManager=own)
        resource, without_status = create["request"]["object"], reviews.encode(reviews.in_place(create))
        last = reviews.encode({"spec": resource["spec"]}).decode()
        resource["status"] = {"reconciliationStatus": {"lastReconciledSpec": last}}
        body = reviews.encode(reviews.in_place(create))
        for path in ["/mutate", "/validate"]:
            yield name, path, body if len(body) <= MAX_BODY else without_status
    secrets = {"kubernetes.secrets": ",".join(f"{number:x}:/a" for number in range(values))}
    many = reviews.deployment("restricted", flinkConfiguration=secrets)
    yield "An option's items", "/validate", reviews.encode(reviews.in_place(many))
    pod = reviews.pod()
    pod["request"]["object"]["spec"]["containers"] += [{}] * maps
    yield "A pod's containers", "/mutate", reviews.encode(pod)


def largest() -> Iterator[tuple[str, str, bytes]]:
    return costly(bound("MAX_MAPS"), bound("MAX_VALUES"))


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
