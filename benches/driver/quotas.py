"""The server's memory in a cluster of many namespaces, each with a quota, a LimitRange and RBAC of its own."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from . import cluster, report, reviews, servers
from .cluster import Api, manifest

NAMESPACES, CLIENTS, VALIDATIONS = 5000, 4, 200
BINDINGS_IN_A_NAMESPACE = 4
HARD = {"requests.cpu": "64", "requests.memory": "256Gi", "limits.cpu": "128", "limits.memory": "256Gi", "pods": "200"}
LIMITS = [{"type": "Container", "default": {"cpu": "1", "memory": "512Mi"}, "max": {"cpu": "16", "memory": "64Gi"}}]
WATCHED = "namespaces|limitranges|resourcequotas|priorityclasses|runtimeclasses"


def fill(numbers: range) -> None:
    api = Api()
    for number in numbers:
        name = f"team-{number}"
        api.create(manifest("v1", "Namespace", name))
        api.create(manifest("v1", "ResourceQuota", "compute", {"namespace": name}, spec={"hard": HARD}))
        api.create(manifest("v1", "LimitRange", "defaults", {"namespace": name}, spec={"limits": LIMITS}))
        api.create(manifest("v1", "ServiceAccount", "flink", {"namespace": name}))
        for binding in range(BINDINGS_IN_A_NAMESPACE):
            api.bind("job", name, f"job-{binding}", name, name=f"job-{binding}")


def calls(api: Api) -> int:
    """How many requests the API server has answered, watches aside, about the resources that the server may read."""
    resources = f"{WATCHED}|serviceaccounts|subjectaccessreviews"
    series = rf'^apiserver_request_total{{.*,resource="(?:{resources})".*verb="(?!WATCH).*}} (\S+)$'
    return int(sum(map(float, re.findall(series, api.metrics(), re.MULTILINE))))


def run() -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(fill, [range(first, NAMESPACES, CLIENTS) for first in range(CLIENTS)]))
    api = Api()
    api.add_namespace("bounded", {}, cluster.CLUSTER_WIDE)
    api.create(manifest("v1", "ResourceQuota", "compute", {"namespace": "bounded"}, spec={"hard": HARD}))
    api.create(manifest("v1", "LimitRange", "defaults", {"namespace": "bounded"}, spec={"limits": LIMITS}))

    with servers.product() as server:

        def validate(parallelism: int) -> cluster.Json:
            review = reviews.deployment("bounded")
            review["request"]["object"]["spec"]["job"]["parallelism"] = parallelism
            return json.loads(server.ask("/validate", reviews.encode(review)))["response"]

        assert "quota/job" in "".join(validate(1000)["warnings"]), "the quotas are not loaded"
        before = calls(api)
        assert before >= 3 * NAMESPACES, "the API server's count of requests was not found"
        for _ in range(VALIDATIONS):
            assert "warnings" not in (answer := validate(2)) and answer["allowed"], answer
        made, bindings = calls(api) - before, BINDINGS_IN_A_NAMESPACE * NAMESPACES
        report.table(
            ["Namespaces", "RoleBindings", "Resident, MiB", "Peak, MiB", f"API calls in {VALIDATIONS} validations"],
            [[f"{NAMESPACES:,}", f"{bindings:,}", f"{server.memory():.0f}", f"{server.peak_memory():.0f}", made]],
        )
        report.target("a warm validation makes no API call", made == 0)
        report.target(
            f"under 100 MiB with {NAMESPACES:,} namespaces and {bindings:,} RoleBindings", server.peak_memory() < 100
        )
