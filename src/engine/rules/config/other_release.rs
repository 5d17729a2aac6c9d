//! Compares the keys of `flinkConfiguration` with the releases that have them.

use super::restoring::with_caution;
use crate::engine::rules::prelude::*;
use crate::flink::{
    catalog::{self, Catalog, FLINK, Release, Type, reads::BUNDLED},
    configuration::SAVEPOINT_DIR,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/other-release",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "This release of Flink or the operator has removed an option, or does not have it yet.",
        fix: "Remove it, or set what this release has in its place.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for key in spec.conf.own.keys() {
        let Some(catalog) = catalog::of(key) else {
            continue;
        };
        let Some(release) = catalog.release(spec.version, spec.releases) else {
            continue;
        };
        let replacement = || catalog.replacement(key, release);
        let message = match catalog.option(key, release) {
            Some(entry) if entry.key != key && is_left_over(catalog, key, release) => format!(
                "Flink {release} has no `{}.*` options any more, and reads this key only as a deprecated name.",
                catalog::family(key)
            ),
            Some(_) => continue,
            // Both names are set where one manifest serves several releases.
            None if replacement().is_some_and(|other| spec.conf.own.contains_key(other)) => {
                continue;
            }
            None if is_read_by_operator(key) => continue,
            None => {
                let Some(change) = change(catalog, key, release) else {
                    continue;
                };
                format!(
                    "{} {release} would ignore this option, which {change}.",
                    catalog.program
                )
            }
        };
        let finding = report.at(spec.option_path(key), message);
        if let Some(replacement) = replacement() {
            finding.fix(with_caution(
                &format!("Write `{replacement}`."),
                replacement,
            ));
        }
    }
}

/// Flink 2 renamed so many options that old names are the rule. Only those of a part that is gone
/// are worth a word.
fn is_left_over(catalog: &Catalog, key: &str, release: Release) -> bool {
    release.0 >= 2 && !catalog.has_family(catalog::family(key), release)
}

/// The operator makes the pods and takes savepoints with its own Flink, whichever release the
/// cluster runs.
fn is_read_by_operator(key: &str) -> bool {
    let is_for_clients =
        matches!(catalog::family(key), "kubernetes" | "client") || SAVEPOINT_DIR.contains(&key);
    is_for_clients && FLINK.option(key, BUNDLED).is_some()
}

/// When an option went or comes. The operator's catalog has gaps, so for it only the nearest known
/// release is named.
fn change(catalog: &Catalog, key: &str, release: Release) -> Option<String> {
    let declared = || {
        catalog
            .history(key)
            .filter(|entry| entry.kind != Type::Mentioned)
    };
    let last = declared()
        .map(|entry| entry.last)
        .filter(|last| *last < release)
        .max();
    let first = declared()
        .map(|entry| entry.first)
        .filter(|first| *first > release)
        .min();
    Some(match (last, first, catalog.is_flinks()) {
        (Some(last), _, true) => format!("was removed after {last}"),
        (None, Some(first), true) => format!("comes with {first}"),
        _ => format!("release {} has", last.or(first)?),
    })
}
