//! The `--config` file: its keys, how it is loaded, and how edits are picked up.

mod load;
mod operator;
mod watch;

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Deserializer, de::Error as _};

pub use self::{
    load::{Loaded, load},
    operator::{Operator, Reading},
    watch::watch,
};
use crate::{
    finding::{Quoted, Rule, nearest},
    inject, plugins, rules,
};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub mode: Mode,
    #[serde(deserialize_with = "interval")]
    pub reload_interval: Duration,
    pub namespaces: Namespaces,
    pub operators: Vec<Operator>,
    pub owner_reference_enforcement: Enforcement,
    pub on_cluster_error: OnClusterError,
    pub rules: BTreeMap<RuleId, Level>,
    /// The rules on which `flink-admission/ignore` has no effect; `*` stands for all.
    pub unignorable: Vec<RulePattern>,
    pub injection: inject::Settings,
    pub plugins: plugins::Settings,
    /// With no operator configured, whether its defaults are the stock chart's. No rule reads any of those.
    #[serde(skip)]
    pub assume_stock_operator: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            reload_interval: Duration::from_secs(2),
            namespaces: Namespaces::default(),
            operators: Vec::new(),
            owner_reference_enforcement: Enforcement::Auto,
            on_cluster_error: OnClusterError::Allow,
            rules: BTreeMap::new(),
            unignorable: Vec::new(),
            injection: inject::Settings::default(),
            plugins: plugins::Settings::default(),
            assume_stock_operator: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Warn,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Namespaces {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Default for Namespaces {
    fn default() -> Self {
        Self { include: Vec::new(), exclude: vec!["kube-system".into()] }
    }
}

impl Namespaces {
    pub fn contains(&self, namespace: &str) -> bool {
        let listed = |names: &[String]| names.iter().any(|name| name == namespace);
        (self.include.is_empty() || listed(&self.include)) && !listed(&self.exclude)
    }
}

/// Whether the API server runs OwnerReferencesPermissionEnforcement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Enforcement {
    Auto,
    #[serde(alias = "True", alias = "TRUE")]
    True,
    #[serde(alias = "False", alias = "FALSE")]
    False,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnClusterError {
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
    /// Helm and Kustomize read YAML 1.1, and so turn `off` into `false`.
    #[serde(alias = "false")]
    Off,
}

/// The id of a rule that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleId(pub &'static str);

impl RuleId {
    pub fn parse(id: &str) -> Result<Self, String> {
        rules::all().find(|rule| rule.id == id).map(|rule| Self(rule.id)).ok_or_else(|| {
            let hint =
                nearest(id, rules::all().map(|rule| rule.id)).map(|id| format!("; the nearest is `{id}`"));
            format!("there is no rule {}{}", Quoted(id), hint.unwrap_or_default())
        })
    }
}

impl<'de> Deserialize<'de> for RuleId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RulePattern(Option<RuleId>);

impl RulePattern {
    pub fn matches(&self, rule: &Rule) -> bool {
        self.0.is_none_or(|id| id.0 == rule.id)
    }
}

impl TryFrom<String> for RulePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "*" { Ok(Self(None)) } else { RuleId::parse(&text).map(|id| Self(Some(id))) }
    }
}

/// Reads a positive duration such as `2s` or `10m`.
pub fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let range = Duration::from_millis(10)..=Duration::from_hours(24);
    let duration = humantime::parse_duration(&String::deserialize(deserializer)?).ok();
    duration
        .filter(|duration| range.contains(duration))
        .ok_or(D::Error::custom("not a duration from 10ms to 24h, such as 2s"))
}
