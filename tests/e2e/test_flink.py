"""Real Flink, from a FlinkDeployment, in a restricted namespace and with a read-only root."""

import re

from support.flink import HA, Cluster, Job, flink_deployment, least_rbac
from support.kube import eventually, restarts
from support.mirror import SHA256
from support.webhook import UNSERVED


def deploy(namespace, deployment):
    """Runs a deployment with no permission but those that `rbac` prints for it."""
    namespace.apply(*least_rbac(namespace, deployment))
    return Cluster(namespace, deployment)


def test_without_the_webhook_pod_security_refuses_the_job_manager(new_namespace):
    namespace = new_namespace(labels=UNSERVED)
    cluster = deploy(namespace, flink_deployment("plain"))

    events = eventually("a refusal", lambda: namespace.items("events", "--field-selector=reason=FailedCreate"))
    assert 'violates PodSecurity "restricted:latest"' in events[0]["message"]
    assert not cluster.pods("jobmanager")


def test_without_the_webhook_a_job_manager_that_is_restricted_by_hand_exits(new_namespace):
    namespace, deployment = new_namespace(labels=UNSERVED), flink_deployment("by-hand")
    deployment["spec"]["podTemplate"]["spec"]["containers"][0]["securityContext"] |= {
        "runAsUser": 9999,
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    cluster = deploy(namespace, deployment)

    (pod,) = eventually("a crash", lambda: [pod for pod in cluster.pods("jobmanager") if restarts(pod)])
    assert re.search(r"/tmp/\S+: Read-only file system|Could not create .* /tmp/", namespace.logs(pod, "--previous"))


def test_a_job_uses_a_downloaded_plugin_and_survives_the_loss_of_its_job_manager(namespace, mirror):
    annotations = {"flink-admission/plugins": f"{mirror.http}/vault-fs.jar#sha256={SHA256}"}
    deployment = flink_deployment("copy", annotations=annotations, configuration={**HA, "io.tmp.dirs": "/scratch"})
    job = Job(namespace, deployment, scheme="vault")
    cluster = deploy(namespace, deployment)
    eventually("the job to start", job.has_started)
    cluster.assert_sound("vault-fs")

    job.forget_start()
    cluster.lose_job_manager()
    eventually("the job to start again", job.has_started)
    assert "Recovered JobGraph" in namespace.logs(cluster.pods("jobmanager")[0])

    job.feed("through the plugin")
    eventually("the job to finish", lambda: cluster.rest("/overview").get("jobs-finished"))
    assert job.output() == "through the plugin"


def test_a_hardened_session_cluster_starts_on_flink_2(namespace):
    annotations = {"flink-admission/harden": "true", "flink-admission/plugins": "vault-fs@1.20.3"}
    deployment = flink_deployment("session", "v2_2", annotations)
    del deployment["spec"]["podTemplate"]
    cluster = deploy(namespace, deployment)

    cluster.await_task_manager()
    assert cluster.rest("/overview")["flink-version"] == "2.2.1"
    cluster.assert_sound("vault-fs")


def test_flink_starts_under_an_openshift_user(webhook, new_namespace, mirror):
    user = 1000680000
    namespace = new_namespace(annotations={"openshift.io/sa.scc.uid-range": f"{user}/10000"})
    deployment = flink_deployment("openshift", annotations={"flink-admission/plugins": f"{mirror.https}/vault-fs.jar"})
    # What OpenShift's own admission would assign.
    deployment["spec"]["podTemplate"]["spec"]["securityContext"] = {"runAsUser": user, "fsGroup": user}
    cluster = deploy(namespace, deployment)

    cluster.await_task_manager()
    cluster.assert_sound("vault-fs")
    pod = cluster.pods("jobmanager")[0]
    assert namespace.kubectl("exec", pod["metadata"]["name"], "--", "id", "-u").strip() == str(user)
    for container in pod["spec"]["initContainers"] + pod["spec"]["containers"]:
        assert not {"runAsUser", "runAsGroup"} & container["securityContext"].keys()
