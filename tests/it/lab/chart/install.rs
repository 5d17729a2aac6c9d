//! Installing, upgrading and removing, on real API servers.

use std::fs;

use harness::{Api, Release, path_of, repository};
use serde_json::json;

use super::{cluster, manifest, run};

/// Checks that `apply_again` leaves alone what the server writes.
fn assert_certificates_survive(api: &Api, apply_again: impl FnOnce()) {
    let [secret, registration] =
        ["secret", "validating-webhook"].map(|name| path_of(&manifest(name)));
    api.merge_patch(&secret, &json!({"data": {"ca.crt": "AAAA"}}))
        .ok();
    let mut object = api.get(&registration).ok();
    object["webhooks"][0]["clientConfig"]["caBundle"] = json!("AAAA");
    api.put(&registration, &object).ok();
    apply_again();
    assert_eq!(api.get(&secret).ok()["data"]["ca.crt"], "AAAA");
    assert_eq!(
        api.get(&registration).ok()["webhooks"][0]["clientConfig"]["caBundle"],
        "AAAA"
    );
}

fn install_upgrade_and_uninstall(release: Release) {
    let plane = cluster(release);
    run(&plane, "helm", &["install", "flink-admission", "chart"]);
    let mutating =
        plane.api.get(&path_of(&manifest("mutating-webhook"))).ok()["webhooks"].to_string();
    assert_eq!(
        mutating.contains("flinkdeployments/status"),
        release == Release::Old
    );

    assert_certificates_survive(&plane.api, || {
        run(
            &plane,
            "helm",
            &[
                "upgrade",
                "flink-admission",
                "chart",
                "--set=webhook.failurePolicy=Ignore",
            ],
        );
    });
    run(&plane, "helm", &["uninstall", "flink-admission"]);
    for name in [
        "mutating-webhook",
        "pod-webhook",
        "validating-webhook",
        "secret",
    ] {
        assert!(
            plane
                .api
                .get(&path_of(&manifest(name)))
                .refused(404)
                .contains("not found")
        );
    }
}

#[test]
fn helm_installs_upgrades_and_uninstalls_on_an_old_server() {
    install_upgrade_and_uninstall(Release::Old);
}

#[test]
fn helm_installs_upgrades_and_uninstalls_on_a_current_server() {
    install_upgrade_and_uninstall(Release::Current);
}

#[test]
fn the_emergency_removal_in_the_manual_leaves_no_webhook() {
    let plane = cluster(Release::Current);
    let manual = fs::read_to_string(repository("docs/install.md")).unwrap();
    let mut commands = manual
        .lines()
        .filter_map(|line| line.strip_prefix("kubectl "));
    let removal = commands.find(|line| line.starts_with("delete mutating"));
    let count = || {
        ["mutating", "validating"].map(|kind| {
            let path = format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations");
            plane.api.get(&path).ok()["items"].as_array().unwrap().len()
        })
    };
    run(&plane, "helm", &["install", "flink-admission", "chart"]);
    assert_eq!(count(), [2, 1]);
    run(
        &plane,
        "kubectl",
        &removal.unwrap().split(' ').collect::<Vec<_>>(),
    );
    assert_eq!(count(), [0, 0]);
}

#[test]
fn the_manifests_apply_twice_with_no_warning() {
    let plane = cluster(Release::Current);
    let apply = || {
        run(
            &plane,
            "kubectl",
            &["apply", "--warnings-as-errors", "--kustomize=manifests"],
        );
    };
    apply();
    assert_certificates_survive(&plane.api, apply);
}
