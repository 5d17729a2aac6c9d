//! The configured operators, and which of them a resource is judged against.

use std::path::PathBuf;

use serde::Deserialize;

use super::Config;
use crate::{
    flink::{Defaults, Releases},
    name::Name,
};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Operator {
    pub namespace: Name,
    pub service_account: Name,
    pub version: Option<Releases>,
    pub config_dir: Option<PathBuf>,
    pub config_file: Option<ConfigFile>,
    /// `none` says that the operator's configuration sets nothing that a rule reads.
    pub defaults: Option<NoDefaults>,
    pub watch_namespaces: Option<Vec<Name>>,
    pub leader_election: Option<bool>,
    pub lease_name: Option<Name>,
    /// What `config_dir` holds: two files if it is unknown which of them the operator reads.
    #[serde(skip)]
    pub files: Vec<Defaults>,
}

impl Default for Operator {
    fn default() -> Self {
        Self {
            namespace: Name::fixed("flink-operator"),
            service_account: Name::fixed("flink-operator"),
            version: None,
            config_dir: None,
            config_file: None,
            defaults: None,
            watch_namespaces: None,
            leader_election: None,
            lease_name: None,
            files: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum ConfigFile {
    #[serde(rename = "flink-conf.yaml")]
    FlinkConf,
    #[serde(rename = "config.yaml")]
    ConfigYaml,
}

#[derive(Debug, Deserialize)]
pub enum NoDefaults {
    #[serde(rename = "none")]
    None,
}

/// One way in which a resource may be read: by which operator, with which of its files.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub operator: Option<&'a Operator>,
    pub defaults: Option<&'a Defaults>,
}

impl Config {
    /// The ways in which a resource in `namespace` may be read. There is at least one.
    pub fn readings(&self, namespace: &str) -> Vec<Reading<'_>> {
        let watches =
            |reading: &Reading| reading.watched().is_none_or(|watched| watched.contains(&namespace));
        let mut readings: Vec<_> =
            self.operators.iter().flat_map(Operator::readings).filter(watches).collect();
        if readings.is_empty() {
            let stock = self.assume_stock_operator && self.operators.is_empty();
            readings.push(Reading { operator: None, defaults: stock.then_some(Defaults::NONE) });
        }
        readings
    }
}

impl Operator {
    pub fn readings(&self) -> impl Iterator<Item = Reading<'_>> {
        let without_files = self.files.is_empty().then(|| self.defaults.as_ref().map(|_| Defaults::NONE));
        self.files
            .iter()
            .map(Some)
            .chain(without_files)
            .map(|defaults| Reading { operator: Some(self), defaults })
    }
}

impl<'a> Reading<'a> {
    pub fn releases(self) -> Releases {
        self.operator.and_then(|operator| operator.version).unwrap_or(Releases::UNKNOWN)
    }

    /// The namespaces that the operator watches, unless it watches all.
    pub fn watched(self) -> Option<Vec<&'a str>> {
        let watched: Vec<_> = match &self.operator?.watch_namespaces {
            Some(names) => names.iter().map(Name::as_str).collect(),
            None => self
                .setting("kubernetes.operator.watched.namespaces")?
                .split([',', ';'])
                .map(str::trim)
                .collect(),
        };
        Some(watched).filter(|watched| !matches!(watched.as_slice(), [] | ["" | "JOSDK_ALL_NAMESPACES"]))
    }

    /// Whether `watched` rests on what was stated, rather than on the operator's default.
    pub fn knows_watched(self) -> bool {
        self.defaults.is_some() || self.operator.is_some_and(|operator| operator.watch_namespaces.is_some())
    }

    pub fn elects_leader(self) -> bool {
        let stated = self.operator.and_then(|operator| operator.leader_election);
        stated.unwrap_or_else(|| self.is("kubernetes.operator.leader-election.enabled", "true"))
    }

    pub fn lease_name(self) -> Option<&'a str> {
        let stated = self.operator?.lease_name.as_ref().map(Name::as_str);
        stated.or_else(|| self.setting("kubernetes.operator.leader-election.lease-name"))
    }

    pub fn is(self, key: &str, expected: &str) -> bool {
        self.setting(key).is_some_and(|value| value.eq_ignore_ascii_case(expected))
    }

    pub fn setting(self, key: &str) -> Option<&'a str> {
        self.defaults?.setting(key)
    }
}
