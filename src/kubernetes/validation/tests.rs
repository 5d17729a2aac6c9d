//! Paths and messages, the operator's conversions, and odd input.

use serde_json::json;

use super::{dice::Dice, *};
use crate::json::Lenient;

/// A pod with the container `main` and the volume `data`, and with the fields in `yaml`. Those
/// under `main` are the container's.
fn pod(yaml: &str) -> Value {
    let mut fields = harness::documents(&format!("{{{yaml}}}")).remove(0);
    let fields = fields.make_map();
    let mut main = json!({"name": "main", "image": "flink:1.20"});
    json_patch::merge(&mut main, &fields.remove("main").unwrap_or(json!({})));
    let metadata = fields.remove("metadata");
    let mut spec = json!({"containers": [main], "volumes": [{"name": "data"}]});
    spec.make_map().append(fields);
    json!({"metadata": metadata, "spec": spec})
}

fn line(found: &Violation) -> String {
    let doubt = if found.depends_on_version { "?" } else { "" };
    let other = found.other.as_ref().map(|other| format!(" and {other}"));
    let (area, path, other) = (found.area, &found.path, other.unwrap_or_default());
    format!("{area:?}{doubt} {path}{other}: {}", found.message)
}

fn lines(pod: &Value) -> Vec<String> {
    violations(pod).iter().map(line).collect()
}

#[test]
fn each_fault_has_its_area_path_and_message() {
    let cases = include_str!("faults.txt").split("\n\n").skip(1);
    for case in cases {
        let mut expected = case.lines();
        let fields = expected.next().unwrap();
        assert_eq!(
            lines(&pod(fields)),
            expected.collect::<Vec<_>>(),
            "{fields}"
        );
    }
}

#[test]
fn what_the_operator_converts_or_the_server_defaults_is_valid() {
    for fields in [
        "metadata: {labels: {a: true, b: 1.5, c: null}, annotations: {Example.ORG/a: 1}}",
        "main: {name: 1, env: [{name: A, value: 1}, null], ports: [{containerPort: '80', hostPort: ''}]}",
        "main: {imagePullPolicy: '', livenessProbe: {tcpSocket: {port: 1}, successThreshold: 0}}",
        "main: {resources: {requests: {cpu: 0.5}, limits: {cpu: 500m, nvidia.com/gpu: 1}}}",
        "main: {volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}], \
         securityContext: {privileged: 'true'}}",
        "volumes: [{name: a}, {name: b, emptyDir: {}, secret: null}, {name: c, configmap: {}}]",
        "initContainers: [{name: a, image: a, restartPolicy: Always}], ephemeralContainers: []",
        "os: {name: windows}, securityContext: {privileged: true}",
        "hostNetwork: true, main: {ports: [{containerPort: 80}, {containerPort: 80, protocol: UDP}]}",
    ] {
        assert_eq!(lines(&pod(fields)), [""; 0], "{fields}");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_no_violation() {
    for fields in [
        "metadata: {labels: {a: [b]}, annotations: [a]}",
        "main: {image: {}, ports: [80], env: {A: b}, livenessProbe: true, resources: {limits: {cpu: []}}}",
        "main: {ports: [{containerPort: http}], readinessProbe: {httpGet: /}}",
        "volumes: [data, {name: a, secret: tls}], tolerations: [spot], affinity: [], os: linux",
    ] {
        assert_eq!(lines(&pod(fields)), [""; 0], "{fields}");
    }
}

#[test]
fn a_deployment_refuses_a_pod_that_can_end() {
    let pod = pod("restartPolicy: Never, activeDeadlineSeconds: '60'");
    assert_eq!(lines(&pod), [""; 0]);
    assert_eq!(
        deployment_violations(&pod)
            .iter()
            .map(line)
            .collect::<Vec<_>>(),
        [
            "Spec spec.restartPolicy: `restartPolicy` is `Never`, which a Deployment does not support",
            "Spec spec.activeDeadlineSeconds: `activeDeadlineSeconds` is set, which a Deployment does not support",
        ]
    );
}

#[test]
fn annotations_are_limited_in_their_total_size() {
    let sized = |bytes: usize| {
        let mut pod = pod("");
        pod["metadata"] = json!({"annotations": {"a": "x".repeat(bytes - 3), "b": "x"}});
        lines(&pod)
    };
    assert_eq!(sized(262_144), [""; 0]);
    assert_eq!(
        sized(262_145),
        [
            "Metadata metadata.annotations: `annotations` holds 262145 bytes, which is more than 262144"
        ]
    );
}

#[test]
fn an_image_is_parsed_as_the_kubelet_does() {
    let (id, longest_tag) = ("a".repeat(64), "v".repeat(128));
    for (image, fault) in [
        ("flink", None),
        ("Registry.Example.org:5000/a__b/c--d:V1_2.3-x", None),
        ("localhost:5000", None),
        (&format!("flink:{longest_tag}@sha256:{id}"), None),
        (&id, Some("is an image ID and not a name")),
        ("https://example.org/app", Some("starts with a URL scheme")),
        ("example.org:http/app", Some("has an invalid registry host")),
        ("example.org//app", Some("has an invalid repository name")),
        ("flink:", Some("has an empty tag")),
        ("flink:1.2+build5", Some("has an invalid tag")),
        ("flink:${TAG}", Some("has an invalid tag")),
        ("flink:-1", Some("has an invalid tag")),
        (
            &format!("flink:{longest_tag}v"),
            Some("has a tag of more than 128 characters"),
        ),
        ("flink@sha256:abc", Some("has an invalid digest")),
    ] {
        assert_eq!(super::image::image_fault(image), fault, "{image}");
    }
}

#[test]
fn a_duplicate_is_found_at_the_end_of_a_long_list() {
    let names = (0..50_000).chain([49_999]).map(|index| format!("v{index}"));
    let (volumes, mounts): (Vec<_>, Vec<_>) = names
        .map(|name| {
            (
                json!({"name": name}),
                json!({"name": name, "mountPath": name}),
            )
        })
        .unzip();
    let mut pod = pod("");
    pod["spec"]["volumes"] = volumes.into();
    pod["spec"]["containers"][0]["volumeMounts"] = mounts.into();
    let others = violations(&pod)
        .into_iter()
        .map(|found| found.other.unwrap().to_string());
    assert_eq!(
        others.collect::<Vec<_>>(),
        [
            "spec.volumes[49999]",
            "spec.containers[0].volumeMounts[49999]"
        ]
    );
}

#[test]
fn any_json_gives_short_clauses_and_sentences() {
    let mut dice = Dice::new(5);
    for _ in 0..3000 {
        let mut pod = dice.pod();
        dice.garble(&mut pod);
        for found in [violations(&pod), deployment_violations(&pod)].concat() {
            let Violation { message, fix, .. } = &found;
            assert!(message.len() < 600 && !message.ends_with('.'), "{found:?}");
            assert!(!message.starts_with(char::is_uppercase), "{found:?}");
            assert!(
                fix.starts_with(char::is_uppercase) && fix.ends_with('.'),
                "{found:?}"
            );
            assert!(
                found.other.is_none_or(|other| other.get(&pod).is_some()),
                "{pod}"
            );
        }
    }
}
