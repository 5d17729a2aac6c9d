"""Watches a FlinkDeployment until its job runs, or until something says why it does not."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .kube import PATIENCE, Failed, Namespace, statuses
from .operated import Operated
from .operator import Operator

Json = dict[str, Any]
# Flink creates its Deployment before its ConfigMaps, a new quota has no status, and a job takes a while to appear.
PASSES_BY_ITSELF = re.compile(
    r"configmap .+(flink-config|pod-template)-.+ not found|status unknown for quota|failed to sync|Job Not Found"
)
WAIT_FOR_SIGN = 40
FAILURE_EVENTS = ("FailedCreate", "FailedScheduling", "FailedMount", "ClusterDeploymentException")
STARTING = ("ContainerCreating", "PodInitializing")
IN_THE_LOG = re.compile("Could not create pod|Failed requesting worker|reached terminal state FAILED")
EXCEPTION = re.compile(r"^.*(?:Exception|Error|ERROR)\b.*$", re.MULTILINE)


@dataclass(frozen=True)
class Fate:
    failure: str | None
    """What was reported. None if every task of the job ran."""
    by_validator: bool = False
    """Whether the operator's own validator refused it, as the operator's webhook would have."""


def watch(namespace: Namespace, name: str, sign: str, operator: Operator) -> Fate:
    """Once it has failed, this goes on for a while until `sign` shows, since a later report may be the clearer one."""
    limit, times_running = time.monotonic() + PATIENCE, 0
    reports: dict[str, None] = {}
    by_validator = False
    while time.monotonic() < limit:
        time.sleep(2)
        objects = namespace.items("flinkdeployments,pods,events")
        by_validator |= any(item.get("reason") == "ValidationError" for item in objects)
        texts = (text for item in objects for text in reports_of(namespace, item))
        reports |= dict.fromkeys(text for text in texts if not PASSES_BY_ITSELF.search(text))
        if reports:
            if re.search(sign, "\n".join(reports)):
                break
            # The error of a retry replaces the first one in the status, and only the log still has that.
            calls = (line for line in operator.log().splitlines() if f"/namespaces/{namespace.name}/" in line)
            reports |= dict.fromkeys(calls)
            limit = min(limit, time.monotonic() + WAIT_FOR_SIGN)
            continue
        jobs = Operated(namespace, name).rest("/jobs/overview").get("jobs", [])
        is_running = any(job["tasks"]["running"] == job["tasks"]["total"] > 0 for job in jobs)
        # A task that cannot work may still be RUNNING for a moment.
        times_running = times_running + 1 if is_running else 0
        if times_running == 3:
            return Fate(None)
    failure = "\n".join(reports) or f"not running after {PATIENCE} s"
    return Fate(failure, by_validator or "ValidationException" in failure)


def reports_of(namespace: Namespace, item: Json) -> Iterator[str]:
    if item["kind"] == "Event" and item["reason"] in FAILURE_EVENTS:
        yield item["message"]
    elif item["kind"] == "FlinkDeployment" and (error := item.get("status", {}).get("error")):
        yield error.replace("\\", "")
    elif item["kind"] == "Pod":
        with suppress(Failed):
            yield from reports_of_pod(namespace, item)


def reports_of_pod(namespace: Namespace, pod: Json) -> Iterator[str]:
    is_job_manager = pod["metadata"]["labels"]["component"] == "jobmanager"
    for container in statuses(pod):
        state, flag = container["state"], f"--container={container['name']}"
        if container["restartCount"] or state.get("terminated", {}).get("exitCode"):
            yield exceptions(namespace.logs(pod, flag, *(["--previous"] if "running" in state else [])))
        elif (waiting := state.get("waiting")) and waiting["reason"] not in STARTING:
            yield f"{waiting['reason']}: {waiting.get('message')}"
        elif "running" in state and is_job_manager and IN_THE_LOG.search(log := namespace.logs(pod, flag)):
            yield exceptions(log)


def exceptions(log: str) -> str:
    return "\n".join(EXCEPTION.findall(log)) or log[-1000:] or "a container ended with no log"
