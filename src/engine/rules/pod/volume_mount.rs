//! Compares each container's `volumeMounts` with the merged templates' volumes and Flink's own.

use std::collections::HashSet;

use crate::{
    engine::{
        finding::Doubt,
        inject,
        rules::{
            Basis, CLUSTERS, Check, Report, Rule, Severity, Workload,
            pods::{self, Fault},
        },
    },
    json::Lenient,
    text::Quoted,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "pod/volume-mount",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A container mounts a volume that its pod does not have after the merge.",
        fix: "Add the volume, or remove the mount.",
    },
    kinds: CLUSTERS,
    run,
};

/// The volumes that Flink or the operator may add.
const ADDED: [&str; 6] = [
    "hadoop-config-volume",
    "kerberos-keytab-volume",
    "kerberos-krb5conf-volume",
    "pod-template-volume",
    "user-artifacts-volume",
    "user-lib-dir",
];

fn run(workload: &Workload, report: &mut Report) {
    // `kubernetes.secrets: NAME:PATH,…` adds a volume `NAME-volume` for each.
    let secrets = workload
        .spec
        .conf
        .get("kubernetes.secrets")
        .unwrap_or_default();
    let secrets: HashSet<_> = secrets
        .split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '.'))
        .collect();
    pods::report(workload, report, |pod| {
        let volumes: HashSet<_> = pod
            .pod
            .object
            .at("spec.volumes")
            .items()
            .iter()
            .map(Lenient::name)
            .collect();
        let injected = pods::doubt_about_other_injectors(pod);
        let mut faults = Vec::new();
        for (path, container) in pod.own_containers() {
            for (index, name) in container["volumeMounts"]
                .items()
                .iter()
                .map(Lenient::name)
                .enumerate()
            {
                let secret = name.strip_suffix("-volume");
                if volumes.contains(name)
                    || ADDED.contains(&name)
                    || secret.is_some_and(|secret| secrets.contains(secret))
                {
                    continue;
                }
                let ours = inject::is_ours(name)
                    .then_some(Doubt::Particular("injection may add a volume of that name"));
                faults.push(Fault {
                    path: path.field("volumeMounts").index(index),
                    clause: format!(
                        "there is no volume {} to mount, so the API server would refuse it",
                        Quoted(name)
                    ),
                    fix: None,
                    doubt: injected
                        .clone()
                        .or(ours)
                        .or(secret.and(workload.doubt_about_defaults())),
                });
            }
        }
        faults
    });
}
