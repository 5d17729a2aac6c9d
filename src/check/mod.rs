//! `check`: the server's verdict on files, or on what a cluster already holds.
//!
//! [`files`] and [`audit`] find the resources, [`judge`] takes each through the engine as an API
//! server would, and [`text`] and [`machine`] print the report. [`upgrade`] first rewrites them, if
//! that is asked for.

pub mod audit;
pub mod excerpt;
pub mod files;
pub mod judge;
pub mod machine;
pub mod text;
pub mod upgrade;

use std::collections::BTreeSet;

use serde_json::Value;

use self::excerpt::Excerpt;
use crate::{
    engine::{
        facts::UNAVAILABLE,
        finding::{Finding, Severity},
        policy::Verdict,
    },
    kubernetes::rbac::grant::Grant,
    manifest::Problem,
};

#[derive(Default)]
pub struct Report {
    pub entries: Vec<Entry>,
    /// What could not be read.
    pub problems: Vec<Problem>,
    /// Findings about the input as a whole, each with a file that it is about.
    pub about_input: Vec<(Option<String>, Finding)>,
    /// How many resources were judged.
    pub checked: usize,
}

/// The findings about one object.
pub struct Entry {
    pub file: Option<String>,
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub findings: Vec<Located>,
}

pub struct Located {
    pub severity: Severity,
    pub finding: Finding,
    pub excerpt: Option<Excerpt>,
}

impl Entry {
    /// An entry that has no file, and whose findings have no source lines yet.
    fn new(kind: &'static str, namespace: String, name: String, verdict: Verdict) -> Self {
        let findings = verdict
            .findings
            .into_iter()
            .map(|(severity, finding)| Located {
                severity,
                finding,
                excerpt: None,
            });
        Self {
            file: None,
            kind,
            namespace,
            name,
            findings: findings.collect(),
        }
    }
}

impl Report {
    fn add(&mut self, entry: Entry) {
        self.checked += 1;
        if !entry.findings.is_empty() {
            self.entries.push(entry);
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Entry, &Located)> {
        self.entries
            .iter()
            .flat_map(|entry| entry.findings.iter().map(move |located| (entry, located)))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings()
            .filter(|(_, located)| located.severity == severity)
            .count()
    }

    /// The objects that the fixes of the RBAC findings would create, each once.
    pub fn missing_grants(&self) -> Vec<Value> {
        let grants = self
            .findings()
            .flat_map(|(_, located)| &located.finding.grants);
        let distinct: BTreeSet<_> = grants.collect();
        distinct.into_iter().flat_map(Grant::manifests).collect()
    }

    /// Whether something was left unchecked, so that finding no denial proves nothing.
    pub fn is_incomplete(&self) -> bool {
        !self.problems.is_empty()
            || self
                .findings()
                .any(|(_, located)| located.finding.rule.id == UNAVAILABLE.id)
    }
}
