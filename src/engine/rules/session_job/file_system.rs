//! Reads the scheme of a session job's `job.jarURI`, which the operator fetches through its own
//! plugins.

use crate::{
    engine::{keys, rules::prelude::*},
    flink::{plugin, uri},
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/file-system",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "A session job's jar is in an object store. The operator fetches it itself, and its image \
                       has no file-system plugin. A scheme that is on the operator's own allow-list gets no \
                       finding.",
        fix: "Annotate the operator's pod with `flink-admission/plugins`, or serve the jar over `https`.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let Some(scheme) = workload.spec.string(field::JAR_URI).and_then(uri::scheme) else {
        return;
    };
    if let Some(plugin) = plugin::for_scheme(&scheme)
        && !super::jar_uri::is_listed(workload, &scheme)
    {
        let message = format!(
            "The operator fetches this jar itself, and its image has no plugin for {}. Unless its pod was given one, \
             the job would never be submitted.",
            Quoted(&scheme)
        );
        report.at(workload.spec.path(field::JAR_URI), message).fix(format!(
            "Annotate the operator's pod with `{}: {plugin}@VERSION`, for the Flink release that the operator is built on.",
            keys::PLUGINS
        ));
    }
}
