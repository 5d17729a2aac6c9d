//! Compares the model with the operator's own reconcilers, on seeded random updates.
//!
//! `tests/oracle/Reconciler.java` also gets what no status shows, chosen at random wherever the model
//! assumes nothing about it. With `UPDATE=1`, a sample of its answers is recorded for `tests`.

use std::{collections::BTreeMap, env, fs};

use fastrand::Rng;
use harness::{Operator, repository};
use serde_json::{Value, json};

use super::tests::{disagreement, predicted};
use crate::{
    flink::{Releases, release},
    json::Lenient,
};

const SEED: u64 = 24;
const PAIRS: usize = 2500;
/// How many answers are recorded for each kind and outcome.
const RECORDED: usize = 3;

const ID: &str = "0123456789abcdef0123456789abcdef";
const HA: &str = "high-availability.type";
const OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";
const MODES: [&str; 5] = [
    "savepoint",
    "savepoint",
    "last-state",
    "last-state",
    "stateless",
];

#[test]
fn the_model_agrees_with_the_real_reconciler() {
    let operator = Operator::find();
    let version = &operator.version;
    let mut generator = Generator {
        random: Rng::with_seed(SEED),
        releases: version.parse().unwrap(),
    };
    let mut cases: Vec<_> = (0..PAIRS).map(|_| generator.case()).collect();
    let questions: Vec<_> = cases.iter().map(Value::to_string).collect();
    let answers = operator.ask_program("Reconciler.java", &questions);
    let mut by_outcome = BTreeMap::<_, Vec<_>>::new();
    for (case, answer) in cases.iter_mut().zip(answers) {
        json_patch::merge(case, &serde_json::from_str(&answer).unwrap());
        let outcome = format!("{} {}", case["kind"], predicted(case, version));
        by_outcome.entry(outcome).or_default().push(&*case);
    }
    let mut unknown = 0;
    for (outcome, cases) in &by_outcome {
        println!("{version}: {:4} {outcome}", cases.len());
        if outcome.ends_with("unknown") && !outcome.contains("stuck") {
            unknown += cases.len();
        }
    }
    let all = by_outcome.values().flatten();
    let wrong: Vec<_> = all.filter_map(|case| disagreement(case, version)).collect();
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(unknown < PAIRS / 10, "{unknown} are unknown");

    if env::var_os("UPDATE").is_some() {
        let sample = by_outcome
            .values()
            .flat_map(|cases| cases.iter().take(RECORDED));
        let lines: Vec<_> = sample.map(|case| format!("{case}\n")).collect();
        let file = repository(&format!("tests/fixtures/operator/upgrades-{version}.jsonl"));
        fs::write(file, lines.concat()).unwrap();
    }
}

struct Generator {
    random: Rng,
    releases: Releases,
}

impl Generator {
    fn case(&mut self) -> Value {
        let mut old = self.deployment();
        let mut cluster = Value::Null;
        match self.random.u8(..10) {
            0 => drop(old.make_map().remove("job")),
            1..=3 => {
                let mut job = old.make_map().remove("job").unwrap();
                job["jarURI"] = "https://jars.example.org/a.jar".into();
                let spec = json!({"deploymentName": "orders", "job": job});
                cluster = std::mem::replace(&mut old, spec);
            }
            _ => {}
        }
        let needs_ha = self.releases.all(release::REFUSES_LAST_STATE_WITHOUT_HA);
        if needs_ha && !has_ha(&old) && old["job"]["upgradeMode"] == "last-state" {
            old["job"]["upgradeMode"] = "savepoint".into();
        }
        if old["mode"] == "standalone" && old["job"].is_object() && self.one_in(2) {
            old["flinkConfiguration"]["scheduler-mode"] = "reactive".into();
        }
        let mut new = old.clone();
        for _ in 0..self.random.u8(1..=3) {
            self.edit(&mut new);
        }
        let kind = if cluster.is_null() {
            "FlinkDeployment"
        } else {
            "FlinkSessionJob"
        };
        let mut case = json!({"kind": kind, "spec": new, "cluster": cluster});
        self.add_status(&mut case, old);
        case
    }

    fn deployment(&mut self) -> Value {
        let size = json!({"resource": {"memory": "2Gi", "cpu": 1}});
        let mut spec = json!({
            "image": "a", "flinkVersion": self.pick(&["v1_17", "v1_18", "v1_18"]), "serviceAccount": "flink",
            "mode": self.pick(&["native", "native", "standalone"]), "jobManager": size, "taskManager": size,
            "job": {"jarURI": "local:///a.jar", "parallelism": 1, "upgradeMode": self.pick(&MODES)},
            "flinkConfiguration": {
                "state.checkpoints.dir": "s3://b/c", "state.savepoints.dir": "s3://b/s",
                "high-availability.storageDir": "s3://b/h", HA: self.pick(&["kubernetes", "kubernetes", "none"]),
                "jobmanager.scheduler": self.pick(&["Default", "Adaptive"]),
            },
        });
        if self.one_in(4) {
            spec["flinkConfiguration"][OVERRIDES] = format!("{ID}:2").into();
        }
        if self.one_in(6) {
            spec["restartNonce"] = 1.into();
        }
        spec
    }

