//! Reads a standalone application's `job.args`. They may hold secrets, so none is repeated.

use crate::{
    engine::rules::prelude::*,
    flink::{HighAvailability, entrypoint, release},
    json::Lenient,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "standalone/args",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A standalone application's arguments share a command line with Flink's entry point, which \
                       takes a leading one that resembles its own options, such as `--host`, `--config` or `-s`.",
        fix: "Make `--` the first item of `job.args`. The entry point drops it, and leaves the rest to the \
                     job.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let Some(version) = spec.version.filter(|_| !spec.is_native()) else {
        return;
    };
    // Flink 2 stops reading at the operator's `--host`, which comes first.
    let has_ha = spec.conf.high_availability() != HighAvailability::Off;
    if version.0 >= 2 && has_ha && workload.operator_may(release::PASSES_HOST_AS_AN_OPTION) {
        return;
    }
    let arguments = spec
        .get(field::ARGS)
        .items()
        .iter()
        .map(|argument| argument.as_str().unwrap_or_default());
    if let Some(taken) = entrypoint::first_taken(&arguments.collect::<Vec<_>>(), version) {
        let message = format!(
            "In standalone mode Flink's entry point reads this argument as its own `--{}`, so the job would not get it.",
            taken.option
        );
        report.at(spec.path(field::ARGS).index(taken.index), message);
    }
}
