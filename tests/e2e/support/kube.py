"""The lab's cluster, through kubectl."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
UPSTREAM = Path(os.environ["UPSTREAM_DATA"])
# Only keeps a broken test from hanging.
PATIENCE = 200


class Failed(Exception):
    """A command failed. The message is what it printed."""


def run(*command, stdin=None, env=None):
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failed(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def kubectl(*arguments, stdin=None):
    return run("kubectl", *arguments, stdin=stdin)


def eventually(what, probe):
    """Polls until `probe` gives something, and returns that."""
    limit = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < limit, f"gave up waiting for {what}"
        time.sleep(0.5)
    return found


def manifest(api_version, kind, name, labels=None, annotations=None, **fields):
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def is_ready(pod):
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True"


def statuses(pod):
    return pod["status"].get("initContainerStatuses", []) + pod["status"].get("containerStatuses", [])


def restarts(pod):
    return sum(status["restartCount"] for status in statuses(pod))


@dataclass(frozen=True)
class Namespace:
    name: str

    @classmethod
    def create(cls, name, level="restricted", labels=None, annotations=None):
        labels = {"pod-security.kubernetes.io/enforce": level, **(labels or {})}
        namespace = cls(name)
        namespace.apply(manifest("v1", "Namespace", name, labels, annotations))
        eventually("the default account", lambda: namespace.find("serviceaccount/default"))
        return namespace

    def kubectl(self, *arguments, stdin=None):
        return kubectl("--namespace", self.name, *arguments, stdin=stdin)

    def apply(self, *objects, dry_run="none"):
        """Returns the object as it is stored, or a List of several."""
        text = "\n".join(map(json.dumps, objects))
        flags = ["--server-side", "--validate=false", f"--dry-run={dry_run}", "--output=json"]
        return json.loads(self.kubectl("apply", *flags, "--filename=-", stdin=text))

    def create_without_warning(self, item):
        """Fails, with their text, if the API server's answer has warnings."""
        self.kubectl("create", "--warnings-as-errors", "--validate=false", "--filename=-", stdin=json.dumps(item))

    def restrict(self):
        kubectl("label", "namespace", self.name, "--overwrite", "pod-security.kubernetes.io/enforce=restricted")

    def refusal(self, item, dry_run="server"):
        """Why the API server would refuse `item`, if it would."""
        try:
            self.apply(item, dry_run=dry_run)
        except Failed as failure:
            return str(failure)
        return ""

    def find(self, *what):
        return json.loads(self.kubectl("get", *what, "--ignore-not-found", "--output=json") or "null")

    def items(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json"))["items"]

    def pods(self, selector=""):
        return self.items("pods", f"--selector={selector}")

    def logs(self, pod, *flags):
        return self.kubectl("logs", pod["metadata"]["name"], *flags)

    def run_to_end(self, pod):
        """Creates a pod that is not restarted, and returns it once it has succeeded or failed."""
        name = self.apply(pod)["metadata"]["name"]

        def ended():
            found = self.find("pod", name)
            return found["status"]["phase"] in ("Succeeded", "Failed") and found

        return eventually(f"pod {name} to end", ended)

    def describe(self):
        """What helps to understand a failed test."""
        parts = [self.kubectl("get", "pods,events")]
        for pod in self.pods():
            for status in statuses(pod):
                try:
                    log = self.logs(pod, "--container", status["name"], "--tail=40")
                except Failed as failure:
                    log = str(failure)
                parts.append(f"--- {pod['metadata']['name']} {status['name']}\n{log}")
        return "\n".join(parts)

    def delete(self):
        """Stops its pods at once, so that the next test has the processors."""
        kubectl("delete", "namespace", self.name, "--ignore-not-found", "--wait=false")
        self.kubectl("delete", "deployments,replicasets,pods", "--all", "--grace-period=1", "--wait=false")
