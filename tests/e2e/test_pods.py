"""What injection does in a running pod. Each pod has a real image, and runs a short script in place of its program."""

import pytest
import yaml

from support.kube import UPSTREAM, manifest, statuses
from support.mirror import SHA256, TOKEN
from support.operator import IMAGE
from support.webhook import flink_pod

PLUGINS = "flink-admission/plugins"


def output(namespace, pod):
    ended = namespace.run_to_end(pod)
    assert ended["status"]["phase"] == "Succeeded"
    return namespace.logs(ended)


def installed(namespace, plugins=None, **options):
    """The plugin folders in which Flink's container finds a jar with something in it."""
    script = "find -L plugins -mindepth 2 -name '*.jar' -type f -size +0 | cut -d/ -f2"
    return set(output(namespace, flink_pod("list", script, plugins and {PLUGINS: plugins}, **options)).split())


def test_new_volumes_are_writable_and_hide_nothing(namespace):
    script = """
        cat /tmp/note /tmp/.hidden artifacts/note
        touch /tmp/note {/tmp,log,plugins,artifacts,/var/cache/job}/new
        touch lib/new 2>&1 || true
    """
    lines = output(namespace, flink_pod("write", script, {"flink-admission/writable-paths": "/var/cache/job"}))
    assert lines.splitlines() == [
        *["from the image"] * 3,
        "touch: cannot touch 'lib/new': Read-only file system",
    ]


def test_all_four_forms_of_plugin_are_installed(namespace, mirror):
    namespace.apply(manifest("v1", "Secret", "mirror-login", stringData={"token": TOKEN}))
    plugins = f"private-fs, bundled-fs, vault-fs@1.20.3, by-url={mirror.https}/vault-fs.jar"

    assert installed(namespace, plugins) >= {"private-fs", "bundled-fs", "vault-fs", "by-url", "metrics-jmx"}
    assert TOKEN not in namespace.kubectl("get", "pod/list", "--output=yaml")
    assert TOKEN not in namespace.kubectl("logs", "list", "--all-containers")


def test_enable_built_in_plugins_works_with_no_second_image(namespace):
    variable = {"name": "ENABLE_BUILT_IN_PLUGINS", "value": "flink-twin-fs-1.20.3.jar"}

    assert installed(namespace, env=[variable]) >= {"flink-twin-fs-1.20.3", "metrics-jmx"}
    assert {init["image"] for init in namespace.find("pod/list")["spec"]["initContainers"]} == {"localhost/job:e2e"}


def test_the_users_own_empty_dir_is_filled(namespace, mirror):
    mount = {"name": "mine", "mountPath": "/opt/flink/plugins"}
    own = {"volumes": [{"name": "mine", "emptyDir": {}}], "volumeMounts": [mount]}

    assert installed(namespace, f"{mirror.https}/vault-fs.jar", **own) >= {"vault-fs", "metrics-jmx"}
    assert mount in namespace.find("pod/list")["spec"]["containers"][0]["volumeMounts"]


def test_both_containers_of_the_operators_pod_get_its_plugin(namespace):
    chart = yaml.safe_load_all((UPSTREAM / "charts/1.15.0-cluster-wide.yaml").read_text())
    (template,) = (item["spec"]["template"] for item in chart if item and item["kind"] == "Deployment")
    # The webhook knows the containers by the chart's commands, so the script takes the entrypoint's place.
    namespace.apply(manifest("v1", "ConfigMap", "script", data={"run": "#!/bin/sh\nls $FLINK_PLUGINS_DIR/*/*.jar"}))
    mount = {"name": "script", "subPath": "run", "mountPath": "/docker-entrypoint.sh"}
    containers = [
        {"name": container["name"], "command": container["command"], "image": IMAGE, "volumeMounts": [mount]}
        for container in template["spec"]["containers"]
    ]
    volume = {"name": "script", "configMap": {"name": "script", "defaultMode": 0o555}}
    spec = {"restartPolicy": "Never", "containers": containers, "volumes": [volume]}
    pod = manifest("v1", "Pod", "operator", template["metadata"]["labels"], {PLUGINS: "vault-fs@1.20.3"}, spec=spec)

    assert namespace.run_to_end(pod)["status"]["phase"] == "Succeeded"
    for name in ("flink-kubernetes-operator", "flink-webhook"):
        jars = namespace.logs(pod, "--container", name).split()
        assert {jar.split("/")[-2] for jar in jars} >= {"vault-fs", "metrics-jmx"}


def test_a_download_that_is_dropped_midway_is_tried_again(namespace, mirror):
    assert "vault-fs" in installed(namespace, f"{mirror.http}/drops-once/vault-fs.jar#sha256={SHA256}")
    assert mirror.requests["/drops-once/vault-fs.jar"] == 2


@pytest.mark.parametrize(
    ("plugin", "reason"),
    [
        pytest.param("{}/vault-fs.jar#sha256=" + "0" * 64, f"sha256 is {SHA256}, not the pinned one", id="checksum"),
        pytest.param("{}/absent.jar", "answered 404 Not Found", id="404"),
        pytest.param("absent-fs", "the image has no /opt/flink/opt/flink-absent-fs-VERSION.jar", id="not-in-opt"),
        pytest.param("twin-fs", "several jars match", id="twice-in-opt"),
    ],
)
def test_a_plugin_that_cannot_be_installed_stops_the_pod_with_its_reason(namespace, mirror, plugin, reason):
    pod = namespace.run_to_end(flink_pod("stopped", "true", {PLUGINS: plugin.format(mirror.https)}))

    *_, failed, main = statuses(pod)
    assert pod["status"]["phase"] == "Failed"
    assert reason in failed["state"]["terminated"]["message"]
    assert "waiting" in main["state"]


@pytest.mark.parametrize(
    ("bound", "qos_class"), [("limits", "Guaranteed"), ("requests", "Burstable"), (None, "BestEffort")]
)
def test_the_qos_class_is_unchanged(namespace, bound, qos_class):
    resources = {bound: {"cpu": "100m", "memory": "128Mi"}} if bound else {}
    pod = namespace.apply(flink_pod("qos", "true", {PLUGINS: "vault-fs@1.20.3"}, resources=resources), dry_run="server")

    assert len(pod["spec"]["initContainers"]) == 2
    assert pod["status"]["qosClass"] == qos_class
