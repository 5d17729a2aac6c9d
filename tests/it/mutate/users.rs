//! A pod that works without us is not changed, and above all keeps its user.

use serde_json::{Value, json};

use super::{
    pods::{each, pod},
    server,
};
use crate::support::{assert_contains, changed, deployment, review};

const RESTRICTED: &str = "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, \
                          capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
const PLUGIN: &str = "flink-admission/plugins: a@1";

/// A pod with only Flink's container.
fn alone(namespace: &str, image: &str, annotations: &str, main: &str, spec: &str) -> Value {
    let mut pod = pod(namespace, annotations, main, spec);
    pod["spec"]["containers"].as_array_mut().unwrap().remove(0);
    pod["spec"]["containers"][0]["image"] = image.into();
    pod
}

#[test]
fn a_pod_that_passes_restricted_on_its_own_image_is_left_alone() {
    let server = server("");
    let own = alone("restricted", "registry.test/team/job:7", "", RESTRICTED, "");
    assert_eq!(server.mutated(&review(&own, None)), own);

    let template = format!(
        "podTemplate: {{spec: {{containers: [{{name: flink-main-container, {RESTRICTED}}}]}}}}"
    );
    let job = deployment(&format!(
        "{{metadata: {{namespace: restricted}}, spec: {{image: 'registry.test/team/job:7', {template}}}}}"
    ));
    assert_eq!(server.mutated(&review(&job, None)), job);

    let with_plugin = alone(
        "restricted",
        "registry.test/team/job:7",
        PLUGIN,
        RESTRICTED,
        "",
    );
    let injected = server.mutated(&review(&with_plugin, None));
    assert_eq!(each(&injected["spec"]["initContainers"], "name").len(), 2);
    assert!(!injected.to_string().contains("runAsUser"), "{injected}");
}

#[test]
fn an_official_image_that_must_not_be_root_gets_a_user_in_any_namespace() {
    let server = server("");
    for (image, user) in [
        ("flink:1.20", json!(9999)),
        ("mirror.test/library/flink:1.20.3-java17", json!(9999)),
        ("mirror.test/flink:1.20-acme3", Value::Null),
    ] {
        let pod = alone(
            "plain",
            image,
            "",
            "",
            "securityContext: {runAsNonRoot: true}",
        );
        assert_eq!(
            server.mutated(&review(&pod, None))["spec"]["containers"][0]["securityContext"]["runAsUser"],
            user,
            "{image}"
        );
    }
}

#[test]
fn a_user_for_another_image_with_a_persistent_volume_is_a_warning() {
    let server = server("");
    let warnings = |image, source| {
        let volumes = format!("volumes: [{{name: state, {source}}}]");
        let pod = alone(
            "restricted",
            image,
            "",
            "volumeMounts: [{name: state, mountPath: /state}]",
            &volumes,
        );
        server.ask("/mutate", &review(&pod, None)).warnings()
    };
    assert_contains(
        &warnings("team/job:7", "persistentVolumeClaim: {claimName: a}"),
        &["[pod/volume-owner]", "user 9999", "`state`"],
    );
    assert_eq!(
        warnings("flink:1.20", "persistentVolumeClaim: {claimName: a}"),
        ""
    );
    assert_eq!(warnings("team/job:7", "emptyDir: {}"), "");
}

#[test]
fn on_openshift_our_containers_mirror_the_main_container() {
    let server = server("");
    // What `anyuid`, `restricted` and `restricted-v2` leave in a container.
    for context in [
        "{capabilities: {drop: [MKNOD]}}",
        "{capabilities: {drop: [KILL, MKNOD, SETGID, SETUID]}, runAsUser: 1000660000}",
        "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, runAsUser: 1000660000}",
        "null",
    ] {
        let before = alone(
            "openshift",
            "flink:1.20",
            PLUGIN,
            &format!("securityContext: {context}"),
            "",
        );
        let after = server.mutated(&review(&before, None));
        let expected = &before["spec"]["containers"][0]["securityContext"];
        let containers = [
            &after["spec"]["containers"][0],
            &after["spec"]["initContainers"][0],
            &after["spec"]["initContainers"][1],
        ];
        assert_eq!(
            containers
                .map(|container| (container["name"].is_string(), &container["securityContext"])),
            [(true, expected); 3]
        );
    }
    let hardened = alone(
        "openshift",
        "flink:1.20",
        "flink-admission/harden: 'true'",
        "",
        "",
    );
    assert!(
        !server
            .mutated(&review(&hardened, None))
            .to_string()
            .contains("seccompProfile")
    );
}

