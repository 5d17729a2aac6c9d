"""A million mixed requests, with every answer checked."""

import contextlib
import itertools

from . import report, reviews, servers, wrk
from .cluster import Json

REQUESTS, SECONDS = 1_000_000, 5
MAX_DRIFT = 2
"""In MiB."""


def cases() -> list[tuple[str, Json, int, bytes]]:
    """Each with its status, and a part of its answer."""
    create, patched, allowed = reviews.deployment(), b'"patchType":"JSONPatch"', b'"decision":"allowed"'
    too_small = reviews.deployment(taskManager={"resource": {"cpu": 1, "memory": "100m"}})
    host_path = {"spec": {"volumes": [{"name": "host", "hostPath": {"path": "/"}}]}}
    return [
        ("/mutate", reviews.pod(), 200, patched),
        ("/mutate", reviews.within("restricted", reviews.sample("pod-jobmanager")), 200, patched),
        ("/mutate", reviews.within("restricted", reviews.sample("pod-operator")), 200, patched),
        ("/mutate", reviews.nulls(), 200, patched),
        ("/mutate", reviews.sample("deployment-status-nulls"), 200, patched),
        ("/mutate", reviews.deployment("restricted"), 200, patched),
        ("/mutate", create, 200, allowed),
        ("/validate", create, 200, allowed),
        ("/validate", reviews.as_update(create), 200, allowed),
        ("/validate", too_small, 200, b'"denying-rules":"memory/fit"'),
        ("/validate", reviews.deployment("restricted", podTemplate=host_path), 200, b'"denying-rules":"pod/security"'),
        ("/validate", {**create, "kind": "Other"}, 400, b"not an AdmissionReview"),
    ]


def run() -> None:
    with servers.product() as server:
        # The answer that a request gets alone is the one that it must get under load, byte for byte.
        exchanges = []
        with contextlib.closing(server.connect()) as connection:
            for path, review, status, part in cases():
                body = reviews.encode({**review, "request": {**review["request"], "uid": "@UID@"}})
                got, answer = servers.post(connection, path, body)
                assert got == status and part in answer, (part, answer)
                exchanges.append((path, body, status, answer.rstrip()))

        loads: list[wrk.Load] = []
        memory = []
        while sum(load.requests for load in loads) < REQUESTS:
            loads.append(wrk.mix(server, exchanges, SECONDS))
            memory.append(server.memory())
        peak = server.peak_memory()

    totals, wrong = list(itertools.accumulate(load.requests for load in loads)), sum(load.errors for load in loads)
    shown = sorted({step * (len(loads) - 1) // 4 for step in range(5)})
    report.table(["Requests", "Resident, MiB"], [[f"{totals[index]:,}", f"{memory[index]:.1f}"] for index in shown])
    report.target(f"no wrong answer ({wrong} of {totals[-1]:,})", wrong == 0)
    half = len(memory) // 2
    report.target(f"memory is flat (peak {peak:.1f} MiB)", max(memory[half:]) - max(memory[: half + 1]) < MAX_DRIFT)
