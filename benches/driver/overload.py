"""200 clients with large bodies and 2,000 idle connections, and the memory that they take."""

import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from . import memory, report, reviews, scaling, servers

CLIENTS, IDLE, SECONDS = 200, 2000, 20
MAX_MIB = 400
"""Leaves a fifth of the chart's limit for what is not measured here, such as the watches of a large cluster."""
COSTLIEST = [("Containers and a long text", "/validate"), ("A pod's containers and annotations", "/mutate")]
"""A resource and a pod are judged at the same time, so their peaks add up."""


def run() -> None:
    update = reviews.as_update(reviews.deployment("restricted", flinkConfiguration=scaling.keys(3 << 20)))
    largest = list(memory.largest())
    floods = {
        "7 MiB bodies": [(path, reviews.encode(update).ljust(7 << 20)) for path in ["/mutate", "/validate"]],
        "The costliest bodies": [(path, body) for _, path, body in largest],
        "The costliest of each lane": [(path, body) for name, path, body in largest if (name, path) in COSTLIEST],
    }
    header = ["Flood", "Answered", "Shed", "Pods, p99 ms", "Peak, MiB", "Sockets, MiB", "After, MiB"]
    report.table(header, [flood(name, requests) for name, requests in floods.items()])


def flood(name: str, requests: list[tuple[str, bytes]]) -> list[str]:
    pod = reviews.encode(reviews.pod())
    with servers.with_two_operator_files() as server:
        injected = server.ask("/mutate", pod)
        # Each has been used once, so it holds its buffers.
        idle = [server.connect() for _ in range(IDLE)]
        assert all(servers.post(connection, "/mutate", pod) == (200, injected) for connection in idle)

        end, waits, sockets, steady = time.monotonic() + SECONDS, [], 0.0, True
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(send, server, *requests[number % len(requests)], end) for number in range(CLIENTS)]
            while not all(client.done() for client in clients):
                started = time.perf_counter()
                steady &= server.ask("/mutate", pod) == injected
                waits.append(1e3 * (time.perf_counter() - started))
                steady &= server.probe("/readyz")[0] == 200
                sockets = max(sockets, socket_memory(server))
                time.sleep(0.1)
        statuses = sum((client.result() for client in clients), Counter[int]())
        assert set(statuses) <= {200, 503}, statuses

        for connection in idle:
            connection.close()
        for path, body in requests:
            server.ask(path, body)
        steady &= server.ask("/mutate", pod) == injected
        peak, after = server.peak_memory(), server.memory()
        shed = server.metric("rejected_requests_total")

    report.target(f"{name}: ready, and injecting pods, throughout and after", steady)
    report.target(f"{name}: under {MAX_MIB} MiB", peak + sockets < MAX_MIB)
    report.target(f"{name}: the memory is given back", after < peak / 2)
    figures = [statuses[200], shed, sorted(waits)[len(waits) * 99 // 100], peak, sockets, after]
    return [name, *(f"{figure:,.0f}" for figure in figures)]


def send(server: servers.Server, path: str, body: bytes, end: float) -> Counter[int]:
    statuses = Counter[int]()
    while time.monotonic() < end:
        statuses[server.offer(path, body)] += 1
    return statuses


def socket_memory(server: servers.Server) -> float:
    """The MiB in the kernel's buffers for the server's sockets, which a container's limit counts too."""
    sockets = subprocess.check_output(["ss", "-Htmn", f"sport = :{server.port}"], text=True)
    return sum(int(size) for size in re.findall(r"[(,](?:r|w|f)(\d+)", sockets)) / 2**20
