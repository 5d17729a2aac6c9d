//! Looks for an option that is set under two of its names. No value is ever repeated.

use crate::{engine::rules::prelude::*, flink::catalog};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/two-names",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "An old and a new name of one option are set to different values, and only one of them counts.",
        fix: "Set only the new name, to the value that counts now.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for (key, text) in &spec.conf.own {
        let Some(catalog) = catalog::of(key) else {
            continue;
        };
        let entry = match catalog.release(spec.version, spec.releases) {
            Some(release) => only(catalog.options(key, release)),
            None if catalog.is_flinks() => None,
            None => catalog
                .releases
                .last()
                .and_then(|newest| only(catalog.options(key, *newest))),
        };
        let Some(entry) = entry else { continue };
        let mut stronger = entry.names().take_while(|name| name != key);
        if let Some((winner, winning)) =
            stronger.find_map(|name| Some((name, spec.conf.get(name)?)))
            && !entry.kind.are_equal(text, winning)
        {
            let place = match (
                spec.conf.own.contains_key(winner),
                spec.conf.cluster.contains_key(winner),
            ) {
                (true, _) => "",
                (false, true) => " in the session cluster",
                (false, false) => " in the operator's defaults",
            };
            let message = format!(
                "`{winner}` is the same option and has another value{place}, so this one would be ignored."
            );
            report.at(spec.option_path(key), message).fix(format!(
                "Set only `{}`. The value that counts now is that of `{winner}`.",
                entry.key
            ));
        }
    }
}

/// A name that several options fall back to, or that is an option itself, is a general setting and
/// not an old name.
fn only<T>(mut options: impl Iterator<Item = T>) -> Option<T> {
    let first = options.next()?;
    options.next().is_none().then_some(first)
}
