"""From the logs of tests/oracle/ReadLog.java to the table of options that are certain to be read at start-up."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CATALOG = Path(__file__).resolve().parents[3] / "src/flink/catalog"
HEADER = (
    "# Measured by tests/e2e/test_option_reads.py. Each line has a key, who reads it, when, and in which releases.\n"
)
PROCESSES = ["operator", "jobmanager", "taskmanager"]

CHECKPOINTS = {"execution.checkpointing.interval": "10 s"}
# All are applications in native mode, but for the two that are named otherwise.
SCENARIOS = {
    "plain": {"restart-strategy.type": "exponential-delay"},
    "stateful": {
        **CHECKPOINTS,
        "state.checkpoints.dir": "file:///lab/checkpoints",
        "high-availability.storageDir": "file:///lab/ha",
        "high-availability.type": "kubernetes",
        "jobmanager.scheduler": "adaptive",
        "restart-strategy.type": "fixed-delay",
        "state.backend.type": "rocksdb",
    },
    "standalone": {**CHECKPOINTS, "restart-strategy.type": "failure-rate"},
    "session": {"slotmanager.number-of-slots.min": "1"},
}
# An option is read under a condition if each scenario that meets the condition read it. One scenario has several
# features, so its key must also show that the option belongs to the feature.
CONDITIONS = [
    ("always", {"plain", "stateful", "standalone", "session"}, ""),
    ("job", {"plain", "stateful", "standalone"}, ""),
    ("native", {"plain", "stateful", "session"}, ""),
    ("job native", {"plain", "stateful"}, ""),
    ("job checkpoints", {"stateful", "standalone"}, r"execution\.checkpointing\."),
    (
        "job checkpoints files",
        {"stateful"},
        r"state\.storage\.fs\.|execution\.checkpointing\.(data-inline|write-buffer)",
    ),
    ("job rocksdb", {"stateful"}, r"state\.backend\.rocksdb\.|.*\.incremental$"),
    ("job adaptive", {"stateful"}, r"jobmanager\.adaptive-scheduler\."),
    ("kubernetes-ha native", {"stateful"}, r"high-availability\.kubernetes\."),
    ("job fixed-delay", {"stateful"}, r"restart-strategy\.fixed-delay\."),
    ("job failure-rate", {"standalone"}, r"restart-strategy\.failure-rate\."),
    ("job exponential-delay", {"plain"}, r"restart-strategy\.exponential-delay\."),
]

# These catch an exception only to fail the deployment, the process or the job. Any other handler may carry on.
FATAL_HANDLERS = re.compile(
    r"ActorSystemBootstrapTools\.startRemoteActorSystem|ApplicationDispatcherBootstrap\.runApplicationEntryPoint"
    r"|ClusterEntrypoint\.startCluster|DefaultDispatcherResourceManagerComponentFactory\.create"
    r"|FunctionUtils\.lambda\$unchecked.*|\w+ClusterEntry[pP]oint\.main|PekkoRpcActor\$StoppedState\.start"
    r"|ResourceManager\.startResourceManagerServices|ResourceManagerServiceImpl\.lambda\$grantLeadership.*"
    r"|Stream\w+Environment\.execute|\w+Descriptor\.deployClusterInternal|\w+FlinkService\.submitClusterInternal"
    r"|StreamTask\.<init>|Task\.doRun|Task\.restoreAndInvoke|TaskManagerRunner\.runTaskManagerProcessSecurely"
    # These only close a resource before they throw again.
    r"|ClassLoadingUtils\.runWithContextClassLoader|MdcUtils\.lambda\$wrapRunnable.*|\S+Builder\.createAndStart"
    r"|PekkoRpcActor\.handle(Control)?Message|Task\.run"
)
# The JobManager survives a failure here, but then it never gets a TaskManager, or has refused the job.
INDISPENSABLE = re.compile(r"KubernetesResourceManagerDriver\.requestResource|Factory\.createJobManagerRunner")
DEPLOYS = re.compile(r"Reconciler\.deploy\b|FlinkConfigBuilder\.buildFrom|FlinkUtils\.setGenerationAnnotation")
# What is read while a process ends, after the operator has deployed, or only for the idle job's source, sink and jar.
NOT_START_UP = re.compile(
    r"\.(lambda\$)?(close|stop|shut|cleanUp|cancel|finish)|(RestClusterClient|Source|Sink|BlobClient)\w*\."
)
# Which of these Flink reads depends on which others are set. The rule on memory knows that exactly.
MEMORY = re.compile(r"\w+\.memory\.(managed\.(size|fraction)|(network|jvm-\w+|task|heap|off-heap|flink|process)\.)")
# These write what is set already, from one configuration to another.
COPIES = re.compile(
    r"\.(removeOperatorConfigs|loadYAMLResource|loadLegacyYAMLResource|fromMap|createConfiguration"
    r"|applyFlinkConfiguration)\b"
)
TYPES = {"MemorySize": "size", "String": "text"}


class Event(NamedTuple):
    process: str
    verb: str
    key: str
    type: str
    callers: str
    handlers: str

    def site(self) -> str:
        return next((caller for caller in self.callers.split() if not caller.startswith("Configuration.")), "")

    def is_fatal(self) -> bool:
        """Whether a bad value would have stopped the start-up here."""
        if MEMORY.match(self.key):
            return False
        if NOT_START_UP.search(self.callers) or (self.process == "operator" and not DEPLOYS.search(self.callers)):
            return False
        return bool(INDISPENSABLE.search(self.callers)) or all(map(FATAL_HANDLERS.fullmatch, self.handlers.split()))


class Option(NamedTuple):
    type: str
    names: list[str]


def options(program: str, release: str) -> dict[str, Option]:
    """The options of one release in the committed catalog."""
    _, first, *lines = (CATALOG / f"{program}.txt").read_text().splitlines()
    place = first.split().index
    rows = (line.split("\t") for line in lines)
    return {
        key: Option(kind, [key, *others])
        for key, span, kind, *others in rows
        if place(span.split("-")[0]) <= place(release) <= place(span.split("-")[1])
    }


def operators_options() -> dict[str, Option]:
    """Its own, and those of the Flink that it is built with."""
    return options("flink", "1.20") | options("operator", "1.15")


def fatal_reads(events: list[Event], flink: str) -> Iterator[tuple[str, str]]:
    """The typed options that one cluster read while they still had the user's value, each with its reader."""
    known = {"operator": operators_options(), "pods": options("flink", flink)}
    asked, replaced = set[tuple[str, str]](), set[str]()
    for event in events:
        reader = "operator" if event.process == "operator" else "pods"
        option = known[reader].get(event.key)
        if event.verb == "ask":
            asked.add((event.key, event.site()))
        elif event.verb == "write":
            # To ask first is to set a default.
            if (event.key, event.site()) not in asked and not COPIES.search(event.callers):
                replaced.add(event.key)
        elif option and has_type(option, event.type) and replaced.isdisjoint(option.names) and event.is_fatal():
            yield event.key, reader


