//! Reads the form of the checkpoint, savepoint and HA directories.

use crate::{
    engine::{
        finding::{Certainty, Doubt},
        rules::{config::value::doubt_about_text, prelude::*},
    },
    flink::{
        catalog::{FLINK, reads},
        configuration::HA_STORAGE_DIR,
        uri, value,
    },
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "state/directory",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A checkpoint, savepoint or HA directory has no scheme, or is the root of its file system.",
        fix: "Write a URI with a scheme and a path, such as `s3://bucket/checkpoints` or \
              `file:///data/checkpoints`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (Some(version), Some(release)) = (spec.version, FLINK.release(spec.version, spec.releases))
    else {
        return;
    };
    for (key, text) in spec.conf.state_directories() {
        let Some(directory) = value::in_pods(text, version).map(str::trim) else {
            continue;
        };
        let has_scheme = uri::scheme(directory).is_some();
        if HA_STORAGE_DIR.contains(&key) {
            if !has_scheme
                && !directory.contains('$')
                && spec.conf.get("fs.default-scheme").is_none()
            {
                let message = "With no scheme, this is a path in each pod's own file system, which a new \
                               JobManager can read only if it is on a shared volume.";
                report.at(spec.option_path(key), message).certainty = Certainty::Tolerable;
            }
            continue;
        }
        let message = match has_scheme {
            _ if FLINK.option(key, release).is_none() => continue,
            false => "Flink refuses a state directory with no scheme, so the job would fail.",
            true if is_root(directory) => {
                "Flink refuses the root of a file system as a state directory, so the job would fail."
            }
            true => continue,
        };
        let is_used = reads::holds(spec, "job")
            && reads::holds(spec, "checkpoints")
            && spec
                .conf
                .value(reads::STORAGE)
                .is_none_or(|storage| storage.eq_ignore_ascii_case("filesystem"));
        report
            .at(spec.option_path(key), message)
            .doubt((!is_used).then_some(Doubt::Particular(
                "only a job that checkpoints to files is certain to use it",
            )))
            .doubt(doubt_about_text(workload, key, directory));
    }
}

fn is_root(uri: &str) -> bool {
    let rest = uri.split_once(':').map_or(uri, |(_, rest)| rest);
    let path = rest
        .strip_prefix("//")
        .map_or(rest, |rest| rest.trim_start_matches(|c| c != '/'));
    path.bytes().all(|byte| byte == b'/')
}
