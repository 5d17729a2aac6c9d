//! The merged pods, and our annotations.

use super::{Setting, stock, with_spec};
use crate::support::{changed, deployment};

const BY_NAME: &str =
    "flinkConfiguration: {kubernetes.operator.pod-template.merge-arrays-by-name: true}";
const HARDENED: &str = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, \
                        seccompProfile: {type: RuntimeDefault}}";

fn template(spec: &str) -> String {
    format!("podTemplate: {{spec: {{{spec}}}}}")
}

fn mounting(volume: &str) -> String {
    template(&format!(
        "containers: [{{name: flink-main-container, volumeMounts: [{{name: {volume}, mountPath: /data}}]}}]"
    ))
}

#[test]
fn a_mount_needs_a_volume_after_the_merge() {
    let head = "pod/volume-mount spec.podTemplate.spec.containers[0].volumeMounts[0]";
    stock().spec(
        &mounting("data"),
        &[&format!(
            "deny {head} | JobManager and TaskManager pods | no volume `data`"
        )],
    );
    let one_role = format!(
        "{}, jobManager: {{{}}}",
        mounting("data"),
        template("volumes: [{name: data, emptyDir: {}}]")
    );
    stock().spec(
        &one_role,
        &[&format!("deny {head} | In the TaskManager pod,")],
    );

    stock().spec(&mounting("flink-config-volume"), &[]);
    stock().spec(
        &format!(
            "{}, flinkConfiguration: {{kubernetes.secrets: 'login:/login'}}",
            mounting("login-volume")
        ),
        &[],
    );
    let vault = "spec: {podTemplate: {metadata: {annotations: {vault.hashicorp.com/agent-inject: 'true'}}}}";
    stock().judge(
        &changed(with_spec(&mounting("vault-secrets")), vault),
        &[&format!("warn {head} | another webhook")],
    );
}

#[test]
fn a_merge_by_position_garbles_different_items() {
    let spec = format!(
        "{}, taskManager: {{{}}}",
        template("containers: [{name: flink-main-container}]"),
        template("containers: [{name: sidecar, image: busybox}]")
    );
    stock().spec(&spec, &["warn pod/merge spec.taskManager.podTemplate.spec.containers[0] | named `sidecar` | merge-arrays-by-name"]);
    stock().spec(&format!("{spec}, {BY_NAME}"), &[]);
}

#[test]
fn a_verdict_that_turns_on_the_unknown_merge_is_a_warning() {
    let spec = format!(
        "{}, taskManager: {{{}}}",
        template(
            "containers: [{name: flink-main-container, volumeMounts: [{name: a, mountPath: /a}]}], volumes: [{name: a}]"
        ),
        template("volumes: [{name: b}]")
    );
    let (merge, mount) = (
        "warn pod/merge spec.taskManager.podTemplate.spec.volumes[0]",
        "pod/volume-mount spec.podTemplate.spec.containers[0].volumeMounts[0]",
    );
    stock().spec(&spec, &[&format!("deny {mount}"), merge]);
    Setting::unknown().spec(
        &spec,
        &[merge, &format!("warn {mount} | may merge lists by name")],
    );
}

#[test]
fn another_container_needs_an_image() {
    stock().spec(
        &template("containers: [{name: flink}]"),
        &["deny pod/image spec.podTemplate.spec.containers[0] | `flink` has no image | flink-main-container"],
    );
}

#[test]
fn pod_security_judges_the_pods_as_injection_leaves_them() {
    let restricted = Setting::level("restricted");
    restricted.spec("", &[]);
    restricted.spec(
        &template(&format!(
            "containers: [{{name: sidecar, image: busybox, {HARDENED}}}]"
        )),
        &[],
    );
    restricted.spec(
        &template(&format!(
            "containers: [{{name: flink-main-container, {HARDENED}}}], initContainers: [{{name: chown, image: busybox, securityContext: {{runAsUser: 0}}}}]"
        )),
        &[
            "deny pod/security spec.podTemplate.spec.initContainers[0].securityContext.runAsNonRoot | chown",
            "deny pod/security spec.podTemplate.spec.initContainers[0].securityContext.runAsUser | chown | `restricted:latest`",
        ],
    );
}

#[test]
fn a_host_path_is_refused_where_it_was_written() {
    let spec = format!(
        "{BY_NAME}, {}, taskManager: {{{}}}",
        template("volumes: [{name: a}]"),
        template("volumes: [{name: b, hostPath: {path: /b}}]")
    );
    Setting::level("baseline").spec(&spec, &["deny pod/security spec.taskManager.podTemplate.spec.volumes[0].hostPath | In the TaskManager pod,"]);
    Setting::level("privileged").spec(&spec, &[]);
}

#[test]
fn a_bad_annotation_is_reported_once_where_it_was_written() {
    let bad = "{annotations: {flink-admission/plugins: 's3-fs-presto, http://example.org/a.jar'}}";
    let words = "[flink-admission/plugins] | `http://example.org/a.jar` | SHA-256";
    stock().judge(
        &deployment(&format!("metadata: {bad}")),
        &[&format!("deny plugins/invalid metadata.annotations{words}")],
    );
    stock().spec(
        &format!("taskManager: {{podTemplate: {{metadata: {bad}}}}}"),
        &[&format!(
            "deny plugins/invalid spec.taskManager.podTemplate.metadata.annotations{words}"
        )],
    );
    Setting::config("plugins: {allowedUrls: ['https://mirror.test/']}").judge(
        &deployment(
            "metadata: {annotations: {flink-admission/plugins: 'https://example.org/a.jar'}}",
        ),
        &["deny plugins/not-allowed metadata.annotations[flink-admission/plugins] | allowedUrls"],
    );
    stock().judge(
        &deployment("metadata: {annotations: {flink-admission/harden: 'yes', flink-admission/plugin: a}}"),
        &[
            "deny annotations/invalid metadata.annotations[flink-admission/harden] | neither",
            "warn annotations/no-effect metadata.annotations[flink-admission/plugin] | `flink-admission/plugins`",
        ],
    );
}

#[test]
fn plugins_need_a_folder_that_can_be_written() {
    let spec = template(
        "containers: [{name: flink-main-container, volumeMounts: [{name: p, mountPath: /opt/flink/plugins}]}], volumes: [{name: p, configMap: {name: p}}]",
    );
    stock().spec(&spec, &[]);
    stock().judge(
        &changed(with_spec(&spec), "metadata: {annotations: {flink-admission/plugins: s3-fs-presto}}"),
        &["deny plugins/read-only-mount spec.podTemplate.spec.containers[0].volumeMounts[0] | read-only"],
    );
}
