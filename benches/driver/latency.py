"""What the two webhooks add to the create of a FlinkDeployment, through a real API server."""

import base64
import statistics
import time

from . import report, reviews, servers
from .cluster import Api, Json, manifest

WARM_CREATES, COLD_CREATES = 1000, 50


def run() -> None:
    api, spec = Api(), reviews.deployment()["request"]["object"]["spec"]

    def create(namespace: str, name: str) -> float:
        """In milliseconds."""
        resource = manifest("flink.apache.org/v1beta1", "FlinkDeployment", name, {"namespace": namespace}, spec=spec)
        started = time.perf_counter()
        api.create(resource)
        return 1e3 * (time.perf_counter() - started)

    with servers.product() as ours, servers.floor() as idle:
        register(api, "ours", ours, "/mutate", "/validate")
        register(api, "idle", idle, "/allow", "/allow")
        warm: dict[str, list[float]] = {"none": [], "idle": [], "ours": []}
        for name in warm:
            api.add_namespace(name, {"webhooks": name})
        cold_namespaces = [f"cold-{number}" for number in range(COLD_CREATES)]
        for name in cold_namespaces:
            api.add_namespace(name, {"webhooks": "ours"})

        # The first creates open connections and fill caches, the API server's too.
        for number in range(-100, WARM_CREATES):
            for name, times in warm.items():
                times.append(create(name, f"job{number}"))
        warm = {name: times[-WARM_CREATES:] for name, times in warm.items()}
        assert ours.metric("decisions_total") >= 2 * WARM_CREATES, "the webhooks were not called"

        asked, cold = ours.metric("access_reviews_total"), []
        for name in cold_namespaces:
            cold.append(create(name, "job"))
            # Questions that are asked after the answer would otherwise slow the next create.
            time.sleep(0.1)
        asked = ours.metric("access_reviews_total") - asked

    rows = {
        "None": warm["none"],
        "Two that do nothing": warm["idle"],
        "Ours, warm": warm["ours"],
        f"Ours, cold ({asked / COLD_CREATES:.0f} questions)": cold,
    }
    base = statistics.median(warm["idle"])
    report.table(["Webhooks", "p50, ms", "p90, ms", "Ratio"], [row(name, times, base) for name, times in rows.items()])
    report.target("a warm create within 1.2 times", statistics.median(warm["ours"]) <= 1.2 * base)


def row(name: str, times: list[float], base: float) -> list[str]:
    median = statistics.median(times)
    return [name, f"{median:.2f}", f"{statistics.quantiles(times, n=10)[-1]:.2f}", f"{median / base:.2f}"]


def register(api: Api, name: str, server: servers.Server, mutate: str, validate: str) -> None:
    """Both webhooks, for the namespaces that are labelled with `name`."""
    rule = {"apiGroups": ["flink.apache.org"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
    for kind, path in [("Mutating", mutate), ("Validating", validate)]:
        webhook: Json = {
            "name": f"{name}.bench.example.org",
            "clientConfig": {
                "url": server.url(path),
                "caBundle": base64.b64encode(server.certificate.read_bytes()).decode(),
            },
            "rules": [rule],
            "namespaceSelector": {"matchLabels": {"webhooks": name}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        api.create(manifest("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", name, webhooks=[webhook]))
