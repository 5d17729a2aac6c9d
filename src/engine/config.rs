//! The keys of the `--config` file. The crate's `config` module reads and watches it.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;

use super::{
    audit::Audit,
    inject::{self, Injector},
    operator::Operators,
    plugins::{self, settings::Interval},
    policy::{Level, Mode, OnClusterError, Policy, RulePattern},
    rules::RuleId,
};
use crate::flink::release;

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub mode: Mode,
    /// Whether a user's dry run is denied for findings about other objects.
    pub dry_run: Mode,
    pub reload_interval: Interval,
    pub namespaces: Namespaces,
    pub operators: Operators,
    pub owner_reference_enforcement: Enforcement,
    pub on_cluster_error: OnClusterError,
    pub rules: BTreeMap<RuleId, Level>,
    /// The rules on which `flink-admission/ignore` has no effect.
    pub unignorable: Vec<RulePattern>,
    pub injection: inject::Settings,
    pub plugins: plugins::Settings,
    pub audit: Audit,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            dry_run: Mode::Warn,
            reload_interval: Interval(Duration::from_secs(2)),
            namespaces: Namespaces::default(),
            operators: Operators::default(),
            owner_reference_enforcement: Enforcement::Auto,
            on_cluster_error: OnClusterError::Allow,
            rules: BTreeMap::new(),
            unignorable: Vec::new(),
            injection: inject::Settings::default(),
            plugins: plugins::Settings::default(),
            audit: Audit::default(),
        }
    }
}

impl Config {
    pub fn injector(&self) -> Injector<'_> {
        Injector {
            settings: &self.injection,
            plugins: &self.plugins,
        }
    }

    /// What works, but should be known to whoever runs this. It is said once, when the file is
    /// loaded.
    pub fn warnings(&self) -> Vec<String> {
        let versions = self
            .operators
            .list
            .iter()
            .filter_map(|operator| operator.version);
        let newer = versions.filter(|version| version.are_newer_than_known()).map(|version| {
            format!(
                "operator {version} is newer than {}, the last that this release knows, so only what does not depend \
                 on the operator is denied",
                release::NEWEST
            )
        });
        newer.chain(self.plugins.warnings()).collect()
    }

    pub fn policy(&self) -> Policy<'_> {
        Policy {
            mode: self.mode,
            dry_run: self.dry_run,
            rules: &self.rules,
            unignorable: &self.unignorable,
            on_cluster_error: self.on_cluster_error,
        }
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Namespaces {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Default for Namespaces {
    fn default() -> Self {
        Self {
            include: Vec::new(),
            exclude: vec!["kube-system".into()],
        }
    }
}

impl Namespaces {
    pub fn contains(&self, namespace: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|name| name == namespace);
        (self.include.is_empty() || is_in(&self.include)) && !is_in(&self.exclude)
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
