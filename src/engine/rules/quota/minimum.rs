//! Compares one JobManager and one TaskManager with each `hard` limit of a ResourceQuota.

use super::usage::{self, Usage};
use crate::{
    engine::{
        finding::Doubt,
        rules::{pods, prelude::*},
    },
    flink::{EffectiveSpec, Role},
    path::FieldPath,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "quota/minimum",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "The JobManager and one TaskManager alone, or the Deployments, Services and ConfigMaps around them, \
                exceed a ResourceQuota, so no job could ever run.",
        fix: "Make the pods smaller, or raise the quota.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for usage in usage::of(workload) {
        if usage.minimum() <= usage.line.hard {
            continue;
        }
        let (subject, remedy) = if usage.is_about_pods() {
            (
                "The JobManager and one TaskManager alone need",
                "Make the pods smaller, or raise the quota.",
            )
        } else {
            ("This Flink cluster needs", "Raise the quota.")
        };
        // The job's sum is in the fix, so that scaling a job that has this fault gives no new one.
        let message = format!(
            "{subject} {} of {}, and {}, so the job could not run.",
            usage.minimum(),
            Quoted(usage.line.resource),
            usage.allowance()
        );
        let scope = Doubt::Particular(
            "the quota is for a PriorityClass, and the cluster's default class is unknown",
        );
        report
            .at(largest_part(&workload.spec, &usage), message)
            .fix(format!("{remedy} The whole job needs {usage}."))
            .doubt((!usage.is_certain).then_some(scope))
            .doubt(rests_on_default_cpu(workload, &usage).then_some(Doubt::Defaults));
    }
}

fn rests_on_default_cpu(workload: &Workload, usage: &Usage) -> bool {
    usage.line.resource.ends_with("cpu")
        && workload.pods().iter().any(|pod| {
            let request = pod.pod.main_path().field("resources.requests.cpu");
            pods::is_assumed(workload, pod, &request)
        })
}

fn largest_part(spec: &EffectiveSpec, usage: &Usage) -> FieldPath {
    let role = if usage.job_manager.each > usage.task_manager.each {
        Role::JobManager
    } else {
        Role::TaskManager
    };
    let field = match usage.line.resource.rsplit('.').next() {
        _ if spec.resources(role).is_some() => field::resources(role),
        Some("cpu") => field::cpu(role),
        Some("memory") => field::memory(role),
        Some("ephemeral-storage") => field::ephemeral_storage(role),
        _ => return spec.root(),
    };
    spec.path_of_first([field])
}
