"""Measures which options a real start-up reads, and compares that with src/flink/catalog/reads.txt.

With UPDATE=1 it rewrites the file. tests/oracle/ReadLog.java logs the reads, in the operator and in Flink's pods.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import reads, upstream
from support.kube import REPOSITORY, eventually, run
from support.options import MOUNT, RELEASES, Bench, Json

pytestmark = pytest.mark.oracle

TABLE = REPOSITORY / "src/flink/catalog/reads.txt"
EXPORTS = [
    f"--add-exports=java.base/jdk.internal.org.objectweb.{package}=ALL-UNNAMED" for package in ("asm", "asm.tree")
]


def build_agent(directory: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        run("javac", *EXPORTS, "-d", f"{work}/classes", REPOSITORY / "tests/oracle/ReadLog.java")
        Path(work, "manifest").write_text("Premain-Class: ReadLog\n")
        run("jar", "-cfm", directory / "agent.jar", f"{work}/manifest", "-C", f"{work}/classes", ".")


def agent(bench: Bench, process: str) -> str:
    """The JVM's options that log a process to a directory of that name."""
    (bench.directory / process).mkdir(exist_ok=True)
    (bench.directory / process).chmod(0o777)
    return " ".join([*EXPORTS, f"-javaagent:{MOUNT}/agent.jar={MOUNT}/{process}"])


def deployments(bench: Bench, flink: str) -> Iterator[Json]:
    for scenario in reads.SCENARIOS:
        name = f"{scenario}-{flink.replace('.', '-')}"
        agents = {f"env.java.opts.{role}": agent(bench, role) for role in ("jobmanager", "taskmanager")}
        deployment = bench.scenario(name, flink, scenario, {"read-log": f"{flink}/{scenario}", **agents})
        spec = deployment["spec"]
        # With every field set, each option that a field can replace is seen to be replaced.
        spec["imagePullPolicy"] = "IfNotPresent"
        if "job" in spec:
            spec["job"] |= {"allowNonRestoredState": False, "args": ["idle"]}
        yield deployment


@pytest.mark.skipif(not upstream.is_at_least("1.13.0"), reason="this operator does not deploy Flink 2.2")
def test_the_table_of_options_that_are_read_at_start_up_is_current() -> None:
    bench = Bench("reads")
    try:
        build_agent(bench.directory)
        bench.operator.container["env"].append({"name": "JAVA_TOOL_OPTIONS", "value": agent(bench, "operator")})
        bench.start()
        for flink in RELEASES:
            batch = list(deployments(bench, flink))
            bench.jobs.apply(*batch)
            while batch:
                deployment = eventually(f"Flink {flink} to run", lambda: next(filter(bench.works, batch), None))  # noqa: B023
                bench.remove(deployment["metadata"]["name"])
                batch.remove(deployment)
    finally:
        bench.delete()
    measured = reads.table(bench.directory)
    if os.environ.get("UPDATE"):
        TABLE.write_text(measured)
    assert TABLE.read_text() == measured
