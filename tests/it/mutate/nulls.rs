//! Nulls go, and nothing else changes.

use json_patch::PatchOperation;
use proptest::{collection, prelude::*};
use serde_json::{Value, json};

use super::{seeded, server};
use crate::support::{assert_contains, changed, deployment, review, sample};

fn any_map() -> impl Strategy<Value = Value> {
    let key = || "[ab/~01.é\"-]{0,3}";
    let leaf = prop_oneof![
        3 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => prop::num::f64::NORMAL.prop_map(Value::from),
        1 => "(null)?.{0,2}".prop_map(Value::from),
    ];
    let value = leaf.prop_recursive(5, 40, 5, move |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            collection::btree_map(key(), inner, 0..5).prop_map(Value::from_iter),
        ]
    });
    collection::btree_map(key(), value, 0..5).prop_map(Value::from_iter)
}

/// The plainest statement of what is wanted.
fn stripped(value: &Value) -> Value {
    match value {
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(stripped)
            .collect(),
        Value::Object(map) => map
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, stripped(value)))
            .collect(),
        other => other.clone(),
    }
}

#[test]
fn a_patch_leaves_no_null_changes_nothing_else_and_needs_no_second() {
    let server = server("");
    let kinds = prop::sample::select(
        &[
            "FlinkDeployment",
            "FlinkSessionJob",
            "FlinkStateSnapshot",
            "FlinkBlueGreenDeployment",
        ][..],
    );
    let property = |(kind, field, spec, status): (&str, &str, Value, Value)| {
        let mut object = changed(deployment(""), &format!("kind: {kind}"));
        (
            object["spec"],
            object["status"],
            object["metadata"]["other"],
        ) = (spec, status, Value::Null);
        let route = if field == "status" {
            "request: {operation: UPDATE, subResource: status}"
        } else {
            ""
        };
        let review_of = |object: &Value| changed(review(object, None), route);

        let patch = server.ask("/mutate", &review_of(&object)).patch();
        prop_assert!(
            patch
                .iter()
                .all(|step| matches!(step, PatchOperation::Remove(_))),
            "{patch}"
        );
        let mut expected = object.clone();
        expected[field] = stripped(&object[field]);
        json_patch::patch(&mut object, &patch).unwrap();
        prop_assert_eq!(&object, &expected);
        prop_assert!(
            server
                .ask("/mutate", &review_of(&object))
                .patch()
                .is_empty()
        );
        Ok(())
    };
    seeded(400)
        .run(
            &(
                kinds,
                prop::sample::select(&["spec", "status"][..]),
                any_map(),
                any_map(),
            ),
            property,
        )
        .unwrap();
}

#[test]
fn an_update_that_differs_only_in_nulls_keeps_the_stored_spec() {
    let server = server("");
    let property = |spec: Value| {
        let with = |spec: &Value| {
            let mut object = deployment("metadata: {namespace: restricted}");
            object["spec"]["podTemplate"] = json!({"spec": {"other": spec}});
            object
        };
        let (bare, with_nulls) = (with(&stripped(&spec)), with(&spec));
        for (new, stored) in [(&with_nulls, &bare), (&bare, &with_nulls)] {
            prop_assert_eq!(&server.mutated(&review(new, Some(stored))), stored);
            prop_assert!(
                server
                    .ask("/validate", &review(new, Some(stored)))
                    .denial()
                    .is_none()
            );
        }
        Ok(())
    };
    seeded(100).run(&any_map(), property).unwrap();
}

#[test]
fn one_warning_names_the_paths() {
    let answer = server("").ask("/mutate", &sample("deployment-status-nulls"));
    assert_eq!(
        answer.warnings(),
        "[spec/nulls] status: Removed nulls: error, jobStatus.jobId, jobStatus.state. Fix: Leave out what has no value.\n"
    );
}

#[test]
fn a_null_argument_is_denied_together_with_all_else() {
    let object = deployment(
        "spec: {job: {args: [a, null]}, podTemplate: {spec: {containers: [{name: b, command: [null]}]}}}",
    );
    assert_contains(
        server("")
            .ask("/mutate", &review(&object, None))
            .denial()
            .unwrap(),
        &[
            "[spec/null-argument] spec.job.args[1]: This argument is null, and dropping it would shift",
            "[spec/null-argument] spec.podTemplate.spec.containers[0].command[0]",
            "[pod/image]",
        ],
    );
}
