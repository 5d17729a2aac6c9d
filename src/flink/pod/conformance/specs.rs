//! Random specs that the operator can build pods from.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::{flink::pod::MAIN_CONTAINER, json::Lenient};

/// How the names start of the Secrets in `kubernetes.secrets`, and of the options' variables.
pub const SECRET_PREFIX: &str = "mounted";
pub const VARIABLE_PREFIX: &str = "OPTION_";

/// Stands for a file that exists on the operator's side.
const FILE: &str = "FILE";

/// Options with the values to choose from. `ROLE` stands for each role's name.
const OPTIONS: &[(&str, &[&str])] = &[
    ("blob.server.port", &["0", "7124"]),
    ("containerized.master.env.OPTION_A", &["1", "two words", ""]),
    ("containerized.master.env.OPTION_B", &["a#b"]),
    ("containerized.taskmanager.env.OPTION_A", &["1", " x ", ""]),
    ("containerized.taskmanager.env.OPTION_C", &["a#b", "k: v"]),
    (
        "execution.savepoint.ignore-unclaimed-state",
        &["true", "false"],
    ),
    ("external-resource.fpga.amount", &["0", "3"]),
    ("jobmanager.rpc.port", &["7123"]),
    (
        "kubernetes.ROLE.annotations",
        &["a:1,note:'http://x'", "team: ops", ""],
    ),
    (
        "kubernetes.ROLE.annotations.example.org/owner",
        &["me, you"],
    ),
    ("kubernetes.ROLE.cpu", &["0.25", "3"]),
    ("kubernetes.ROLE.cpu.amount", &["0.7", "2"]),
    ("kubernetes.ROLE.cpu.limit-factor", &["1", "1.1", "3"]),
    (
        "kubernetes.ROLE.labels",
        &["team:ops,tier:1", "app:other", "a:b # c"],
    ),
    ("kubernetes.ROLE.labels.component", &["other"]),
    ("kubernetes.ROLE.labels.tier", &["2"]),
    ("kubernetes.ROLE.memory.limit-factor", &["1.0", "1.33", "2"]),
    (
        "kubernetes.ROLE.node-selector",
        &["pool:flink", "zone:a, disk:ssd"],
    ),
    (
        "kubernetes.ROLE.node-selector.kubernetes.io/arch",
        &["arm64"],
    ),
    ("kubernetes.ROLE.service-account", &["own"]),
    (
        "kubernetes.ROLE.tolerations",
        &[
            "key:spot,operator:Exists",
            "Key:a,value:b,effect:NoExecute,tolerationSeconds:60;operator:Exists,other:x",
        ],
    ),
    ("kubernetes.container.image", &["old:1"]),
    (
        "kubernetes.container.image.pull-policy",
        &["Always", "never"],
    ),
    (
        "kubernetes.container.image.pull-secrets",
        &["one", "one; two;;", ""],
    ),
    ("kubernetes.container.image.ref", &["new:1"]),
    (
        "kubernetes.decorator.hadoop-conf-mount.enabled",
        &["false", "true"],
    ),
    (
        "kubernetes.decorator.kerberos-mount.enabled",
        &["False", "true"],
    ),
    ("kubernetes.entry.path", &["/start.sh"]),
    (
        "kubernetes.env.secretKeyRef",
        &[
            "env:KEY,secret:s3,key:key",
            "env:A,secret:s,key:a;env:B,key:b,other:x",
        ],
    ),
    ("kubernetes.flink.conf.dir", &["/etc/flink"]),
    ("kubernetes.flink.log.dir", &["/var/log/flink"]),
    (
        "kubernetes.hadoop.conf.config-map.name",
        &["hadoop", " padded ", ""],
    ),
    ("kubernetes.hostnetwork.enabled", &["true", "TRUE", "false"]),
    ("kubernetes.internal-service.annotations", &["a:b"]),
    ("kubernetes.internal.taskmanager.replicas", &["5"]),
    ("kubernetes.jobmanager.entrypoint.args", &["-Da=b"]),
    (
        "kubernetes.operator.jm-deployment.startup.probe.enabled",
        &["false", "true"],
    ),
    ("kubernetes.rest-service.annotations", &["lb:internal"]),
    (
        "kubernetes.rest-service.exposed.type",
        &[
            "NodePort",
            "loadbalancer",
            "ClusterIP",
            "Headless_ClusterIP",
        ],
    ),
    (
        "kubernetes.secrets",
        &["mounted-a:/a", "mounted-b:/b,mounted-c:/opt/flink/usrlib"],
    ),
    ("kubernetes.secrets.mounted-d", &["/d"]),
    ("kubernetes.service-account", &["shared"]),
    ("parallelism.default", &["9"]),
    ("pipeline.classpaths", &["file:///opt/a.jar"]),
    (
        "pipeline.jobvertex-parallelism-overrides",
        &["a:3,b:11", "a:0"],
    ),
    ("rest.bind-port", &["0", "9082"]),
    ("rest.port", &["9081"]),
    ("scheduler-mode", &["reactive"]),
    ("security.kerberos.krb5-conf.path", &[FILE, ""]),
    ("taskmanager.cpu.cores", &["1.5"]),
    ("taskmanager.numberOfTaskSlots", &["2", "3"]),
    ("taskmanager.rpc.port", &["0", "7122"]),
    ("user.artifacts.base-dir", &["/artifacts"]),
    ("web.port", &["9083"]),
];

