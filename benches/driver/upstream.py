"""Validations a second on one core: the product and the operator's own webhook, if OPERATOR_JARS holds it."""

import json
import os
import time
from pathlib import Path

from . import report, reviews, servers, wrk
from .rates import CLIENT_CORE, ROUNDS, SERVER_CORE, Case

WARM_UP_ROUNDS, WARM_UP_SECONDS, MAX_PAUSES = 6, 10, 120


def warm_up(case: Case) -> None:
    """On one core the JVM's compiler shares its time with the requests, so after each round it is left to finish."""
    for _ in range(WARM_UP_ROUNDS):
        wrk.repeat(case.server, case.path, case.body, WARM_UP_SECONDS, CLIENT_CORE)
        for _ in range(MAX_PAUSES):
            before = case.server.cpu_time()
            time.sleep(0.5)
            if case.server.cpu_time() - before < 0.05:
                break
        else:
            raise RuntimeError("the operator's webhook stays busy with no requests, so the core is not free")


def run() -> None:
    directory = os.environ.get("OPERATOR_JARS")
    if not directory or not any(Path(directory).glob("*webhook*.jar")):
        print("SKIPPED: OPERATOR_JARS does not name a directory with the operator's webhook", flush=True)
        return
    valid = reviews.encode(reviews.deployment())
    invalid = reviews.encode(reviews.deployment(flinkConfiguration={"kubernetes.namespace": "other"}))
    with servers.product(SERVER_CORE) as product, servers.upstream(Path(directory), SERVER_CORE) as upstream:
        cases = _, theirs = (
            Case("Ours", product, "/validate", valid),
            Case("The operator's", upstream, "/validate", valid),
        )
        for case in cases:
            assert json.loads(case.answer())["response"]["allowed"], case.name
            assert not json.loads(case.server.ask(case.path, invalid))["response"]["allowed"], case.name
        warm_up(theirs)
        for _ in range(ROUNDS):
            for case in cases:
                case.measure()
        report.table(["Webhook", *Case.COLUMNS, "Ratio"], [case.row(theirs) for case in cases])
        report.target("under a tenth of its memory", 10 * product.peak_memory() < upstream.peak_memory())
