//! What is added to a pod. That such pods start is shown in `tests/e2e`.

use json_patch::PatchOperation;
use proptest::{prelude::*, sample};
use serde_json::{Value, json};

use super::{seeded, server};
use crate::support::{self, assert_contains, changed, review};

const READ_ONLY: &str = "securityContext: {readOnlyRootFilesystem: true}";

/// A TaskManager with these annotations, fields of its Flink container, and fields of its spec.
pub fn pod(namespace: &str, annotations: &str, main: &str, spec: &str) -> Value {
    let text = format!(
        "{{apiVersion: v1, kind: Pod, \
          metadata: {{namespace: {namespace}, labels: {{type: flink-native-kubernetes}}, annotations: {{{annotations}}}}}, \
          spec: {{containers: [{{name: sidecar, image: busybox}}, {{name: flink-main-container, image: flink, {main}}}], {spec}}}}}"
    );
    harness::documents(&text).remove(0)
}

fn injected(config: &str, pod: &Value) -> Value {
    server(config).mutated(&review(pod, None))["spec"].take()
}

pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}

#[test]
fn a_pod_that_needs_nothing_or_opts_out_is_left_alone() {
    let server = server("");
    let asking = pod("restricted", "flink-admission/harden: 'true'", "", "");
    for pod in [
        pod("plain", "", "", ""),
        changed(
            asking.clone(),
            "metadata: {labels: {flink-admission/inject: 'false'}}",
        ),
        changed(asking, "metadata: {labels: null}"),
    ] {
        assert_eq!(server.mutated(&review(&pod, None)), pod);
    }
}

#[test]
fn a_read_only_root_gets_every_written_path_filled_from_its_own_image() {
    let annotations = r#"flink-admission/writable-paths: /cache/, flink-admission/configured-paths: '["/rocks"]'"#;
    let main = format!(
        "{READ_ONLY}, env: [{{name: FLINK_LOG_DIR, value: /var/log/flink}}], resources: {{limits: {{cpu: 1, a.test/gpu: 1}}}}"
    );
    let spec = injected(
        "injection: {sizeLimit: 1Gi, sizeLimits: {/tmp: 8Gi}}",
        &pod(
            "plain",
            annotations,
            &main,
            "initContainers: [{name: own}], volumes: [{name: flink-admission-tmp}]",
        ),
    );
    let paths = [
        "/tmp",
        "/opt/flink/plugins",
        "/opt/flink/artifacts",
        "/var/log/flink",
        "/rocks",
        "/cache",
    ];
    assert_eq!(
        each(&spec["containers"][1]["volumeMounts"], "mountPath"),
        paths
    );
    assert_eq!(
        spec["containers"][0],
        json!({"name": "sidecar", "image": "busybox"})
    );
    assert_eq!(
        spec["volumes"][1],
        json!({"name": "flink-admission-tmp-2", "emptyDir": {"sizeLimit": "8Gi"}})
    );
    assert_eq!(spec["volumes"][2]["emptyDir"]["sizeLimit"], "1Gi");

    assert_eq!(
        each(&spec["initContainers"], "name"),
        ["own", "flink-admission-prepare"]
    );
    let prepare = &spec["initContainers"][1];
    assert_eq!(
        (&prepare["image"], &prepare["resources"]),
        (&json!("flink"), &json!({"limits": {"cpu": 1}}))
    );
    assert_eq!(
        prepare["args"]
            .as_array()
            .unwrap()
            .chunks(3)
            .map(|step| &step[1])
            .collect::<Vec<_>>(),
        paths
    );
}

#[test]
fn the_users_mounts_win() {
    let main = format!(
        "{READ_ONLY}, volumeMounts: [{{name: own, mountPath: /opt/flink/plugins}}, {{name: disk, mountPath: /tmp}}]"
    );
    let with = |source: &str| {
        pod(
            "plain",
            "flink-admission/plugins: s3-fs-presto",
            &main,
            &format!("volumes: [{{name: own, {source}}}, {{name: disk}}]"),
        )
    };
    let spec = injected("", &with("emptyDir: {}"));
    assert_eq!(
        each(&spec["volumes"], "name"),
        [
            "own",
            "disk",
            "flink-admission-artifacts",
            "flink-admission-log",
            "flink-admission-no-token"
        ]
    );
    assert!(each(&spec["initContainers"][0]["volumeMounts"], "name").contains(&"own"));

    let answer = server("").ask("/mutate", &review(&with("secret: {}"), None));
    assert_contains(
        answer.denial().unwrap(),
        &[
            "[plugins/read-only-mount] spec.containers[1].volumeMounts[0]",
            "read-only",
        ],
    );
}