#[test]
fn on_openshift_a_pod_gets_volumes_only_for_a_user_that_does_not_own_the_image() {
    let server = server("");
    for (scc, context, is_changed) in [
        ("anyuid", "{runAsUser: 9999}", false),
        ("nonroot-v2", "{runAsUser: 9999}", false),
        ("anyuid", "{runAsUser: 0}", false),
        ("anyuid", "{}", false),
        (
            "anyuid",
            "{runAsUser: 9999, readOnlyRootFilesystem: true}",
            true,
        ),
        ("restricted-v2", "{runAsUser: 1000660000}", true),
    ] {
        let (annotation, main) = (
            format!("openshift.io/scc: {scc}"),
            format!("securityContext: {context}"),
        );
        let pod = alone("openshift", "flink:1.20", &annotation, &main, "");
        assert_eq!(
            server.mutated(&review(&pod, None)) != pod,
            is_changed,
            "{scc}: {context}"
        );
    }
    let job = deployment(
        "{metadata: {namespace: openshift}, spec: {podTemplate: {spec: {securityContext: {runAsUser: 9999}}}}}",
    );
    assert_eq!(server.mutated(&review(&job, None)), job);
}

#[test]
fn in_the_mode_requested_only_pods_that_ask_are_injected() {
    let server = server("injection: {mode: requested}");
    let is_changed = |object: Value| server.mutated(&review(&object, None)) != object;
    let silent = || pod("restricted", "flink-admission/harden: 'false'", "", "");
    assert!(!is_changed(silent()));
    assert!(is_changed(changed(
        silent(),
        "metadata: {labels: {flink-admission/inject: 'true'}}"
    )));
    assert!(is_changed(pod("restricted", PLUGIN, "", "")));
    assert!(!is_changed(deployment("metadata: {namespace: restricted}")));
    assert!(is_changed(deployment(&format!(
        "metadata: {{annotations: {{{PLUGIN}}}}}"
    ))));
}

#[test]
fn our_containers_and_volumes_cost_a_quota_and_the_autoscaler_nothing() {
    const SAFE: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
    let server = server("");
    let resources =
        "resources: {requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 2Gi}}";
    for (own, expected) in [
        (
            String::new(),
            "flink-admission-plugins,flink-admission-no-token",
        ),
        (
            format!("{SAFE}: mine"),
            "mine,flink-admission-plugins,flink-admission-no-token",
        ),
    ] {
        let injected = server.mutated(&review(
            &alone("plain", "flink", &format!("{PLUGIN}, {own}"), resources, ""),
            None,
        ));
        assert_eq!(injected["metadata"]["annotations"][SAFE], expected);
        for index in 0..2 {
            assert_eq!(
                injected["spec"]["initContainers"][index]["resources"],
                injected["spec"]["containers"][0]["resources"]
            );
        }
    }
}

#[test]
fn hardening_an_official_image_that_runs_as_root_is_denied() {
    let server = server("");
    let answer = |image| {
        let job = deployment(&format!(
            "{{metadata: {{annotations: {{flink-admission/harden: 'true'}}}}, \
              spec: {{image: '{image}', podTemplate: {{spec: {{securityContext: {{runAsUser: 0}}}}}}}}}}"
        ));
        server.ask(
            "/validate",
            &review(&server.mutated(&review(&job, None)), None),
        )
    };
    let finding = "[pod/hardened-root] spec.podTemplate.spec.securityContext.runAsUser";
    assert_contains(
        answer("flink:1.20").denial().unwrap(),
        &[finding, "official entrypoint"],
    );
    assert_contains(&answer("team/job:7").warnings(), &[finding]);
}
