//! Users whose rights end at the namespace `flink`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use harness::{eventually, read};
use serde_json::json;

use super::{NEEDS_DEFAULTS, assert_fails, check, rules};
use crate::{
    lab::live::stage::{Stage, job},
    rbac::objects::{account, grant, session_job},
    support::{Folder, assert_contains},
};

const READS_FLINK: &str = "get,list flinkdeployments";

/// A kubeconfig for a user with these rules, and with the rules of these built-in roles. No
/// controller runs here to gather them into `view`, `edit` and `admin`.
fn user(stage: &Stage, name: &str, built_in: &[&str], rules: &[&str]) -> PathBuf {
    let mut objects = account(&format!("flink/{name}"), rules);
    let own_binding = objects.pop().unwrap();
    for role in built_in {
        let mut binding = own_binding.clone();
        binding["metadata"]["name"] = format!("{name}-{role}").into();
        binding["roleRef"]["kind"] = "ClusterRole".into();
        binding["roleRef"]["name"] = format!("system:aggregate-to-{role}").into();
        objects.push(binding);
    }
    objects.push(own_binding);
    stage.api.apply(&objects);
    let api = stage.api.as_account("flink", name);
    if rules.contains(&READS_FLINK) {
        let path = "/apis/flink.apache.org/v1beta1/namespaces/flink/flinkdeployments";
        eventually("the bindings", || api.get(path).is_ok().then_some(()));
    }
    let file = stage.plane.kubeconfig(&api);
    let mut kubeconfig = read(&file).remove(0);
    kubeconfig["contexts"][0]["context"]["namespace"] = "flink".into();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    file
}

/// A healthy job, and the ServiceAccounts `powerless` and `global`, which has a ClusterRole.
pub fn prepare(stage: &Stage) {
    stage.install_chart("1.6.0");
    stage.api.apply(&account("flink/powerless", &[]));
    stage.api.apply(&account("flink/global", &[]));
    stage
        .api
        .apply(&grant("flink/global", None, &["* pods,deployments"]));
    stage.api.create(&job("orders", "")).ok();
}

fn verdict(kubeconfig: &Path, account: &str) -> Vec<String> {
    let job = job("new", &format!("spec: {{serviceAccount: {account}}}"));
    rules(&check(kubeconfig, &["--output=json", "-"], &[job]))
}

pub fn a_viewer_gets_what_can_be_seen(stage: &Stage) {
    let viewer = user(stage, "viewer", &["view"], &[READS_FLINK]);
    stage.api.create(&job("payments", "")).ok();
    let audit = check(&viewer, &[], &[]);
    assert_eq!(audit.code, 0, "{audit:?}");
    assert_contains(
        &audit.stdout,
        &["2 resources checked: 0 denials, 0 warnings"],
    );
    for note in [
        "note: found no operator",
        "note: only flink, the context's namespace, was audited",
        "note: flinksessionjobs were not audited",
        "note: permissions were not checked",
        "note: the rules that need nodes were skipped",
    ] {
        assert_eq!(audit.stderr.matches(note).count(), 1, "{note}: {audit:?}");
    }
    // This cluster has no such CRD.
    assert!(!audit.stderr.contains("flinkstatesnapshots"), "{audit:?}");

    assert_eq!(verdict(&viewer, "gone"), ["deny rbac/service-account"]);
    assert_eq!(verdict(&viewer, "powerless"), [""; 0]);

    let blind = user(stage, "blind", &[], &["get pods"]);
    let input = [job("new", "spec: {serviceAccount: gone}"), session_job()];
    let output = check(&blind, &["--output=json", "-"], &input);
    assert_eq!((rules(&output), output.code), (Vec::new(), 0));
    assert_contains(
        &output.stderr,
        &[
            "note: Pod Security was skipped",
            "note: whether a ServiceAccount exists was not checked",
            "note: the rules that look up flinkdeployments were skipped",
        ],
    );
}

pub fn an_administrator_gets_exact_permissions(stage: &Stage) {
    let owner = user(stage, "owner", &["view", "edit", "admin"], &[READS_FLINK]);
    assert!(verdict(&owner, "powerless").contains(&"deny rbac/jobmanager".into()));
    for account in ["flink", "powerless", "global", "gone"] {
        assert_eq!(
            verdict(&owner, account),
            verdict(&stage.kubeconfig, account)
        );
    }

    // Of an operator, the rights in this namespace can be seen, and its ServiceAccount cannot.
    let rights = ["* flinkdeployments,flinkdeployments/status,flinksessionjobs"];
    stage.api.apply(&account("flink-operator/weak", &[]));
    stage
        .api
        .apply(&grant("flink-operator/weak", Some("flink"), &rights));
    let folder = Folder::new();
    let audit = |account: &str| {
        let operator = json!({"serviceAccount": account, "version": "1.6.0", "watchNamespaces": ["flink"], "leaderElection": true});
        let config = folder.write("config.yaml", json!({"operators": [operator]}).to_string());
        let args = ["--output=json", "--config", config.to_str().unwrap()];
        rules(&check(&owner, &args, &[]))
    };
    assert_eq!(audit("flink-operator"), [""; 0]);
    assert_eq!(audit("misnamed"), [""; 0]);
    assert!(audit("weak").contains(&"deny rbac/operator".into()));
}

pub fn roles_alone_prove_no_denial(stage: &Stage) {
    let rights = [READS_FLINK, "list roles,rolebindings"];
    let auditor = user(stage, "auditor", &["view"], &rights);
    assert_eq!(verdict(&auditor, "flink"), [""; 0]);
    let global = job("new", "spec: {serviceAccount: global}");
    let output = check(&auditor, &["--output=json", "-"], &[global]);
    assert_eq!(rules(&output), ["warn rbac/jobmanager"]);
    assert_contains(
        &output.stdout,
        &["a ClusterRoleBinding, which you may not read"],
    );
    assert_contains(&output.stderr, &["judged by the namespace's own Roles"]);
}

pub fn unseen_defaults_prove_no_denial(stage: &Stage) {
    let viewer = user(stage, "viewer", &["view"], &[READS_FLINK]);
    let verdict = |kubeconfig| {
        let input = [job("new", NEEDS_DEFAULTS)];
        rules(&check(kubeconfig, &["--output=json", "-"], &input))
    };
    assert_eq!(verdict(&stage.kubeconfig), ["deny state/savepoint-dir"]);
    assert_eq!(verdict(&viewer), ["warn state/savepoint-dir"]);
}

pub fn an_audit_of_nothing_or_an_outage_fails(stage: &Stage) {
    let outsider = user(stage, "outsider", &["view"], &[]);
    assert_fails(&check(&outsider, &[], &[]), "cannot list flinkdeployments");

    let viewer = user(stage, "viewer", &["view"], &[READS_FLINK]);
    stage.plane.apiserver.signal("STOP");
    let output = check(&viewer, &["-"], &[job("new", "")]);
    stage.plane.apiserver.signal("CONT");
    assert_fails(&output, "the API server");
}
