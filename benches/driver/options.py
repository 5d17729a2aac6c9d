"""What 200 options add to a validation, and what the catalog adds to the binary."""

import json
from pathlib import Path

from . import rates, report, reviews, servers, wrk

CATALOG = Path("src/flink/catalog")
OPTIONS, ROUNDS, SECONDS = 200, 5, 1
VALUES = {"boolean": "true", "duration": "30 s", "integer": "3", "long": "3", "map": "a:1,b:2", "list text": "a;b"}


def typed() -> dict[str, str]:
    """Options of Flink 1.20 with a readable value, less those that other rules have more to say of."""
    _, releases, *lines = (CATALOG / "flink.txt").read_text().splitlines()
    place = releases.split().index
    options = {}
    for key, span, kind, *_ in (line.split("\t") for line in lines):
        first, last = map(place, span.split("-"))
        if first <= place("1.20") <= last and kind in VALUES and not key.startswith(("kubernetes.", "security.")):
            options[key] = VALUES[kind]
    return dict([item for item in options.items() if "memory" not in item[0] and "Buffers" not in item[0]][:OPTIONS])


def cases() -> dict[str, dict[str, str]]:
    return {
        "No options": {},
        "Flink's own": typed(),
        "The job's own": {f"orders.kafka.consumer-{number}.topic": "orders" for number in range(OPTIONS)},
        "Each misspelt": {f"{key}x": value for key, value in typed().items()},
    }


def cost(options: dict[str, str]) -> float:
    """The least milliseconds of CPU that a validation took, on average over a round."""
    body, times = reviews.encode(reviews.deployment(flinkConfiguration=options)), []
    with servers.product(rates.SERVER_CORE) as server:
        answer = json.loads(server.ask("/validate", body))["response"]
        assert answer["allowed"], answer
        for _ in range(ROUNDS):
            before = server.cpu_time()
            load = wrk.repeat(server, "/validate", body, SECONDS, rates.CLIENT_CORE)
            assert not load.errors, load
            times.append((server.cpu_time() - before) / load.requests)
    return 1e3 * min(times)


def run() -> None:
    assert len(typed()) == OPTIONS
    costs = {name: cost(options) for name, options in cases().items()}
    added = {name: time - costs["No options"] for name, time in costs.items()}
    report.table(
        ["Options", "CPU, ms", "Added, ms"], [[name, f"{costs[name]:.2f}", f"{added[name]:.2f}"] for name in costs]
    )
    report.target(f"{OPTIONS} options add under 1 ms to a validation", max(added.values()) < 1)
    tables = sum(file.stat().st_size for file in CATALOG.glob("*.txt"))
    binary = Path(servers.PRODUCT).stat().st_size
    report.table(["The catalog's tables, kB", "The binary, kB"], [[tables // 1000, binary // 1000]])
    report.target("the catalog's tables take under 1 MB", tables < 1_000_000)
