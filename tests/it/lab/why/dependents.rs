//! `dependents`. No webhook ever saw these objects, so none has our label.

use serde_json::{Value, json};

use super::ask;
use crate::{
    lab::live::stage::{Stage, job},
    rbac::objects::chart,
    support::{assert_contains, changed},
};

const RESTRICTED: &str = "runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, \
                          seccompProfile: {type: RuntimeDefault}";

const EXPECTED: &str = "\
FlinkDeployment flink/plugin
  Its pods would lack the plugin `s3-fs-presto`.
FlinkDeployment flink/read-only
  Its TaskManager pods would lack a writable volume at `/opt/flink/artifacts`, `/opt/flink/log`, `/opt/flink/plugins` and `/tmp`.
FlinkDeployment strict/no-user
  Its pods would not start, since `flink-main-container` has `runAsNonRoot` and no `runAsUser`.
FlinkDeployment strict/older
  Its pods would be refused by Pod Security `restricted:latest`.
Deployment strict/flink-kubernetes-operator
  Its pods would be refused by Pod Security `restricted:latest`.
";

fn template(context: &str) -> String {
    format!(
        "podTemplate: {{spec: {{containers: [{{name: flink-main-container, securityContext: {{{context}}}}}]}}}}"
    )
}

fn strict(object: Value) -> Value {
    changed(object, "metadata: {namespace: strict}")
}

pub fn only_what_needs_injection_is_listed(stage: &Stage) {
    let operator = chart("1.15.0-watch-flink");
    let operator = operator
        .into_iter()
        .find(|object| object["kind"] == "Deployment")
        .unwrap();
    let asking = |name, annotation: &str| {
        job(
            name,
            &format!(
                "spec: {{podTemplate: {{metadata: {{annotations: {{flink-admission/{annotation}}}}}}}}}"
            ),
        )
    };
    let with_context = |name, context: &str| job(name, &format!("spec: {{{}}}", template(context)));
    stage.api.create_namespace(
        "strict",
        &json!({"pod-security.kubernetes.io/enforce": "restricted"}),
    );
    stage.api.apply(&[
        operator.clone(),
        job("plain", "{}"),
        asking("hardened", "harden: 'true'"),
        job(
            "never-carried",
            "metadata: {annotations: {flink-admission/plugins: s3-fs-presto}}",
        ),
        strict(with_context(
            "by-hand",
            &format!("runAsUser: 9999, {RESTRICTED}"),
        )),
        strict(job(
            "opted-out",
            "spec: {podTemplate: {metadata: {labels: {flink-admission/inject: 'false'}}}}",
        )),
    ]);
    let none = ask(&stage.kubeconfig, "dependents");
    assert_eq!(
        (none.code, &*none.stdout),
        (0, "No job or operator depends on injection.\n"),
        "{none:?}"
    );
    assert_contains(
        &none.stderr,
        &["FlinkDeployment flink/hardened would run, but no longer hardened"],
    );

    stage.api.apply(&[
        asking("plugin", "plugins: s3-fs-presto"),
        job(
            "read-only",
            &format!(
                "spec: {{taskManager: {{{}}}}}",
                template("readOnlyRootFilesystem: true")
            ),
        ),
        strict(with_context("no-user", RESTRICTED)),
        strict(job("older", "{}")),
        strict(operator),
    ]);
    let all = ask(&stage.kubeconfig, "dependents");
    assert_eq!((all.code, &*all.stdout), (1, EXPECTED), "{}", all.stderr);
    let one = ask(&stage.kubeconfig, "dependents -n strict");
    assert_eq!(
        one.stdout,
        EXPECTED[EXPECTED.find("FlinkDeployment strict").unwrap()..]
    );
}

pub fn a_partial_list_is_an_error(stage: &Stage) {
    assert_eq!(
        stage
            .shell("kubectl -n flink create serviceaccount nobody", "")
            .code,
        0
    );
    let nobody = stage
        .plane
        .kubeconfig(&stage.api.as_account("flink", "nobody"));

    let output = ask(&nobody, "dependents");
    assert_eq!((output.code, &*output.stdout), (2, ""));
    assert_contains(
        &output.stderr,
        &["cannot list flinkdeployments: the API server answered 403"],
    );
}
