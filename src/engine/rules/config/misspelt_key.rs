//! Compares the keys of `flinkConfiguration` that no release has with those that this one has.

use super::restoring::with_caution;
use crate::engine::rules::prelude::*;
use crate::flink::catalog::{self, Type};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/misspelt-key",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A key is no option of Flink or the operator, and differs from one by a letter or two, by case \
                or by a separator.",
        fix: "Write the option's key exactly.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let usable = |name: &'static str| {
        let catalog = catalog::of(name)?;
        let Some(release) = catalog.release(spec.version, spec.releases) else {
            return Some(name);
        };
        match catalog.option(name, release) {
            Some(entry) => (entry.kind != Type::Mentioned).then_some(name),
            None => catalog.replacement(name, release),
        }
    };
    for key in spec
        .conf
        .own
        .keys()
        .filter(|key| catalog::of(key).is_none())
    {
        if let Some(meant) = catalog::meant(key).into_iter().find_map(usable) {
            report
                .at(
                    spec.option_path(key),
                    "There is no such option, so this setting would be ignored.",
                )
                .fix(with_caution(&format!("Write `{meant}`."), meant));
        }
    }
}
