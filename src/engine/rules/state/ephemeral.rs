//! Compares `file://` state directories with the mounts of Flink's container.

use std::path::Path;

use serde_json::Value;

use crate::{
    engine::rules::prelude::*,
    flink::{pod::Pod, uri},
    json::Lenient,
    text::listed,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "state/ephemeral",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "Checkpoints, savepoints or HA data go to a local directory that is not on a persistent volume, and \
                are lost with the pod.",
        fix: "Use an object store, or mount one ReadWriteMany volume there in both pods. A running job loses its \
              state in that restart, unless you first take a savepoint to such a place and redeploy from it.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for (key, uri) in spec.conf.state_directories() {
        let Some(directory) = uri::local_path(uri).filter(|_| !spec.uses_template_file()) else {
            continue;
        };
        let losing = workload
            .pods()
            .iter()
            .map(|injected| &injected.pod)
            .filter(|pod| !persists(pod, directory));
        let pods = listed(losing.map(|pod| pod.role.name()), "or");
        if !pods.is_empty() {
            let message = format!(
                "This directory is not on a persistent volume of a {pods} pod, so its state would be lost with the pod."
            );
            report.at(spec.option_path(key), message);
        }
    }
}

pub fn persists(pod: &Pod, directory: &str) -> bool {
    let mounts = pod.main_container()["volumeMounts"].items();
    let place =
        |mount: &Value| Path::new(mount["mountPath"].as_str().unwrap_or_default()).to_owned();
    let innermost = mounts
        .iter()
        .filter(|mount| Path::new(directory).starts_with(place(mount)))
        .max_by_key(|mount| place(mount));
    let volume = innermost.and_then(|mount| {
        pod.object
            .at("spec.volumes")
            .items()
            .iter()
            .find(|volume| volume.name() == mount.name())
    });
    // A volume with no source is an emptyDir.
    volume.is_some_and(|volume| {
        volume
            .entries()
            .any(|(field, _)| !matches!(field, "name" | "emptyDir" | "ephemeral"))
    })
}
