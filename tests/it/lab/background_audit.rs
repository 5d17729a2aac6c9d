//! The background audit on a real API server, with the rights that the chart gives. No webhook is
//! registered, so any resource can be stored.

mod findings;
mod replicas;

use harness::{Release, eventually, read};
use serde_json::Value;

use crate::{lab::live::stage::Stage, support::Server};

const CONFIG: &str =
    "reloadInterval: 50ms\noperators: [{defaults: none, watchNamespaces: [flink]}]";
const EVERY_SECOND: &str = "audit: {interval: 1s}";
const EVENTS: &str = "/api/v1/namespaces/flink/events";

/// A replica with the ServiceAccount and the namespace that its pod would have.
fn serve(stage: &Stage, config: &str) -> Server {
    let mut kubeconfig = read(stage.own_kubeconfig()).remove(0);
    kubeconfig["contexts"][0]["context"]["namespace"] = "flink-operator".into();
    Server::start(&format!("{CONFIG}\n{config}"), |command, folder| {
        command.env(
            "KUBECONFIG",
            folder.write("kubeconfig", kubeconfig.to_string()),
        );
    })
}

/// Returns once the server has loaded it.
fn reconfigure(server: &Server, config: &str) {
    let before = logged(server, "configuration reloaded").len();
    server
        .folder
        .write("config.yaml", format!("{CONFIG}\n{config}"));
    eventually("the reload", || {
        (logged(server, "configuration reloaded").len() > before).then_some(())
    });
}

fn logged(server: &Server, start: &str) -> Vec<Value> {
    let mut lines = server.log();
    lines.retain(|line| line["message"].as_str().unwrap().starts_with(start));
    lines
}

/// Waits for a whole round, `complete` or `incomplete`, that starts after this call.
fn await_round(server: &Server, result: &str) {
    let rounds = || server.metric(&format!("audit_rounds_total{{result=\"{result}\"}}"));
    let before = rounds();
    eventually("a round", || (rounds() >= before + 2).then_some(()));
}

/// The gauge of the namespace `flink`.
fn affected(server: &Server, rule: &str, severity: &str) -> u64 {
    server.metric(&format!(
        "audit_resources{{namespace=\"flink\",rule=\"{rule}\",severity=\"{severity}\"}}"
    ))
}

/// The Events on the resources that have this name, in the order of their own names.
fn events(stage: &Stage, name: &str) -> Vec<Value> {
    let path = format!("{EVENTS}?fieldSelector=involvedObject.name={name}");
    serde_json::from_value(stage.api.get(&path).ok()["items"].take()).unwrap()
}

/// Each of them as `TYPE RULE`, followed by `xCOUNT` if it was written again.
fn history(stage: &Stage, name: &str) -> Vec<String> {
    let describe = |event: &Value| {
        let rule = &event["metadata"]["annotations"]["flink-admission/rule"];
        let line = format!("{} {} x{}", event["type"], rule, event["count"]);
        line.replace('"', "").trim_end_matches(" x1").to_owned()
    };
    events(stage, name).iter().map(describe).collect()
}

#[test]
fn two_replicas_report_each_finding_once() {
    let stage = Stage::start(Release::Current, "1.6.0", &[]);
    stage.install_chart("1.6.0");
    replicas::it_stays_off_until_it_has_its_rights(&stage);
    replicas::a_finding_outlasts_its_leaders(&stage);
}

#[test]
fn what_the_audit_reports() {
    let stage = Stage::start(Release::Current, "1.15.0", &[]);
    stage.install_chart("1.15.0");
    stage.api.apply(&stage.manifest("rbac"));
    stage.api.apply(&findings::rights_of_orphans());
    let server = serve(&stage, EVERY_SECOND);
    findings::resources_are_judged_as_they_are(&stage, &server);
    findings::a_child_does_not_repeat_its_parent(&stage, &server);
    findings::a_tightened_allow_list_shows_on_running_jobs(&stage, &server);
    findings::what_cannot_be_judged_stays_as_it_was(&stage, &server);
    findings::every_page_is_read_within_the_selected_namespaces(&stage, &server);
}

#[test]
fn the_audit_runs_on_an_old_server() {
    let stage = Stage::start(Release::Old, "1.6.0", &[]);
    stage.install_chart("1.6.0");
    stage.api.apply(&stage.manifest("rbac"));
    stage.api.apply(&findings::rights_of_orphans());
    stage.api.apply([&findings::orphan("lost", "")]);
    await_round(&serve(&stage, EVERY_SECOND), "complete");
    assert_eq!(history(&stage, "lost"), ["Warning rbac/service-account"]);
}
