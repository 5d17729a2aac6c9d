//! Grants permissions: as commands to paste, and as manifests to keep.
//!
//! Every word comes from the table or is a checked [`Name`], so none needs quoting or can pass for
//! a flag.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    needs::Need,
    row::{Object, Row, Who},
    rules::LEASES,
};
use crate::{
    flink::Kind,
    kubernetes::{
        Name,
        rbac::{Access, ServiceAccount},
    },
};

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn create_account(account: &ServiceAccount) -> String {
    format!(
        "kubectl -n {} create serviceaccount {}",
        account.namespace, account.name
    )
}

pub fn verbs(accesses: &[&Access]) -> BTreeSet<&'static str> {
    accesses.iter().map(|access| access.verb).collect()
}

/// Commands that grant `accesses`, which share `row`'s resource and one namespace. They name no
/// object, so that the next deployment works too. The role is named for what it holds, so it
/// clashes with no other.
pub fn commands(account: &ServiceAccount, row: &Row, accesses: &[&Access]) -> String {
    let mut verbs = verbs(accesses);
    if row.rule.id == LEASES.id {
        // The operator reviews its own rules, and does not start unless one of them has all three.
        verbs.extend(["create", "get", "update"]);
    }
    let verbs = Vec::from_iter(verbs);
    let namespace = accesses
        .first()
        .and_then(|access| access.namespace.as_ref());
    let (create, cluster) = match namespace {
        Some(namespace) => (format!("kubectl -n {namespace} create"), ""),
        None => ("kubectl create".into(), "cluster"),
    };
    // Operators in two namespaces often have ServiceAccounts of one name.
    let is_plain = namespace == Some(&account.namespace) || account.namespace == account.name;
    let home = if is_plain {
        String::new()
    } else {
        format!("{}-", account.namespace)
    };
    let role = format!(
        "{home}{}-{}-{}",
        account.name,
        row.resource.replace('/', "-"),
        verbs.join("-")
    );
    let (verbs, resource) = (verbs.join(","), row.qualified_resource());
    let ServiceAccount { namespace, name } = account;
    format!(
        "{create} {cluster}role {role} --verb={verbs} --resource={resource} && \
         {create} {cluster}rolebinding {role} --{cluster}role={role} --serviceaccount={namespace}:{name}"
    )
}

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
                .filter(|_| need.row.object != Object::Lease);
            objects.entry(access.verb).or_default().insert(name);
        } else if need.row.who != Who::Operator
            && question.service_account.name.as_str() != "default"
        {
            accounts.insert(&question.service_account);
        }
    }
    let accounts = accounts.into_iter().map(|ServiceAccount { namespace, name }| {
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name.as_str(), "namespace": namespace.as_str()}})
    });
    let roles = roles
        .iter()
        .flat_map(|(&(account, namespace), permissions)| {
            role_and_binding(account, namespace, permissions, owner)
        });
    accounts.chain(roles).collect()
}

fn role_and_binding(
    account: &ServiceAccount,
    namespace: Option<&Name>,
    permissions: &Permissions,
    owner: Owner,
) -> [Value; 2] {
    let kind = if namespace.is_some() {
        "Role"
    } else {
        "ClusterRole"
    };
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
    let name = words.into_iter().flatten().collect::<Vec<_>>().join("-");
    let mut metadata = json!({"name": name});
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.as_str().into();
    }
    let subject = json!({"kind": "ServiceAccount", "name": account.name.as_str(), "namespace": account.namespace.as_str()});
    [
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules(permissions)}),
        json!({
            "apiVersion": format!("{RBAC}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}, "subjects": [subject],
        }),
    ]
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
