//! Compares `file://` state folders with the mounts of Flink's container.

use serde_json::Value;
use std::path::Path;

use crate::{
    finding::listed,
    flink::Role,
    flink::pod::main_container,
    flink::uri,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/ephemeral",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "Checkpoints, savepoints or HA data go to a local folder that lies on no lasting volume, and \
                are lost with the pod.",
        fix: "Use an object store, or mount one ReadWriteMany volume there in both pods.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    for (key, uri) in resource.conf.state_folders() {
        let Some(folder) = uri::local_path(uri).filter(|_| !resource.uses_template_file()) else { continue };
        let losing = Role::BOTH.into_iter().filter(|role| !lasts(resource.template(*role), folder));
        let pods = listed(losing.map(Role::name), "or");
        if !pods.is_empty() {
            let message = format!(
                "This folder lies on no lasting volume of a {pods} pod, so its state would be lost with the pod."
            );
            report.at(resource.option_path(key), message);
        }
    }
}

fn lasts(template: &Value, folder: &str) -> bool {
    let mounts = main_container(template)["volumeMounts"].items();
    let place = |mount: &Value| Path::new(mount["mountPath"].as_str().unwrap_or_default()).to_owned();
    let innermost = mounts
        .iter()
        .filter(|mount| Path::new(folder).starts_with(place(mount)))
        .max_by_key(|mount| place(mount));
    let volume = innermost.and_then(|mount| {
        template.at("spec.volumes").items().iter().find(|volume| volume.name() == mount.name())
    });
    // A volume with no source is an emptyDir.
    volume.is_some_and(|volume| {
        volume.entries().any(|(field, _)| !matches!(field, "name" | "emptyDir" | "ephemeral"))
    })
}
