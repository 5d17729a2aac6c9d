"""Each effect and state that `plan` gives, and what each denial of an update prevents, on the real operator.

The scenarios run a few at a time, while the tests wait for them in turn.
"""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import upstream
from support.cases import merged
from support.counted import Counted
from support.flink import HA, IMAGES, SHARED
from support.kube import Failed, eventually, manifest
from support.operated import API_VERSION, FLINK, OFFICIAL_IMAGE, counter, session_cluster

pytestmark = [
    pytest.mark.updates,
    pytest.mark.skipif(not upstream.is_at_least("1.14.0"), reason="this operator lacks Flink 2.2 or blue-green"),
]

AT_ONCE = 3
APPLICATIONS = ("native", "standalone")
EVERY_WAY = (*APPLICATIONS, "session")
STUCK = ("stuck", "unknown")
SUSPENDED, RUNNING = ({"job": {"state": state}} for state in ("suspended", "running"))


def options(**keys):
    return {"flinkConfiguration": {key.replace("__", "-").replace("_", "."): value for key, value in keys.items()}}


def keeping_state(job):
    job.step({}, "create", "empty")
    job.step({"job": {"allowNonRestoredState": False}}, "none", "kept")
    job.step({"restartNonce": 1}, "restart", "savepoint")
    named, count = {"initialSavepointPath": job.copy_savepoint()}, job.count
    job.step(SUSPENDED, "suspend", "savepoint")
    job.step(RUNNING, "resume", "savepoint")
    job.step({"restartNonce": 2, "job": {"upgradeMode": "last-state"}}, "restart", "checkpoint")
    job.step(SUSPENDED, "suspend", "checkpoint")
    job.step(RUNNING, "resume", "checkpoint")
    assert job.count > count
    job.step({"job": named | {"savepointRedeployNonce": 1}}, "restart", "named")
    assert job.count == count
    job.delete_with_a_warning()
    job.step({}, "create", "named")
    assert job.count == count


def resting_at_a_savepoint(job):
    """A session job cannot be redeployed while it is suspended."""
    job.step({}, "create", "empty")
    job.step({"restartNonce": 1}, "restart", "savepoint")
    named, count = {"initialSavepointPath": job.copy_savepoint(), "savepointRedeployNonce": 1}, job.count
    job.step({"job": named | {"state": "suspended"}}, "suspend", "named")
    job.step(RUNNING, "resume", "named")
    assert job.count == count


def losing_state(job):
    job.step({}, "create", "empty")
    job.delete_with_a_warning()
    job.step({}, "create", "empty")
    job.step({"restartNonce": 1, "job": {"upgradeMode": None}}, "restart", "empty", denied_by="change/mode-dropped")
    job.step(SUSPENDED, "suspend", "empty")
    job.step({"job": {"state": "running", "upgradeMode": "savepoint"}}, "resume", "empty")


def rescaling(job):
    """Then, since the job is there, another maximum."""
    is_reactive = job.manifest["spec"].get("mode") == "standalone"
    maximum = options(pipeline_max__parallelism="120")
    job.step(merged(maximum, options(scheduler__mode="reactive") if is_reactive else {}), "create", "empty")
    (job_manager,) = job.cluster.pods("jobmanager")
    overrides = options(pipeline_jobvertex__parallelism__overrides=f"{job.rest()['vertices'][-1]['id']}:2")
    job.apply({"job": {"parallelism": 2}} if is_reactive else overrides, ("in-place", "kept"))
    eventually("the new parallelism", lambda: job.rest().get("vertices", [{}])[-1].get("parallelism") == 2)
    job.await_start()
    assert job.count > 0
    assert [pod["metadata"]["uid"] for pod in job.cluster.pods("jobmanager")] == [job_manager["metadata"]["uid"]]
    print(f"{job.name}: in-place kept, last resumed at {job.count}")

    job.apply(options(pipeline_max__parallelism="240"), STUCK, denied_by="change/max-parallelism")
    job.await_failure("Max parallelism mismatch")


def switching_ha_off(job):
    job.step({"job": {"upgradeMode": "last-state"}}, "create", "empty")
    job.apply({"flinkConfiguration": dict.fromkeys(HA)}, STUCK, denied_by="change/high-availability")
    job.await_failure("HA metadata is not available|HA metadata not available")


def downgrading(job):
    jar = {"jarURI": f"local://{SHARED}/idle.jar"}
    directories = {
        "state.checkpoints.dir": None,
        "state.savepoints.dir": None,
        "execution.checkpointing.dir": f"file://{SHARED}/{job.name}/checkpoints",
        "execution.checkpointing.savepoint-dir": f"file://{SHARED}/{job.name}/savepoints",
    }
    newest = {"image": IMAGES["v2_2"], "flinkVersion": "v2_2", "job": jar, "flinkConfiguration": directories}
    job.step(newest, "create", "empty")
    older = {"image": OFFICIAL_IMAGE, "flinkVersion": f"v{FLINK.replace('.', '_')}"}
    job.apply(older, STUCK, denied_by="change/flink-downgrade")
    job.await_failure("Unrecognized checkpoint version number")


