"""Validations a second on one core: the product and the operator's own webhook, if OPERATOR_JARS holds it."""

import json
import os
from pathlib import Path

from . import report, reviews, servers, wrk
from .rates import CLIENT_CORE, ROUNDS, SERVER_CORE, Case

# On one core the JVM's compiler shares its time with the requests.
WARM_UP_SECONDS = 90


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
        wrk.repeat(upstream, theirs.path, valid, WARM_UP_SECONDS, CLIENT_CORE)
        for _ in range(ROUNDS):
            for case in cases:
                case.measure()
        report.table(["Webhook", *Case.COLUMNS, "Ratio"], [case.row(theirs) for case in cases])
        report.target("under a tenth of its memory", 10 * product.peak_memory() < upstream.peak_memory())
