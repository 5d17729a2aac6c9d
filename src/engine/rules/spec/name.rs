//! Reads `metadata.name`, or a session job's `deploymentName`. Flink names its Services after it.

use crate::{engine::rules::prelude::*, kubernetes::Name, path::FieldPath, text::Quoted};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/name",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A deployment's name is longer than 45 characters, or is not a DNS label that starts with a \
                letter.",
        fix: "Use lower-case letters, digits and `-`, starting with a letter. Renaming a deployed job loses its \
              state, unless you take a savepoint and name it in the new one's `job.initialSavepointPath`.",
    },
    kinds: JOBS,
    run,
};

const MAX_LENGTH: usize = 45;

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (path, name, limit) = match spec.kind {
        Kind::SessionJob => (
            "spec.deploymentName",
            spec.string(field::DEPLOYMENT_NAME).unwrap_or_default(),
            MAX_LENGTH,
        ),
        Kind::BlueGreen => ("metadata.name", spec.name, MAX_LENGTH - "-green".len()),
        _ => ("metadata.name", spec.name, MAX_LENGTH),
    };
    // A resource's own name ends in `-` only while it is a prefix for the API server to complete.
    let stem = if spec.kind == Kind::SessionJob {
        name
    } else {
        name.trim_end_matches('-')
    };
    let problem = if name.is_empty() {
        "No name is given".into()
    } else if name.len() > limit {
        format!(
            "The name has {} characters, and may have {limit}",
            name.len()
        )
    } else if Name::new(stem).is_none()
        || stem.contains('.')
        || !stem.starts_with(char::is_alphabetic)
    {
        format!(
            "{} is not a DNS label that starts with a letter",
            Quoted(name)
        )
    } else {
        return;
    };
    report.at(
        FieldPath::of(path),
        format!("{problem}, so the operator would refuse it."),
    );
}
