//! Reads each option of `flinkConfiguration` as its type. No value is ever repeated.

use std::{cmp::Reverse, collections::HashSet};

use super::restoring::with_caution;
use crate::{
    engine::{
        finding::{Doubt, Finding},
        operator::ConfigFile,
        rules::prelude::*,
    },
    flink::{
        FlinkVersion,
        catalog::{
            self, Catalog, Dialect, Entry, FLINK, Release, Type,
            reads::{self, BUNDLED, Reader},
        },
        release, value,
    },
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/value",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A value cannot be read as its option's type. It is denied only if the option is certain to be \
                read at start-up.",
        fix: "Write it in the form that `flink-admission explain OPTION` shows.",
    },
    kinds: JOBS,
    run,
};

const NOT_READ: Doubt = Doubt::Particular("this option is not certain to be read at start-up");
const UNKNOWN_RELEASE: Doubt = Doubt::Particular("the options of this Flink release are not known");
const REPLACED: Doubt = Doubt::Particular("the value may be replaced when the container starts");

/// The oldest Flink that a supported operator is built with.
const OLDEST_BUNDLED: Release = Release(1, 16);

fn run(workload: &Workload, report: &mut Report) {
    for (key, text) in &workload.spec.conf.own {
        let Some(catalog) = catalog::of(key) else {
            continue;
        };
        let faults = [
            in_operator(workload, catalog, key, text),
            in_pods(workload, catalog, key, text),
        ];
        if let Some(fault) = faults
            .into_iter()
            .flatten()
            .min_by_key(|fault| fault.doubt.is_some())
        {
            let message = format!(
                "{} cannot read this value, and would fail on using the option.",
                fault.reader
            );
            report
                .at(workload.spec.option_path(key), message)
                .fix(with_caution(&format!("Write {}.", fault.kind), key))
                .doubt(fault.doubt);
        }
    }
}

struct Unparsable {
    reader: String,
    kind: &'static Type,
    doubt: Option<Doubt>,
}

/// The operator reads its own options, and those of Flink's that shape the pods, with the Flink
/// that it is built with.
fn in_operator(
    workload: &Workload,
    catalog: &'static Catalog,
    key: &str,
    text: &str,
) -> Option<Unparsable> {
    let spec = &workload.spec;
    let is_yaml = workload.operator.file() != Some(ConfigFile::FlinkConf);
    let dialect = Dialect {
        version: FlinkVersion(BUNDLED.0, BUNDLED.1),
        is_yaml,
    };
    let release = if catalog.is_flinks() {
        Some(BUNDLED)
    } else {
        catalog.release(None, spec.releases)
    };
    let entry = refusing(catalog, key, release, text, dialect)?;
    let is_read = reads::is_certain(spec, key, Reader::Operator);
    let doubt = if catalog.is_flinks() {
        let is_old = FLINK
            .option(key, OLDEST_BUNDLED)
            .is_some_and(|old| old.kind == entry.kind);
        // Of the rest of Flink's options, what older operators read was not measured.
        let is_same_in_all = is_old && key.starts_with("kubernetes.");
        let doubt = workload
            .doubt_about_release(release::BUNDLES_FLINK_1_20)
            .filter(|_| !is_same_in_all);
        is_read.then_some(doubt)?
    } else if is_read {
        (release != Some(reads::MEASURED_OPERATOR)).then_some(Doubt::Release)
    } else {
        Some(NOT_READ)
    };
    Some(Unparsable {
        reader: "The operator".into(),
        kind: &entry.kind,
        doubt,
    })
}

fn in_pods(
    workload: &Workload,
    catalog: &'static Catalog,
    key: &str,
    text: &str,
) -> Option<Unparsable> {
    if !catalog.is_flinks() {
        return None;
    }
    let spec = &workload.spec;
    let release = catalog.release(spec.version, spec.releases);
    // For a release that is not known, this is the most lenient reading.
    let version = spec.version.unwrap_or(FlinkVersion(u32::MAX, 0));
    let text = value::in_pods(text, version)?;
    let entry = refusing(
        catalog,
        key,
        release,
        text,
        Dialect {
            version,
            is_yaml: version.0 >= 2,
        },
    )?;
    let Some(release) = release else {
        return Some(Unparsable {
            reader: "Flink".into(),
            kind: &entry.kind,
            doubt: Some(UNKNOWN_RELEASE),
        });
    };
    let is_read = reads::is_certain(spec, key, Reader::Pods);
    let doubt = if is_read {
        doubt_about_text(workload, key, text)
    } else {
        Some(NOT_READ)
    };
    Some(Unparsable {
        reader: format!("Flink {release}"),
        kind: &entry.kind,
        doubt,
    })
}

/// The option of this name, if it cannot read `text`. With no release given, none may be able to.
fn refusing(
    catalog: &'static Catalog,
    key: &str,
    release: Option<Release>,
    text: &str,
    dialect: Dialect,
) -> Option<&'static Entry> {
    let entries = || {
        catalog
            .history(key)
            .filter(|entry| release.is_none_or(|release| entry.is_in(release)))
    };
    if entries().any(|entry| entry.kind.accepts(text, dialect)) {
        return None;
    }
    entries().min_by_key(|entry| (entry.key != key, Reverse(entry.last)))
}

/// The doubt about a finding on an option that Flink's pods read: they may never see this text.
pub fn doubt_about_text(workload: &Workload, key: &str, text: &str) -> Option<Doubt> {
    const ARGUMENTS: [&str; 2] = [
        "kubernetes.jobmanager.entrypoint.args",
        "kubernetes.taskmanager.entrypoint.args",
    ];
    let is_overridden = ARGUMENTS
        .iter()
        .filter_map(|option| workload.spec.conf.get(option))
        .any(|flags| flags.contains(key));
    // YAML may turn these into no value at all.
    let is_null = workload.spec.version >= Some(FlinkVersion(2, 0))
        && matches!(text.trim(), "" | "~" | "null" | "Null" | "NULL");
    (is_overridden || is_null || text.contains('$')).then_some(REPLACED)
}

/// Takes out this rule's findings on the options whose value a more particular rule refuses.
pub fn defer_to_others(findings: &mut Vec<Finding>) {
    let is_ours = |finding: &Finding| finding.rule.id == CHECK.rule.id;
    if !findings.iter().any(is_ours) {
        return;
    }
    let others = findings
        .iter()
        .filter(|other| !is_ours(other) && other.rule.severity == Severity::Deny);
    let taken: HashSet<_> = others
        .map(|other| (other.path.clone(), other.is_certain()))
        .collect();
    findings.retain(|finding| {
        let is_taken = |is_certain| taken.contains(&(finding.path.clone(), is_certain));
        !is_ours(finding) || !(is_taken(true) || is_taken(finding.is_certain()))
    });
}
