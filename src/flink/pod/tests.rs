use serde_json::{Value, json};

use super::{Author, Pod, What};
use crate::{
    flink::{Defaults, EffectiveSpec, Identity, Kind, Role, objects, release},
    json::Lenient,
    path::FieldPath,
    yaml,
};

const CERTAIN: Author = Author::Flink { is_certain: true };
const UNCERTAIN: Author = Author::Flink { is_certain: false };

/// Lends a spec under an operator that is written as its release, or `?`, and its defaults.
fn with<T>(spec: &str, operator: (&str, Option<&str>), ask: impl Fn(&EffectiveSpec) -> T) -> T {
    let spec: Value = yaml::parse(spec).unwrap();
    let identity = Identity {
        kind: Kind::Deployment,
        namespace: "etl",
        name: "orders",
    };
    let releases = operator.0.parse().unwrap_or(release::UNKNOWN);
    let defaults = operator.1.map(Defaults::from_flink_conf);
    ask(&EffectiveSpec::new(
        identity,
        &spec,
        None,
        defaults.as_ref(),
        releases,
    ))
}

const KNOWN: (&str, Option<&str>) = ("1.15", Some(""));

/// A path written with slashes. `main` stands for Flink's container.
fn path(pod: &Pod, text: &str) -> FieldPath {
    let main = pod.object.at("spec.containers").items().len() - 1;
    let text = text.replace("main", &format!("spec/containers/{main}"));
    text.split('/')
        .fold(FieldPath::default(), |path, step| match step.parse() {
            Ok(index) => path.index(index),
            Err(_) => path.key(step),
        })
}

#[test]
fn a_field_is_traced_to_what_the_user_wrote() {
    let spec = "
        image: flink:1.20
        serviceAccount: flink
        flinkConfiguration:
          kubernetes.jobmanager.labels: 'team:ops'
          kubernetes.jobmanager.node-selector.pool: flink
          kubernetes.jobmanager.memory.limit-factor: '2'
          kubernetes.secrets: 's3:/s3'
          containerized.master.env.B: b
          rest.port: '80'
        podTemplate:
          metadata: {labels: {team: data, tier: '1'}}
          spec:
            containers:
              - {name: flink-main-container, env: [{name: A}]}
              - {name: proxy}
        jobManager:
          resource: {memory: 2g}
          podTemplate: {spec: {volumes: [{name: data}]}}";
    #[rustfmt::skip]
    let cases = [
        ("metadata/labels/tier", "spec.podTemplate.metadata.labels.tier", Author::Template),
        ("metadata/labels/team", "spec.flinkConfiguration[kubernetes.jobmanager.labels]", Author::Option),
        ("metadata/labels/app", "spec", CERTAIN),
        ("spec/nodeSelector/pool", "spec.flinkConfiguration[kubernetes.jobmanager.node-selector.pool]", Author::Option),
        ("spec/serviceAccountName", "spec.serviceAccount", Author::Option),
        ("spec/tolerations/0/key", "spec", CERTAIN),
        ("spec/containers/0/image", "spec.podTemplate.spec.containers[1].image", Author::Template),
        ("spec/volumes/0/name", "spec.jobManager.podTemplate.spec.volumes[0].name", Author::Template),
        ("spec/volumes/1/name", "spec", CERTAIN),
        ("spec/volumes/2/secret/secretName", "spec.flinkConfiguration[kubernetes.secrets]", Author::Option),
        ("main/image", "spec.image", Author::Option),
        ("main/env/0", "spec.podTemplate.spec.containers[0].env[0]", Author::Template),
        ("main/env/1/name", "spec.flinkConfiguration[containerized.master.env.B]", Author::Option),
        ("main/ports/0/name", "spec", CERTAIN),
        ("main/ports/0/containerPort", "spec.flinkConfiguration[rest.port]", Author::Option),
        ("main/resources/requests/memory", "spec.jobManager.resource.memory", Author::Option),
        ("main/resources/limits/memory", "spec.flinkConfiguration[kubernetes.jobmanager.memory.limit-factor]", Author::Option),
    ];
    let defaults = "kubernetes.jobmanager.tolerations: key:spot";
    with(spec, ("1.15", Some(defaults)), |spec| {
        let pod = Pod::build(spec, Role::JobManager);
        for (field, origin, author) in cases {
            let path = path(&pod, field);
            assert_eq!(pod.origin(spec, &path).to_string(), origin, "{field}");
            assert_eq!(pod.author(spec, &path), author, "{field}");
        }
    });
}

