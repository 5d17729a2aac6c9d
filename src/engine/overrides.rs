//! The key `overrides` of the configuration: other settings for some namespaces.

use std::{collections::BTreeMap, sync::OnceLock};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::core::{ParseExpressionError, Selector, SelectorExt};
use serde::Deserialize;

use super::{
    inject,
    policy::{Level, Mode, Policy, RulePattern},
    rules::RuleId,
};
use crate::kubernetes::{Namespace, Pattern};

/// What it leaves unset stays as at the top of the configuration.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Override {
    namespaces: Option<Vec<Pattern>>,
    namespace_selector: Option<NamespaceSelector>,
    pub mode: Option<Mode>,
    rules: BTreeMap<RuleId, Level>,
    unignorable: Option<Vec<RulePattern>>,
    injection: inject::Changes,
    /// `injection` laid over the general settings, once a request has needed it.
    #[serde(skip)]
    merged_injection: OnceLock<inject::Settings>,
}

impl Override {
    /// With both a list and a selector, both must match.
    pub fn applies_to(&self, name: &str, namespace: &Namespace) -> bool {
        let is_listed = |patterns: &Vec<Pattern>| patterns.iter().any(|own| own.matches(name));
        let is_selected = |selector: &NamespaceSelector| selector.0.matches(&namespace.labels);
        self.namespaces.as_ref().is_none_or(is_listed)
            && self.namespace_selector.as_ref().is_none_or(is_selected)
    }

    pub fn policy<'a>(&'a self, general: Policy<'a>) -> Policy<'a> {
        Policy {
            mode: self.mode.unwrap_or(general.mode),
            overridden_rules: Some(&self.rules),
            unignorable: self.unignorable.as_deref().unwrap_or(general.unignorable),
            ..general
        }
    }

    pub fn injection(&self, general: &inject::Settings) -> &inject::Settings {
        self.merged_injection
            .get_or_init(|| self.injection.over(general))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenSelector")]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "WrittenSelector"))]
struct NamespaceSelector(Selector);

/// Kubernetes' own type skips a key that it does not know, and a selector that is left empty by a
/// typo would match every namespace.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenSelector {
    match_labels: Option<BTreeMap<String, String>>,
    #[serde(default)]
    match_expressions: Vec<Expression>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Expression {
    key: String,
    #[cfg_attr(test, schemars(extend("enum" = ["In", "NotIn", "Exists", "DoesNotExist"])))]
    operator: String,
    values: Option<Vec<String>>,
}

impl TryFrom<WrittenSelector> for NamespaceSelector {
    type Error = ParseExpressionError;

    fn try_from(written: WrittenSelector) -> Result<Self, Self::Error> {
        let expressions = written.match_expressions.into_iter().map(
            |Expression {
                 key,
                 operator,
                 values,
             }| LabelSelectorRequirement {
                key,
                operator,
                values,
            },
        );
        let selector = LabelSelector {
            match_labels: written.match_labels,
            match_expressions: Some(expressions.collect()),
        };
        selector.try_into().map(Self)
    }
}
