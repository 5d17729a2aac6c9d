//! Which replica audits, and what survives a change of it.

use harness::{eventually, path_of};
use serde_json::{Value, json};

use super::{
    EVENTS, EVERY_SECOND, affected, await_round, events, history, logged, reconfigure, serve,
};
use crate::{
    lab::live::stage::{Stage, job},
    support::{Server, assert_contains, review},
};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/flink-operator/leases/flink-admission";
const BINDING: &str =
    "/apis/rbac.authorization.k8s.io/v1/namespaces/flink/rolebindings/flink-role-binding";
const RULE: &str = "rbac/jobmanager";
const START: &str = "Warning rbac/jobmanager";
const END: &str = "Normal rbac/jobmanager";

pub fn it_stays_off_until_it_has_its_rights(stage: &Stage) {
    let mut old = stage.manifest("rbac");
    for rules in old
        .iter_mut()
        .filter_map(|role| role.get_mut("rules")?.as_array_mut())
    {
        rules.retain(|rule| {
            let resources = rule["resources"].to_string();
            !["events", "leases", "flinkstatesnapshots"]
                .iter()
                .any(|new| resources.contains(new))
        });
    }
    stage.api.apply(&old);
    let server = serve(stage, EVERY_SECOND);
    eventually("it to ask three times", || {
        (server.metric("audit_calls_total") > 30).then_some(())
    });
    let said = logged(&server, "the audit is off");
    assert_eq!(said.len(), 1);
    assert_contains(
        said[0]["missing"].as_str().unwrap(),
        &[
            "list flinkdeployments",
            "create events",
            "update leases/flink-admission in flink-operator",
        ],
    );
    assert_eq!(server.metric("audit_failing"), 1);
    assert!(stage.api.get(LEASE).refused(404).contains("not found"));
    assert_eq!(
        server
            .ask("/validate", &review(&job("new", ""), None))
            .denial(),
        None
    );

    stage.api.apply(&stage.manifest("rbac"));
    await_round(&server, "complete");
    assert_eq!(server.metric("audit_failing"), 0);
    // Its rights end at its own Lease.
    let own = stage.api.as_account("flink-operator", "flink-admission");
    let other = json!({"metadata": {"name": "flink-admission2"}});
    assert!(
        own.put(&format!("{LEASE}2"), &other)
            .refused(403)
            .contains("leases")
    );

    reconfigure(&server, "audit: {interval: off}");
    eventually("the Lease to be given up", || {
        holder(stage).is_null().then_some(())
    });
    assert_eq!(server.metric("audit_leader"), 0);
}

pub fn a_finding_outlasts_its_leaders(stage: &Stage) {
    let path = path_of(&job("orders", ""));
    let stored = stage.api.create(&job("orders", "")).ok();
    let mut first = serve(stage, EVERY_SECOND);
    await_round(&first, "complete");
    let second = serve(stage, EVERY_SECOND);
    assert_eq!(history(stage, "orders"), [""; 0]);

    // A request leaves its grants in the cache, where they would hide the loss for 30 seconds.
    assert_eq!(
        first.ask("/validate", &review(&stored, None)).denial(),
        None
    );
    let mut binding = stage.api.get(BINDING).ok();
    binding["metadata"] = json!({"namespace": "flink", "name": binding["metadata"]["name"]});
    let remove_binding = || {
        stage.api.delete(BINDING).ok();
    };
    remove_binding();
    await_round(&first, "complete");
    assert_eq!(history(stage, "orders"), [START]);
    assert_eq!(
        [&first, &second].map(|server| affected(server, RULE, "deny")),
        [1, 0]
    );
    let described = stage.shell("kubectl -n flink describe flinkdeployment orders", "");
    assert_contains(
        &described.stdout,
        &[
            "AuditFinding",
            "[rbac/jobmanager] spec.serviceAccount: ServiceAccount flink/flink cannot",
            "Fix: kubectl",
        ],
    );
    await_round(&first, "complete");
    assert_eq!(history(stage, "orders"), [START]);

    // A leader that is killed. Its Event is old enough for the next one to keep it alive.
    first.process.0.kill().unwrap();
    let name = events(stage, "orders")[0]["metadata"]["name"].take();
    let event = format!("{EVENTS}/{}", name.as_str().unwrap());
    stage
        .api
        .merge_patch(&event, &json!({"lastTimestamp": "2020-01-01T00:00:00Z"}))
        .ok();
    await_round(&second, "complete");
    let renewed = format!("{START} x2");
    assert_eq!(history(stage, "orders"), [&*renewed]);
    assert_eq!(affected(&second, RULE, "deny"), 1);

    // A leader that stalls. The finding ends while nobody audits.
    let mut third = serve(stage, EVERY_SECOND);
    second.process.signal("STOP");
    stage.api.apply([&binding]);
    await_round(&third, "complete");
    second.process.signal("CONT");
    await_standby(&second);
    assert_eq!(history(stage, "orders"), [&*renewed, END]);
    assert_eq!(
        [&second, &third].map(|server| affected(server, RULE, "deny")),
        [0, 0]
    );

    // A leader that stops hands the Lease on, and a fault that returns is a new Event.
    let leader = holder(stage);
    third.process.signal("INT");
    assert!(third.process.0.wait().unwrap().success());
    assert_ne!(holder(stage), leader);
    remove_binding();
    await_round(&second, "complete");
    assert_eq!(history(stage, "orders"), [&*renewed, END, START]);
    assert_eq!(
        stage.api.get(&path).ok(),
        stored,
        "the resource was written to"
    );
}

fn holder(stage: &Stage) -> Value {
    stage.api.get(LEASE).ok()["spec"]["holderIdentity"].take()
}

fn await_standby(server: &Server) {
    eventually("the old leader to step down", || {
        (server.metric("audit_leader") == 0).then_some(())
    });
}
