//! Looks for a key that is the start of another. Flink 2 gets its options as nested YAML, which
//! cannot hold both.

use std::collections::BTreeSet;

use crate::{
    engine::{finding::Doubt, rules::prelude::*},
    flink::{EffectiveSpec, HighAvailability, Role, catalog::FLINK, release},
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/key-within-key",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "On Flink 2, one key is the start of another, as `state.backend` is of \
                `state.backend.incremental`. The keys that the operator adds count too.",
        fix: "Write the newer name of one of the two, such as `state.backend.type`. Remove one only if the job \
              does not need it.",
    },
    kinds: CLUSTERS,
    run,
};

/// The operator keeps the keys that start with these to itself.
const WITHHELD: [&str; 2] = ["kubernetes.operator.", "job.autoscaler."];

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let Some(version) = spec.version.filter(|version| version.0 >= 2) else {
        return;
    };
    let defaults = spec
        .conf
        .defaults
        .iter()
        .flat_map(|layer| layer.keys())
        .map(String::as_str);
    let mut keys: BTreeSet<_> = spec
        .conf
        .own
        .keys()
        .map(|key| &**key)
        .chain(defaults)
        .collect();
    keys.retain(|key| !WITHHELD.iter().any(|prefix| key.starts_with(prefix)));
    keys.append(&mut added_by_operator(spec));
    for &short in &keys {
        let prefix = format!("{short}.");
        let Some(&long) = keys
            .range(prefix.as_str()..)
            .next()
            .filter(|key| key.starts_with(&prefix))
        else {
            continue;
        };
        let origin = |key: &str| match (spec.conf.own.contains_key(key), spec.conf.get(key)) {
            (true, _) => "",
            (false, Some(_)) => " (from the operator's defaults)",
            (false, None) => " (which the operator sets)",
        };
        let message = format!(
            "{}{} is the start of {}{}. Flink 2's configuration file cannot hold both, so the deployment would fail.",
            Quoted(short),
            origin(short),
            Quoted(long),
            origin(long)
        );
        let blamed = if spec.conf.own.contains_key(short) {
            short
        } else {
            long
        };
        let finding = report.at(spec.option_path(blamed), message);
        if !workload.operator_may(release::REFUSES_KEY_WITHIN_KEY) {
            finding.doubt(Doubt::Particular(
                "operator 1.11 does not check this, and may drop one of the two",
            ));
        }
        finding.doubt(workload.doubt_about_release(release::REFUSES_KEY_WITHIN_KEY));
        let renamed = |key| {
            Some((
                key,
                FLINK
                    .replacement(key, version.into())
                    .filter(|new| *new != key)?,
            ))
        };
        if let Some((old, new)) = renamed(short).or_else(|| renamed(long)) {
            finding.fix(format!("Write `{new}` for `{old}`."));
        }
    }
}

/// The keys that the operator adds, of those that lie within or around one that a user might set.
fn added_by_operator(spec: &EffectiveSpec) -> BTreeSet<&'static str> {
    let has_template = |role| spec.has(field::POD_TEMPLATE) || spec.has(field::pod_template(role));
    let has_cpu = |role: Role| spec.has(field::cpu(role));
    let keys = [
        ("kubernetes.container.image.ref", spec.has(field::IMAGE)),
        (
            "kubernetes.container.image.pull-policy",
            spec.has(field::IMAGE_PULL_POLICY),
        ),
        (
            "kubernetes.jobmanager.cpu.amount",
            has_cpu(Role::JobManager),
        ),
        (
            "kubernetes.taskmanager.cpu.amount",
            has_cpu(Role::TaskManager),
        ),
        (
            "kubernetes.pod-template-file.jobmanager",
            has_template(Role::JobManager),
        ),
        (
            "kubernetes.pod-template-file.taskmanager",
            has_template(Role::TaskManager),
        ),
        (
            "high-availability.cluster-id",
            spec.conf.high_availability() != HighAvailability::Off,
        ),
        (
            "jobmanager.memory.process.size",
            spec.has(field::memory(Role::JobManager)),
        ),
        (
            "taskmanager.memory.process.size",
            spec.has(field::memory(Role::TaskManager)),
        ),
        ("kubernetes.cluster-id", true),
        ("kubernetes.namespace", true),
        ("kubernetes.rest-service.exposed.type", true),
        (
            "kubernetes.service-account",
            spec.has(field::SERVICE_ACCOUNT),
        ),
        ("execution.target", true),
        ("web.cancel.enable", true),
        ("parallelism.default", spec.has_job()),
        ("pipeline.name", spec.has_job()),
        (
            "execution.checkpointing.externalized-checkpoint-retention",
            spec.has_job(),
        ),
    ];
    keys.into_iter()
        .filter_map(|(key, is_added)| is_added.then_some(key))
        .collect()
}
