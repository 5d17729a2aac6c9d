//! What the first release stored opens whole, and restarts nothing. `tests/fixtures/format-1` has
//! it.

#[cfg(feature = "lab")]
mod lab;

use harness::{read, repository};
use serde_json::Value;

use crate::{
    mutate::server,
    support::{changed, review},
};

/// Each has a user's `manifest`, the object that was `stored` for it, and its `pod` with the `user`
/// that it was given.
fn jobs() -> Vec<Value> {
    let jobs = read(repository("tests/fixtures/format-1/jobs.yaml"));
    assert!(jobs.len() >= 5);
    jobs
}

#[test]
fn an_update_that_does_not_redeploy_keeps_the_template() {
    let server = server("");
    for job in jobs() {
        for changes in [
            "",
            "spec: {job: {savepointTriggerNonce: 1}}",
            "spec: {flinkConfiguration: {job.autoscaler.enabled: 'true'}}",
        ] {
            // An apply sends our keys along, and a replace does not.
            for sent in [&job["stored"], &job["manifest"]] {
                let after = server.mutated(&review(
                    &changed(sent.clone(), changes),
                    Some(&job["stored"]),
                ));
                assert_eq!(after, changed(job["stored"].clone(), changes));
            }
        }
    }
}

#[test]
fn a_redeployed_or_restored_job_stays_in_format_1_and_a_new_one_does_not() {
    let server = server("");
    for job in jobs() {
        let annotations = |sent: &Value, stored| {
            server.mutated(&review(sent, stored))["spec"]["podTemplate"]["metadata"]["annotations"]
                .take()
        };
        let restart = changed(job["manifest"].clone(), "spec: {restartNonce: 1}");
        for kept in [
            annotations(&restart, Some(&job["stored"])),
            annotations(&job["stored"], None),
        ] {
            assert!(
                kept["flink-admission/carried"].is_string()
                    && kept["flink-admission/format"].is_null(),
                "{kept}"
            );
        }
        let anew = annotations(&job["manifest"], None);
        assert!(
            anew["flink-admission/carried"].is_null() || anew["flink-admission/format"] == "2",
            "{anew}"
        );
    }
}

#[test]
fn its_pods_keep_their_user() {
    let server = server("");
    for job in jobs() {
        let pod = server.mutated(&review(&job["pod"], None));
        assert_eq!(
            pod["spec"]["containers"][0]["securityContext"]["runAsUser"], job["user"],
            "{pod}"
        );
    }
}
