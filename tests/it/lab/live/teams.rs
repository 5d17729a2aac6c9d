//! Settings by namespace, and the house rules of `examples/policies`.

use harness::{eventually, files_in, path_of, read, repository};
use serde_json::json;

use super::stage::{Stage, job};
use crate::support::assert_contains;

pub fn a_label_moves_a_team_from_warnings_to_denials(stage: &Stage) {
    let server = stage.serve("mode: warn\noverrides: [{namespaceSelector: {matchLabels: {flink: enforced}}, mode: enforce}]");
    let faulty = job("orders", "spec: {job: {parallelism: 0}}");
    assert_contains(
        &stage.api.dry_run(&faulty).warnings.concat(),
        &["Would be denied: [size/replicas]"],
    );
    stage
        .api
        .merge_patch(
            "/api/v1/namespaces/flink",
            &json!({"metadata": {"labels": {"flink": "enforced"}}}),
        )
        .ok();
    let denial = eventually("the label", || {
        let reply = stage.api.dry_run(&faulty);
        (!reply.is_ok()).then(|| reply.refused(403))
    });
    assert_contains(&denial, &["[size/replicas]"]);
    drop(server);
    stage.unregister();
}

pub fn house_rules_deny_new_faults_and_trap_no_job(stage: &Stage) {
    const GOOD: &str = "spec: {image: registry.example.org/orders, job: {upgradeMode: savepoint}, \
                        flinkConfiguration: {high-availability.type: kubernetes}}";
    let earlier = job("earlier", "");
    stage.api.create(&earlier).ok();
    let policies: Vec<_> = files_in(repository("examples/policies"))
        .into_iter()
        .flat_map(read)
        .collect();
    assert_eq!(stage.kubectl("apply", &policies).code, 0);
    stage
        .api
        .merge_patch(
            "/api/v1/namespaces/flink",
            &json!({"metadata": {"labels": {"tier": "production"}}}),
        )
        .ok();

    let changes = [
        (
            "spec: {image: registry.example.org.evil/orders}",
            "must come from registry.example.org",
        ),
        ("spec: {image: null}", "must come from registry.example.org"),
        ("spec: {flinkConfiguration: null}", "need high availability"),
        (
            "spec: {flinkConfiguration: {high-availability.type: NONE}}",
            "need high availability",
        ),
        ("spec: {job: {upgradeMode: null}}", "must keep their state"),
    ];
    for (change, reason) in changes {
        let faulty = job("orders", &format!("{GOOD}\n---\n{change}"));
        let denial = eventually("the policy", || {
            let reply = stage.api.dry_run(&faulty);
            (!reply.is_ok()).then(|| reply.refused(422))
        });
        assert_contains(&denial, &[reason]);
    }
    let good = job("orders", GOOD);
    stage.api.create(&good).ok();
    let worse = json!({"spec": {"job": {"upgradeMode": "stateless"}}});
    assert_contains(
        &stage.api.merge_patch(&path_of(&good), &worse).refused(422),
        &["must keep their state"],
    );
    stage
        .api
        .dry_run(&job(
            "session",
            &format!("{GOOD}\n---\nspec: {{job: null}}"),
        ))
        .ok();
    stage
        .api
        .merge_patch(
            &path_of(&earlier),
            &json!({"spec": {"job": {"state": "suspended"}}}),
        )
        .ok();
}
