//! From findings to a decision: the configuration and `flink-admission/ignore` give each its severity.

use std::collections::HashSet;

use crate::{
    config::{Config, Level, Mode, RuleId},
    finding::{Finding, Severity},
    keys::{self, Keys},
};

#[derive(Debug, Default)]
pub struct Verdict {
    /// Denials first. In warn mode these are still the severities that enforcing would give.
    pub findings: Vec<(Severity, Finding)>,
    pub enforced: bool,
}

impl Verdict {
    pub fn new(findings: Vec<Finding>, annotations: &Keys, config: &Config) -> Self {
        let ignored: HashSet<_> = annotations.items(keys::IGNORE).take(1000).collect();
        let mut seen = HashSet::new();
        let mut findings: Vec<_> = findings
            .into_iter()
            .filter(|finding| seen.insert((finding.rule.id, finding.path.clone(), finding.message.clone())))
            .filter_map(|finding| Some((severity(&finding, &ignored, config)?, finding)))
            .collect();
        findings.sort_by_key(|(severity, _)| *severity);
        Self { findings, enforced: config.mode == Mode::Enforce }
    }

    pub fn would_deny(&self) -> bool {
        self.findings.first().is_some_and(|(severity, _)| *severity == Severity::Deny)
    }

    pub fn denies(&self) -> bool {
        self.enforced && self.would_deny()
    }

    pub fn of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |(own, _)| *own == severity).map(|(_, finding)| finding)
    }

    /// The ids of the rules that found something of this severity, separated by commas.
    pub fn rules(&self, severity: Severity) -> String {
        let ids: std::collections::BTreeSet<_> = self.of(severity).map(|finding| finding.rule.id).collect();
        Vec::from_iter(ids).join(",")
    }
}

fn severity(finding: &Finding, ignored: &HashSet<&str>, config: &Config) -> Option<Severity> {
    let rule = finding.rule;
    let is_ignored =
        ignored.contains(rule.id) && !config.unignorable.iter().any(|pattern| pattern.matches(rule));
    match config.rules.get(&RuleId(rule.id)) {
        Some(Level::Off) => None,
        _ if finding.advisory || is_ignored => Some(Severity::Warn),
        Some(Level::Warn) => Some(Severity::Warn),
        Some(Level::Deny) => Some(Severity::Deny),
        None => Some(rule.severity),
    }
}
