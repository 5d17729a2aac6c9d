//! The minimal ServiceAccounts, roles and bindings for a resource or a namespace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    needs::Need,
    row::{NamedObject, Who},
};
use crate::{
    flink::Kind,
    kubernetes::{
        Name,
        rbac::{ServiceAccount, grant},
    },
};

/// The objects on which each verb is needed; None stands for all.
type Objects<'a> = BTreeMap<&'static str, BTreeSet<Option<&'a Name>>>;
/// By API group and resource.
type Permissions<'a> = BTreeMap<(&'static str, &'static str), Objects<'a>>;

/// What Roles are for, and are named after.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub namespace: &'a str,
    /// None stands for every resource of the namespace.
    pub resource: Option<(Kind, &'a str)>,
}

/// The minimal ServiceAccounts, roles and bindings that meet `needs`.
pub fn manifests(needs: &[Need], owner: Owner) -> Vec<Value> {
    let mut accounts = BTreeSet::new();
    let mut roles: BTreeMap<(&ServiceAccount, Option<&Name>), Permissions> = BTreeMap::new();
    for (need, question) in needs
        .iter()
        .flat_map(|need| need.questions().map(move |question| (need, question)))
    {
        if let Some(access) = &question.access {
            let permissions = roles
                .entry((&question.service_account, access.namespace.as_ref()))
                .or_default();
            let objects = permissions
                .entry((access.group, access.resource))
                .or_default();
            // The operator reviews its own rules, and stops unless a single one has all its verbs
            // on Leases.
            let name = access
                .name
                .as_ref()
                .filter(|_| need.row.object != NamedObject::Lease);
            objects.entry(access.verb).or_default().insert(name);
        } else if need.row.who != Who::Operator
            && question.service_account.name.as_str() != "default"
        {
            accounts.insert(&question.service_account);
        }
    }
    let accounts = accounts.into_iter().map(grant::service_account);
    let roles = roles
        .iter()
        .flat_map(|(&(account, namespace), permissions)| {
            let name = role_name(account, namespace, owner);
            grant::role_and_binding(&name, namespace, &rules(permissions).into(), account)
        });
    accounts.chain(roles).collect()
}

fn role_name(account: &ServiceAccount, namespace: Option<&Name>, owner: Owner) -> String {
    // Resources of two kinds, or in two namespaces, may have one name. Their roles must not.
    let (of_kind, of_name) = match owner.resource {
        Some((Kind::Deployment, name)) => (None, name),
        Some((kind, name)) => (Some(kind.name().to_lowercase()), name),
        // A FlinkDeployment's name has no dot, so these clash with none of those.
        None => (None, "all.jobs"),
    };
    let elsewhere =
        Some(owner.namespace).filter(|own| namespace.is_none_or(|scope| scope.as_str() != *own));
    let words = [
        Some(account.name.as_str()),
        Some("for"),
        of_kind.as_deref(),
        elsewhere,
        Some(of_name),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join("-")
}

/// One rule for each resource and set of objects.
fn rules(permissions: &Permissions) -> Vec<Value> {
    let mut rules = Vec::new();
    for ((group, resource), objects) in permissions {
        let mut verbs_by_names: BTreeMap<Option<Vec<&str>>, Vec<&str>> = BTreeMap::new();
        for (verb, names) in objects {
            verbs_by_names
                .entry(names.iter().map(|name| name.map(Name::as_str)).collect())
                .or_default()
                .push(verb);
        }
        for (names, verbs) in verbs_by_names {
            let mut rule = json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
            if let Some(names) = names {
                rule["resourceNames"] = names.into();
            }
            rules.push(rule);
        }
    }
    rules
}
