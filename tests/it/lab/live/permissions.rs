//! The RBAC verdict from a real authorizer, and the two remedies that come with it.

use harness::documents;
use serde_json::json;

use super::stage::{Stage, job};
use crate::{
    rbac::objects::{account, blue_green, demanding, session_job, snapshot, stream},
    support::{assert_contains, binary, changed, run},
};

pub fn enforcement_is_detected(stage: &Stage, is_on: bool) {
    let _server = stage.serve("dryRun: enforce");
    stage
        .api
        .apply(&account("flink/unowning", &["* pods,deployments"]));
    let reply = stage
        .api
        .dry_run(&job("unowning", "spec: {serviceAccount: unowning}"));
    if is_on {
        assert_contains(
            &reply.refused(403),
            &["[rbac/owner-references]", "deployments.apps/finalizers"],
        );
    } else {
        assert_eq!((reply.status, reply.warnings), (201, Vec::new()));
    }
}

pub fn the_1_5_chart_is_denied_and_the_1_6_chart_admitted(stage: &Stage) {
    let create_under = |version: &str| {
        stage.install_chart(version);
        let _server = stage.serve(&format!(
            "operators: [{{version: {version}, leaderElection: true}}]"
        ));
        stage.api.create(&job("orders", ""))
    };
    let reasons = [
        "[rbac/leases]",
        "leases.coordination.k8s.io in flink-operator",
        "[rbac/owner-references]",
        "flinkdeployments.flink.apache.org/finalizers",
    ];
    assert_contains(&create_under("1.5.0").refused(403), &reasons);
    let reply = create_under("1.6.0");
    assert_eq!((reply.status, reply.warnings), (201, Vec::new()));
}

/// A namespace with nothing in it, and the configuration for an operator in another that may do
/// nothing.
fn start_afresh(stage: &Stage, namespace: &str) -> String {
    let home = format!("{namespace}-operator");
    for name in [namespace, &home] {
        stage.api.create_namespace(name, &json!({}));
    }
    stage
        .api
        .apply(&account(&format!("{home}/flink-operator"), &[]));
    format!(
        "rules: {{rbac/nodes: deny}}\n\
         operators: [{{namespace: {home}, version: 1.15.0, defaults: none, leaderElection: true, leaseName: lead}}]"
    )
}

/// Twice, since the second operator's account has the same name, and what it is told to create must
/// not clash.
pub fn a_denials_commands_mend_it(stage: &Stage) {
    for namespace in ["etl", "ads"] {
        let _server = stage.serve(&start_afresh(stage, namespace));
        let changes = format!(
            "metadata: {{namespace: {namespace}}}\n\
             spec: {{flinkConfiguration: {{kubernetes.taskmanager.service-account: worker}}}}"
        );
        let manifest = [changed(demanding(), &changes)];
        let denial = stage.kubectl("apply", &manifest).stderr;
        let (_, denial) = denial.split_once(":\n").expect(&denial);
        let rules = [
            "service-account",
            "jobmanager",
            "taskmanager",
            "operator",
            "owner-references",
            "leases",
            "nodes",
        ];
        for rule in rules {
            assert_contains(denial, &[&format!("[rbac/{rule}]")]);
        }

        let lines = denial
            .lines()
            .map(|line| line.trim().trim_start_matches("Fix: "));
        let commands: Vec<_> = lines.filter(|line| line.starts_with("kubectl ")).collect();
        let pasted = stage.shell(&commands.join("\n"), "");
        assert_eq!((pasted.code, pasted.stderr.as_str()), (0, ""));
        let applied = stage.kubectl("apply", &manifest);
        assert_eq!(applied.code, 0, "{}", applied.stderr);
    }
}

pub fn what_rbac_prints_is_enough(stage: &Stage) {
    let server = stage.serve(&start_afresh(stage, "ml"));
    let resources = [
        changed(demanding(), "spec: {job: null}"),
        session_job(),
        snapshot(),
        blue_green(""),
    ];
    let resources = resources.map(|resource| changed(resource, "metadata: {namespace: ml}"));
    for (index, resource) in resources.iter().enumerate() {
        let mut rbac = binary();
        rbac.args(["rbac", "--operator", "-", "--config"])
            .arg(server.folder.0.path().join("config.yaml"));
        // A session job's needs follow its cluster's configuration, so that comes along.
        let printed = run(&mut rbac, stream(&resources[..=index]));
        let granted = stage.kubectl("apply --warnings-as-errors", &documents(&printed.stdout));
        assert_eq!(granted.code, 0, "{printed:?} {granted:?}");

        let reply = stage.api.create(resource);
        assert!(
            !reply.warnings.concat().contains("[rbac/"),
            "{:?}",
            reply.warnings
        );
        reply.ok();
    }
}

/// The authorizer reports the missing role as an error, which must not pass for an outage.
pub fn a_binding_to_no_role_grants_nothing(stage: &Stage) {
    let _server = stage.serve("");
    stage.api.apply(
        account("flink/dangling", &["* *"])
            .iter()
            .filter(|object| object["kind"] != "Role"),
    );
    let denial = stage
        .api
        .create(&job("dangling", "spec: {serviceAccount: dangling}"))
        .refused(403);
    assert_contains(
        &denial,
        &["flink/dangling cannot create, list or watch pods"],
    );
    assert!(!denial.contains("[cluster/unavailable]"), "{denial}");
}