/// Options that are set together.
const GROUPS: &[&[(&str, &str)]] = &[
    &[("high-availability.type", "kubernetes")],
    &[
        ("high-availability.type", "zookeeper"),
        ("kubernetes.jobmanager.replicas", "3"),
    ],
    &[
        ("security.kerberos.login.keytab", FILE),
        ("security.kerberos.login.principal", "flink"),
    ],
    &[("security.keytab", FILE), ("security.principal", "flink")],
    &[
        ("external-resources", "gpu;fpga"),
        ("external-resource.gpu.amount", "2"),
        (
            "external-resource.gpu.kubernetes.config-key",
            "nvidia.com/gpu",
        ),
        (
            "external-resource.fpga.kubernetes.config-key",
            "example.org/fpga",
        ),
    ],
];

pub struct Case {
    pub spec: Value,
    /// The operator's `flink-conf.yaml`.
    pub defaults: String,
}

impl Case {
    pub fn random(rng: &mut Rng, version: &str) -> Self {
        let mut options = options(rng, version);
        let mut spec = some_of(
            rng,
            &json!({
                "image": ["flink:1.20", "registry.example.org/app@sha256:00", " "],
                "imagePullPolicy": ["Always", "Never"],
                "ingress": [{"template": "{{name}}.example.org"}],
                "mode": ["standalone", "standalone", "standalone", "native"],
            }),
        );
        spec["flinkVersion"] = version.into();
        spec["serviceAccount"] = "flink".into();
        if rng.u8(..4) > 0 {
            spec["job"] = job(rng);
        }
        if rng.bool() {
            spec["podTemplate"] = template(rng);
        }
        for (field, name) in [("jobManager", "jobmanager"), ("taskManager", "taskmanager")] {
            let role = role(rng, name, &mut options);
            if !role.is_null() {
                spec[field] = role;
            }
        }

        let mut defaults = String::new();
        for (key, value) in options {
            // Some are the operator's, and a few of those are overridden.
            match rng.u8(..10) {
                0 | 1 if value.as_str().is_some_and(|text| !text.is_empty()) => {
                    writeln!(defaults, "{key}: {}", value.as_str().unwrap()).unwrap();
                    continue;
                }
                2 => writeln!(defaults, "{key}: overridden").unwrap(),
                _ => {}
            }
            spec["flinkConfiguration"][key] = value;
        }
        Self { spec, defaults }
    }
}

fn options(rng: &mut Rng, version: &str) -> Map<String, Value> {
    let file = harness::repository("tests/oracle/hosts");
    let mut options = Map::new();
    let mut set = |key: String, value: &str| {
        let value = if value == FILE {
            file.to_str().unwrap()
        } else {
            value
        };
        options.insert(key, value.into());
    };
    let chance = rng.u8(..40);
    for (key, values) in OPTIONS {
        for role in ["jobmanager", "taskmanager"] {
            if rng.u8(..100) < chance {
                set(key.replace("ROLE", role), rng.choice(*values).unwrap());
            }
        }
    }
    for group in GROUPS {
        if rng.u8(..100) < chance {
            for (key, value) in *group {
                set((*key).into(), value);
            }
        }
    }
    if rng.bool() {
        set(crate::flink::merge::BY_NAME.into(), "true");
    }
    // Flink 2's file nests, so no key may start another.
    if version.starts_with("v2") {
        let keys: Vec<_> = options.keys().cloned().collect();
        options.retain(|key, _| {
            let is_old_name = matches!(key.rsplit('.').next(), Some("cpu" | "image"));
            !is_old_name
                && !keys
                    .iter()
                    .any(|other| key.starts_with(&format!("{other}.")))
        });
    }
    options
}

