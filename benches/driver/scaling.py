"""Time and memory at ten times the size, up to an object of 3 MiB."""

import json
from collections.abc import Callable, Iterator

from . import report, reviews, servers
from .cluster import Json

LARGEST = 3 << 20
REPEATS = 5
MAX_GROWTH = 20
"""Linear is 10 and quadratic 100. Sorted maps and the processor's caches add to the first."""


def keys(size: int) -> Json:
    return {f"pipeline.option-{number:06}": f"value-{number:06}" for number in range(size // 40)}


def nulls(size: int) -> Json:
    return {f"pipeline.option-that-is-unset-{number:06}": None for number in range(size // 44)}


def containers(size: int) -> Json:
    """The template's spec, or a pod's. The largest has nearly the 2,000 containers that a spec may hold."""
    mount = {"name": "data", "mountPath": "/data"}
    sidecar = {"image": "example.org/sidecar:1", "args": ["-" * 1520], "volumeMounts": [mount]}
    sidecars = [{"name": f"sidecar-{number:06}", **sidecar} for number in range(size // 1650)]
    return {"containers": [*sidecars, {"name": "flink-main-container"}], "volumes": [{"name": "data", "emptyDir": {}}]}


def pod_with_keys(size: int) -> Json:
    review = reviews.pod()
    review["request"]["object"]["metadata"]["annotations"].update(keys(size))
    return review


def pod_with_containers(size: int) -> Json:
    review = reviews.pod()
    review["request"]["object"]["spec"]["containers"] += containers(size)["containers"][:-1]
    return review


def cases() -> Iterator[tuple[str, str, list[Json]]]:
    """Each with its path, and its review at a tenth of the largest size and at that size."""
    sizes = [LARGEST // 10, LARGEST]
    yield "Pod, keys", "/mutate", [pod_with_keys(size) for size in sizes]
    yield "Pod, containers", "/mutate", [pod_with_containers(size) for size in sizes]
    specs: dict[str, Callable[[int], Json]] = {
        "keys": lambda size: {"flinkConfiguration": keys(size)},
        "nulls": lambda size: {"flinkConfiguration": nulls(size)},
        "containers": lambda size: {"podTemplate": {"spec": containers(size)}},
    }
    for name, spec in specs.items():
        # A restricted namespace adds to the work, and takes nothing away.
        creates = [reviews.deployment("restricted", **spec(size)) for size in sizes]
        for path in ["/mutate", "/validate"]:
            yield f"Create, {name}", path, creates
            yield f"Update, {name}", path, [reviews.as_update(create) for create in creates]
            yield f"Update in place, {name}", path, [reviews.in_place(create) for create in creates]


def cost(path: str, review: Json) -> tuple[float, float]:
    """The least milliseconds of CPU that a request took, and the MiB that it added to a fresh server's peak."""
    body, times = reviews.encode(review), []
    with servers.product() as server:
        server.ask("/validate", reviews.encode(reviews.deployment("restricted")))
        idle, peaks = server.peak_memory(), []
        for _ in range(REPEATS):
            before = server.cpu_time()
            answer = json.loads(server.ask(path, body))["response"]
            times.append(server.cpu_time() - before)
            peaks.append(server.peak_memory())
            assert answer["allowed"], answer
    return 1e3 * min(times), peaks[0] - idle


def run() -> None:
    rows, growths = [], list[float]()
    for name, path, pair in cases():
        (small_time, small_memory), (time, memory) = (cost(path, review) for review in pair)
        # Below a MiB, the allocator's granularity decides.
        growth = time / small_time, memory / max(small_memory, 1)
        growths.extend(growth)
        rows.append([name, path, *(f"{figure:.1f}" for figure in [small_time, time, growth[0], small_memory, memory])])
    report.table(["Case", "Path", "0.3 MiB, ms", "3 MiB, ms", "Times", "0.3 MiB, MiB", "3 MiB, MiB"], rows)
    report.target(f"ten times the size costs under {MAX_GROWTH} times as much", max(growths) < MAX_GROWTH)
