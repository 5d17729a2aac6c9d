//! Which kubeconfig, context and credentials are used.

use std::{env, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::read;
use serde_json::{Value, json};

use super::{assert_fails, check, live};
use crate::{
    lab::live::stage::{Stage, job},
    support::{Folder, assert_contains, binary, run},
};

const WRONG_TOKEN: &str = "the API server answered 401";

/// The administrator's kubeconfig, to be changed.
pub fn admin(stage: &Stage) -> Value {
    read(&stage.kubeconfig).remove(0)
}

pub fn port(stage: &Stage) -> u16 {
    let kubeconfig = admin(stage);
    let url = kubeconfig["clusters"][0]["cluster"]["server"].as_str();
    url.unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

fn as_user(stage: &Stage, user: Value) -> String {
    let mut kubeconfig = admin(stage);
    kubeconfig["users"][0]["user"] = user;
    kubeconfig.to_string()
}

pub fn the_kubeconfig_is_chosen_in_kubectls_order(stage: &Stage) {
    let (good, home) = (&stage.kubeconfig, Folder::new());
    let bad = home.write(".kube/config", as_user(stage, json!({"token": "wrong"})));
    let at_home = || {
        let mut command = live();
        command.env("HOME", home.0.path());
        command
    };
    assert_fails(&run(&mut at_home(), ""), WRONG_TOKEN);
    assert_eq!(run(at_home().env("KUBECONFIG", good), "").code, 0);
    let flag = format!("--kubeconfig={}", good.display());
    assert_eq!(check(&bad, &[&flag], &[]).code, 0);

    // In a list, the first to set something wins, and a missing file is skipped.
    let missing = home.0.path().join("missing");
    let blank = home.write("blank", "current-context: ''");
    let list = |files: [_; 4]| {
        run(
            live().env("KUBECONFIG", env::join_paths(files).unwrap()),
            "",
        )
    };
    assert_eq!(list([&missing, &blank, good, &bad]).code, 0);
    assert_fails(&list([&missing, &blank, &bad, good]), WRONG_TOKEN);

    assert_fails(&check(&missing, &[], &[]), "not in a cluster");
    assert_fails(&check(&blank, &[], &[]), "has no current context");
    assert_fails(
        &run(live().arg("--kubeconfig").arg(&missing), ""),
        "missing: No such file",
    );
    let broken = home.write("broken", "users:\n- {name: a, user: {token: hunter2}\n");
    let output = check(&broken, &[], &[]);
    assert_fails(&output, "broken: line ");
    assert!(!output.stderr.contains("hunter2"));
}

/// The pod's files are at a fixed path, which a private mount namespace provides.
pub fn the_pods_account_comes_last(stage: &Stage) {
    const AS_IN_A_POD: &str = r#"
        mount -t tmpfs none /var/run
        mkdir -p /var/run/secrets/kubernetes.io
        ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount
        exec "$@""#;
    let (kubeconfig, files) = (admin(stage), Folder::new());
    let text = |pointer| kubeconfig.pointer(pointer).unwrap().as_str().unwrap();
    let ca = BASE64_STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data"));
    files.write("ca.crt", ca.unwrap());
    files.write("token", text("/users/0/user/token"));
    files.write("namespace", "flink");
    let in_pod = |words: &[&str], kubeconfig: &Path| {
        let mut command = Command::new("unshare");
        command.env_clear().envs([
            ("PATH", env::var("PATH").unwrap()),
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1".into()),
            ("KUBERNETES_SERVICE_PORT", port(stage).to_string()),
        ]);
        command.env("KUBECONFIG", kubeconfig);
        command.args(["--map-root-user", "--mount", "sh", "-ec", AS_IN_A_POD]);
        command.arg(files.0.path()).args(words);
        command
    };
    let (none, program) = (
        files.0.path().join("none"),
        env!("CARGO_BIN_EXE_flink-admission"),
    );
    let probe = in_pod(&["true"], &none).status();
    assert!(
        probe.is_ok_and(|it| it.success()),
        "unshare cannot make a mount namespace"
    );

    let nowhere = job("orders", "metadata: {namespace: null}").to_string();
    let check = [program, "check", "--live", "-"];
    assert_contains(
        &run(&mut in_pod(&check, &none), &nowhere).stdout,
        &["ServiceAccount flink/flink does not exist"],
    );
    let bad = files.write("bad", as_user(stage, json!({"token": "wrong"})));
    assert_fails(&run(&mut in_pod(&check, &bad), ""), WRONG_TOKEN);

    // The server gets as far as its certificate, so it has not looked at the kubeconfig.
    let broken = files.write("broken", "[");
    assert_fails(
        &run(&mut in_pod(&[program, "serve"], &broken), ""),
        "--tls-cert",
    );
}

pub fn the_context_gives_the_namespace(stage: &Stage) {
    let (mut kubeconfig, folder) = (admin(stage), Folder::new());
    let team = json!({"name": "team", "context": {"cluster": "test", "user": "test", "namespace": "flink"}});
    kubeconfig["contexts"].as_array_mut().unwrap().push(team);
    let file = folder.write("kubeconfig", kubeconfig.to_string());
    let nowhere = [job("orders", "metadata: {namespace: null}")];
    for (args, account) in [
        (&["-"][..], "default/flink"),
        (&["-", "--context=team"], "flink/flink"),
        (&["-", "--context=team", "-n", "other"], "other/flink"),
    ] {
        let missing = format!("ServiceAccount {account} does not exist");
        assert_contains(&check(&file, args, &nowhere).stdout, &[&missing]);
    }
    assert_fails(
        &check(&file, &["--context=tema"], &[]),
        "no context `tema`; the nearest is `team`",
    );
    assert_fails(
        &run(binary().args(["check", "--context=team", "-"]), ""),
        "--live",
    );

    // An audit is of every namespace all the same.
    let elsewhere = job("elsewhere", "metadata: {namespace: default}");
    stage.api.create(&elsewhere).ok();
    let audit = check(&file, &["--context=team"], &[]);
    assert_contains(&audit.stdout, &["FlinkDeployment default/elsewhere"]);
    stage.api.delete(&harness::path_of(&elsewhere)).ok();
}

pub fn a_plugin_gives_the_credentials(stage: &Stage) {
    let version = "client.authentication.k8s.io/v1";
    let token = &admin(stage)["users"][0]["user"]["token"];
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    let with = |command: &str, script: &str| {
        let exec = json!({
            "apiVersion": version, "command": command, "args": ["-c", script],
            "env": [{"name": "CREDENTIAL", "value": credential.to_string()}],
            "interactiveMode": "Never", "provideClusterInfo": true,
        });
        let folder = Folder::new();
        let file = folder.write("kubeconfig", as_user(stage, json!({"exec": exec})));
        check(&file, &[], &[])
    };
    let script = r#"case $KUBERNETES_EXEC_INFO in *127.0.0.1*) printf %s "$CREDENTIAL" ;; esac"#;
    let output = with("/bin/sh", script);
    assert_eq!(output.code, 0, "{output:?}");

    let output = with("/bin/sh", "echo log in first >&2; exit 3");
    assert_fails(&output, "plugin failed with exit status: 3. log in first");
    assert!(!output.stderr.contains(token.as_str().unwrap()));
    assert_fails(&with("./absent", ""), "`exec` command cannot be run");
}
