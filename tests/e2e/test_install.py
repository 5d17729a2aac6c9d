"""The image, and the two ways to install it: with no values, into a restricted namespace, with no cert-manager."""

import os
import time
from pathlib import Path

import pytest

from support.flink import flink_deployment, grant_plenty, image_root
from support.kube import REPOSITORY, eventually, kubectl, restarts
from support.webhook import UNSERVED, Release, flink_pod, is_carried, is_injected

MANIFESTS = REPOSITORY / "deploy/manifests"


def test_the_image_is_one_small_file():
    assert [file.name for file in image_root().iterdir()] == ["flink-admission"]
    assert Path(os.environ["E2E_IMAGE"]).stat().st_size < 30_000_000


@pytest.mark.parametrize("tool", ["helm", "kustomize"])
def test_one_command_installs_it_and_one_removes_it(operator_namespace, new_namespace, tool):
    namespace, release = new_namespace(labels=UNSERVED), Release(operator_namespace, "flink-admission")
    deployment = flink_deployment("orders")

    started = time.monotonic()
    release.helm("install") if tool == "helm" else kubectl("apply", "--kustomize", MANIFESTS)
    try:
        release.await_replicas()
        # Until the webhook is called, only a dry run leaves nothing behind.
        eventually("an answer", lambda: not namespace.refusal(deployment))
        eventually("a patch", lambda: is_carried(namespace.apply(deployment, dry_run="server")))
        eventually("a denial", lambda: "[rbac/service-account]" in namespace.refusal(deployment, dry_run="none"))
        print(f"{tool}: working after {time.monotonic() - started:.0f} s")
        grant_plenty(namespace)
        assert is_carried(namespace.apply(deployment))
        assert is_injected(namespace.apply(flink_pod("orders", "true"), dry_run="server"))
        assert [restarts(pod) for pod in release.pods()] == [0, 0]
    finally:
        release.helm("uninstall") if tool == "helm" else kubectl("delete", "--kustomize", MANIFESTS)
    assert not release.registrations()
    eventually("its pods to go", lambda: not release.pods())
