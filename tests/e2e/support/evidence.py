"""What the cluster says about one Flink resource, in the shape that `src/why` ranks."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .kube import Failed, Namespace, kubectl, statuses

Json = dict[str, Any]
KINDS = "flinkdeployments,flinksessionjobs,deployments,replicasets,pods,events"
ROUTINE = re.compile(r" INFO |\t\.\.\. ")
TELLING = re.compile("switched from|terminal state|is created|is terminated")
RECORDED_LINES = 80
UNREAD = {
    *("managedFields", "ownerReferences", "annotations", "resourceVersion", "template", "selector", "strategy"),
    *("volumes", "volumeMounts", "ports", "tolerations", "resources", "allocatedResources", "startupProbe"),
    *("securityContext", "command", "valueFrom", "user", "containerID", "imageID", "clusterInfo"),
}


def everything() -> list[Json]:
    items: list[Json] = json.loads(kubectl("get", KINDS, "--all-namespaces", "--output=json"))["items"]
    return items


def about(namespace: Namespace, name: str, items: list[Json]) -> Json:
    own = [item for item in items if item["metadata"]["namespace"] == namespace.name]
    (resource,) = (item for item in own if item["kind"].startswith("Flink") and item["metadata"]["name"] == name)
    objects = [item for item in own if item["metadata"].get("labels", {}).get("app") == name]
    events = [item for item in own if item["kind"] == "Event" and item["involvedObject"]["name"].startswith(name)]
    pods = [item for item in objects if item["kind"] == "Pod"]
    return {
        "now": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "resource": resource,
        "controllers": [item for item in objects if item["kind"] != "Pod"],
        "pods": pods,
        "events": [event for event in events if event["type"] == "Warning"],
        "logs": [log for pod in pods for log in logs(namespace, pod)],
    }


def logs(namespace: Namespace, pod: Json) -> list[Json]:
    found = []
    for container in statuses(pod):
        has_started = "waiting" not in container["state"]
        for previous in [False] * has_started + [True] * bool(container.get("lastState")):
            with suppress(Failed):
                flags = [f"--container={container['name']}", f"--previous={previous}", "--timestamps"]
                text = namespace.logs(pod, *flags)
                source = {"pod": pod["metadata"]["name"], "container": container["name"], "previous": previous}
                found.append(source | {"lines": text.splitlines()})
    return found


def record(evidence: Json, file: Path) -> None:
    """Writes it without the fields, the stack frames and the log lines that say nothing of a fault."""
    for log in evidence["logs"]:
        lines = log["lines"]
        is_kept = [not ROUTINE.search(line) or TELLING.search(line) for line in lines]
        is_frame = ["\tat " in line for line in lines]
        kept = [line for at, line in enumerate(lines) if is_kept[at] and not (is_frame[at] and is_frame[at - 1])]
        log["lines"] = kept[-RECORDED_LINES:]
    file.write_text(json.dumps(pruned(evidence), indent=1) + "\n")


def pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: pruned(inner) for key, inner in value.items() if key not in UNREAD}
    return [pruned(item) for item in value] if isinstance(value, list) else value
