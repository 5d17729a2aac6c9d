"""`plan` over 1,000 and 10,000 resources, all of which restart."""

import json
import tempfile
from pathlib import Path

from . import report
from .check import measure, write_manifests
from .servers import PRODUCT

COUNTS, REPEATS = [1_000, 10_000], 3


def time_plan(count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        write_manifests(old, count)
        write_manifests(new, count)
        for file in new.glob("*/*.yaml"):
            file.write_text(file.read_text().replace("usrlib/job.jar", "usrlib/job-2.jar"))
        flags = ["--output=json", "--cluster-state=benches/reference/state.yaml", f"--base={old}"]
        seconds, peak, output = min(measure(PRODUCT, "plan", *flags, new) for _ in range(REPEATS))
    assert [change["effect"] for change in json.loads(output)["changes"]] == ["restart"] * count
    return seconds, peak


def run() -> None:
    measured = [time_plan(count) for count in COUNTS]
    rows = [
        [f"{count:,}", f"{seconds:.2f}", f"{peak:.0f}"] for count, (seconds, peak) in zip(COUNTS, measured, strict=True)
    ]
    report.table(["Resources", "Seconds", "Peak, MiB"], rows)
    (few, _), (many, _) = measured
    report.target("1,000 resources take under 5 s", few < 5)
    report.target("ten times as many take under 13 times as long", many / few < 13)