#[test]
fn what_rests_on_an_unknown_operator_is_not_certain() {
    let (artifacts, conf) = ("main/volumeMounts/0", "main/volumeMounts/1");
    for (version, operator, field, author) in [
        ("v1_18", KNOWN, artifacts, CERTAIN),
        ("v1_18", ("?", Some("")), artifacts, UNCERTAIN),
        ("v1_20", ("?", Some("")), artifacts, CERTAIN),
        ("v1_20", ("1.15", None), artifacts, UNCERTAIN),
        ("v1_20", ("?", None), "main/volumeMounts/0/name", CERTAIN),
        ("v1_18", ("?", None), conf, CERTAIN),
        ("v1_18", ("?", None), "main/ports/0/name", CERTAIN),
        (
            "v1_18",
            ("?", None),
            "main/ports/0/containerPort",
            UNCERTAIN,
        ),
    ] {
        let found = with(&format!("flinkVersion: {version}"), operator, |spec| {
            let pod = Pod::build(spec, Role::JobManager);
            pod.author(spec, &path(&pod, field))
        });
        assert_eq!(found, author, "{field} of {version} under {operator:?}");
    }
}

#[test]
fn only_a_value_that_changes_is_overwritten() {
    #[rustfmt::skip]
    let cases = [
        ("metadata: {labels: {app: billing}}", Some(("metadata.labels.app", What::SelectorLabel))),
        ("metadata: {labels: {app: orders, tier: 1}}", None),
        ("metadata: {labels: {tier: '2'}}", Some(("metadata.labels.tier", What::Entry))),
        ("spec: {hostNetwork: true}", Some(("spec.hostNetwork", What::HostNetwork))),
        ("spec: {hostNetwork: false, serviceAccountName: flink}", None),
        ("spec: {serviceAccountName: other}", Some(("spec.serviceAccountName", What::ServiceAccount))),
        ("spec: {containers: [{name: MAIN, command: [sh]}, {name: b}]}", Some(("spec.containers[0].command", What::Command))),
        ("spec: {containers: [{name: MAIN, args: [a]}]}", Some(("spec.containers[0].args", What::Args))),
        ("spec: {containers: [{name: MAIN, args: [], image: 'flink:1.20'}, {name: b, args: [a]}]}", None),
        ("spec: {containers: [{name: MAIN, image: 'flink:1.19'}]}", Some(("spec.containers[0].image", What::Image))),
        ("spec: {containers: [{name: MAIN, resources: {limits: {cpu: 1000m, memory: 2Gi}}}]}", None),
        ("spec: {containers: [{name: MAIN, resources: {limits: {cpu: 2}}}]}", Some(("spec.containers[0].resources.limits.cpu", What::Resource))),
    ];
    for (template, expected) in cases {
        let spec = format!(
            "{{image: 'flink:1.20', serviceAccount: flink, taskManager: {{resource: {{memory: 2g}}}},
              flinkConfiguration: {{kubernetes.taskmanager.labels: 'tier:1'}}, podTemplate: {{{}}}}}",
            template.replace("MAIN", super::MAIN_CONTAINER)
        );
        let found = with(&spec, KNOWN, |spec| {
            let all = Pod::build(spec, Role::TaskManager).overwritten(spec);
            all.iter()
                .map(|one| (one.path.to_string(), one.what))
                .collect::<Vec<_>>()
        });
        let expected = expected.map(|(path, what)| (format!("spec.podTemplate.{path}"), what));
        assert_eq!(found, Vec::from_iter(expected), "{template}");
    }
}

