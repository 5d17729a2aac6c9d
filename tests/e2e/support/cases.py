"""The cases of tests/cases, as the objects that a user would apply. The README there describes their keys."""

import json
from dataclasses import dataclass
from typing import Any

import yaml

from .kube import REPOSITORY

Json = dict[str, Any]
DIRECTORY = REPOSITORY / "tests/cases"
NOT_DEPLOYED = ("base", "stateful", "updates")


@dataclass(frozen=True)
class Case:
    name: str
    keys: Json

    @property
    def can_be_deployed(self) -> bool:
        return self.keys.get("flink") in (None, "2.2") and not {"untried", "operator", "session"} & self.keys.keys()

    def deployment(self, namespace: str) -> Json:
        keys = self.keys
        spec: Json = {"flinkConfiguration": keys.get("options", {})}
        if release := keys.get("flink"):
            spec |= {"image": f"flink:{release}", "flinkVersion": f"v{release.replace('.', '_')}"}
        if {"pod", "main"} & keys.keys():
            main = {"name": "flink-main-container", **keys.get("main", {})}
            spec["podTemplate"] = {"spec": {"containers": [main], **keys.get("pod", {})}}
        metadata = {"namespace": namespace, "annotations": keys.get("annotations")}
        deployment = merged(load("base"), {"metadata": metadata, "spec": spec})
        deployment["spec"] = merged(deployment["spec"], keys.get("spec", {}))
        # The lab has no object store.
        return dict(json.loads(json.dumps(deployment).replace("s3://b/", "file:///tmp/")))


def load(name: str) -> Json:
    loaded: Json = yaml.safe_load((DIRECTORY / f"{name}.yaml").read_text())
    return loaded


def every() -> list[Case]:
    files = sorted(file.stem for file in DIRECTORY.glob("*.yaml") if file.stem not in NOT_DEPLOYED)
    return [Case(name, keys) for file in files for name, keys in load(file).items()]


def merged(base: Any, patch: Any) -> Any:
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    whole = dict(base) if isinstance(base, dict) else {}
    whole |= {key: merged(whole.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in whole.items() if value is not None}
