//! Reads the items of `flink-admission/writable-paths`, each of which gets a directory mounted on
//! it.

use serde_json::Value;

use crate::{
    engine::{
        carry,
        finding::Certainty,
        inject::request::{MAX_ITEMS, annotation_path, mountable},
        keys,
        rules::prelude::*,
        workload::Coverage,
    },
    flink::{mount, pod::CONFIG_VOLUME},
    json::Lenient,
    text::{Quoted, quoted_part},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "pod/writable-path",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "An item of `flink-admission/writable-paths` is a file, on which no volume can be mounted. \
                       One that only looks like a file, or that lies on a read-only mount such as Flink's `conf`, \
                       is a warning.",
        fix: "Name the directory that holds the file, or have the file written to `/tmp`.",
    },
    kinds: CLUSTERS,
    run,
};

/// What is a file in any image.
const FILES: [&str; 5] = [
    "/etc/group",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/passwd",
    "/etc/resolv.conf",
];
const EXTENSIONS: [&str; 16] = [
    "conf",
    "crt",
    "jar",
    "jks",
    "json",
    "keytab",
    "log",
    "p12",
    "pem",
    "pid",
    "properties",
    "sh",
    "txt",
    "xml",
    "yaml",
    "yml",
];

fn run(workload: &Workload, report: &mut Report) {
    for pod in workload
        .pods()
        .iter()
        .filter(|pod| pod.coverage != Coverage::LeftOut)
    {
        let list = carry::get(&pod.pod.object, keys::WRITABLE_PATHS).unwrap_or_default();
        let place = || workload.origin(pod, &annotation_path(keys::WRITABLE_PATHS));
        for item in keys::items(list).take(MAX_ITEMS) {
            let Some(path) = mountable(item) else {
                continue;
            };
            let quoted = quoted_part(item, list);
            let own = mount::holding(pod.pod.main_container(), &path)
                .filter(|own| !pod.has_added_volume(own));
            if let Some(own) = own {
                if let Some((what, fix)) = read_only(&pod.pod.object, own) {
                    let message = format!("{quoted} lies on {what}, so it would stay read-only.");
                    report.at(place(), message).fix(fix).certainty = Certainty::Tolerable;
                }
            } else if FILES.contains(&&*path) {
                report.at(
                    place(),
                    format!("{quoted} is a file, and a volume is a directory, so the pods would not start."),
                );
            } else if path
                .rsplit_once('.')
                .is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
            {
                let message = format!(
                    "{quoted} looks like a file, and a volume is a directory. If the image has that file, the pods would \
                     not start, and otherwise it could not be written."
                );
                report.at(place(), message).certainty = Certainty::Tolerable;
            }
        }
    }
}

/// What a mount is and what to do about it, if it cannot be written to.
fn read_only(pod: &Value, mount: &Value) -> Option<(String, &'static str)> {
    if mount.name() == CONFIG_VOLUME {
        let fix = "Remove the item. Flink runs without writing there, and options belong in `flinkConfiguration`.";
        return Some((
            "the ConfigMap that Flink mounts as its configuration directory".into(),
            fix,
        ));
    }
    let volume = pod
        .at("spec.volumes")
        .items()
        .iter()
        .find(|volume| volume.name() == mount.name())?;
    let is_projection = ["configMap", "secret", "projected", "downwardAPI"]
        .iter()
        .any(|source| volume[source].is_object());
    let fix = "Remove the item, or mount a writable volume there.";
    (is_projection || mount["readOnly"] == true)
        .then(|| (format!("the read-only mount {}", Quoted(mount.name())), fix))
}
