//! `check --live` as a new user meets it: with kubectl's settings, few rights and no configuration.
//!
//! A control plane is costly to start, so each test takes one through several checks in turn.

mod confined;
mod connection;
mod discovery;
mod encodings;
mod proxy;

use std::{path::Path, process::Command};

use harness::Release;
use serde_json::Value;

use crate::{
    lab::live::stage::Stage,
    rbac::objects::stream,
    support::{Output, binary, run},
};

#[test]
fn connecting_as_kubectl_does() {
    let stage = Stage::start(Release::Current, "1.6.0", &[]);
    connection::the_kubeconfig_is_chosen_in_kubectls_order(&stage);
    connection::the_pods_account_comes_last(&stage);
    connection::the_context_gives_the_namespace(&stage);
    connection::a_plugin_gives_the_credentials(&stage);
    proxy::the_variables_and_the_kubeconfig_choose_it(&stage);
    proxy::the_server_starts_whatever_they_say(&stage);
}

#[test]
fn a_user_of_one_namespace() {
    let stage = Stage::start(Release::Current, "1.6.0", &[]);
    confined::prepare(&stage);
    confined::a_viewer_gets_what_can_be_seen(&stage);
    confined::an_administrator_gets_exact_permissions(&stage);
    confined::roles_alone_prove_no_denial(&stage);
    confined::unseen_defaults_prove_no_denial(&stage);
    confined::an_audit_of_nothing_or_an_outage_fails(&stage);
}

#[test]
fn finding_the_configuration() {
    let stage = Stage::start(Release::Current, "1.15.0", &[]);
    discovery::a_cluster_with_no_operator_says_so(&stage);
    discovery::each_chart_is_recognised(&stage);
    discovery::the_mounted_file_counts(&stage);
    discovery::the_charts_copy_is_completed(&stage);
    discovery::the_installed_configuration_comes_first(&stage);
    discovery::helm_takes_the_values(&stage);
}

/// `check --live`, with no kubeconfig yet.
fn live() -> Command {
    let mut command = binary();
    command.args(["check", "--live"]);
    command
}

fn check(kubeconfig: &Path, args: &[&str], input: &[Value]) -> Output {
    run(
        live().env("KUBECONFIG", kubeconfig).args(args),
        stream(input),
    )
}

/// The severity and the rule of each finding in the output of `--output=json`, sorted.
#[track_caller]
fn rules(output: &Output) -> Vec<String> {
    assert!(output.code < 2, "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let mut rules: Vec<_> = findings
        .map(|finding| {
            ["severity", "rule"]
                .map(|key| finding[key].as_str().unwrap())
                .join(" ")
        })
        .collect();
    rules.sort();
    rules
}

#[track_caller]
fn assert_fails(output: &Output, reason: &str) {
    assert!(
        output.code == 2 && output.stderr.contains(reason),
        "no `{reason}` in {output:?}"
    );
}

/// A change to a job that is denied unless the operator's defaults name a savepoint directory.
const NEEDS_DEFAULTS: &str = "spec: {job: {upgradeMode: savepoint}, flinkConfiguration: {state.checkpoints.dir: 'hdfs:///checkpoints'}}";
