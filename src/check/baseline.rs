//! The findings that a team has accepted for now, so that only new ones are reported.
//!
//! A finding is known by its object, its rule and its field. Its file, its line, its words and the
//! indices in its path are left out, since they change while the fault stays the same.

use std::{collections::BTreeMap, fs, io, path::Path};

use serde::{Deserialize, Serialize};

use super::{Entry, Located, Report};
use crate::{
    engine::{facts::UNAVAILABLE, finding::Severity, rules::input},
    manifest::{Problem, encoding::decode},
    path::Step,
};

const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Baseline(BTreeMap<Key, usize>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    namespace: String,
    kind: String,
    name: String,
    rule: String,
    path: String,
    severity: Severity,
}

/// A finding that occurs twice is listed twice.
#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    #[serde(default)]
    findings: Vec<Key>,
}

impl Baseline {
    pub fn of(report: &Report) -> Self {
        report
            .findings()
            .filter_map(|(entry, located)| Key::of(entry, located))
            .collect()
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let place = format!("the baseline {}", path.display());
        let text = fs::read(path)
            .map(|bytes| decode(&bytes))
            .map_err(|error| Problem::new(&place, error))?;
        let file: File = serde_json::from_str(&text).map_err(|error| {
            Problem::new(
                &place,
                format!("it is not what --write-baseline writes: {error}"),
            )
        })?;
        if file.format != FORMAT {
            let problem = format!(
                "it has format {}, and this release reads format {FORMAT}",
                file.format
            );
            return Err(Problem::new(&place, problem));
        }
        Ok(file.findings.into_iter().collect())
    }

    /// It replaces only a baseline, since `--write-baseline *.yaml` would name a manifest.
    pub fn write(&self, path: &Path) -> Result<(), Problem> {
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            Self::read(path)?;
        }
        let findings = self
            .0
            .iter()
            .flat_map(|(key, count)| vec![key.clone(); *count]);
        let file = File {
            format: FORMAT,
            findings: findings.collect(),
        };
        serde_json::to_string_pretty(&file)
            .map_err(io::Error::from)
            .and_then(|text| fs::write(path, text + "\n"))
            .map_err(|error| Problem::new(&format!("the baseline {}", path.display()), error))
    }

    /// Takes its findings out of a report, and returns how many of them the report did not have.
    /// A run that checked nothing keeps the finding that says why.
    pub fn apply(mut self, report: &mut Report) -> usize {
        if report.checked == 0 {
            return 0;
        }
        for entry in &mut report.entries {
            for located in std::mem::take(&mut entry.findings) {
                if Key::of(entry, &located).is_some_and(|key| self.use_up(key)) {
                    report.in_baseline += 1;
                } else {
                    entry.findings.push(located);
                }
            }
        }
        self.0.into_values().sum()
    }

    /// A denial that has become a warning is still known. The other way round, it is news.
    fn use_up(&mut self, mut key: Key) -> bool {
        [key.severity, Severity::Deny].into_iter().any(|severity| {
            key.severity = severity;
            let left = self.0.get_mut(&key).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_some()
        })
    }
}

impl FromIterator<Key> for Baseline {
    fn from_iter<T: IntoIterator<Item = Key>>(keys: T) -> Self {
        let mut counts = BTreeMap::new();
        for key in keys {
            *counts.entry(key).or_default() += 1;
        }
        Self(counts)
    }
}

impl Key {
    /// None for a finding that says that the run proves nothing, which no baseline may hide.
    fn of(
        entry: &Entry,
        Located {
            severity, finding, ..
        }: &Located,
    ) -> Option<Self> {
        if [UNAVAILABLE.id, input::EMPTY.id, input::NO_DEFAULTS.id].contains(&finding.rule.id) {
            return None;
        }
        let fields = finding.path.steps().iter().filter_map(|step| match step {
            Step::Key(key) => Some(&**key),
            Step::Index(_) => None,
        });
        Some(Self {
            namespace: entry.namespace.clone(),
            kind: entry.kind.into(),
            name: entry.name.clone(),
            rule: finding.rule.id.into(),
            path: fields.collect::<Vec<_>>().join("."),
            severity: *severity,
        })
    }
}
