//! Does Flink's memory arithmetic, on `resource.memory` and the `*.memory.*` options.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::{
        FlinkVersion, Role,
        memory::{self, Fault},
        size::{self, Size},
    },
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "memory/fit",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "The parts of a process's memory do not fit its size, or a memory option is unreadable. The \
                operator accepts that, and the process never starts.",
        fix: "Give the process more memory, or its parts less.",
    },
    kinds: CLUSTERS,
    run,
};

const NETWORK_MAX: &str = "taskmanager.memory.network.max";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for role in Role::BOTH {
        let process_key = role.choose("jobmanager.memory.process.size", "taskmanager.memory.process.size");
        let (stated, process_path) = match spec.memory(role) {
            Some((text, path)) => match size::resource_memory(&text) {
                Some(bytes) => (Some(bytes), path),
                // Another rule reports a size that cannot be read.
                None => continue,
            },
            None => (None, spec.option_path(process_key)),
        };
        let get = |key: &str| match stated {
            Some(bytes) if key == process_key => Some(bytes.to_string()),
            _ => spec.conf.get(key).map(Into::into),
        };
        match fault(role, spec.version.unwrap_or(FlinkVersion(1, 20)), &get) {
            None | Some(Fault::Unset) => {}
            Some(Fault::Unparsable { key }) => {
                let message =
                    format!("Flink cannot read this value, so the {} would not start.", role.name());
                report.at(spec.option_path(key), message).fix(
                    "Write a size as a whole number with a unit, such as `512m`, and a fraction as `0.4`.",
                );
            }
            Some(Fault::Misfit { key, explanation, minimum_process_size }) => {
                let path = key.map_or(process_path, |key| spec.option_path(key));
                let settings = if spec.defaults.is_some() {
                    "With these settings"
                } else {
                    "With Flink's default settings"
                };
                let finding = report.at(
                    path,
                    format!("{settings}, the memory of a {} does not add up: {explanation}.", role.name()),
                );
                finding.fix(match (minimum_process_size.map(Size), key) {
                    (Some(least), None) => format!("The minimum size that works is {least}."),
                    (Some(least), Some(_)) => format!(
                        "Change this option, or the process's size. The minimum that works with it is {least}."
                    ),
                    (None, _) => "Change this option. No size of the process works with it.".into(),
                });
                finding.doubt(workload.doubt_about_defaults());
            }
        }
    }
}

/// Before 1.17 the network's share stopped at 1g. The arithmetic is the later releases', so both must fail.
fn fault(role: Role, version: FlinkVersion, get: &dyn Fn(&str) -> Option<String>) -> Option<Fault> {
    let fault = memory::check(role, version.0, get).err()?;
    let capped = |key: &str| get(key).or_else(|| (key == NETWORK_MAX).then(|| "1g".into()));
    (version >= FlinkVersion(1, 17) || memory::check(role, version.0, &capped).is_err()).then_some(fault)
}
