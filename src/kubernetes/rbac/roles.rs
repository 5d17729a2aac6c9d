//! Kubernetes' RBAC authorizer, over roles and bindings from manifests.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::rbac::v1::{AggregationRule, PolicyRule, RoleRef, Subject},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::question::{Access, ServiceAccount, user_name};
use crate::{json::Lenient, kubernetes::Name, text::Unmasked};

/// A role's namespace, which a ClusterRole lacks, and its name.
type RoleKey = (Option<String>, String);

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Allowed,
    Refused,
    /// Refused, unless this role, which is bound and not among the manifests, grants it.
    Unless(String),
}

#[derive(Default)]
pub struct Roles {
    defined: BTreeMap<RoleKey, Role>,
    of_users: BTreeMap<String, Vec<Binding>>,
    of_groups: BTreeMap<String, Vec<Binding>>,
}

struct Role {
    rules: Vec<PolicyRule>,
    labels: BTreeMap<String, String>,
    aggregates: Vec<Selector>,
}

struct Binding {
    /// None for a ClusterRoleBinding.
    namespace: Option<String>,
    role: RoleKey,
}

impl Roles {
    pub fn add_role(
        &mut self,
        namespace: Option<&str>,
        name: &str,
        object: &Value,
    ) -> serde_json::Result<()> {
        let aggregation: AggregationRule = field(object, "aggregationRule")?;
        let selectors: Vec<LabelSelector> = aggregation.cluster_role_selectors.unwrap_or_default();
        let role = Role {
            rules: field(object, "rules")?,
            labels: field(object, "metadata.labels")?,
            aggregates: selectors
                .into_iter()
                .filter_map(|selector| selector.try_into().ok())
                .collect(),
        };
        self.defined
            .insert((namespace.map(Into::into), name.into()), role);
        Ok(())
    }

    pub fn add_binding(
        &mut self,
        namespace: Option<&str>,
        object: &Value,
    ) -> serde_json::Result<()> {
        let role: RoleRef = field(object, "roleRef")?;
        let role_namespace = namespace.filter(|_| role.kind == "Role");
        for subject in field::<Vec<Subject>>(object, "subjects")? {
            let own_namespace = subject
                .namespace
                .as_deref()
                .filter(|own| !own.is_empty())
                .or(namespace);
            let bindings = match (subject.kind.as_str(), own_namespace) {
                ("ServiceAccount", Some(own)) => self.of_users.entry(user_name(own, &subject.name)),
                ("User", _) => self.of_users.entry(subject.name),
                ("Group", _) => self.of_groups.entry(subject.name),
                _ => continue,
            };
            let role = (role_namespace.map(Into::into), role.name.clone());
            bindings.or_default().push(Binding {
                namespace: namespace.map(Into::into),
                role,
            });
        }
        Ok(())
    }

    pub fn allow(&self, account: &ServiceAccount, access: &Access) -> Decision {
        let groups = if self.of_groups.is_empty() {
            <_>::default()
        } else {
            account.groups()
        };
        let bindings = self.of_users.get(&account.user()).into_iter();
        let bindings = bindings
            .chain(groups.iter().filter_map(|group| self.of_groups.get(group)))
            .flatten();
        let scope = access.namespace.as_ref().map(Name::as_str);
        let mut answer = Decision::Refused;
        for binding in bindings
            .filter(|binding| binding.namespace.is_none() || binding.namespace.as_deref() == scope)
        {
            match self.defined.get(&binding.role) {
                Some(role) if self.grants(role, access) => return Decision::Allowed,
                Some(_) => {}
                None => {
                    let kind = if binding.role.0.is_some() {
                        "Role"
                    } else {
                        "ClusterRole"
                    };
                    answer = Decision::Unless(format!("{kind} {}", Unmasked(&binding.role.1)));
                }
            }
        }
        answer
    }

    /// Whether a role grants `access`, itself or through those that it aggregates, at any remove.
    fn grants(&self, role: &Role, access: &Access) -> bool {
        let (mut pending, mut seen) = (vec![role], BTreeSet::new());
        while let Some(role) = pending.pop() {
            if role.rules.iter().any(|rule| covers(rule, access)) {
                return true;
            }
            for selector in &role.aggregates {
                let selected = self
                    .defined
                    .iter()
                    .filter(|(key, other)| key.0.is_none() && selector.matches(&other.labels));
                pending.extend(
                    selected
                        .filter(|(key, _)| seen.insert(*key))
                        .map(|(_, other)| other),
                );
            }
        }
        false
    }
}

fn covers(rule: &PolicyRule, access: &Access) -> bool {
    let has = |list: &[String], wanted: &str| list.iter().any(|item| item == "*" || item == wanted);
    let [groups, resources, names] = [&rule.api_groups, &rule.resources, &rule.resource_names]
        .map(|list| list.as_deref().unwrap_or_default());
    let subresource = access
        .resource
        .split_once('/')
        .map(|(_, subresource)| subresource);
    let on_every_resource =
        |item: &String| subresource.is_some() && item.strip_prefix("*/") == subresource;
    let name = access.name.as_ref().map_or("", Name::as_str);
    has(&rule.verbs, access.verb)
        && has(groups, access.group)
        && (has(resources, access.resource) || resources.iter().any(on_every_resource))
        && (names.is_empty() || names.iter().any(|allowed| allowed == name))
}

fn field<'a, T: Deserialize<'a> + Default>(
    object: &'a Value,
    fields: &str,
) -> serde_json::Result<T> {
    Option::deserialize(object.at(fields)).map(Option::unwrap_or_default)
}
