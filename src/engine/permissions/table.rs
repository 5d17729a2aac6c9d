//! Every permission that a resource can need. The table in `docs/reference/permissions.md` is
//! generated from this one.

use super::{
    row::{
        NamedObject, Row, Scope,
        When::{
            Application, Autoscaler, BlueGreen, BlueGreenIngress, CleansUpSnapshots, Deployment,
            FlinkFrom1_18, HostNetwork, Ingress, Kerberos, KubernetesHa, LeaderElection,
            ManagesIngresses, Native, NoHa, NodeAddress, OwnerReferences, RandomJobId, Reactive,
            SessionJob, Snapshot, SnapshotResources, Standalone, StopsOnInformerError,
            TakesSnapshots, UpgradesBySavepoint,
        },
        Who::{JobManager, Operator, TaskManager},
    },
    rules::{LEASES, NODES, OPERATOR_ACCOUNT, OWNER_REFERENCES, SERVICE_ACCOUNT},
};
use crate::flink::{GROUP as FLINK, release};

type Resource = (&'static str, &'static str);

const PODS: Resource = ("", "pods");
const SERVICES: Resource = ("", "services");
const CONFIG_MAPS: Resource = ("", "configmaps");
const EVENTS: Resource = ("", "events");
const DEPLOYMENTS: Resource = ("apps", "deployments");
const INGRESSES: Resource = ("networking.k8s.io", "ingresses");
const LEASE: Resource = ("coordination.k8s.io", "leases");
const FLINK_DEPLOYMENTS: Resource = (FLINK, "flinkdeployments");
const SESSION_JOBS: Resource = (FLINK, "flinksessionjobs");
const SNAPSHOTS: Resource = (FLINK, "flinkstatesnapshots");
const BLUE_GREENS: Resource = (FLINK, "flinkbluegreendeployments");

const HA_CONFIG_MAP: &str = "NAME-cluster-config-map";