#[test]
fn the_restricted_profile_is_filled_in_and_only_harden_makes_a_root_read_only() {
    let profile = json!({
        "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
        "runAsNonRoot": true, "runAsUser": 9999, "runAsGroup": 9999,
    });
    let contexts = |pod| {
        injected("", &pod)["containers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|container| container["securityContext"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        contexts(pod("restricted", "", "", "")),
        [profile.clone(), profile.clone()]
    );
    let read_only = changed(profile.clone(), "readOnlyRootFilesystem: true");
    assert_eq!(
        contexts(pod("plain", "flink-admission/harden: 'true'", "", "")),
        [profile, read_only]
    );

    let on_openshift = injected(
        "",
        &pod(
            "openshift",
            "flink-admission/harden: 'true', flink-admission/plugins: a@1",
            "",
            "",
        ),
    )
    .to_string();
    assert!(
        on_openshift.contains("runAsNonRoot")
            && !on_openshift.contains("runAsUser")
            && !on_openshift.contains("runAsGroup")
    );
}

#[test]
fn downloads_get_a_container_of_ours_and_credentials_only_as_a_mount() {
    let config = "injection: {image: ours}\nplugins: {catalog: {vault: {url: 'https://m.test/v.jar', authSecret: login}}}";
    let main = "env: [{name: https_proxy, value: 'http://proxy.test'}, {name: OTHER, value: a}]";
    let spec = injected(
        config,
        &pod(
            "plain",
            "flink-admission/plugins: 'vault https://m.test/a.jar?$(OTHER)'",
            main,
            "",
        ),
    );
    let install = &spec["initContainers"][1];
    assert_eq!(each(&spec["initContainers"], "image"), ["flink", "ours"]);
    assert_eq!(
        install["args"],
        json!([
            "--dir=/.flink-admission/flink-admission-plugins",
            "--auth=vault=/.flink-admission/flink-admission-login",
            "vault=https://m.test/v.jar",
            "a=https://m.test/a.jar?$$(OTHER)",
        ])
    );
    assert_eq!(each(&install["env"], "name"), ["https_proxy"]);
    assert_eq!(
        spec["volumes"][1],
        json!({"name": "flink-admission-login", "secret": {"secretName": "login"}})
    );
    assert_eq!(
        each(&spec["containers"][1]["volumeMounts"], "mountPath"),
        ["/opt/flink/plugins"]
    );
}

#[test]
fn a_bad_plugin_is_denied_on_the_pod_too() {
    let answer = server("").ask(
        "/mutate",
        &review(
            &pod("plain", "flink-admission/plugins: ../conf", "", ""),
            None,
        ),
    );
    assert_contains(
        answer.denial().unwrap(),
        &["[plugins/invalid]", "`../conf`", "plain directory name"],
    );
}

#[test]
fn the_operators_two_containers_share_their_plugins() {
    let spec = server("").mutated(&changed(
        support::sample("pod-operator"),
        "request: {object: {metadata: {annotations: {flink-admission/plugins: a@1}}}}",
    ))["spec"]
        .take();
    for container in spec["containers"].as_array().unwrap() {
        assert!(each(&container["volumeMounts"], "name").contains(&"flink-admission-plugins"));
    }
}

#[test]
fn injection_only_adds_and_a_second_pass_adds_nothing() {
    let some = |choices: &'static [&'static str]| {
        sample::subsequence(choices, 0..=choices.len()).prop_map(|chosen| chosen.join(", "))
    };
    let one = |choices: &'static [&'static str]| sample::select(choices);
    let annotations = some(&[
        "flink-admission/harden: 'true'",
        "flink-admission/plugins: 'a b@1'",
        "flink-admission/writable-paths: '/tmp/a /opt/flink /b/tmp'",
    ]);
    let context = some(&[
        "runAsUser: 1000",
        "runAsNonRoot: true",
        "readOnlyRootFilesystem: false",
        "capabilities: {drop: [NET_RAW]}",
        "other: 1",
    ]);
    let mounts = some(&[
        "{name: own, mountPath: /opt/flink/plugins/}",
        "{name: own, mountPath: /tmp, subPath: a}",
    ]);
    let more = one(&[
        "",
        "env: [{name: FLINK_HOME, value: /flink}]",
        "env: [{name: FLINK_PLUGINS_DIR, value: /tmp/plugins}]",
        "env: null",
    ]);
    let spec = some(&[
        "initContainers: [{name: flink-admission-prepare}]",
        "securityContext: {runAsUser: 0}",
        "volumes: [{name: own, emptyDir: {}}]",
    ]);

    let server =
        server("{injection: {imagePullSecrets: [pull]}, rules: {pod/hardened-root: warn}}");
    let property = |(namespace, annotations, context, mounts, more, spec): (
        &str,
        String,
        String,
        String,
        &str,
        String,
    )| {
        let before = pod(
            namespace,
            &annotations,
            &format!("securityContext: {{{context}}}, volumeMounts: [{mounts}], {more}"),
            &spec,
        );
        let after = server.mutated(&review(&before, None));
        let changes = json_patch::diff(&before, &after);
        prop_assert!(
            changes
                .iter()
                .all(|change| matches!(change, PatchOperation::Add(_))),
            "{changes}"
        );
        prop_assert_eq!(&server.mutated(&review(&after, None)), &after);
        Ok(())
    };
    seeded(300)
        .run(
            &(
                one(&["plain", "restricted", "openshift"]),
                annotations,
                context,
                mounts,
                more,
                spec,
            ),
            property,
        )
        .unwrap();
}