def has_type(option: Option, java_class: str) -> bool:
    """Whether it was read as the type that the catalog has, and that type can refuse a text."""
    item = option.type.removeprefix("list ")
    is_same = java_class != "String" if item.startswith("enum ") else item == TYPES.get(java_class, java_class.lower())
    return is_same and option.type != "text"


def table(directory: Path) -> str:
    events: dict[str, list[Event]] = defaultdict(list)
    for process in PROCESSES:
        for file in sorted((directory / process).iterdir()):
            # The last line may be cut short.
            for line in file.read_text().split("\n")[:-1]:
                cluster, *fields = line.split("\t")
                events[cluster].append(Event(process, *fields))
    seen: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for cluster, log in events.items():
        flink, scenario = cluster.split("/")
        for key, reader in fatal_reads(log, flink):
            seen[flink, key, reader].add(scenario)
    rows: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (flink, key, reader), scenarios in sorted(seen.items()):
        met = [(name, needed) for name, needed, keys in CONDITIONS if needed <= scenarios and re.match(keys, key)]
        for name, needed in met:
            if not any(needed < wider for _, wider in met):
                rows[key, reader, name].append(flink)
    releases = " ".join(sorted({flink for flink, _, _ in seen}))
    lines = ["\t".join([*row, " ".join(found)]) for row, found in sorted(rows.items())]
    return HEADER + "\n".join([releases, *lines]) + "\n"