const NO_TASK_MANAGER: &str = "no TaskManager would start";
const NO_LEADER: &str = "no JobManager would become leader";
const NO_ADDRESS: &str = "the JobManager could not publish its ports";
const NO_OPERATOR: &str = "the operator would not start";
const SLOW_START: &str = "the operator would take minutes to start";
const NO_ELECTION: &str = "the operator would never become leader";
const NOT_DEPLOYED: &str = "nothing would be deployed";
const NOT_RECONCILED: &str = "it would never be reconciled";
const NOT_UPGRADED: &str = "it could be neither upgraded nor deleted";
const NO_INGRESS: &str = "its Ingress would be missing or stale";
const NO_RESCALE: &str = "it could not be rescaled";
const NO_AUTOSCALING: &str = "the autoscaler could not keep its state";
const NO_SNAPSHOT: &str = "the snapshot would not be taken";
const NOT_RECORDED: &str = "its snapshots would not be recorded or cleaned up";
const NO_RETRY: &str = "an edit during a reconciliation would make that fail";
const NO_SWITCH: &str = "it could not switch between blue and green";

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    // The job's ServiceAccounts.
    JobManager.exists().when(&[Deployment]).rule(&SERVICE_ACCOUNT).fatal("no pod could be created"),
    TaskManager.exists().when(&[Deployment]).rule(&SERVICE_ACCOUNT).fatal("no pod could be created"),
    JobManager.may(&["create", "list", "watch"], PODS).when(&[Native]).fatal(NO_TASK_MANAGER),
    JobManager.may(&["get"], DEPLOYMENTS).named("NAME").when(&[Native]).fatal(NO_TASK_MANAGER),
    JobManager.may(&["update"], ("apps", "deployments/finalizers")).named("NAME").when(&[Native, OwnerReferences])
        .rule(&OWNER_REFERENCES).fatal(NO_TASK_MANAGER),
    JobManager.may(&["delete"], PODS).when(&[Native]).degraded("dead TaskManager pods would stay"),
    JobManager.may(&["get", "update"], SERVICES).named("NAME-rest").when(&[Native, HostNetwork]).fatal(NO_ADDRESS),
    JobManager.may(&["get", "update"], SERVICES).named("NAME").when(&[Native, HostNetwork, NoHa]).fatal(NO_ADDRESS),
    JobManager.may(&["create"], CONFIG_MAPS).when(&[KubernetesHa]).fatal(NO_LEADER),
    JobManager.may(&["get", "list", "update", "watch"], CONFIG_MAPS).named(HA_CONFIG_MAP).when(&[KubernetesHa])
        .fatal(NO_LEADER),
    // Each job has a ConfigMap of its own, named after its id, which the operator draws unless it
    // is set.
    JobManager.may(&["get", "update"], CONFIG_MAPS).when(&[KubernetesHa, RandomJobId]).fatal("the job would not start"),
    JobManager.may(&["get", "update"], CONFIG_MAPS).when(&[KubernetesHa])
        .degraded("a job would start only if a Role names its ConfigMap"),
    JobManager.may(&["patch"], CONFIG_MAPS).named(HA_CONFIG_MAP).when(&[KubernetesHa, FlinkFrom1_18])
        .stuck("no JobManager would become leader after a restart"),
    JobManager.may(&["delete"], CONFIG_MAPS).when(&[KubernetesHa]).degraded("a finished job's HA data would stay"),
    TaskManager.may(&["list", "watch"], CONFIG_MAPS).named(HA_CONFIG_MAP).when(&[KubernetesHa])
        .fatal("no TaskManager would find the leader"),

    // The operator, whatever it runs.
    Operator.exists().rule(&OPERATOR_ACCOUNT).degraded("the operator's permissions were not checked"),
    Operator.may(&["list", "watch"], FLINK_DEPLOYMENTS).when(&[StopsOnInformerError]).fatal(NO_OPERATOR),
    Operator.may(&["list", "watch"], SESSION_JOBS).when(&[StopsOnInformerError]).fatal(NO_OPERATOR),
    Operator.may(&["list", "watch"], DEPLOYMENTS).when(&[StopsOnInformerError]).fatal(NO_OPERATOR),
    Operator.may(&["list", "watch"], INGRESSES).when(&[StopsOnInformerError, ManagesIngresses]).if_it(release::WATCHES_INGRESSES).fatal(NO_OPERATOR),
    Operator.may(&["list", "watch"], BLUE_GREENS).when(&[StopsOnInformerError]).if_it(release::ALWAYS_WATCHES_BLUE_GREEN).fatal(NO_OPERATOR),
    Operator.may(&["list"], SNAPSHOTS).on(NamedObject::Any, Scope::Operator).if_it(release::HAS_SNAPSHOT_RESOURCES).degraded("snapshot resources would be off"),
    Operator.may(&["list", "watch"], SNAPSHOTS).when(&[StopsOnInformerError, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES).fatal(NO_OPERATOR),
    // Told not to stop for a failing informer, it still starts each one, and waits minutes for it.
    Operator.may(&["list", "watch"], FLINK_DEPLOYMENTS).degraded(SLOW_START),
    Operator.may(&["list", "watch"], SESSION_JOBS).degraded(SLOW_START),
    Operator.may(&["list", "watch"], DEPLOYMENTS).degraded(SLOW_START),
    Operator.may(&["list", "watch"], INGRESSES).when(&[ManagesIngresses]).if_it(release::WATCHES_INGRESSES).degraded(SLOW_START),
    Operator.may(&["list", "watch"], BLUE_GREENS).if_it(release::ALWAYS_WATCHES_BLUE_GREEN).degraded(SLOW_START),
    Operator.may(&["list", "watch"], SNAPSHOTS).when(&[SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES).degraded(SLOW_START),
    Operator.may(&["create"], LEASE).on(NamedObject::Any, Scope::Operator).when(&[LeaderElection]).rule(&LEASES).fatal(NO_ELECTION),
    Operator.may(&["get"], LEASE).on(NamedObject::Lease, Scope::Operator).when(&[LeaderElection]).rule(&LEASES).fatal(NO_ELECTION),
    Operator.may(&["update"], LEASE).on(NamedObject::Lease, Scope::Operator).when(&[LeaderElection]).if_it(release::ONLY_UPDATES_LEASES)
        .rule(&LEASES).fatal(NO_ELECTION),
    Operator.may(&["update"], LEASE).on(NamedObject::Lease, Scope::Operator).when(&[LeaderElection]).if_it(release::PATCHES_AND_UPDATES_LEASES).warn_if_unsure()
        .rule(&LEASES).fatal(NO_ELECTION),
    Operator.may(&["patch"], LEASE).on(NamedObject::Lease, Scope::Operator).when(&[LeaderElection]).if_it(release::PATCHES_LEASES).warn_if_unsure()
        .rule(&LEASES).fatal(NO_ELECTION),

    // The operator, for a FlinkDeployment.
    Operator.may(&["list"], FLINK_DEPLOYMENTS).when(&[Deployment]).fatal(NOT_RECONCILED),
    Operator.may(&["patch"], FLINK_DEPLOYMENTS).before(release::PATCHES_FINALIZERS, "update").named("NAME").when(&[Deployment]).fatal(NOT_RECONCILED),
    Operator.may(&["update"], (FLINK, "flinkdeployments/status")).before(release::UPDATES_STATUS, "patch").named("NAME").when(&[Deployment])
        .fatal(NOT_RECONCILED),
    Operator.may(&["get"], FLINK_DEPLOYMENTS).named("NAME").when(&[Deployment]).degraded(NO_RETRY),
    Operator.may(&["list"], DEPLOYMENTS).when(&[Deployment]).fatal("it would never be seen to run"),
    Operator.may(&["create"], DEPLOYMENTS).when(&[Deployment]).fatal(NOT_DEPLOYED),
    Operator.may(&["create"], SERVICES).when(&[Deployment]).fatal(NOT_DEPLOYED),
    Operator.may(&["create"], CONFIG_MAPS).when(&[Deployment]).fatal(NOT_DEPLOYED),
    Operator.may(&["create"], ("", "secrets")).when(&[Kerberos]).fatal(NOT_DEPLOYED),
    Operator.may(&["update"], ("apps", "deployments/finalizers")).named("NAME").when(&[Deployment, OwnerReferences])
        .rule(&OWNER_REFERENCES).fatal(NOT_DEPLOYED),
    Operator.may(&["update"], (FLINK, "flinkdeployments/finalizers")).named("NAME").when(&[Deployment, OwnerReferences])
        .if_it(release::OWNS_THE_DEPLOYMENT).warn_if_unsure().rule(&OWNER_REFERENCES).fatal(NOT_DEPLOYED),
    Operator.may(&["update"], (FLINK, "flinkdeployments/finalizers")).named("NAME").when(&[Ingress, OwnerReferences])
        .rule(&OWNER_REFERENCES).fatal(NOT_DEPLOYED),
    Operator.may(&["get"], SERVICES).named("NAME-rest").when(&[Native, Application]).fatal("the deployment would fail"),
    Operator.may(&["get"], SERVICES).named("NAME-rest").when(&[Deployment]).if_it(release::POLLS_FOR_SHUTDOWN).stuck(NOT_UPGRADED),
    Operator.may(&["get"], SERVICES).named("NAME-rest").when(&[Deployment]).degraded("deploying would report an error"),
    Operator.may(&["get"], EVENTS).when(&[Application]).fatal(NOT_DEPLOYED),
    Operator.may(&["get"], EVENTS).when(&[Deployment]).stuck(NOT_UPGRADED),
    Operator.may(&["create"], EVENTS).when(&[Deployment]).if_it(release::FAILS_WITHOUT_EVENTS).stuck(NOT_UPGRADED),
    Operator.may(&["update"], EVENTS).when(&[Application]).if_it(release::FAILS_WITHOUT_EVENTS).stuck(NOT_UPGRADED),
    Operator.may(&["create", "update"], EVENTS).when(&[Deployment]).degraded("it would get no events"),
    Operator.may(&["list"], EVENTS).when(&[Deployment]).if_it(release::LISTS_EVENTS).degraded("its status would show an error at each start"),
    Operator.may(&["delete"], DEPLOYMENTS).named("NAME").when(&[Deployment]).stuck(NOT_UPGRADED),
    Operator.may(&["delete"], DEPLOYMENTS).named("NAME-taskmanager").when(&[Standalone]).stuck(NOT_UPGRADED),
    Operator.may(&["list"], PODS).when(&[Deployment]).if_it(release::POLLS_FOR_SHUTDOWN).stuck(NOT_UPGRADED),
    Operator.may(&["list"], PODS).when(&[Deployment]).degraded("a failing JobManager pod would go unreported"),
    Operator.may(&["patch"], DEPLOYMENTS).named("NAME").when(&[Native]).if_it(release::SHUTS_DOWN_IN_ORDER).degraded("it would not shut down in order"),
    Operator.may(&["watch"], PODS).when(&[Native]).if_it(release::SHUTS_DOWN_IN_ORDER).degraded("it would not shut down in order"),
    Operator.may(&["list"], ("", "nodes")).on(NamedObject::Any, Scope::Cluster).when(&[NodeAddress])
        .rule(&NODES).degraded("deploying would report an error, and skip the Ingress"),
    Operator.may(&["list"], CONFIG_MAPS).when(&[KubernetesHa, Application]).fatal(NOT_DEPLOYED),
    Operator.may(&["update"], CONFIG_MAPS).when(&[KubernetesHa, Application]).stuck("it could not be upgraded"),
    Operator.may(&["deletecollection"], CONFIG_MAPS).when(&[KubernetesHa]).if_it(release::DELETES_HA_DATA_BY_LABEL).stuck(NOT_UPGRADED),
    Operator.may(&["create"], INGRESSES).when(&[Ingress]).degraded(NO_INGRESS),
    Operator.may(&["delete", "get", "update"], INGRESSES).named("NAME").when(&[Ingress]).if_it(release::WATCHES_INGRESSES).degraded(NO_INGRESS),
    Operator.may(&["get"], DEPLOYMENTS).named("NAME").when(&[Ingress]).if_it(release::FINDS_THE_OWNER_OF_AN_INGRESS).degraded(NO_INGRESS),
    Operator.may(&["get"], DEPLOYMENTS).named("NAME-taskmanager").when(&[Standalone, Reactive]).stuck(NO_RESCALE),
    Operator.may(&["patch"], DEPLOYMENTS).named("NAME-taskmanager").when(&[Standalone, Reactive]).if_it(release::SCALES_BY_PATCH).stuck(NO_RESCALE),
    Operator.may(&["get", "update"], ("apps", "deployments/scale")).named("NAME-taskmanager").when(&[Standalone, Reactive])
        .if_it(release::SCALES_BY_SUBRESOURCE).warn_if_unsure().stuck(NO_RESCALE),
    Operator.may(&["create"], SNAPSHOTS).when(&[Standalone, UpgradesBySavepoint, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES)
        .loses_state().stuck("an upgrade would stop the job, and lose the path of its savepoint"),
    Operator.may(&["delete"], SNAPSHOTS).when(&[CleansUpSnapshots, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES)
        .stuck("it could not be upgraded once an old snapshot is due to be deleted"),
    Operator.may(&["create", "delete"], SNAPSHOTS).when(&[TakesSnapshots, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES).degraded(NOT_RECORDED),
    Operator.may(&["patch"], SNAPSHOTS).before(release::PATCHES_FINALIZERS, "update").when(&[TakesSnapshots, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES).degraded(NOT_RECORDED),
    Operator.may(&["patch"], (FLINK, "flinkstatesnapshots/status")).when(&[TakesSnapshots, SnapshotResources]).if_it(release::HAS_SNAPSHOT_RESOURCES).degraded(NOT_RECORDED),
    Operator.may(&["create"], CONFIG_MAPS).when(&[Autoscaler]).degraded(NO_AUTOSCALING),
    Operator.may(&["get", "update"], CONFIG_MAPS).named("autoscaler-NAME").when(&[Autoscaler]).degraded(NO_AUTOSCALING),
    Operator.may(&["get"], CONFIG_MAPS).named("autoscaler-NAME").when(&[Application]).if_it(release::FAILS_WITHOUT_AUTOSCALER_STATE).stuck("it could not be upgraded"),
    Operator.may(&["get"], CONFIG_MAPS).named("autoscaler-NAME").when(&[Application]).if_it(release::READS_AUTOSCALER_STATE).degraded("it would get repeated AutoscalerError events"),

    // The operator, for the other kinds.
    Operator.may(&["list"], SESSION_JOBS).when(&[SessionJob]).fatal(NOT_RECONCILED),
    Operator.may(&["patch"], SESSION_JOBS).before(release::PATCHES_FINALIZERS, "update").named("NAME").when(&[SessionJob]).fatal(NOT_RECONCILED),
    Operator.may(&["update"], (FLINK, "flinksessionjobs/status")).before(release::UPDATES_STATUS, "patch").named("NAME").when(&[SessionJob])
        .fatal(NOT_RECONCILED),
    Operator.may(&["get"], SESSION_JOBS).named("NAME").when(&[SessionJob]).degraded(NO_RETRY),
    Operator.may(&["get"], EVENTS).when(&[SessionJob]).fatal("the job could not be submitted or upgraded"),
    Operator.may(&["create"], EVENTS).when(&[SessionJob]).if_it(release::FAILS_WITHOUT_EVENTS).fatal("the job could not be submitted or upgraded"),
    Operator.may(&["update"], EVENTS).when(&[SessionJob]).if_it(release::FAILS_WITHOUT_EVENTS).stuck("it could not be upgraded"),
    Operator.may(&["create", "update"], EVENTS).when(&[SessionJob]).degraded("it would get no events"),
    Operator.may(&["get"], CONFIG_MAPS).named("autoscaler-NAME").when(&[SessionJob]).if_it(release::AUTOSCALES_SESSION_JOBS).degraded("it would get repeated AutoscalerError events"),
    Operator.may(&["list"], SNAPSHOTS).on(NamedObject::Any, Scope::Operator).when(&[Snapshot]).fatal(NO_SNAPSHOT),
    Operator.may(&["list", "watch"], SNAPSHOTS).when(&[Snapshot]).fatal(NO_SNAPSHOT),
    Operator.may(&["patch"], SNAPSHOTS).before(release::PATCHES_FINALIZERS, "update").named("NAME").when(&[Snapshot]).fatal(NO_SNAPSHOT),
    Operator.may(&["patch"], (FLINK, "flinkstatesnapshots/status")).named("NAME").when(&[Snapshot]).fatal(NO_SNAPSHOT),
    Operator.may(&["list"], BLUE_GREENS).when(&[BlueGreen]).fatal(NOT_RECONCILED),
    Operator.may(&["watch"], BLUE_GREENS).when(&[BlueGreen, StopsOnInformerError]).fatal(NO_OPERATOR),
    Operator.may(&["update"], (FLINK, "flinkbluegreendeployments/status")).named("NAME").when(&[BlueGreen]).fatal(NOT_RECONCILED),
    Operator.may(&["patch"], (FLINK, "flinkbluegreendeployments/status")).named("NAME").when(&[BlueGreen])
        .degraded("its errors might go unreported"),
    Operator.may(&["update"], (FLINK, "flinkbluegreendeployments/finalizers")).named("NAME").when(&[BlueGreen, OwnerReferences])
        .rule(&OWNER_REFERENCES).fatal(NOT_DEPLOYED),
    Operator.may(&["get"], BLUE_GREENS).named("NAME").when(&[BlueGreen]).degraded(NO_RETRY),
    Operator.may(&["create"], INGRESSES).when(&[BlueGreenIngress, ManagesIngresses]).if_it(release::SWITCHES_INGRESSES).stuck(NO_SWITCH),
    Operator.may(&["get", "update"], INGRESSES).named("NAME").when(&[BlueGreenIngress, ManagesIngresses]).if_it(release::SWITCHES_INGRESSES)
        .stuck(NO_SWITCH),
    Operator.may(&["create"], FLINK_DEPLOYMENTS).when(&[BlueGreen]).fatal(NOT_DEPLOYED),
    Operator.may(&["delete", "get", "update"], FLINK_DEPLOYMENTS).named("NAME-blue").when(&[BlueGreen]).stuck(NO_SWITCH),
    Operator.may(&["delete", "get", "update"], FLINK_DEPLOYMENTS).named("NAME-green").when(&[BlueGreen]).stuck(NO_SWITCH),
];
