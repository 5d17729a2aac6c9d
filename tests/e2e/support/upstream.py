"""Upstream's CRDs and rendered chart, for the release of the operator that is tested."""

import json
import os

import pytest
import yaml

from .kube import UPSTREAM, eventually, kubectl

VERSION = os.environ["OPERATOR_VERSION"]
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def numbers(version):
    return tuple(map(int, version.split(".")))


def is_at_least(version):
    return numbers(VERSION) >= numbers(version)


def nearest(pattern):
    """The data of this release, or else of the next that there is. An earlier one would lack fields and kinds."""
    found = {numbers(path.name.split("-")[0]): path for path in UPSTREAM.glob(pattern)}
    usable = [release for release in found if release[:2] >= numbers(VERSION)[:2]]
    if not usable:
        pytest.exit(f"UPSTREAM_DATA has no {pattern} for operator {VERSION} or later", returncode=2)
    return found[min(usable)]


def install_crds():
    """The CRDs also accept the Flink versions that tests deploy with Flink's own client, where no operator watches."""
    for file in sorted(nearest("crds/*").iterdir()):
        crd = yaml.load(file.read_text(), LOADER)
        if crd["spec"]["names"]["kind"] == "FlinkDeployment":
            spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
            versions = spec["properties"]["flinkVersion"]
            versions["enum"] = sorted({*versions["enum"], "v1_20", "v2_2"})
        kubectl("apply", "--server-side", "--validate=false", "--filename=-", stdin=json.dumps(crd))
    eventually("the CRDs to be served", are_established)


def are_established():
    """`kubectl wait` fails on a CRD so new that it has no conditions."""
    crds = json.loads(kubectl("get", "customresourcedefinitions", "--output=json"))["items"]
    conditions = ({each["type"]: each["status"] for each in crd["status"].get("conditions") or []} for crd in crds)
    return all(found.get("Established") == "True" for found in conditions)


def chart(namespace, watched):
    """The chart's ServiceAccount, ConfigMap and Deployment for the operator, by kind. Its Roles are left out."""
    text = nearest("charts/*-watch-flink.yaml").read_text()
    text = text.replace("watched.namespaces: flink\n", f"watched.namespaces: {','.join(watched)}\n")
    objects = {}
    for item in yaml.load_all(text, LOADER):
        if item and item["metadata"]["namespace"] == "flink-operator" and not item["kind"].startswith("Role"):
            item["metadata"]["namespace"] = namespace
            objects[item["kind"]] = item
    return objects
