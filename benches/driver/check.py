"""`check` on 10,000 manifests, beside large files that are none, and on one long List."""

import json
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path
from string import Template

from . import report
from .servers import PRODUCT, pinned

REPEATS, FILES_IN_FOLDER = 5, 100
UNRELATED_BYTES = 33_000_000
LIST_SIZES = [800, 8_000]


def write_manifests(root: Path, count: int) -> None:
    """One resource to a file, by turns each of benches/reference/manifests."""
    templates = [Template(file.read_text()) for file in sorted(Path("benches/reference/manifests").iterdir())]
    for number in range(count):
        folder = root / f"team-{number // FILES_IN_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        text = templates[number % len(templates)].substitute(name=f"job-{number}")
        (folder / f"job-{number}.yaml").write_text(text)


def measure(*command: str | Path, code: int = 0) -> tuple[float, float, bytes]:
    """Seconds on one core, peak MiB, and the output."""
    with tempfile.NamedTemporaryFile() as peak:
        # A child's peak starts at its parent's, so a small program has to stand between.
        timed = [*pinned(0), "time", "--quiet", "--format=%M", f"--output={peak.name}", *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(timed, check=False, capture_output=True)
        seconds = time.perf_counter() - started
        assert done.returncode == code, done.stderr[:1000]
        return seconds, int(peak.read()) / 1024, done.stdout


def many_files() -> None:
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


def unrelated_files() -> None:
    record = {"id": 1, "kind": "click", "tags": ["a", "b"], "at": {"x": 1.5, "y": 2}}
    line = json.dumps(record)
    count = UNRELATED_BYTES // len(line)
    files = {"events.json": json.dumps({"events": [record] * count}), "events.yaml": f"- {line}\n" * count}
    rows, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        write_manifests(Path(folder), 1)
        for name in ["nothing", *files]:
            if name in files:
                (Path(folder) / name).write_text(files[name])
            seconds, peak, _ = min(measure(PRODUCT, "check", folder) for _ in range(REPEATS))
            (Path(folder) / name).unlink(missing_ok=True)
            rows.append([name, f"{len(files.get(name, '')) / 1e6:.0f}", f"{seconds:.2f}", f"{peak:.1f}"])
            peaks.append(peak)
    report.table(["Beside one manifest", "MB", "Seconds", "Peak, MiB"], rows)
    report.target("a large unrelated file costs under 2 MiB", max(peaks) - peaks[0] < 2)


def lists(count: int) -> dict[str, str]:
    """A List whose every item is denied. The JSON is on one line."""
    spec = {
        "flinkVersion": "v1_20",
        "serviceAccount": "flink",
        "jobManager": {"resource": {"memory": "1g"}},
        "taskManager": {"resource": {"memory": "1g"}},
        "job": {"jarURI": "local:///opt/flink/usrlib/job.jar", "parallelism": 0},
    }
    head = {"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment"}
    items = [{**head, "metadata": {"name": f"job-{number}"}, "spec": spec} for number in range(count)]
    blocks = ("".join(f"{key}: {json.dumps(value)}\n" for key, value in item.items()) for item in items)
    return {
        "YAML": "kind: List\nitems:\n" + "".join("-\n" + textwrap.indent(block, "  ") for block in blocks),
        "JSON": json.dumps({"kind": "List", "items": items}),
    }


def time_list(text: str, output: str, count: int) -> float:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        arguments = ["check", f"--output={output}", file.name]
        seconds, _, printed = min(measure(PRODUCT, *arguments, code=1) for _ in range(REPEATS))
    assert printed.count(b"size/replicas") >= count, printed[:1000]
    return seconds


def long_list() -> None:
    texts = {count: lists(count) for count in LIST_SIZES}
    rows, ratios = [], []
    for form, output in [("YAML", "text"), ("YAML", "sarif"), ("JSON", "json")]:
        few, many = (time_list(texts[count][form], output, count) for count in LIST_SIZES)
        rows.append([form, output, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}"])
        ratios.append(many / few)
    report.table(["List", "Output", *(f"{count:,} items, s" for count in LIST_SIZES), "Ratio"], rows)
    report.target("ten times the items of a List take under 13 times as long", max(ratios) < 13)


def run() -> None:
    many_files()
    unrelated_files()
    long_list()
