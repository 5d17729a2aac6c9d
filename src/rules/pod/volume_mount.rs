//! Compares each container's `volumeMounts` with the merged templates' volumes and Flink's own.

use std::collections::HashSet;

use crate::{
    finding::Quoted,
    flink::pod::containers,
    json::Lenient,
    rules::{
        Basis, CLUSTERS, Case, Check, Report, Rule, Severity,
        pods::{self, Fault},
    },
};

pub(in crate::rules) static CHECK: Check = Check {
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
const ADDED: [&str; 7] = [
    "flink-config-volume",
    "hadoop-config-volume",
    "kerberos-keytab-volume",
    "kerberos-krb5conf-volume",
    "pod-template-volume",
    "user-artifacts-volume",
    "user-lib-dir",
];

fn run(case: &Case, report: &mut Report) {
    // `kubernetes.secrets: NAME:PATH,…` adds a volume `NAME-volume` for each.
    let secrets = case.resource.conf.get("kubernetes.secrets").unwrap_or_default();
    let secrets: HashSet<_> =
        secrets.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '.')).collect();
    pods::report(case, report, |role| {
        let template = case.resource.template(role);
        let volumes: HashSet<_> = template.at("spec.volumes").items().iter().map(Lenient::name).collect();
        let injected = pods::unless_injected(case, role);
        let mut faults = Vec::new();
        for (path, container) in containers(template) {
            for (index, name) in container["volumeMounts"].items().iter().map(Lenient::name).enumerate() {
                let secret = name.strip_suffix("-volume");
                if volumes.contains(name)
                    || ADDED.contains(&name)
                    || secret.is_some_and(|secret| secrets.contains(secret))
                {
                    continue;
                }
                let ours = name.starts_with("flink-admission-").then_some("Injection may add it.");
                faults.push(Fault {
                    path: path.field("volumeMounts").index(index),
                    clause: format!(
                        "there is no volume {} to mount, so the API server would refuse it",
                        Quoted(name)
                    ),
                    fix: None,
                    doubt: injected.or(ours).or(secret.and(case.unless_in_defaults())),
                });
            }
        }
        faults
    });
}
