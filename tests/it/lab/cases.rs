//! The cases in `tests/cases`, each through `check` and `plan`. The README there describes their keys.

use std::path::Path;

use harness::{read, repository, upstream};
use serde_json::{Value, json};

use crate::{
    rbac::objects::stream,
    support::{Folder, binary, run},
};

#[test]
fn every_case_gets_its_verdict_from_its_rule() {
    let chart = upstream("charts/1.15.0-watch-flink.yaml");
    let mut wrong = Vec::new();
    for file in ["options", "field", "refusals", "pods", "updates"] {
        let cases = load(file);
        assert!(cases.as_object().unwrap().len() > 5);
        for (name, case) in cases.as_object().unwrap() {
            let findings = findings(case, &chart);
            if case["plan"].is_array() {
                let planned = planned(case, &chart);
                if planned != case["plan"] {
                    wrong.push(format!(
                        "{file}/{name}: wanted {}, got {planned}",
                        case["plan"]
                    ));
                }
            }
            if !is_right(case, &findings) {
                wrong.push(format!(
                    "{file}/{name}: wanted {} {}, got {findings:?}",
                    case["want"], case["rule"]
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn is_right(case: &Value, findings: &[(String, String)]) -> bool {
    let denies = findings.iter().any(|(severity, _)| severity == "deny");
    let worst = if denies { "deny" } else { "warn" };
    let is_by_its_rule = findings
        .iter()
        .any(|(severity, rule)| severity == worst && case["rule"] == *rule);
    match case["want"].as_str().unwrap() {
        "deny" => denies && is_by_its_rule,
        "warn" => !denies && is_by_its_rule,
        "finding" => is_by_its_rule,
        "admit" => !denies,
        "nothing" => findings.is_empty(),
        other => panic!("`{other}` is no verdict"),
    }
}

/// The severity and the rule of each finding.
fn findings(case: &Value, chart: &Path) -> Vec<(String, String)> {
    let (stored, applied) = if case["before"].is_object() {
        let (stored, applied) = update(case);
        let reviews = reviews(&stored, applied);
        (stored, reviews)
    } else {
        (Vec::new(), resources(case))
    };
    let report = ask(case, chart, ["check", "--cluster-state"], &stored, &applied);
    let text = |finding: &Value, field| finding[field].as_str().unwrap().to_owned();
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| (text(finding, "severity"), text(finding, "rule")))
        .collect()
}

/// The effect and the state that `plan` gives for the job.
fn planned(case: &Value, chart: &Path) -> Value {
    let (stored, applied) = update(case);
    let plan = ask(case, chart, ["plan", "--base"], &stored, &applied);
    let mut changes = plan["changes"].as_array().unwrap().iter();
    let job = changes
        .find(|change| change["kind"] == applied.last().unwrap()["kind"])
        .unwrap();
    json!([job["effect"], job["state"]])
}

/// `flag` is how the command takes what is stored.
fn ask(
    case: &Value,
    chart: &Path,
    [name, flag]: [&str; 2],
    stored: &[Value],
    applied: &[Value],
) -> Value {
    let directory = Folder::new();
    let write = |name, documents: &[Value]| directory.write(name, stream(documents));
    let operator = json!({"namespace": "flink-operator", "serviceAccount": "flink-operator", "version": "1.15.0", "defaults": "none"});
    let config = json!({"operators": [merged(operator, &case["operator"])]});
    let mut command = binary();
    command
        .args([name, "--output=json"])
        .arg(write("job.yaml", applied));
    command.arg("--config").arg(write("config.yaml", &[config]));
    command.arg("--cluster-state").arg(chart);
    command
        .arg("--cluster-state")
        .arg(write("cluster.yaml", &cluster(case)));
    command.arg(flag).arg(write("stored.yaml", stored));
    let output = run(&mut command, "");
    assert!(output.code <= 1, "{case}\n{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

/// The stored resources of a case with `before`, and what its `edit` makes of them.
fn update(case: &Value) -> (Vec<Value>, Vec<Value>) {
    let before = overlaid(load("stateful"), &case["before"]);
    let applied = resources(&overlaid(before.clone(), &case["edit"]));
    let mut stored = resources(&before);
    for resource in &mut stored {
        let recorded = json!({"spec": resource["spec"]}).to_string();
        resource["status"] = json!({
            "jobManagerDeploymentStatus": "READY", "jobStatus": {"state": "RUNNING", "jobId": "0123"},
            "reconciliationStatus": {"state": "DEPLOYED", "lastReconciledSpec": recorded, "lastStableSpec": recorded},
        });
    }
    let status = &mut stored.last_mut().unwrap()["status"];
    *status = merged(status.take(), &case["status"]);
    (stored, applied)
}

/// One for each resource that changes.
fn reviews(stored: &[Value], applied: Vec<Value>) -> Vec<Value> {
    let review = |(mut new, old): (Value, &Value)| {
        new["status"] = old["status"].clone();
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": "UPDATE", "namespace": "flink", "object": new, "oldObject": old,
            "kind": {"group": "flink.apache.org", "version": "v1beta1", "kind": old["kind"]},
        }})
    };
    let pairs = applied.into_iter().zip(stored);
    pairs
        .filter(|(new, old)| new["spec"] != old["spec"])
        .map(review)
        .collect()
}

/// Like [`merged`], but a null stays, to remove its key from `base.yaml` too.
fn overlaid(mut case: Value, change: &Value) -> Value {
    let (true, Some(fields)) = (case.is_object(), change.as_object()) else {
        return change.clone();
    };
    for (key, value) in fields {
        case[key] = overlaid(case[key].take(), value);
    }
    case
}

fn resources(case: &Value) -> Vec<Value> {
    let mut spec = json!({"flinkConfiguration": case.get("options").unwrap_or(&json!({}))});
    if let Some(release) = case["flink"].as_str() {
        spec["image"] = format!("flink:{release}").into();
        spec["flinkVersion"] = format!("v{}", release.replace('.', "_")).into();
    }
    if case["pod"].is_object() || case["main"].is_object() {
        let main = merged(json!({"name": "flink-main-container"}), &case["main"]);
        spec["podTemplate"]["spec"] = merged(json!({"containers": [main]}), &case["pod"]);
    }
    let mut deployment = merged(
        load("base"),
        &json!({"metadata": {"annotations": case["annotations"]}, "spec": spec}),
    );
    deployment["spec"] = merged(deployment["spec"].take(), &case["spec"]);
    if case["session"].is_null() {
        return vec![deployment];
    }
    let mut job = deployment["spec"]
        .as_object_mut()
        .unwrap()
        .remove("job")
        .unwrap();
    job["jarURI"] = "https://jars.example.org/job.jar".into();
    let session_job = json!({
        "apiVersion": deployment["apiVersion"], "kind": "FlinkSessionJob",
        "metadata": {"name": "totals", "namespace": "flink"},
        "spec": merged(json!({"deploymentName": "orders", "job": job}), &case["session"]),
    });
    vec![deployment, session_job]
}

fn cluster(case: &Value) -> Vec<Value> {
    let room = json!({"cpu": "2", "memory": "24Gi", "pods": "110"});
    let node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "node", "labels": {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}},
        "status": {"allocatable": room, "capacity": room},
    });
    let labels = json!({"pod-security.kubernetes.io/enforce": case["level"].as_str().unwrap_or("privileged")});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flink", "labels": labels}});
    let own = case["cluster"].as_array().into_iter().flatten();
    let own = own.map(|object| merged(json!({"metadata": {"namespace": "flink"}}), object));
    [node, namespace].into_iter().chain(own).collect()
}

fn load(name: &str) -> Value {
    read(repository(&format!("tests/cases/{name}.yaml"))).remove(0)
}

/// `base` with a merge patch applied to it, if there is one.
fn merged(mut base: Value, patch: &Value) -> Value {
    if !patch.is_null() {
        json_patch::merge(&mut base, patch);
    }
    base
}
