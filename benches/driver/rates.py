"""Requests a second on one core: the product and OPA."""

import json
import statistics
from dataclasses import dataclass, field
from typing import ClassVar

from . import report, reviews, servers, wrk

SERVER_CORE, CLIENT_CORE = 0, 1
ROUNDS, SECONDS = 5, 4


@dataclass
class Case:
    COLUMNS: ClassVar = ["Requests a second", "p50, ms", "p99, ms", "CPU, µs", "Peak, MiB"]

    name: str
    server: servers.Server
    path: str
    body: bytes
    loads: list[wrk.Load] = field(default_factory=list)
    cpu_time: float = 0

    def answer(self) -> bytes:
        return self.server.ask(self.path, self.body)

    def measure(self) -> None:
        before = self.server.cpu_time()
        self.loads.append(load := wrk.repeat(self.server, self.path, self.body, SECONDS, CLIENT_CORE))
        self.cpu_time += self.server.cpu_time() - before
        assert not load.errors, (self.name, load)

    @property
    def rate(self) -> float:
        return statistics.median(load.rate for load in self.loads)

    def row(self, base: "Case") -> list[str]:
        return [
            self.name,
            f"{self.rate:,.0f}",
            f"{statistics.median(load.p50 for load in self.loads):.2f}",
            f"{statistics.median(load.p99 for load in self.loads):.2f}",
            f"{1e6 * self.cpu_time / sum(load.requests for load in self.loads):.0f}",
            f"{self.server.peak_memory():.0f}",
            f"{self.rate / base.rate:.1f}",
        ]


def run() -> None:
    pod = reviews.encode(reviews.pod())
    with servers.product(SERVER_CORE) as ours, servers.opa(SERVER_CORE) as theirs:
        cases = injection, _, removal, validation, opa = (
            Case("Pod injection", ours, "/mutate", pod),
            Case("Pod, security context only", ours, "/mutate", reviews.encode(reviews.plain_pod())),
            Case("Null removal", ours, "/mutate", reviews.encode(reviews.nulls())),
            Case("Warm validation", ours, "/validate", reviews.encode(reviews.deployment())),
            Case("OPA, pod injection", theirs, "/", pod),
        )
        assert reviews.patch_of(opa.answer()) == reviews.patch_of(injection.answer()), "the patches differ"
        assert {operation["op"] for operation in reviews.patch_of(removal.answer())} == {"remove"}
        verdict = json.loads(validation.answer())["response"]
        assert verdict["allowed"] and "warnings" not in verdict, verdict
        faulty = ours.ask("/validate", reviews.encode(reviews.deployment(serviceAccount="gone")))
        assert b"[rbac/service-account]" in faulty, "validation does not judge permissions"

        # Taking turns spreads the machine's noise over all of them.
        for _ in range(ROUNDS):
            for case in cases:
                case.measure()
        report.table(["Case", *Case.COLUMNS, "Times OPA"], [case.row(opa) for case in cases])
        report.target("under 30 MiB", ours.peak_memory() < 30)