    fn edit(&mut self, spec: &mut Value) {
        let option = |key: &str, value: Value| json!({"flinkConfiguration": {key: value}});
        let upgrade = |key, value: &str| {
            option(
                &format!("kubernetes.operator.job.upgrade.{key}"),
                value.into(),
            )
        };
        let mut edits = vec![
            json!({"restartNonce": 2}),
            json!({"restartNonce": null}),
            option("execution.checkpointing.timeout", "11 min".into()),
            option("parallelism.default", "3".into()),
            option(OVERRIDES, format!("{ID}:3").into()),
            option(OVERRIDES, Value::Null),
            upgrade("last-state-fallback.enabled", "false"),
            upgrade("last-state.job-cancel.enabled", "true"),
            upgrade("inplace-scaling.enabled", "false"),
        ];
        if spec["image"].is_string() {
            edits.extend([
                json!({"image": "b"}),
                json!({"flinkVersion": "v1_19"}),
                json!({"taskManager": {"replicas": 2}}),
                json!({"taskManager": {"resource": {"memory": "2048Mi"}}}),
                option(HA, self.pick(&["kubernetes", "none"]).into()),
                option(HA, "none".into()),
            ]);
        }
        if spec["job"].is_object() {
            let mut changes = vec![
                json!({"parallelism": 2}),
                json!({"args": ["a"]}),
                json!({"state": "suspended"}),
                json!({"upgradeMode": null}),
                json!({"upgradeMode": self.pick(&MODES)}),
                json!({"initialSavepointPath": "s3://b/named"}),
            ];
            if self.releases.all(release::REDEPLOYS_FROM_SAVEPOINT) {
                changes.push(
                    json!({"savepointRedeployNonce": 1, "initialSavepointPath": "s3://b/named"}),
                );
            }
            edits.extend(changes.into_iter().map(|job| json!({"job": job})));
        }
        json_patch::merge(spec, &self.random.choice(edits).unwrap());
    }

    /// Puts the job of `old` into one of the situations that the operator leaves a job in.
    fn add_status(&mut self, case: &mut Value, mut old: Value) {
        let is_session_job = case["kind"] == "FlinkSessionJob";
        let cancels = self.releases.all(release::STOPS_BY_CANCELLING);
        let mut stable = old.clone();
        let (mut phase, mut job, mut job_manager, mut error) =
            ("DEPLOYED", "RUNNING", "READY", None);
        let mut path = self.pick(&[None, Some("s3://b/savepoint-1"), Some("s3://b/chk-1")]);
        let (mut has_ha_data, mut never_started) = (has_ha(&old), false);
        let was_last_state = old["job"]["upgradeMode"] == "last-state";
        if was_last_state && has_ha_data && cancels && self.one_in(2) {
            path = Some("KUBERNETES_OPERATOR_LAST_STATE");
        }
        match self.random.u8(..20) {
            _ if old["job"].is_null() => {}
            0 => phase = "NEW",
            // A first deployment.
            1 | 2 => (old["job"]["upgradeMode"], path) = ("stateless".into(), None),
            // Suspended, or stopped halfway through an upgrade.
            3..=6 => {
                phase = self.pick(&["DEPLOYED", "DEPLOYED", "UPGRADING"]);
                (job, job_manager) = ("FINISHED", "MISSING");
                old["job"]["state"] = "suspended".into();
                has_ha_data &= was_last_state;
                if was_last_state && !has_ha_data {
                    (old["job"]["upgradeMode"], path) = ("savepoint".into(), Some("s3://b/chk-1"));
                }
            }
            7 | 8 => (job, has_ha_data) = (self.pick(&["FINISHED", "FAILED", "CANCELED"]), false),
            9 => {
                job = self.pick(&["RESTARTING", "CREATED", "RECONCILING"]);
                has_ha_data &= self.random.bool();
            }
            10 => {
                job = "RECONCILING";
                job_manager = self.pick(&["DEPLOYING", "ERROR", "MISSING"]);
                never_started = self.random.bool();
                has_ha_data &= !never_started && self.random.bool();
            }
            11 => {
                (job, has_ha_data) = ("RECONCILING", false);
                (job_manager, error) = self.pick(&[
                    ("READY", Some("Job Not Found")),
                    ("ERROR", Some("Manual restore required.")),
                ]);
            }
            12 if !is_session_job => (phase, old["image"]) = ("ROLLED_BACK", "broken".into()),
            _ => {}
        }
        if phase != "ROLLED_BACK" {
            stable = old.clone();
        }
        // The time is when the job ended, and is late enough for its JobManager to be left alone.
        let mut status = json!({"error": error, "jobStatus": {"state": job, "jobId": ID, "updateTime": "9999999999999"}});
        if cancels {
            status["jobStatus"]["upgradeSavepointPath"] = path.into();
        } else if path.is_some() {
            *status.make("jobStatus.savepointInfo.lastSavepoint.location") = path.into();
        }
        if !is_session_job {
            status["jobManagerDeploymentStatus"] = job_manager.into();
        } else if cancels && old["job"]["state"] == "suspended" {
            status["jobStatus"]["jobId"] = Value::Null;
        }
        let [last, stable] = [old, stable].map(|spec| json!({"spec": spec}).to_string());
        status["reconciliationStatus"] =
            json!({"state": phase, "lastReconciledSpec": last, "lastStableSpec": stable});
        case["status"] = if phase == "NEW" { json!({}) } else { status };
        case["hasHaData"] = (has_ha_data && phase != "NEW").into();
        case["neverStarted"] = never_started.into();
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.choice(choices).unwrap()
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }
}

fn has_ha(spec: &Value) -> bool {
    spec["flinkConfiguration"][HA] == "kubernetes"
}
