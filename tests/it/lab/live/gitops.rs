//! Tools that apply the same manifest again and again see no drift, and are not locked out.

use std::slice;

use harness::{Release, eventually, path_of};
use reqwest::Method;
use serde_json::Value;

use super::stage::{Stage, job};
use crate::{
    rbac::objects::account,
    support::{assert_contains, changed},
};

const OWN_TEMPLATE: &str = "
    spec:
      podTemplate:
        metadata: {labels: {team: data}}
        spec: {containers: [{name: flink-main-container, env: [{name: A, value: b}]}]}";

pub fn applying_again_changes_nothing(stage: &Stage) {
    let _server = stage.serve("operators: [{}]");
    for (side, flags) in [("client", ""), ("server", "--server-side")] {
        for (shape, template) in [("bare", ""), ("templated", OWN_TEMPLATE)] {
            println!("{side} side, {shape}");
            annotate_and_take_off(stage, flags, &job(&format!("{side}-{shape}"), template));
        }
    }
}

fn annotate_and_take_off(stage: &Stage, flags: &str, plain: &Value) {
    let kubectl = |command: &str, object: &Value| {
        let output = stage.kubectl(&format!("{command} {flags}"), slice::from_ref(object));
        assert_eq!(output.code, 0, "{output:?}");
        stage.api.get(&path_of(plain)).ok()
    };
    let apply = |object: &Value| kubectl("apply --validate=false", object);
    let asking_for = |plugins: &str| {
        changed(
            plain.clone(),
            &format!("metadata: {{annotations: {{flink-admission/plugins: '{plugins}'}}}}"),
        )
    };
    let carrying = |plugins: &str| {
        let keys = format!(
            "labels: {{flink-admission/inject: 'true'}}, annotations: {{flink-admission/plugins: '{plugins}', \
             flink-admission/format: '2', flink-admission/carried: 'flink-admission/inject,flink-admission/plugins'}}"
        );
        changed(
            plain.clone(),
            &format!("spec: {{podTemplate: {{metadata: {{{keys}}}, spec: {{}}}}}}"),
        )["spec"]
            .take()
    };

    let (manifest, carried) = (asking_for("s3-fs-presto"), carrying("s3-fs-presto"));
    let created = apply(&manifest);
    assert_eq!(created["spec"], carried);
    let again = apply(&manifest);
    assert_eq!(
        (&again["metadata"]["generation"], &again["spec"]),
        (&1.into(), &carried)
    );
    if stage.release == Release::Current {
        assert_eq!(again, created);
        kubectl("diff", &manifest);
    }

    assert_eq!(
        apply(&asking_for("gs-fs-hadoop"))["spec"],
        carrying("gs-fs-hadoop")
    );
    assert_eq!(apply(plain)["spec"], plain["spec"]);

    // A replace sends the spec without our keys.
    let before = apply(&manifest);
    let mut replacement = manifest;
    replacement["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
    let replaced = stage.api.put(&path_of(plain), &replacement).ok();
    assert_eq!(
        (&replaced["metadata"]["generation"], &replaced["spec"]),
        (&4.into(), &carried)
    );
}

pub fn an_accounts_dry_run_is_not_denied_for_the_clusters_state(stage: &Stage) {
    let _server = stage.serve("dryRun: enforce\noperators: [{defaults: none}]");
    stage
        .api
        .apply(&account("flink/flux", &["* flinkdeployments"]));
    let flux = stage.api.as_account("flink", "flux");
    eventually("its Role", || {
        flux.get(&path_of(&job("absent", "")))
            .status
            .eq(&404)
            .then_some(())
    });
    let apply = |object: &Value, query: &str| {
        let path = format!("{}?fieldManager=flux{query}", path_of(object));
        flux.send(Method::PATCH, &path, "application/apply-patch+yaml", object)
    };

    let early = job("early", "spec: {serviceAccount: in-the-same-apply}");
    let dry_run = apply(&early, "&dryRun=All");
    if stage.release == Release::Current {
        assert_contains(
            &dry_run.warnings.concat(),
            &["[rbac/service-account]", "this is a dry run"],
        );
    }
    dry_run.ok();
    assert_contains(&apply(&early, "").refused(403), &["[rbac/service-account]"]);
    // `dryRun: enforce` holds for a user, and still not for a ServiceAccount.
    assert_contains(
        &stage.api.dry_run(&early).refused(403),
        &["[rbac/service-account]"],
    );

    let small = changed(early, "spec: {taskManager: {resource: {memory: 768m}}}");
    assert_contains(&apply(&small, "&dryRun=All").refused(403), &["[memory/"]);
}
