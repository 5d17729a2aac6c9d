//! A review, and the same file over the same stored objects, get the same findings whatever the
//! source of facts is. These are the sources that need no API server.

use std::{collections::BTreeSet, process::Command};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    rbac::objects::{account, grant, stream},
    support::{Folder, Server, binary, changed, deployment, review, run},
};

pub const CONFIG: &str = "operators: [{version: 1.15.0, defaults: none}]";

const ROLES: [&[&str]; 4] = [
    &["* pods,configmaps,deployments"],
    &["* pods,configmaps,deployments"],
    &[
        "* pods,deployments",
        "create,get,list,update,watch,delete configmaps",
    ],
    &["get,list pods"],
];
const BOUNDS: [&str; 3] = [
    "{kind: ResourceQuota, spec: {hard: {requests.memory: 5Gi}}}",
    "{kind: LimitRange, spec: {limits: [{type: Container, max: {memory: 3Gi}, default: {memory: 1Gi}, defaultRequest: {memory: 1Gi}}]}}",
    "{kind: ResourceQuota, spec: {hard: {requests.memory: 50Gi}}}",
];
const EDITS: [&str; 11] = [
    "",
    "spec: {restartNonce: 1}",
    "spec: {serviceAccount: gone}",
    "spec: {mode: standalone}",
    "spec: {job: {state: suspended}}",
    "spec: {job: {args: [a, b], parallelism: 0}}",
    "spec: {taskManager: {resource: {memory: 768m}}}",
    "spec: {taskManager: {resource: {memory: 4g}}}",
    "spec: {flinkConfiguration: {high-availability.type: kubernetes, high-availability.storageDir: 'file:///ha'}}",
    "spec: {podTemplate: {spec: {priorityClassName: urgent, volumes: [{name: h, hostPath: {path: /}}]}}}",
    "metadata: {annotations: {flink-admission/harden: 'true'}}",
];

/// A job's manifest in a namespace of its own.
pub struct Scene {
    pub surroundings: Vec<Value>,
    /// The job as it was last applied, and deployed.
    pub stored: Option<Value>,
    pub manifest: Value,
}

/// Each as `NAMESPACE SEVERITY RULE PATH`.
pub type Findings = BTreeSet<String>;

pub fn scenes() -> Vec<Scene> {
    let mut dice = Rng::with_seed(1);
    (0..60)
        .map(|number| Scene::new(&format!("team-{number}"), &mut dice))
        .collect()
}

pub fn operator() -> Vec<Value> {
    let name = "flink-operator/flink-operator";
    [account(name, &[]), grant(name, None, &["* *"])].concat()
}

impl Scene {
    fn new(namespace: &str, dice: &mut Rng) -> Self {
        let level = dice.choice(["privileged", "baseline", "restricted"]);
        let metadata =
            json!({"name": namespace, "labels": {"pod-security.kubernetes.io/enforce": level}});
        let mut surroundings =
            vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})];
        surroundings.extend(account(
            &format!("{namespace}/flink"),
            dice.choice(ROLES).unwrap(),
        ));
        if dice.bool() {
            let bound =
                json!({"apiVersion": "v1", "metadata": {"namespace": namespace, "name": "team"}});
            surroundings.push(changed(bound, dice.choice(BOUNDS).unwrap()));
        }
        let plain = deployment(&format!("metadata: {{namespace: {namespace}}}"));
        let mut edited = |job: &Value| changed(job.clone(), dice.choice(EDITS).unwrap());
        let old = edited(&plain);
        let manifest = edited(&old);
        let mut stored = old.clone();
        stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
            old.to_string().into();
        stored["status"] = json!({"reconciliationStatus": {"lastReconciledSpec": json!({"spec": old["spec"]}).to_string()}});
        Self {
            surroundings,
            stored: (dice.u8(..3) > 0).then_some(stored),
            manifest,
        }
    }

    /// What both webhooks answer, as the API server would call them.
    fn through(&self, server: &Server) -> Findings {
        let mut object = self.manifest.clone();
        if let Some(stored) = &self.stored {
            object["status"] = stored["status"].clone();
        }
        let request = |object: &Value| review(object, self.stored.as_ref());
        let mut answers = vec![server.ask("/mutate", &request(&object))];
        if answers[0].denial().is_none() {
            answers.push(server.ask(
                "/validate?timeout=30s",
                &request(&server.mutated(&request(&object))),
            ));
        }
        let mut findings = Findings::new();
        for answer in answers {
            let texts = [
                ("deny", answer.denial().unwrap_or_default()),
                ("warn", &answer.warnings()),
            ];
            for (severity, text) in texts {
                for line in text.lines().filter_map(|line| line.strip_prefix('[')) {
                    let (rule, rest) = line.split_once("] ").unwrap();
                    let path = rest.split(": ").next().unwrap();
                    // A long warning goes on in further lines.
                    if path == "Fix" || path.starts_with("...") {
                        continue;
                    }
                    let namespace = object["metadata"]["namespace"].as_str().unwrap();
                    findings.insert(format!("{namespace} {severity} {rule} {path}"));
                }
            }
        }
        findings
    }
}

pub fn by_server(scenes: &[Scene], server: &Server) -> Findings {
    let findings: Findings = scenes
        .iter()
        .flat_map(|scene| scene.through(server))
        .collect();
    let rules: BTreeSet<_> = findings
        .iter()
        .map(|finding| finding.split(' ').nth(2))
        .collect();
    assert!(rules.len() >= 8, "the scenes show too little: {rules:?}");
    findings
}

/// What `check` finds in the scenes' manifests, with `more` objects among its inputs.
pub fn by_check(scenes: &[Scene], more: &[Value], command: &mut Command) -> Findings {
    let folder = Folder::new();
    command
        .args(["--output=json", "-", "--config"])
        .arg(folder.write("config.yaml", CONFIG));
    let manifests: Vec<_> = scenes.iter().map(|scene| scene.manifest.clone()).collect();
    let output = run(command, stream(&[more, &manifests].concat()));
    assert_eq!(output.code, 1, "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let line = |finding: &Value| {
        ["namespace", "severity", "rule", "path"]
            .map(|key| finding[key].as_str().unwrap())
            .join(" ")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[track_caller]
pub fn assert_same(found: &Findings, expected: &Findings, source: &str) {
    let (extra, missing) = (found - expected, expected - found);
    assert!(
        extra.is_empty() && missing.is_empty(),
        "{source}: extra {extra:#?}, missing {missing:#?}"
    );
}

#[test]
fn manifests_give_the_server_and_check_the_same_findings() {
    let (scenes, folder) = (scenes(), Folder::new());
    let mut surroundings = operator();
    surroundings.extend(scenes.iter().flat_map(|scene| scene.surroundings.clone()));
    let stored = scenes.iter().filter_map(|scene| scene.stored.clone());
    let state = stream(
        &surroundings
            .iter()
            .cloned()
            .chain(stored)
            .collect::<Vec<_>>(),
    );
    let expected = by_server(&scenes, &Server::offline(CONFIG, &state));

    for (source, more) in [
        ("the state", &[][..]),
        ("the same laid over it", &surroundings),
    ] {
        let mut check = binary();
        check
            .args(["check", "--cluster-state"])
            .arg(folder.write("state.yaml", &state));
        assert_same(&by_check(&scenes, more, &mut check), &expected, source);
    }
}
