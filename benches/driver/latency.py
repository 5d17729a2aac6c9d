"""What the two webhooks add to the create of a FlinkDeployment, through a real API server."""

import statistics
import time

from . import cluster, report, reviews, servers
from .cluster import Api

WARM_UP, WARM_CREATES, COLD_CREATES = 100, 1000, 100


def run() -> None:
    api = Api()

    def create(namespace: str, name: str) -> float:
        """In milliseconds."""
        resource = reviews.resource(namespace, name)
        started = time.perf_counter()
        api.create(resource)
        return 1e3 * (time.perf_counter() - started)

    def by_turns(labels: list[str], places: list[tuple[str, str]]) -> dict[str, list[float]]:
        """Each place is a namespace's suffix and a name. Taking turns spreads the machine's noise."""
        times: dict[str, list[float]] = {label: [] for label in labels}
        for suffix, name in places:
            for label in labels:
                times[label].append(create(label + suffix, name))
        return times

    with (
        servers.product() as ours,
        servers.product(config=cluster.config(cluster.SCOPED)) as scoped,
        servers.floor() as idle,
    ):
        ours.register(api, "ours", "/mutate", "/validate")
        scoped.register(api, "scoped", "/mutate", "/validate")
        idle.register(api, "idle", "/allow", "/allow")
        firsts = [(f"-{number}", "job") for number in range(COLD_CREATES)]
        for label in ["none", "idle", "ours", "scoped"]:
            operator = cluster.SCOPED if label == "scoped" else cluster.CLUSTER_WIDE
            for suffix, _ in [("", ""), *([] if label == "none" else firsts)]:
                api.add_namespace(label + suffix, {"webhooks": label}, operator)

        # The first creates open connections and fill caches, the API server's too.
        by_turns(["none", "idle", "ours", "scoped"], [("", f"early-{number}") for number in range(WARM_UP)])
        warm = by_turns(["none", "idle", "ours"], [("", f"job-{number}") for number in range(WARM_CREATES)])
        assert ours.metric("decisions_total") >= 2 * WARM_CREATES, "the webhooks were not called"

        cold = by_turns(["idle", "ours", "scoped"], firsts)

    warm_base, cold_base = statistics.median(warm["idle"]), statistics.median(cold["idle"])
    rows = [
        row("None", warm["none"], warm_base),
        row("Two that do nothing", warm["idle"], warm_base),
        row("Ours, warm", warm["ours"], warm_base),
        row("Two that do nothing, cold", cold["idle"], cold_base),
        row("Ours, cold", cold["ours"], cold_base),
        row("Ours, cold, the operator has RoleBindings", cold["scoped"], cold_base),
    ]
    report.table(["Webhooks", "p50, ms", "p90, ms", "Ratio"], rows)
    report.target("a warm create within 1.2 times", statistics.median(warm["ours"]) <= 1.2 * warm_base)
    slowest = max(statistics.median(cold[label]) for label in ["ours", "scoped"])
    report.target("a cold create within 1.25 times", slowest <= 1.25 * cold_base)


def row(name: str, times: list[float], base: float) -> list[str]:
    median = statistics.median(times)
    return [name, f"{median:.2f}", f"{statistics.quantiles(times, n=10)[-1]:.2f}", f"{median / base:.2f}"]
