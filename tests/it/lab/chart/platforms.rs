//! What docs/platforms.md says of the chart and the image. The platforms themselves are simulated.

use std::{env, fs, iter, os::unix::fs::PermissionsExt, process::Command};

use harness::{Api, Release, path_of, repository};
use serde_json::{Value, json};

use super::{client, cluster, find, manifest, render, run, succeeds};
use crate::support::{self, Folder, assert_contains};

fn deployment(flags: &[&str]) -> Value {
    find(&render(flags), "Deployment")["spec"].clone()
}

#[test]
fn both_ports_listen_on_both_families_and_can_be_moved() {
    // The last stands for `--reuse-values` from a release that had neither value.
    for (flag, port, health) in [
        ("--set=replicas=2", 8443, 8080),
        ("--set=port=10250,healthPort=9091", 10250, 9091),
        ("--set=port=null,healthPort=null", 8443, 8080),
    ] {
        let spec = deployment(&[flag]);
        let container = &spec["template"]["spec"]["containers"][0];
        let flags = [
            format!("\"--listen=[::]:{port}\""),
            format!("\"--health-listen=[::]:{health}\""),
        ];
        assert_contains(&container["args"].to_string(), &[&flags[0], &flags[1]]);
        assert_eq!(
            [0, 1].map(|index| container["ports"][index]["containerPort"].clone()),
            [port, health]
        );
    }
}

#[test]
fn the_server_has_a_priority_class_of_its_own_unless_told_otherwise() {
    // The second stands for `--reuse-values` from a release that lacked the value.
    for (flag, used, is_created) in [
        ("--set=replicas=2", Some("flink-admission"), true),
        (
            "--set=createPriorityClass=null",
            Some("flink-admission"),
            true,
        ),
        ("--set=priorityClassName=high", Some("high"), false),
        ("--set=createPriorityClass=false", None, false),
    ] {
        let objects = render(&[flag]);
        let pod = &find(&objects, "Deployment")["spec"]["template"]["spec"];
        assert_eq!(pod["priorityClassName"].as_str(), used, "{flag}");
        let has_class = objects.iter().any(|it| it["kind"] == "PriorityClass");
        assert_eq!(has_class, is_created, "{flag}");
    }
}

#[test]
fn on_the_host_network_a_rollout_needs_no_spare_node() {
    let spec = deployment(&["--set=hostNetwork=true"]);
    assert_eq!(spec["template"]["spec"]["hostNetwork"], true);
    assert_eq!(
        spec["strategy"]["rollingUpdate"],
        json!({"maxUnavailable": 1, "maxSurge": 0})
    );
}

#[test]
fn on_openshift_the_pod_names_no_seccomp_profile_and_no_user() {
    let context = |flag| deployment(&[flag])["template"]["spec"]["securityContext"].take();
    let elsewhere = context("--api-versions=example.org/v1");
    assert_eq!(
        elsewhere,
        json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    for flag in [
        "--api-versions=security.openshift.io/v1",
        "--set=tls.mode=openshift",
    ] {
        assert_eq!(context(flag), json!({"runAsNonRoot": true}), "{flag}");
    }
}

/// What AKS's admissions enforcer does to a webhook configuration that has not opted out.
fn enforce_as_aks(api: &Api, path: &str) {
    let mut object = api.get(path).ok();
    if object["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true" {
        return;
    }
    for webhook in object["webhooks"].as_array_mut().unwrap() {
        let expressions = webhook["namespaceSelector"]["matchExpressions"]
            .as_array_mut()
            .unwrap();
        expressions
            .push(json!({"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}));
    }
    api.put(&format!("{path}?fieldManager=admissionsenforcer"), &object)
        .ok();
}

#[test]
fn helm_upgrades_on_aks() {
    const UPGRADE: [&str; 4] = [
        "upgrade",
        "flink-admission",
        "chart",
        "--set=hostNetwork=true,port=9443",
    ];
    let plane = cluster(Release::Current);
    let paths = ["mutating-webhook", "pod-webhook", "validating-webhook"]
        .map(|name| path_of(&manifest(name)));
    let enforce = || {
        for path in &paths {
            enforce_as_aks(&plane.api, path);
        }
    };
    run(&plane, "helm", &["install", "flink-admission", "chart"]);
    enforce();
    run(&plane, "helm", &UPGRADE);

    // A release from before the annotation has been rewritten already, and needs the flag once.
    let unannotated = json!({"metadata": {"annotations": {"admissions.enforcer/disabled": null}}});
    plane.api.merge_patch(&paths[0], &unannotated).ok();
    enforce();
    let mut helm = client("helm");
    helm.env("KUBECONFIG", plane.kubeconfig(&plane.api))
        .arg("--namespace=flink-operator")
        .args(UPGRADE);
    assert_contains(
        &support::run(&mut helm, "").stderr,
        &["admissionsenforcer", "namespaceSelector"],
    );
    succeeds(helm.arg("--force-conflicts"));
    enforce();
    run(&plane, "helm", &UPGRADE);
}

/// Stands in for the toolchain, on a machine that is neither architecture. Its binary says how it
/// was built.
const TOOLCHAIN: &str = r#"#!/bin/sh
case "${0##*/} $*" in
  'rustc --print host-tuple') echo riscv64gc-unknown-linux-gnu ;;
  'rustc --print target-libdir'*) echo "$LIBDIR" ;;
  'cargo pkgid') echo 'flink-admission@1.2.3' ;;
  'cargo build'*)
    for tuple; do :; done
    mkdir -p "$CARGO_TARGET_DIR/$tuple/release"
    { echo "built for $tuple" && env | grep _LINKER=; } >"$CARGO_TARGET_DIR/$tuple/release/flink-admission" ;;
esac
"#;

#[test]
fn the_image_is_built_for_either_architecture() {
    assert_eq!(env::consts::OS, "linux", "deploy/image needs Linux");
    let directory = Folder::new();
    let root = directory.0.path();
    for program in [
        "rustc",
        "cargo",
        "x86_64-linux-gnu-gcc",
        "aarch64-linux-gnu-gcc",
    ] {
        let file = directory.write(&format!("bin/{program}"), TOOLCHAIN);
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(iter::once(root.join("bin")).chain(env::split_paths(&path))).unwrap();
    let build = |architecture: &str, libdir: &str| {
        let mut image = Command::new(repository("deploy/image"));
        image
            .arg(architecture)
            .env("PATH", &path)
            .env("CARGO_TARGET_DIR", root)
            .env("LIBDIR", root.join(libdir));
        support::run(&mut image, "")
    };

    for (architecture, machine) in [("amd64", "x86_64"), ("arm64", "aarch64")] {
        let output = build(architecture, "bin");
        assert!(
            output
                .stdout
                .ends_with(&format!("/flink-admission-1.2.3-{architecture}.tar\n")),
            "{output:?}"
        );
        let archive = fs::read(output.stdout.trim()).unwrap();
        let expected = [
            format!(r#""architecture": "{architecture}""#),
            format!("built for {machine}-unknown-linux-gnu"),
            format!(
                "CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER={machine}-linux-gnu-gcc",
                machine.to_uppercase()
            ),
        ];
        assert_contains(
            &String::from_utf8_lossy(&archive),
            &expected.each_ref().map(String::as_str),
        );
    }
    assert_contains(
        &build("arm64", "absent").stderr,
        &["rustup target add aarch64-unknown-linux-gnu"],
    );
    assert_contains(&build("arm", "bin").stderr, &["must be amd64 or arm64"]);
}
