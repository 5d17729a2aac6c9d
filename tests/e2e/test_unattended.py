"""The installed webhook through restarts, renewals, damage, an outage and edits."""

import json

import pytest

from support.flink import flink_deployment, grant_plenty
from support.kube import eventually, manifest, restarts
from support.stream import Stream, handshake
from support.webhook import flink_pod, is_carried, is_injected


@pytest.fixture
def namespace(namespace, webhook):
    """A namespace in which deployments are admitted. The test leaves the webhook in order for the next."""
    grant_plenty(namespace)
    yield namespace
    webhook.scale(2)
    webhook.await_service()


def served(webhook):
    """The certificates that the replicas serve, each of which the registrations must trust."""
    bundle = webhook.ca_bundles().pop()
    return {handshake(webhook, (pod["status"]["podIP"], 8443), bundle) for pod in webhook.pods()}


def restart(webhook):
    old = webhook.pods()
    webhook.namespace.kubectl("rollout", "restart", "deployment", webhook.name)
    webhook.await_replicas(other_than=old)


def delete_a_replica(webhook):
    # The API server talks to only one of them, so each gets its turn.
    for pod in webhook.pods():
        webhook.namespace.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false")
        webhook.await_replicas(other_than=[pod])


def renew(webhook, what="certificate"):
    old, old_paths = served(webhook), webhook.paths()
    webhook.namespace.kubectl("annotate", "secret", webhook.name, f"flink-admission/rotate={what}")
    eventually("every replica to serve a new certificate", lambda: not old & served(webhook))
    eventually("new secret paths", lambda: not old_paths & webhook.paths())


def rotate_the_ca(webhook):
    (old,) = webhook.ca_bundles()
    renew(webhook, "ca")
    eventually("the old CA to be retired", lambda: not any(old in bundle for bundle in webhook.ca_bundles()))


@pytest.mark.parametrize("disturb", [restart, delete_a_replica, renew, rotate_the_ca])
def test_no_write_fails_or_goes_unmutated(webhook, namespace, disturb):
    with Stream(webhook, namespace) as stream:
        disturb(webhook)
    assert stream.faults == []
    assert len(served(webhook)) == 1


def test_a_deleted_secret_comes_back(webhook, namespace):
    def data():
        return (webhook.namespace.find("secret", webhook.name) or {}).get("data")

    before = data()
    with Stream(webhook, namespace) as stream:
        webhook.namespace.kubectl("delete", "secret", webhook.name, "--wait=false")
        assert eventually("the Secret", data) == before
    assert stream.faults == []


def test_a_blanked_ca_bundle_comes_back(webhook, namespace):
    before = webhook.ca_bundles()
    webhook.blank_ca_bundles()

    eventually("the caBundle", lambda: webhook.ca_bundles() == before)
    webhook.await_service()
    assert is_carried(namespace.apply(flink_deployment("orders")))


def test_an_outage_blocks_neither_other_pods_nor_a_deletion(webhook, namespace, new_namespace):
    deployment = flink_deployment("orders")
    deployment["metadata"]["finalizers"] = ["flinkdeployments.flink.apache.org/finalizer"]
    namespace.apply(deployment)
    webhook.scale(0)
    eventually("every replica to be gone", lambda: not webhook.pods())
    assert "failed calling webhook" in namespace.refusal(flink_deployment("new"))

    plain = new_namespace(level="baseline")
    busybox = {"name": "main", "image": "localhost/busybox:lab", "command": ["true"]}
    other = manifest("v1", "Pod", "other", spec={"restartPolicy": "Never", "containers": [busybox]})
    assert plain.run_to_end(other)["status"]["phase"] == "Succeeded"
    # Of Flink's pods, only those that cannot work without injection wait for it.
    assert not is_injected(plain.apply(flink_pod("free", "true"), dry_run="server"))
    assert "failed calling webhook" in plain.refusal(
        flink_pod("bound", "true", labels={"flink-admission/inject": "true"})
    )

    namespace.kubectl("delete", "flinkdeployment/orders", "--wait=false")
    assert namespace.find("flinkdeployment/orders")["metadata"]["deletionTimestamp"]
    namespace.kubectl("patch", "flinkdeployment/orders", "--type=merge", '--patch={"metadata": {"finalizers": null}}')
    assert not namespace.find("flinkdeployment/orders")


def test_edits_of_both_config_maps_change_a_verdict_with_no_restart(webhook, namespace, mirror):
    def lives():
        return {pod["metadata"]["uid"]: restarts(pod) for pod in webhook.pods()}

    before = lives()
    account = f"system:serviceaccount:{webhook.namespace.name}:{webhook.name}"
    rights = webhook.namespace.kubectl("auth", "can-i", "--list", f"--as={account}")
    assert "subjectaccessreviews" in rights
    assert "configmaps" not in rights

    # Ours, through Helm.
    deployment = flink_deployment("orders", annotations={"flink-admission/plugins": "https://new.test/a.jar"})
    assert "[plugins/not-allowed]" in namespace.refusal(deployment)
    allowed = [mirror.http, mirror.https, "https://new.test"]
    webhook.helm("upgrade", "--reuse-values", values={"config": {"plugins": {"allowedUrls": allowed}}})
    eventually("the plugin to be allowed", lambda: not namespace.refusal(deployment))

    # The operator's.
    key = f"kubernetes.operator.default-configuration.namespace.{namespace.name}.kubernetes.jobmanager.service-account"
    files = webhook.namespace.find("configmap/flink-operator-config")["data"]
    edited = {name: f"{files[name]}\n{key}: absent\n" for name in ("config.yaml", "flink-conf.yaml")}
    patch = json.dumps({"data": edited})
    webhook.namespace.kubectl("patch", "configmap/flink-operator-config", "--type=merge", "--patch", patch)
    eventually("the account to be missed", lambda: "[rbac/service-account]" in namespace.refusal(deployment))

    assert lives() == before
