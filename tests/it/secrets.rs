//! No output has any part of a secret that is planted in a resource. The engine's tests look at the
//! audit's Events.

use harness::secrets::{leaks, originals};
use serde_json::Value;

use crate::support::{Folder, assert_contains, binary, deployment, run};

const CONFIG: &str = "operators: [{version: 1.15.0, defaults: none}]";

/// Enough of a cluster for the rules on Pod Security, references and nodes to speak. All is allowed.
const CLUSTER: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: flink, namespace: flink}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: flink-operator, namespace: flink-operator}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all},
 rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all},
 roleRef: {kind: ClusterRole, name: all}, subjects: [{kind: Group, name: 'system:serviceaccounts'}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: flink, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: one, namespace: flink}, stringData: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: two, namespace: flink}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hadoop, namespace: flink}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}
---
{apiVersion: v1, kind: Node, metadata: {name: node, labels: {a: b, c: d}},
 status: {allocatable: {cpu: '8', memory: 64Gi, ephemeral-storage: 64Gi, pods: '9', nvidia.com/gpu: '1'}}}
";

#[track_caller]
fn assert_no_leak(output: &str) {
    let leaks = leaks(output);
    let first = &leaks[..leaks.len().min(30)];
    assert!(
        leaks.is_empty(),
        "{} lines leak:\n{}",
        leaks.len(),
        first.join("\n")
    );
}

/// Both of its streams.
fn check(form: &str, input: &str) -> String {
    let folder = Folder::new();
    let mut command = binary();
    command.args(["check", "--output", form]);
    command.arg(folder.write("jobs.yaml", input));
    command
        .arg("--config")
        .arg(folder.write("config.yaml", CONFIG));
    command
        .arg("--cluster-state")
        .arg(folder.write("cluster.yaml", CLUSTER));
    let output = run(&mut command, "");
    output.stdout + &output.stderr
}

/// In block style, since source lines are shown only of that.
fn yaml<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    let document = |object| format!("---\n{}", serde_saphyr::to_string(object).unwrap());
    objects.into_iter().map(document).collect()
}

#[test]
fn the_resources_are_judged_in_full_before_a_secret_is_planted() {
    let output = check("text", &yaml(&originals()));
    assert_contains(&output, &["5 resources checked: 0 denials, 0 warnings"]);
}

#[test]
fn a_bare_secret_in_an_option_a_label_or_the_name_of_a_secret_is_not_repeated() {
    let object = deployment(
        "spec: {flinkConfiguration: {kubernetes.jobmanager.labels: 'owner:qzj qzj'}, \
         podTemplate: {metadata: {labels: {name: qzj+qzj}}, spec: {imagePullSecrets: [{name: Qzj_qzj}], \
         containers: [{name: flink-main-container, envFrom: [{secretRef: {name: Qzj_qzj}}]}]}}}",
    );
    let output = check("text", &yaml([&object]));
    assert_no_leak(&output);
    assert_contains(
        &output,
        &["the `owner` label is `******`", "whose name is not valid"],
    );
}

#[test]
fn explain_repeats_no_secret() {
    for name in ["s3.secret-key=qzjqzj", "https://bot:qzj,qzj@host"] {
        let output = run(binary().args(["explain", name]), "");
        assert_contains(&output.stderr, &["there is no rule or option"]);
        assert_no_leak(&(output.stdout + &output.stderr));
    }
}

#[test]
fn ordinary_images_paths_names_and_sizes_are_still_shown() {
    let object = deployment(
        "spec: {image: 'registry.test:5000/Team/job:latest@sha256:00ff', serviceAccount: Job_Runner, \
         jobManager: {resource: {memory: 2 gigs}}, job: {jarURI: 'local://opt/flink/job.jar'}}",
    );
    assert_contains(
        &check("text", &yaml([&object])),
        &[
            "`registry.test:5000/Team/job:latest@sha256:00ff`",
            "`Job_Runner`",
            "`2 gigs`",
            "`opt`",
        ],
    );
}

/// Too slow for `make test`, where the engine's own test judges the same planted secrets.
#[cfg(feature = "lab")]
mod lab {
    use harness::{eventually, secrets::planted};
    use serde_json::json;

    use super::*;
    use crate::support::{Server, review};

    #[test]
    fn check_repeats_no_secret_as_text() {
        let output = check("text", &yaml(&planted()));
        assert_no_leak(&output);
        assert_contains(
            &output,
            &[
                "[pod/metadata]",
                "[plugins/invalid]",
                "[reference/missing]",
                "[node/fit]",
            ],
        );
    }

    #[test]
    fn check_repeats_no_secret_in_the_other_forms() {
        // They have the words of the text, less its source lines, so each gets a share.
        let planted = planted();
        for (share, form) in ["json", "sarif", "github"].into_iter().enumerate() {
            let output = check(form, &yaml(planted.iter().skip(share).step_by(3)));
            assert_no_leak(&output);
            assert_contains(&output, &["pod/metadata", "spec/name"]);
        }
    }

    #[test]
    fn plan_repeats_no_secret() {
        let (folder, planted) = (Folder::new(), planted());
        for (share, form) in ["text", "json", "markdown"].into_iter().enumerate() {
            let mut command = binary();
            command.args(["plan", "--output", form]);
            command.arg(folder.write("new.yaml", yaml(planted.iter().skip(share).step_by(3))));
            command
                .arg("--base")
                .arg(folder.write("old.yaml", yaml(&originals())));
            let output = run(&mut command, "");
            assert_no_leak(&(output.stdout.clone() + &output.stderr));
            assert_contains(&output.stdout, &["spec.image"]);
        }
    }

    #[test]
    fn the_webhook_neither_repeats_nor_logs_a_secret() {
        let server = Server::offline(CONFIG, CLUSTER);
        let mut answers = Vec::new();
        let last = deployment("metadata: {name: the.last}");
        for object in planted().iter().chain([&last]) {
            for route in ["/mutate", "/validate"] {
                let mut answer = server.ask(route, &review(object, None)).0;
                // It goes into the object, which has the secret already.
                answer["patch"].take();
                answers.push(answer.to_string());
            }
        }
        let answers = answers.join("\n");
        assert_no_leak(&answers);
        assert_contains(&answers, &["Forbidden", "warnings", "auditAnnotations"]);
        let log = eventually("the last request's line in the log", || {
            let log = format!("{:#}", json!(server.log()));
            log.contains("the.last").then_some(log)
        });
        assert_no_leak(&log);
    }
}
