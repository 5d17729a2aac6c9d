"""The operator's own pod, as upstream's chart shapes it, with java/StandIn.java in place of the operator."""

import copy

import pytest

from support.kube import Failed, eventually, manifest, restarts

SELECTOR = "app.kubernetes.io/name=flink-kubernetes-operator"


@pytest.fixture
def deployment(webhook, operator_namespace, operator_chart):
    """The chart's Deployment, with a read-only root in `operatorSecurityContext` and `webhookSecurityContext`."""
    (found,) = (copy.deepcopy(item) for item in operator_chart if item["kind"] == "Deployment")
    for container in found["spec"]["template"]["spec"]["containers"]:
        container |= {"image": "localhost/operator:e2e", "securityContext": {"readOnlyRootFilesystem": True}}
    # What cert-manager and the chart's registration would bring.
    operator_namespace.apply(
        manifest("v1", "Secret", "webhook-server-cert", stringData={"keystore.p12": "unused"}),
        manifest("v1", "Secret", "flink-operator-webhook-secret", stringData={"password": "unused"}),
    )
    yield found
    operator_namespace.kubectl("delete", "deployment", found["metadata"]["name"], "--wait=false")


def test_the_operator_starts_with_its_plugins_and_its_post_start_hook(operator_namespace, deployment, mirror):
    template = deployment["spec"]["template"]
    template["metadata"]["annotations"]["flink-admission/plugins"] = f"{mirror.https}/vault-fs.jar"
    template["metadata"]["labels"]["flink-admission/inject"] = "true"
    # The hook races the plugin manager, which refuses an empty folder. So its folder appears at once.
    hook = "cp -R /opt/flink/plugins/metrics-slf4j /tmp/hooked && ln -s /tmp/hooked /opt/flink/plugins"
    template["spec"]["containers"][0]["lifecycle"] = {"postStart": {"exec": {"command": ["sh", "-c", hook]}}}
    operator_namespace.apply(deployment)
    (pod,) = eventually("the operator's pod", lambda: operator_namespace.pods(SELECTOR))

    def start_up_log(container):
        try:
            lines = operator_namespace.logs(pod, "--container", container).splitlines()
        except Failed:
            return None
        return "started" in lines and lines

    for container in ("flink-kubernetes-operator", "flink-webhook"):
        lines = eventually(f"{container} to start", lambda container=container: start_up_log(container))
        assert {"scheme vault", "reporter JMXReporterFactory", "reporter PrometheusReporterFactory"} <= set(lines)
    assert ".jar" in operator_namespace.kubectl("exec", pod["metadata"]["name"], "--", "ls", "plugins/hooked/")
    assert restarts(operator_namespace.pods(SELECTOR)[0]) == 0