fn job(rng: &mut Rng) -> Value {
    let mut job = some_of(
        rng,
        &json!({
            "allowNonRestoredState": [true, false],
            "args": [["--topic", "in; out"], []],
            "entryClass": ["org.example.Job"],
            "initialSavepointPath": ["s3://bucket/savepoint"],
            "jarURI": ["local:///opt/flink/usrlib/job.jar"],
        }),
    );
    job["parallelism"] = rng.u8(1..12).into();
    job
}

fn role(rng: &mut Rng, name: &str, options: &mut Map<String, Value>) -> Value {
    let mut role = Value::Null;
    let size = format!("{}m", rng.u32(1200..20_000));
    match rng.u8(..8) {
        0 => drop(options.insert(format!("{name}.memory.process.size"), size.into())),
        1 => drop(options.insert(format!("{name}.memory.flink.size"), size.into())),
        2 => role["resource"]["memory"] = rng.choice(["2Gi", "3G", "1800000k"]).into(),
        _ => role["resource"]["memory"] = size.into(),
    }
    if rng.bool() {
        role["resource"]["cpu"] = rng.choice([0.1, 0.5, 1.0, 2.35]).into();
    }
    if rng.u8(..5) == 0 {
        role["resource"]["ephemeralStorage"] = rng.choice(["2Gi", "500M"]).into();
    }
    if rng.bool() {
        role["podTemplate"] = template(rng);
    }
    let has_ha = options.contains_key("high-availability.type");
    if rng.u8(..4) == 0 && (name == "taskmanager" || has_ha) {
        role["replicas"] = rng.u8(1..5).into();
    }
    role
}

fn template(rng: &mut Rng) -> Value {
    let metadata = some_of(
        rng,
        &json!({
            "annotations": [{"a": "0"}, {"team": "data", "b": ""}],
            "labels": [{"team": "data"}, {"app": "billing", "type": "x", "tier": "0"}, {}],
            "name": ["pod-template"],
        }),
    );
    let mut pod = some_of(
        rng,
        &json!({
            "affinity": [{"podAntiAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}],
            }}],
            "dnsPolicy": ["Default", ""],
            "hostNetwork": [true, false],
            "imagePullSecrets": [[{"name": "one"}], [{"name": "registry"}, {"name": "one"}]],
            "nodeSelector": [{"pool": "general"}, {"os": "linux"}],
            "priorityClassName": ["high"],
            "restartPolicy": ["Always", "OnFailure"],
            "securityContext": [{"fsGroup": 9999}, {"runAsNonRoot": true}],
            "serviceAccount": ["older"],
            "serviceAccountName": ["other"],
            "tolerations": [[{"key": "spot", "operator": "Exists"}], [{"effect": "NoSchedule"}]],
            "volumes": [
                [{"name": "data", "emptyDir": {}}],
                [{"name": "sql", "configMap": {"name": "sql"}}, {"name": "data", "emptyDir": {}}],
                [],
            ],
        }),
    );
    for (list, names) in [
        (
            "containers",
            [MAIN_CONTAINER, MAIN_CONTAINER, "proxy", "logs"],
        ),
        ("initContainers", ["wait", "fetch", "copy", "wait"]),
    ] {
        for _ in 0..rng.u8(..3) {
            let mut container = container(rng);
            container["name"] = rng.choice(names).into();
            pod.make(list).append(container);
        }
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})
}

fn container(rng: &mut Rng) -> Value {
    some_of(
        rng,
        &json!({
            "args": [["--verbose"], ["a", "b"]],
            "command": [["sh"]],
            "env": [
                [{"name": "A", "value": "1"}],
                [{"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}, {"name": "A"}],
            ],
            "envFrom": [[{"configMapRef": {"name": "settings"}}]],
            "image": ["template:1"],
            "imagePullPolicy": ["Always", "IfNotPresent"],
            "ports": [[{"name": "metrics", "containerPort": 9249}], [{"name": "rest", "containerPort": 1}]],
            "resources": [
                {"requests": {"cpu": "100m", "memory": "1Gi"}},
                {"limits": {"ephemeral-storage": "1Gi", "nvidia.com/gpu": "1", "memory": "9Gi"}},
            ],
            "startupProbe": [{"tcpSocket": {"port": 8081}}],
            "volumeMounts": [
                [{"name": "data", "mountPath": "/data"}],
                [{"name": "sql", "mountPath": "/opt/flink/usrlib2"}, {"name": "data", "mountPath": "/opt"}],
            ],
        }),
    )
}

/// A map with about half of these fields, each with one of its values.
fn some_of(rng: &mut Rng, fields: &Value) -> Value {
    let mut map = Map::new();
    for (name, values) in fields.entries() {
        if rng.bool() {
            map.insert(name.into(), rng.choice(values.items()).unwrap().clone());
        }
    }
    map.into()
}