def redeploying_the_cluster(job):
    job.step({}, "create", "empty")
    cluster = merged(job.cluster_manifest, {"spec": {"restartNonce": 1}})
    assert job.plan(cluster, job.manifest) == ("restart", "checkpoint")
    job.namespace.apply(cluster)
    assert job.await_start() == "checkpoint"
    print(f"{job.name}: restart checkpoint, last resumed at {job.count}")

    cluster = merged(cluster, {"spec": {"flinkConfiguration": dict.fromkeys(HA)}})
    assert job.plan(cluster, job.manifest) == STUCK
    with pytest.raises(Failed, match=f"it would lose `{job.name}`"):
        job.namespace.kubectl(
            "apply", "--server-side", "--warnings-as-errors", "--filename=-", stdin=json.dumps(cluster)
        )
    job.await_failure("Job Not Found|Missing Session Job")


def rolling_back(job):
    rollback = {"kubernetes.operator.deployment.rollback.enabled": "true"}
    job.step({"flinkConfiguration": rollback}, "create", "empty")
    eventually("a stable spec", lambda: job.stored()["status"]["lifecycleState"] == "STABLE")
    good, timeout = job.manifest, options(kubernetes_operator_deployment_readiness_timeout="15 s")
    job.apply({"image": "localhost/no-such-image:1"} | timeout, ("restart", "savepoint"))
    assert eventually("the job to come back", job.new_counts)[-1] > 0
    eventually("the rollback to end", lambda: job.stored()["status"]["lifecycleState"] == "ROLLED_BACK")
    eventually("the job to be seen", lambda: job.stored()["status"]["jobStatus"]["state"] == "RUNNING")
    # The stable spec records its first deployment as `stateless`, so to the operator a revert is another spec.
    job.manifest = good
    job.step({}, "restart", "savepoint")


def switching_blue_to_green(job):
    configuration = {"kubernetes.operator.bluegreen.reconciliation.reschedule-interval": "2 s"}
    spec = {"configuration": configuration, "template": {"spec": job.manifest["spec"]}}
    parent = Counted(job.site, manifest(API_VERSION, "FlinkBlueGreenDeployment", job.name, spec=spec))
    edits = {"blue": ({}, "create", "empty"), "green": (options(pipeline_name="green"), "restart", "savepoint")}
    for color, (edit, effect, state) in edits.items():
        parent.apply({"template": {"spec": edit}}, (effect, state))
        child = Counted(job.site, manifest(API_VERSION, "FlinkDeployment", f"{job.name}-{color}"))
        assert child.await_start() == state
        active = f"ACTIVE_{color.upper()}"
        eventually(active, lambda active=active: parent.stored()["status"]["blueGreenState"] == active)
        print(f"{child.name}: {effect} {state}, last resumed at {child.count}")
    dropped = parent.edited({"template": {"spec": {"job": {"upgradeMode": None}}}})
    assert "[change/mode-dropped]" in job.namespace.refusal(dropped)
    job.namespace.kubectl("delete", parent.kind, parent.name, "--wait=false")


SCENARIOS = [
    *((scenario, way) for scenario in (keeping_state, losing_state, rescaling) for way in EVERY_WAY),
    *((scenario, way) for scenario in (resting_at_a_savepoint, switching_ha_off, downgrading) for way in APPLICATIONS),
    (redeploying_the_cluster, "session"),
    (rolling_back, "native"),
    (switching_blue_to_green, "native"),
]


def new_job(site, name, way, more_options):
    deployment = merged(counter(name), {"spec": {"flinkConfiguration": more_options}})
    if way != "session":
        return Counted(site, merged(deployment, {"spec": {"mode": way}}))
    cluster = merged(session_cluster(f"{name}-cluster"), {"spec": {"flinkConfiguration": more_options}})
    site.jobs.apply(cluster)
    spec = {"deploymentName": f"{name}-cluster", "job": deployment["spec"]["job"] | {"jarURI": "file:///jars/idle.jar"}}
    job = Counted(site, manifest(API_VERSION, "FlinkSessionJob", name, spec=spec), f"{name}-cluster")
    job.cluster_manifest = cluster
    return job


def attempt(site, scenario, way):
    more_options = dict(HA)
    if scenario is rescaling and way != "standalone":
        more_options |= {"jobmanager.scheduler": "adaptive", "taskmanager.numberOfTaskSlots": "2"}
    job = new_job(site, f"{scenario.__name__.replace('_', '-')}-{way}", way, more_options)
    try:
        scenario(job)
    except AssertionError as failure:
        failure.add_note(f"{job.stored()}")
        raise
    finally:
        job.discard()


@pytest.fixture(scope="module")
def attempts(request, site):
    jar = Path(os.environ["E2E_BUILD"], "idle.jar")
    shutil.copy(jar, site.volume)
    site.operator.namespace.kubectl("create", "configmap", "jars", f"--from-file={jar}")
    site.operator.template["spec"]["volumes"].append({"name": "jars", "configMap": {"name": "jars"}})
    site.operator.container["volumeMounts"].append({"name": "jars", "mountPath": "/jars"})
    site.operator.configure({"kubernetes.operator.user.artifacts.allowed-schemes": "file"})
    site.start_operator()
    site.install_webhook()
    selected = [(item.callspec.params["scenario"], item.callspec.params["way"]) for item in request.session.items]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield {each: pool.submit(attempt, site, *each) for each in selected}


@pytest.mark.parametrize(("scenario", "way"), SCENARIOS)
def test_what_is_planned_happens(attempts, scenario, way):
    attempts[scenario, way].result()
