//! Random specs, made by giving fields one of a few values. Many of those are one value to Java.

use fastrand::Rng;
use serde_json::{Value, json};

/// A field, as keys separated by `|`, and its values as a YAML list. `absent` removes the field.
pub type Choices = (&'static str, &'static str);

/// Changes that some release ignores, applies in place, or reads as no change at all, beside some
/// that redeploy.
pub const CHANGES: &[Choices] = &[
    ("image", "['flink:1.17', 'flink:1.17.2']"),
    ("mode", "[absent, native]"),
    ("restartNonce", "[absent, absent, 1700000000001, 1700000000002]"),
    ("logConfiguration", "[absent, {}, {log4j-console.properties: a}]"),
    ("ingress", "[absent, null, {template: a.test}, {template: a.test, annotations: {}}]"),
    ("job|state", "[absent, running, null]"),
    ("job|args", "[absent, [], null, [a], [a, '']]"),
    ("job|parallelism", "[1, 2]"),
    ("job|upgradeMode", "[absent, stateless, savepoint]"),
    ("job|initialSavepointPath", "[absent, null, 's3://b/1', 's3://b/2']"),
    ("job|allowNonRestoredState", "[absent, true, false]"),
    ("job|savepointTriggerNonce", "[absent, 1, 2]"),
    ("job|checkpointTriggerNonce", "[absent, 1, 2]"),
    ("job|savepointRedeployNonce", "[absent, absent, 1, 2]"),
    ("job|autoscalerResetNonce", "[absent, 1, 2]"),
    ("jobManager|replicas", "[absent, 1]"),
    ("jobManager|resource|cpu", "[1, 1.0, 0.5]"),
    ("taskManager|replicas", "[absent, null, 1, 2]"),
    ("taskManager|resource|memory", "[2g, 2048m]"),
    ("taskManager|podTemplate", "[absent, null, {}, {spec: {}}, {spec: {volumes: []}}, {spec: {priority: 1}}]"),
    ("flinkConfiguration|parallelism.default", "[absent, '2', 2, '3']"),
    ("flinkConfiguration|taskmanager.numberOfTaskSlots", "['2', 2, '2', 2, '3']"),
    ("flinkConfiguration|pipeline.object-reuse", "['true', true]"),
    ("flinkConfiguration|env.java.opts", "[absent, null, null, 'null', '']"),
    ("flinkConfiguration|env", "[absent, {java: {opts: null}}, {java: {opts: 'null'}}, {}]"),
    ("flinkConfiguration|a.list", "['a;b', [a, b], 'a;null', [a, null]]"),
    ("flinkConfiguration|a.none", "[absent, [], {}]"),
    ("flinkConfiguration|job.autoscaler.enabled", "[absent, 'true', 'false']"),
    ("flinkConfiguration|job.autoscalerish", "[absent, a, null]"),
    ("flinkConfiguration|job", "[absent, {autoscaler: {metrics: {window: 5m}}}]"),
    ("flinkConfiguration|kubernetes.operator.job.restart.failed", "[absent, 'true', null]"),
    ("flinkConfiguration|kubernetes.operators-own", "[absent, a]"),
    ("flinkConfiguration|pipeline.jobvertex-parallelism-overrides", "[absent, 'a:1', 'a:2']"),
    ("podTemplate|apiVersion", "[absent, v1]"),
    ("podTemplate|kind", "[absent, Pod]"),
    ("podTemplate|metadata|labels", "[absent, null, {}, {team: a}, {team: a, none: null}]"),
    ("podTemplate|metadata|annotations", "[absent, null, {}]"),
    ("podTemplate|spec|volumes", "[absent, [], null]"),
    ("podTemplate|spec|nodeSelector", "[absent, {}]"),
    ("podTemplate|spec|securityContext", "[absent, null, {}, {fsGroup: 1}, {fsGroup: 1, sysctls: []}]"),
    (
        "podTemplate|spec|containers",
        "[[{name: flink-main-container, resources: {limits: {ephemeral-storage: 1Gi, cpu: 1}}}],
          [{name: flink-main-container, resources: {limits: {ephemeral-storage: 1024Mi, cpu: 1000m}}, env: []}],
          [{name: flink-main-container, resources: {limits: {ephemeral-storage: 1Gi, cpu: '1'}, requests: {}}}],
          [{name: flink-main-container, env: [{name: A, value: '1'}]}],
          [{name: flink-main-container, env: [{name: A, value: 1, valueFrom: null}]}]]",
    ),
];

pub struct Generator {
    pub random: Rng,
    choices: Vec<(Vec<&'static str>, Vec<Value>)>,
}

impl Generator {
    pub fn new<'a>(seed: u64, choices: impl IntoIterator<Item = &'a Choices>) -> Self {
        let parse = |(field, values): &Choices| {
            (
                field.split('|').collect(),
                serde_saphyr::from_str(values).unwrap(),
            )
        };
        Self {
            random: Rng::with_seed(seed),
            choices: choices.into_iter().map(parse).collect(),
        }
    }

    /// Gives `count` random fields of `object` a random value, and returns which ones.
    pub fn vary(&mut self, object: &mut Value, count: usize) -> Vec<usize> {
        let fields: Vec<_> = (0..count)
            .map(|_| self.random.usize(..self.choices.len()))
            .collect();
        self.vary_fields(object, &fields);
        fields
    }

    pub fn vary_fields(&mut self, object: &mut Value, fields: &[usize]) {
        for (keys, values) in fields.iter().map(|index| &self.choices[*index]) {
            let (last, parents) = keys.split_last().unwrap();
            let parent = parents
                .iter()
                .fold(&mut *object, |value, key| &mut value[key]);
            parent[last] = self.random.choice(values).unwrap().clone();
            if parent[last] == "absent" {
                parent.as_object_mut().unwrap().remove(*last);
            }
        }
    }
}

/// A valid application for every release from 1.4 on.
pub fn application() -> Value {
    json!({
        "image": "flink:1.16", "flinkVersion": "v1_16", "serviceAccount": "flink",
        "jobManager": {"resource": {"memory": "2g", "cpu": 1}}, "taskManager": {"resource": {"memory": "2g", "cpu": 1}},
        "job": {"jarURI": "local:///a.jar", "parallelism": 1},
    })
}
