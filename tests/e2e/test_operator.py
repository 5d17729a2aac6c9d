"""The real operator, installed after the webhook by the recipe in docs/plugins.md. Every pod is restricted."""

import os
import subprocess
from pathlib import Path

import pytest

from support import recipe
from support.flink import PREINSTALLED, loaded_plugins
from support.kube import manifest, restarts
from support.operated import API_VERSION, Operated, application, await_running, main_container, session_cluster
from support.operator import Operator

PLUGIN = {"flink-admission/plugins": "vault-fs@1.20.3"}
# The hook races the plugin manager, which refuses an empty directory. So its directory appears at once.
HOOK = "cp -R /opt/flink/plugins/metrics-slf4j /tmp/hooked && ln -s /tmp/hooked /opt/flink/plugins"


@pytest.fixture(scope="module")
def operator(site):
    theirs, ours = recipe.read()
    recipe.apply(theirs, site.operator)
    # The chart's value `postStart`, which upstream suggests for adding a plugin.
    site.operator.container["lifecycle"] = {"postStart": {"exec": {"command": ["sh", "-c", HOOK]}}}
    (entry,) = ours["config"].pop("operators")
    assert ours == {"config": {}}
    site.restrict()
    site.install_webhook(entry)
    site.start_operator()
    return site.operator


def test_the_recipe_keeps_the_charts_default_configuration(site, operator):
    stock, edited = (Operator(operator.namespace, site.jobs) for _ in range(2))
    recipe.apply(recipe.read()[0], edited)

    assert edited.options() == stock.options() | {"kubernetes.operator.user.artifacts.allowed-schemes": "https;vault"}


def test_the_operator_starts_on_a_read_only_root_with_its_plugins_and_its_post_start_hook(operator):
    (pod,) = operator.pods()

    assert restarts(pod) == 0
    assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    assert loaded_plugins(operator.log()) >= {*PREINSTALLED, "vault-fs"}
    hooked = operator.namespace.kubectl("exec", pod["metadata"]["name"], "--", "ls", "/opt/flink/plugins/hooked/")
    assert ".jar" in hooked


@pytest.mark.parametrize("mode", ["native", "standalone"])
def test_a_job_runs_on_a_read_only_root_and_checkpoints_through_a_downloaded_plugin(site, operator, mode):
    deployment = application(mode, annotations=PLUGIN, scheme="vault")
    deployment["spec"]["mode"] = mode
    main_container(deployment["spec"])["securityContext"] = {"readOnlyRootFilesystem": True}
    site.jobs.create_without_warning(deployment)
    job = Operated(site.jobs, mode)

    job.await_running()
    assert job.await_checkpoint()["status"] == "COMPLETED"
    assert any((site.volume / mode / "checkpoints").iterdir())
    assert {pod["metadata"]["labels"]["type"] for pod in job.pods("taskmanager")} == {f"flink-{mode}-kubernetes"}
    job.assert_sound("vault-fs")
    job.delete()


def test_a_session_jobs_jar_is_fetched_through_the_operators_plugin_with_no_warning(site, operator):
    # The plugin serves the files of the pod that it runs in. Flink's pods have neither it nor this file.
    (pod,) = operator.pods()
    upload = ["kubectl", "--namespace", operator.namespace.name, "exec", "--stdin", pod["metadata"]["name"], "--"]
    jar = Path(os.environ["E2E_BUILD"], "idle.jar").read_bytes()
    subprocess.run([*upload, "sh", "-c", "cat >/tmp/idle.jar"], input=jar, check=True)
    cluster = session_cluster("session", {"flink-admission/harden": "true"})
    cluster["spec"]["podTemplate"]["spec"]["securityContext"] = {"fsGroup": 9999}
    site.jobs.create_without_warning(cluster)

    spec = {"deploymentName": "session", "job": {"jarURI": "vault:///tmp/idle.jar", "parallelism": 1}}
    site.jobs.create_without_warning(manifest(API_VERSION, "FlinkSessionJob", "fetched", spec=spec))

    stored = await_running(site.jobs, "flinksessionjob", "fetched")
    running = {"id": stored["status"]["jobStatus"]["jobId"], "status": "RUNNING"}
    assert Operated(site.jobs, "session").rest("/jobs")["jobs"] == [running]
