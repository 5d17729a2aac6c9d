//! `check`: the server's verdict on files, or on what a cluster already holds.
//!
//! [`files`] and [`audit`] find the resources, [`admit`] takes each through the engine as an API server would,
//! and [`text`] and [`machine`] print the report.

pub mod admit;
pub mod audit;
pub mod files;
pub mod machine;
pub mod source;
pub mod text;

use self::{admit::Findings, source::Source};
use crate::{
    cluster::UNAVAILABLE,
    finding::{Finding, Severity},
};

#[derive(Default)]
pub struct Report {
    pub entries: Vec<Entry>,
    /// What could not be read.
    pub errors: Vec<String>,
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
    pub source: Option<Source>,
}

impl Entry {
    /// An entry that has no file, and whose findings have no source lines yet.
    fn new(kind: &'static str, (namespace, name): (String, String), findings: Findings) -> Self {
        let findings =
            findings.into_iter().map(|(severity, finding)| Located { severity, finding, source: None });
        Self { file: None, kind, namespace, name, findings: findings.collect() }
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
        self.entries.iter().flat_map(|entry| entry.findings.iter().map(move |located| (entry, located)))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|(_, located)| located.severity == severity).count()
    }

    /// Whether something was left unchecked, so that finding no denial proves nothing.
    pub fn is_incomplete(&self) -> bool {
        !self.errors.is_empty()
            || self.findings().any(|(_, located)| located.finding.rule.id == UNAVAILABLE.id)
    }
}
