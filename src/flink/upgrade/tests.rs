//! The model beside recorded answers of the real reconciler, and on what that was not asked.

use std::{fs, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{History, Prediction};
use crate::{
    flink::{Defaults, EffectiveSpec, Identity, Kind, Status, release},
    yaml,
};

fn predict(
    kind: Kind,
    spec: &Value,
    cluster: &Value,
    status: &Status,
    version: &str,
) -> Prediction {
    let identity = Identity {
        kind,
        namespace: "flink",
        name: "orders",
    };
    let releases = version.parse().unwrap_or(release::UNKNOWN);
    let spec = EffectiveSpec::new(
        identity,
        spec,
        Some(cluster),
        Some(Defaults::NONE),
        releases,
    );
    let history = History::of(status, status.last_reconciled_spec().map(Arc::new));
    Prediction::of(&spec, history.as_ref())
}

fn words(prediction: &Prediction) -> String {
    format!("{} {}", json!(prediction.effect), json!(prediction.state)).replace('"', "")
}

/// The effect and the state for a question to `tests/oracle/Reconciler.java`.
pub fn predicted(case: &Value, version: &str) -> String {
    let kind = Kind::named(case["kind"].as_str().unwrap()).unwrap();
    let status = Status::deserialize(&case["status"]).unwrap();
    words(&predict(
        kind,
        &case["spec"],
        &case["cluster"],
        &status,
        version,
    ))
}

/// `stuck` has to be right. Any other effect with an unknown state may turn out to be stuck.
pub fn disagreement(case: &Value, version: &str) -> Option<String> {
    let (ours, real) = (predicted(case, version), case["outcome"].as_str().unwrap());
    let agrees = match ours.strip_suffix("unknown") {
        Some(effect) => real.starts_with(effect) || real.starts_with("stuck"),
        None => ours == real,
    };
    (!agrees).then(|| format!("{ours}, not {real}: {case}"))
}

#[test]
fn the_model_agrees_with_the_recorded_answers() {
    for version in ["1.7.0", "1.15.0"] {
        let file =
            harness::repository(&format!("tests/fixtures/operator/upgrades-{version}.jsonl"));
        let text = fs::read_to_string(file).unwrap();
        assert!(text.lines().count() > 50);
        for line in text.lines() {
            assert_eq!(
                disagreement(&serde_json::from_str(line).unwrap(), version),
                None
            );
        }
    }
}

/// An edit to a manifest that has no status. Both are merged into a job in `savepoint` mode.
fn between_files(kind: Kind, before: &str, edit: &str, version: &str) -> Prediction {
    let mut spec =
        json!({"image": "a", "flinkVersion": "v1_18", "job": {"upgradeMode": "savepoint"}});
    let [old, new] = [before, edit].map(|patch| {
        json_patch::merge(&mut spec, &yaml::parse(&format!("{{{patch}}}")).unwrap());
        match kind {
            Kind::BlueGreen => json!({"template": {"spec": spec}}),
            _ => spec.clone(),
        }
    });
    predict(
        kind,
        &new,
        &Value::Null,
        &Status::healthy(kind, &old),
        version,
    )
}

#[test]
fn a_base_with_no_status_is_taken_as_healthy() {
    use Kind::{BlueGreen, Deployment};
    let (suspended, running) = ("job: {state: suspended}", "job: {state: running}");
    #[rustfmt::skip]
    let cases = [
        (Deployment, "", "", "none kept"),
        (Deployment, "", "image: b", "restart savepoint"),
        (Deployment, "", suspended, "suspend savepoint"),
        (Deployment, suspended, running, "resume savepoint"),
        (Deployment, "job: {state: suspended, upgradeMode: last-state}", running, "resume checkpoint"),
        (Deployment, "", "mode: standalone", "stuck unknown"),
        (Deployment, "flinkVersion: v2_2", "flinkVersion: v1_20", "stuck unknown"),
        (Deployment, "", "flinkConfiguration: {pipeline.max-parallelism: 128}", "restart savepoint"),
        (Deployment, "", "flinkConfiguration: {pipeline.max-parallelism: 256}", "restart unknown"),
        (BlueGreen, "", "flinkConfiguration: {job.autoscaler.enabled: true}", "none kept"),
        (BlueGreen, "job: {upgradeMode: last-state}", "image: b", "restart savepoint"),
        (BlueGreen, "", "image: b, job: {upgradeMode: null}", "restart empty"),
        (BlueGreen, "", "image: b, job: {upgradeMode: null, initialSavepointPath: a}", "restart named"),
        (BlueGreen, "", "job: {savepointRedeployNonce: 1, initialSavepointPath: a}", "restart named"),
        (BlueGreen, "", suspended, "suspend savepoint"),
        (BlueGreen, suspended, running, "resume savepoint"),
    ];
    for (kind, before, edit, expected) in cases {
        let prediction = between_files(kind, before, edit, "1.15.0");
        assert_eq!(words(&prediction), expected, "{kind:?}: {before} to {edit}");
        assert_eq!(
            prediction.reasons.is_empty(),
            !expected.ends_with("unknown")
        );
    }
}

#[test]
fn the_causes_are_the_fields_that_the_operator_acts_on() {
    let edit = "image: b, job: {upgradeMode: last-state}, flinkConfiguration: {a: b, job.autoscaler.enabled: true}";
    let causes = between_files(Kind::Deployment, "", edit, "1.15.0").causes;
    let causes: Vec<_> = causes.iter().map(ToString::to_string).collect();
    assert_eq!(causes, ["spec.image", "spec.flinkConfiguration.a"]);
}

#[test]
fn releases_that_differ_leave_the_state_unknown() {
    let prediction = between_files(
        Kind::Deployment,
        "job: {upgradeMode: last-state}",
        "image: b",
        "",
    );
    assert_eq!(words(&prediction), "restart unknown");
    assert_eq!(
        prediction.reasons[0].to_string(),
        "The outcome depends on the operator's release; set `operators[].version`."
    );
}

#[test]
fn a_session_job_shares_the_fate_of_its_cluster() {
    let with_ha = "job: null, flinkConfiguration: {high-availability.type: kubernetes}";
    for (before, job, version, expected) in [
        (
            with_ha,
            json!({"upgradeMode": "savepoint"}),
            "1.15.0",
            "restart checkpoint",
        ),
        (
            "job: null",
            json!({"upgradeMode": "savepoint"}),
            "1.15.0",
            "stuck unknown",
        ),
        (
            "job: null",
            json!({"state": "suspended"}),
            "1.15.0",
            "none kept",
        ),
        ("job: null", json!({}), "1.15.0", "restart empty"),
        ("job: null", json!({}), "1.7.0", "stuck unknown"),
    ] {
        let cluster = between_files(Kind::Deployment, before, "image: b", version);
        let prediction = cluster.for_session_job(&json!({"job": job}), version.parse().unwrap());
        assert_eq!(words(&prediction), expected, "{before} {job} {version}");
    }
}

#[test]
fn only_the_deletion_of_a_snapshot_leaves_a_job_its_state() {
    assert_eq!(
        words(&Prediction::of_deletion(Kind::Deployment)),
        "delete empty"
    );
    assert_eq!(
        words(&Prediction::of_deletion(Kind::Snapshot)),
        "delete kept"
    );
}
