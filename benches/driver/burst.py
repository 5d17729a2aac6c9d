"""200 FlinkDeployments at once through a real API server, each the first in its namespace, as in a restore."""

import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from . import cluster, report, reviews, servers
from .cluster import Api

CREATES, EVERY_NTH_LACKS_ITS_ROLE, REVIEWS_FOR_A_FAULT = 200, 5, 3


def run() -> None:
    header = ["The operator has", "Judged", "Slowest, s", "Reviews", "Connections", "Peak, MiB"]
    rows = [
        burst("A ClusterRoleBinding", "burst", cluster.CLUSTER_WIDE),
        burst("A RoleBinding in each namespace", "scoped-burst", cluster.SCOPED),
    ]
    report.table(header, rows)


def burst(title: str, label: str, operator: str) -> list[str]:
    api = Api()
    has_role = {f"{label}-{number}": number % EVERY_NTH_LACKS_ITS_ROLE != 0 for number in range(CREATES)}
    with servers.product(config=cluster.config(operator)) as server:
        server.register(api, label, "/mutate", "/validate")
        for namespace in has_role:
            api.add_namespace(namespace, {"webhooks": label}, operator, has_role=has_role[namespace])
        start, clients = threading.Barrier(CREATES), [Api() for _ in has_role]

        def create(client: Api, namespace: str) -> tuple[bool, float]:
            """Whether the verdict is the right one, and the seconds that it took."""
            resource = reviews.resource(namespace, "job")
            start.wait()
            started = time.perf_counter()
            status, answer = client.post(resource)
            is_right = status == 201 if has_role[namespace] else status == 403 and b"[rbac/jobmanager]" in answer
            return is_right and b"cluster/unavailable" not in answer, time.perf_counter() - started

        connections = set[str]()
        with ThreadPoolExecutor(CREATES) as pool:
            creates = [pool.submit(create, *pair) for pair in zip(clients, has_role, strict=True)]
            while not all(create.done() for create in creates):
                time.sleep(0.25)
                connections |= connections_of(server, api.port)
        verdicts, times = zip(*(create.result() for create in creates), strict=True)
        asked, peak = server.metric("access_reviews_total"), server.peak_memory()
        # A faulty job's reviews are refused, so one that is allowed was for a healthy job.
        allowed = server.metric('access_reviews_total{result="allowed"}')

    faulty = CREATES // EVERY_NTH_LACKS_ITS_ROLE
    report.target(f"{title}: all {CREATES} judged within the timeout", all(verdicts))
    report.target(
        f"{title}: at most {REVIEWS_FOR_A_FAULT} reviews for each of {faulty} faulty jobs, and none for the rest",
        faulty <= asked <= REVIEWS_FOR_A_FAULT * faulty and allowed == 0,
    )
    return [title, str(sum(verdicts)), f"{max(times):.1f}", f"{asked:,.0f}", str(len(connections)), f"{peak:.0f}"]


def connections_of(server: servers.Server, port: int) -> set[str]:
    """The local addresses of the server's open connections to that port."""
    sockets = subprocess.check_output(["ss", "-Htnp", f"dport = :{port}"], text=True)
    return set(re.findall(rf"(\S+) +\S+:{port} .*pid={server.process.pid},", sockets))
