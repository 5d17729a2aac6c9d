//! Which of the table's conditions hold for an operator, and for a resource.

use super::row::{Conditions, When};
use crate::{
    engine::operator::Candidate,
    flink::{
        EffectiveSpec, FlinkVersion, HighAvailability, Kind, configuration::AUTOSCALER, field,
        pod::HOST_NETWORK, release,
    },
};

const MANAGE_INGRESSES: &str = "kubernetes.operator.ingress.manage";

pub fn of_operator(candidate: Candidate, owner_references: bool) -> Conditions {
    those_that_hold([
        (When::OwnerReferences, owner_references),
        // Whether the operator finds them is known only from the answers, so `gaps` settles that.
        (When::SnapshotResources, true),
        (When::LeaderElection, candidate.elects_leader()),
        (
            When::ManagesIngresses,
            !candidate.is(MANAGE_INGRESSES, "false"),
        ),
        (
            When::StopsOnInformerError,
            !candidate.is(
                "kubernetes.operator.startup.stop-on-informer-error",
                "false",
            ),
        ),
    ])
}

pub fn of_resource(kind: Kind, spec: &EffectiveSpec) -> Conditions {
    let conf = &spec.conf;
    let autoscaler = (
        When::Autoscaler,
        spec.has_job() && conf.is(AUTOSCALER, "true"),
    );
    let [snapshots, clean_up, upgrades] = of_snapshots(spec);
    match kind {
        Kind::SessionJob => {
            return those_that_hold([(When::SessionJob, true), snapshots, clean_up, autoscaler]);
        }
        Kind::Snapshot => return Conditions::from_iter([When::Snapshot]),
        Kind::BlueGreen => {
            return those_that_hold([
                (When::BlueGreen, true),
                (When::BlueGreenIngress, spec.has_parent_ingress),
            ]);
        }
        Kind::Deployment => {}
    }
    let ha = conf.high_availability();
    // The services before these keep several ConfigMaps, under other names.
    let has_current_ha = spec
        .version
        .is_none_or(|version| version >= FlinkVersion(1, 15))
        && !conf.is(&["high-availability.use-old-ha-services"], "true");
    let leaves_ingresses_alone = spec.releases.all(release::WATCHES_INGRESSES)
        && spec
            .defaults
            .and_then(|defaults| defaults.setting(MANAGE_INGRESSES))
            .is_some_and(|value| value.eq_ignore_ascii_case("false"));
    let is_exposed_as = |service| conf.is(&["kubernetes.rest-service.exposed.type"], service);
    let has_keytab = conf
        .value(&["security.kerberos.login.keytab", "security.keytab"])
        .is_some()
        && conf
            .value(&["security.kerberos.login.principal", "security.principal"])
            .is_some()
        && !conf.is(&["kubernetes.decorator.kerberos-mount.enabled"], "false");
    those_that_hold([
        (When::Deployment, true),
        (When::Native, spec.is_native()),
        (When::Standalone, !spec.is_native()),
        (When::Application, spec.has_job()),
        (
            When::RandomJobId,
            spec.has_job() && conf.value(&["$internal.pipeline.job-id"]).is_none(),
        ),
        (
            When::KubernetesHa,
            ha == HighAvailability::Kubernetes && has_current_ha,
        ),
        (When::NoHa, ha == HighAvailability::Off),
        (
            When::FlinkFrom1_18,
            spec.version >= Some(FlinkVersion(1, 18)),
        ),
        (When::HostNetwork, conf.is(&[HOST_NETWORK], "true")),
        (
            When::NodeAddress,
            is_exposed_as("NodePort") || is_exposed_as("LoadBalancer"),
        ),
        (
            When::Ingress,
            spec.has(field::INGRESS) && !leaves_ingresses_alone,
        ),
        (When::Reactive, conf.is(&["scheduler-mode"], "reactive")),
        (When::Kerberos, has_keytab),
        snapshots,
        clean_up,
        upgrades,
        autoscaler,
    ])
}

/// Whether the operator creates snapshot resources for this job, whether it deletes old ones, and
/// whether an upgrade depends on one.
fn of_snapshots(spec: &EffectiveSpec) -> [(When, bool); 3] {
    const PERIODIC: [&str; 2] = [
        "kubernetes.operator.periodic.savepoint.interval",
        "kubernetes.operator.periodic.checkpoint.interval",
    ];
    let is_on = spec.has_job()
        && !spec
            .conf
            .is(&["kubernetes.operator.snapshot.resource.enabled"], "false");
    let upgrade_mode = spec.string(field::UPGRADE_MODE);
    let recurs = upgrade_mode == Some("savepoint")
        || PERIODIC.iter().any(|key| spec.conf.get(key).is_some());
    let is_occasional = upgrade_mode == Some("last-state")
        || spec.has(field::SAVEPOINT_NONCE)
        || spec.has(field::CHECKPOINT_NONCE);
    let cleans_up = !spec
        .conf
        .is(&["kubernetes.operator.savepoint.cleanup.enabled"], "false");
    [
        (When::TakesSnapshots, is_on && (recurs || is_occasional)),
        (When::CleansUpSnapshots, is_on && recurs && cleans_up),
        (
            When::UpgradesBySavepoint,
            is_on && upgrade_mode == Some("savepoint"),
        ),
    ]
}

fn those_that_hold<const N: usize>(conditions: [(When, bool); N]) -> Conditions {
    conditions
        .into_iter()
        .filter_map(|(when, holds)| holds.then_some(when))
        .collect()
}
