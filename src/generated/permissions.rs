//! The table in `docs/reference/permissions.md`.

use std::fmt::Write;

use crate::{
    engine::permissions::{
        row::{NamedObject, Row, Scope, When, Who},
        table::TABLE,
    },
    flink::release,
};

#[test]
fn the_permissions_table_is_current() {
    let mut text = String::new();
    for who in [Who::JobManager, Who::TaskManager, Who::Operator] {
        writeln!(
            text,
            "\n### {who:?}\n\n| When | Needs | Without it | Rule |\n|---|---|---|---|"
        )
        .unwrap();
        for row in TABLE.iter().filter(|row| row.who == who) {
            let impact = format!("{:?}", row.impact).to_lowercase();
            writeln!(
                text,
                "| {} | {} | {impact}: {} | `{}` |",
                when(row),
                needs(row),
                row.consequence,
                row.rule.id
            )
            .unwrap();
        }
    }
    super::keep_section_current("docs/reference/permissions.md", &text);
}

fn when(row: &Row) -> String {
    let mut conditions: Vec<_> = row
        .when
        .iter()
        .map(|when| condition(*when).to_owned())
        .collect();
    conditions.extend((row.releases != release::ALL).then(|| format!("operator {}", row.releases)));
    if conditions.is_empty() {
        "always".into()
    } else {
        conditions.join(", ")
    }
}

fn needs(row: &Row) -> String {
    if row.verbs.is_empty() {
        return "its ServiceAccount exists".into();
    }
    let object = match row.object {
        NamedObject::Any => String::new(),
        NamedObject::Named(name) => format!(" {name}"),
        NamedObject::Lease => " LEASE".into(),
    };
    let scope = match row.scope {
        Scope::Resource => "",
        Scope::Operator => ", in its own namespace",
        Scope::Cluster => ", across the cluster",
    };
    let formerly = row
        .formerly
        .map(|(releases, verb)| format!(" (in {releases}; earlier, {verb})"))
        .unwrap_or_default();
    format!(
        "`{}`{object}{scope}: {}{formerly}",
        row.qualified_resource(),
        row.verbs.join(", ")
    )
}

fn condition(when: When) -> &'static str {
    match when {
        When::Deployment => "FlinkDeployment",
        When::SessionJob => "FlinkSessionJob",
        When::Snapshot => "FlinkStateSnapshot",
        When::BlueGreen => "FlinkBlueGreenDeployment",
        When::Native => "native",
        When::Standalone => "standalone",
        When::Application => "application",
        When::RandomJobId => "application with no fixed job id",
        When::KubernetesHa => "Kubernetes HA",
        When::NoHa => "no HA",
        When::FlinkFrom1_18 => "Flink 1.18 and later",
        When::HostNetwork => "host network",
        When::NodeAddress => "NodePort or LoadBalancer",
        When::Ingress => "`spec.ingress`",
        When::Reactive => "reactive scheduler",
        When::Autoscaler => "autoscaler",
        When::Kerberos => "Kerberos keytab",
        When::OwnerReferences => "owner references enforced",
        When::LeaderElection => "leader election",
        When::ManagesIngresses => "`ingress.manage` (default)",
        When::SnapshotResources => "it may list snapshots in its own namespace",
        When::CleansUpSnapshots => {
            "savepoint upgrades or periodic snapshots, with clean-up (default)"
        }
        When::UpgradesBySavepoint => "savepoint upgrades",
        When::BlueGreenIngress => "FlinkBlueGreenDeployment with its own `ingress`",
        When::TakesSnapshots => "stateful upgrades, or periodic or triggered snapshots",
        When::StopsOnInformerError => "`stop-on-informer-error` (default)",
    }
}
