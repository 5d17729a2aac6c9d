"""The resources that the operator is given, which together meet every condition in the table of permissions."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from support import upstream

from . import steps
from .api import FLINK
from .grants import HOME, JOBS, Grant
from .process import KEYTAB, PREFIX
from .steps import DELETE, DEPLOY, Step, upgrade

FLINK_VERSION = os.environ["E2E_FLINK"].rsplit(".", 1)[0]
# Real Flink keeps its state here. The lab has a /var/lib of its own.
STATE_DIRECTORY = "/var/lib/oracle"
STOP_ON_INFORMER_ERROR = f"{PREFIX}startup.stop-on-informer-error"


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    # The resource that is judged, and on which the steps act.
    subject: dict
    steps: tuple[Step, ...] = (DEPLOY, upgrade(1), DELETE)
    # Resources that run before the grant is taken away.
    given: tuple[dict, ...] = ()
    # The operator's own options.
    options: dict = field(default_factory=dict)
    # A grant on which the base scenario has the same verdict is taken away again only if `repeats` says so.
    base: "Scenario | None" = None
    repeats: Callable[[Grant], bool] = lambda _: False
    # With no base, whether to take away nothing but what `repeats` names.
    only_repeats: bool = False
    # The least time before a step counts as failed. By then the operator has tried it five times.
    failure_seconds: int = 20
    since: str = "1.0.0"

    @property
    def stops_on_informer_error(self):
        return self.options.get(STOP_ON_INFORMER_ERROR) != "false"


def used_after_start(grant):
    return grant.namespace == JOBS and not grant.is_for_informer


def depends_on_mode(grant):
    """Every kind of cluster has its objects created alike. How it is watched and shut down differs."""
    return on("events")(grant) or (on("deployments", "pods", "services")(grant) and grant.verb != "create")


def on(*resources):
    return lambda grant: used_after_start(grant) and grant.resource in resources


def resource(kind, name, spec):
    return {"apiVersion": FLINK, "kind": kind, "metadata": {"name": name, "namespace": JOBS}, "spec": spec}


def session(name="job", configuration=None, **spec):
    size = {"resource": {"cpu": 0.05, "memory": "1024m"}}
    main = {"name": "flink-main-container", "volumeMounts": [{"name": "state", "mountPath": "/state"}]}
    volume = {"name": "state", "hostPath": {"path": STATE_DIRECTORY}}
    common = {
        "image": f"localhost/flink:{FLINK_VERSION}",
        "flinkVersion": f"v{FLINK_VERSION.replace('.', '_')}",
        "serviceAccount": "flink",
        "flinkConfiguration": configuration or {},
        "jobManager": size,
        "taskManager": size,
        "podTemplate": {"spec": {"containers": [main], "volumes": [volume]}},
    }
    return resource("FlinkDeployment", name, common | spec)


def application(configuration=None, upgrade_mode="stateless", **spec):
    job = {"jarURI": "local:///opt/flink/examples/idle.jar", "parallelism": 1, "upgradeMode": upgrade_mode}
    return session(configuration=configuration, job=job, **spec)


def session_job(configuration=None, upgrade_mode="stateless"):
    job = {"jarURI": f"file://{os.environ['E2E_BUILD']}/idle.jar", "parallelism": 1, "upgradeMode": upgrade_mode}
    spec = {"deploymentName": "cluster", "job": job, "flinkConfiguration": configuration or {}}
    return resource("FlinkSessionJob", "job", spec)


def blue_green(**spec):
    timing = {
        f"{PREFIX}bluegreen.{key}": "2s" for key in ("deployment-deletion.delay", "reconciliation.reschedule-interval")
    }
    template = {"spec": application()["spec"]}
    return resource("FlinkBlueGreenDeployment", "job", {"configuration": timing, "template": template, **spec})


STATE = {
    "execution.checkpointing.interval": "2s",
    "state.checkpoints.dir": f"file:///state/{JOBS}/checkpoints",
    "state.savepoints.dir": f"file:///state/{JOBS}/savepoints",
}
HA = STATE | {"high-availability.type": "kubernetes", "high-availability.storageDir": f"file:///state/{JOBS}/ha"}
AUTOSCALER = {"job.autoscaler.enabled": "true", "job.autoscaler.stabilization.interval": "1s"}
KERBEROS = {"security.kerberos.login.keytab": KEYTAB, "security.kerberos.login.principal": "job"}
KEEP_ONE_SAVEPOINT = {f"{PREFIX}savepoint.history.max.count": "1"}
LEADER_ELECTION = {f"{PREFIX}leader-election.enabled": "true", f"{PREFIX}leader-election.lease-name": "lease"}

HAS_SNAPSHOTS = upstream.is_at_least("1.10.0")
TWO_UPGRADES = (DEPLOY, upgrade(1), upgrade(2), DELETE)
SNAPSHOT_UPGRADES = (DEPLOY, upgrade(1), steps.RECORD_SNAPSHOT, upgrade(2), steps.PRUNE_SNAPSHOTS, DELETE)
SAVEPOINT_UPGRADES = SNAPSHOT_UPGRADES if HAS_SNAPSHOTS else TWO_UPGRADES
FIRST_HOST, SECOND_HOST = "first.example", "second.example"
INGRESS_STEPS = (
    DEPLOY,
    steps.ingress_has(FIRST_HOST),
    upgrade(1, ingress={"template": SECOND_HOST}),
    steps.ingress_has(SECOND_HOST),
    upgrade(2, ingress=None),
    steps.ingress_has(None),
    DELETE,
)

APPLICATION = Scenario("native-application", application())
SESSION = Scenario("native-session", session(), base=APPLICATION, repeats=depends_on_mode)
STANDALONE = Scenario(
    "standalone-application", application(mode="standalone"), base=APPLICATION, repeats=depends_on_mode
)
SESSION_JOB = Scenario(
    "session-job", session_job(), given=(session("cluster"),), base=APPLICATION, repeats=used_after_start
)
HA_APPLICATION = Scenario("ha-application", application(HA, "last-state"), base=APPLICATION, repeats=on("configmaps"))
AUTOSCALED = Scenario(
    "autoscaler",
    application(AUTOSCALER),
    (DEPLOY, steps.KEEP_AUTOSCALER_STATE, upgrade(1), DELETE),
    base=APPLICATION,
    repeats=on("configmaps"),
)
SAVEPOINT_UPGRADE = Scenario(
    "savepoint-upgrade",
    application(STATE | KEEP_ONE_SAVEPOINT, "savepoint"),
    (*SAVEPOINT_UPGRADES[:2], steps.RESTORE, *SAVEPOINT_UPGRADES[2:]),
    base=APPLICATION,
)
SNAPSHOT = Scenario(
    "snapshot",
    resource(
        "FlinkStateSnapshot",
        "snapshot",
        {"jobReference": {"kind": "FlinkDeployment", "name": "job"}, "savepoint": {}},
    ),
    (steps.TAKE_SNAPSHOT, DELETE),
    given=(application(STATE),),
    base=APPLICATION,
    repeats=lambda grant: used_after_start(grant) or grant.namespace == HOME,
    since="1.10.0",
)
BLUE_GREEN = Scenario(
    "blue-green",
    blue_green(),
    (
        steps.DEPLOY_BLUE,
        steps.update_in_place("blue"),
        steps.switch_to("green", 1),
        steps.update_in_place("green"),
        steps.switch_to("blue", 2),
        DELETE,
    ),
    base=APPLICATION,
    since="1.14.0",
)


def tolerant(scenario, *resources):
    """With this option the operator starts in spite of a failing informer, after a wait of minutes."""
    return replace(
        scenario,
        name=f"tolerant-{scenario.name}",
        options={STOP_ON_INFORMER_ERROR: "false"},
        base=None,
        only_repeats=True,
        # An informer that may list but not watch lists again about twice a minute, and so is only slow.
        failure_seconds=170,
        repeats=lambda grant: grant.is_for_informer and (not resources or grant.resource in resources),
    )


ALL = [
    APPLICATION,
    BLUE_GREEN,
    SESSION,
    STANDALONE,
    Scenario("standalone-session", session(mode="standalone"), base=SESSION, repeats=depends_on_mode),
    Scenario("leader-election", application(), (steps.LEAD, DEPLOY), options=LEADER_ELECTION, base=APPLICATION),
    HA_APPLICATION,
    Scenario("ha-session", session(configuration=HA), base=SESSION, repeats=on("configmaps")),
    Scenario("ingress", application(ingress={"template": FIRST_HOST}), INGRESS_STEPS, base=APPLICATION),
    Scenario(
        "unmanaged-ingress",
        application(ingress={"template": FIRST_HOST}),
        options={f"{PREFIX}ingress.manage": "false"},
        base=APPLICATION,
        since="1.13.0",
    ),
    Scenario("node-port", application({"kubernetes.rest-service.exposed.type": "NodePort"}), base=APPLICATION),
    Scenario(
        "reactive",
        application({"scheduler-mode": "reactive"}, mode="standalone"),
        (DEPLOY, steps.RESCALE, DELETE),
        base=STANDALONE,
    ),
    AUTOSCALED,
    Scenario("kerberos", application(KERBEROS), base=APPLICATION),
    SAVEPOINT_UPGRADE,
    # In this mode the operator removes the JobManager, which could tell where the savepoint is, before it records it.
    Scenario(
        "standalone-savepoint-upgrade",
        application(STATE, "savepoint", mode="standalone"),
        (DEPLOY, upgrade(1), steps.RESTORE, DELETE),
        only_repeats=True,
        repeats=lambda grant: (grant.verb, grant.resource) == ("create", "flinkstatesnapshots"),
        since="1.10.0",
    ),
    SESSION_JOB,
    Scenario(
        "stateful-session-job",
        session_job(STATE | KEEP_ONE_SAVEPOINT | AUTOSCALER, "savepoint"),
        # Session jobs have an autoscaler from release 1.8.
        (DEPLOY, steps.KEEP_AUTOSCALER_STATE, *SAVEPOINT_UPGRADES[1:])
        if upstream.is_at_least("1.8.0")
        else TWO_UPGRADES,
        given=(session("cluster", STATE),),
        base=SESSION_JOB,
    ),
    SNAPSHOT,
    Scenario(
        "blue-green-ingress",
        blue_green(ingress={"template": FIRST_HOST}),
        (steps.DEPLOY_BLUE, steps.ingress_has(FIRST_HOST), steps.switch_to("green", 1), DELETE),
        base=BLUE_GREEN,
        since="1.15.0",
    ),
    tolerant(APPLICATION),
    tolerant(SESSION_JOB, "flinksessionjobs"),
    tolerant(SNAPSHOT, "flinkstatesnapshots"),
    tolerant(replace(BLUE_GREEN, steps=(steps.DEPLOY_BLUE, DELETE)), "flinkbluegreendeployments"),
]
SCENARIOS = [scenario for scenario in ALL if upstream.is_at_least(scenario.since)]