#[test]
fn the_slot_manager_bounds_native_task_managers() {
    for (version, job, option, expected) in [
        ("v1_20", "null", "number-of-slots.max: 9", None),
        ("v1_20", "null", "number-of-slots.min: 5", Some(3)),
        ("v1_18", "null", "number-of-slots.min: 5", None),
        (
            "v1_20",
            "{parallelism: 7}",
            "number-of-slots.min: 2",
            Some(4),
        ),
        (
            "v1_20",
            "{parallelism: 7}",
            "number-of-slots.max: 5",
            Some(2),
        ),
        (
            "v1_20",
            "{parallelism: 7}",
            "redundant-taskmanager-num: 1",
            Some(5),
        ),
    ] {
        let spec = format!(
            "{{flinkVersion: {version}, job: {job},
              flinkConfiguration: {{taskmanager.numberOfTaskSlots: 2, slotmanager.{option}}}}}"
        );
        let replicas = with(&spec, KNOWN, |spec| {
            Pod::build(spec, Role::TaskManager).replicas
        });
        assert_eq!(replicas, expected, "{spec}");
    }
}

#[test]
fn resources_take_the_place_of_resource_and_of_limit_factors() {
    let spec = "
        flinkConfiguration: {kubernetes.taskmanager.cpu.limit-factor: 4, kubernetes.taskmanager.memory.limit-factor: 2}
        taskManager:
          resource: {cpu: 8, ephemeralStorage: 1Gi}
          resources: {requests: {cpu: 500m}, limits: {cpu: 1, memory: 2Gi, nvidia.com/gpu: 1}}";
    let resources = with(spec, ("1.16", None), |spec| {
        Pod::build(spec, Role::TaskManager).main_container()["resources"].clone()
    });
    let limits = json!({"cpu": "1.0", "memory": "4096Mi", "nvidia.com/gpu": 1});
    assert_eq!(
        resources,
        json!({"requests": {"cpu": "0.5", "memory": "2048Mi"}, "limits": limits})
    );
}

#[test]
fn maps_and_lists_may_be_yaml() {
    let spec = r#"flinkConfiguration:
        kubernetes.jobmanager.node-selector: "{pool: flink, rack: 2}"
        kubernetes.jobmanager.tolerations: "[{key: spot, tolerationSeconds: 5}, 'key:gpu']""#;
    let pod = with(spec, KNOWN, |spec| {
        Pod::build(spec, Role::JobManager).object
    });
    assert_eq!(
        pod["spec"]["nodeSelector"],
        json!({"pool": "flink", "rack": "2"})
    );
    assert_eq!(
        pod["spec"]["tolerations"],
        json!([{"key": "spot", "tolerationSeconds": 5}, {"key": "gpu"}])
    );
}

#[test]
fn counts_leave_out_what_an_unknown_operator_may_not_create() {
    let spec = "{flinkVersion: v1_18, ingress: {}, flinkConfiguration: {kubernetes.rest-service.exposed.type: LoadBalancer}}";
    for (operator, expected) in [(KNOWN, (2, 1)), (("?", None), (1, 0))] {
        let counts = with(spec, operator, objects::counts);
        assert_eq!((counts.services, counts.load_balancers), expected);
    }
}

#[test]
fn a_template_of_any_shape_gives_a_pod() {
    for template in [
        "3",
        "[a]",
        "{metadata: a, spec: [b]}",
        "{metadata: {labels: [a]}, spec: {containers: {a: b}, volumes: 1}}",
        "{spec: {containers: [1, null, {name: flink-main-container, env: a, resources: {limits: []}}]}}",
    ] {
        with(&format!("podTemplate: {template}"), KNOWN, |spec| {
            let pod = Pod::build(spec, Role::JobManager);
            assert_eq!(pod.object.at("metadata.labels.app"), "orders");
            assert_eq!(pod.main_container().at("resources.limits.cpu"), "1.0");
            assert_eq!(pod.author(spec, &path(&pod, "main/env/0")), CERTAIN);
        });
    }
}
