"""`check` on 10,000 manifests."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from string import Template

from . import report
from .servers import PRODUCT, pinned

REPEATS, FILES_IN_FOLDER = 5, 100


def write_manifests(root: Path, count: int) -> None:
    """One resource to a file, by turns each of benches/reference/manifests."""
    templates = [Template(file.read_text()) for file in sorted(Path("benches/reference/manifests").iterdir())]
    for number in range(count):
        folder = root / f"team-{number // FILES_IN_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        text = templates[number % len(templates)].substitute(name=f"job-{number}")
        (folder / f"job-{number}.yaml").write_text(text)


def measure(*command: str | Path) -> tuple[float, float, bytes]:
    """Seconds on one core, peak MiB, and the output."""
    with tempfile.NamedTemporaryFile() as peak:
        # A child's peak starts at its parent's, so a small program has to stand between.
        timed = [*pinned(0), "time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        started = time.perf_counter()
        output = subprocess.run(timed, check=True, capture_output=True).stdout
        return time.perf_counter() - started, int(peak.read()) / 1024, output


def run() -> None:
    rows, peaks = [], []
    for count in [1_000, 10_000]:
        with tempfile.TemporaryDirectory() as folder:
            write_manifests(Path(folder), count)
            flags = ["--output=json", "--cluster-state=benches/reference/state.yaml"]
            seconds, peak, output = min(measure(PRODUCT, "check", *flags, folder) for _ in range(REPEATS))
        assert json.loads(output)["findings"] == [], output[:1000]
        rows.append([f"{count:,}", f"{seconds:.2f}", f"{peak:.1f}"])
        peaks.append(peak)
    report.table(["Manifests", "Seconds", "Peak, MiB"], rows)
    report.target("its memory does not grow with the files", peaks[1] - peaks[0] < 1)
