"""A round of the background audit over 2,000 deployments, some of them large, and what it costs the requests."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from . import cluster, report, reviews, servers
from .cluster import Api, Json

NAMESPACES, EACH, CLIENTS = 50, 40, 4
EVERY_NTH_LACKS_ITS_ROLE = 10
MAX_SECONDS, MAX_MIB = 60, 50
LARGE, LARGE_BYTES = 50, 1_400_000
LABELS = {"audited": "true"}


def stored(namespace: str, name: str) -> Json:
    """A deployment that the operator has acted on. Its status holds the spec once more, as text."""
    resource = reviews.resource(namespace, name)
    deployed = json.dumps({"spec": resource["spec"]})
    resource["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(resource)}
    resource["status"] = {"reconciliationStatus": {"lastReconciledSpec": deployed, "lastStableSpec": deployed}}
    return resource


def fill(number: int) -> None:
    """The operator has a RoleBinding in each namespace, which takes the most access reviews."""
    api, namespace = Api(), f"audited-{number}"
    api.add_namespace(namespace, LABELS, cluster.SCOPED, has_role=number % EVERY_NTH_LACKS_ITS_ROLE != 0)
    for index in range(EACH):
        resource = stored(namespace, f"job-{index}")
        # They are neighbours in the list, and each is nearly as large as etcd allows.
        if number in (1, 10) and index < LARGE // 2:
            resource["status"]["error"] = "x" * LARGE_BYTES
        api.create(resource)


def empty(number: int) -> None:
    """No controller runs here, so a namespace that is deleted would keep its objects."""
    api = Api()
    api.delete(f"/apis/flink.apache.org/v1beta1/namespaces/audited-{number}/flinkdeployments")
    api.delete(f"/api/v1/namespaces/audited-{number}/events")


def config(interval: str) -> Json:
    audit = {"interval": interval, "namespaceSelector": {"matchLabels": LABELS}}
    return {**cluster.config(cluster.SCOPED), "reloadInterval": "100ms", "audit": audit}


def validate(server: servers.Server, body: bytes) -> float:
    """The milliseconds that one review takes, with its connection."""
    started = time.perf_counter()
    answer = json.loads(server.ask("/validate", body))["response"]
    assert answer["allowed"], answer
    elapsed = time.perf_counter() - started
    time.sleep(0.02)
    return 1000 * elapsed


def run() -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(fill, range(NAMESPACES)))
        try:
            measure()
        finally:
            list(pool.map(empty, range(NAMESPACES)))


def measure() -> None:
    body = reviews.encode(reviews.deployment("audited-1"))
    with servers.product(config=config("off")) as server:
        idle = [validate(server, body) for _ in range(100)]
        before = server.memory()

        edited = server.folder / "edited.yaml"
        edited.write_text(json.dumps(config("1h")))
        edited.replace(server.folder / "config.yaml")
        busy, limit = [], time.monotonic() + 10 * MAX_SECONDS
        while not server.metric("audit_rounds_total"):
            assert time.monotonic() < limit, (server.folder / "log").read_text()
            busy.append(validate(server, body))

        seconds, more = server.metric("audit_round_duration_seconds"), server.peak_memory() - before
        judged, faulty = server.metric("audit_judged_resources"), server.metric("audit_resources")
        assert not server.metric("audit_failing"), (server.folder / "log").read_text()
        assert (judged, faulty) == (NAMESPACES * EACH, NAMESPACES * EACH / EVERY_NTH_LACKS_ITS_ROLE), (judged, faulty)
        calls = server.metric("audit_calls_total")

    medians = [f"{statistics.median(times):.1f}" for times in (idle, busy)]
    report.table(
        ["Deployments", "Events", "API calls", "Round, s", "More MiB", "A review before, ms", "During, ms"],
        [[f"{judged:,.0f}", f"{faulty:.0f}", f"{calls:,.0f}", f"{seconds:.1f}", f"{more:.0f}", *medians]],
    )
    report.target(f"a round over {judged:,.0f} deployments takes under {MAX_SECONDS} s", seconds < MAX_SECONDS)
    report.target(f"it takes under {MAX_MIB} MiB more", more < MAX_MIB)
