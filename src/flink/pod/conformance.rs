//! Compares our pods, Deployments, Services and counts with the real ones, on seeded random specs.
//!
//! The operator builds all but a native TaskManager. That is built by the spec's own Flink release,
//! from the files in the operator's ConfigMaps. [`comparable`] lists what is not compared.

mod specs;

use std::{collections::BTreeMap, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use self::specs::Case;
use super::{CONFIG_VOLUME, MAIN_CONTAINER, Pod};
use crate::{
    flink::{
        Defaults, EffectiveSpec, HighAvailability, Identity, Kind, Releases, Role, objects, release,
    },
    json::Lenient,
};

const SEED: u64 = 15;
const SPECS: usize = 2000;
const IDENTITY: Identity = Identity {
    kind: Kind::Deployment,
    namespace: "etl",
    name: "orders",
};

/// Each `flinkVersion` that is tried, with its release.
const FLINKS: [(u32, u32, &str); 5] = [
    (1, 15, "1.15.4"),
    (1, 16, "1.16.3"),
    (1, 18, "1.18.1"),
    (1, 20, "1.20.5"),
    (2, 2, "2.2.1"),
];

#[test]
fn pods_are_those_of_the_real_operator_and_flink() {
    let operator = harness::Operator::find();
    let releases: Releases = operator.version.parse().unwrap();
    let flinks: Vec<_> = FLINKS
        .iter()
        .filter(|(major, minor, _)| releases.all(release::knowing(*major, *minor)))
        .map(|(major, minor, release)| (format!("v{major}_{minor}"), *release))
        .collect();
    let mut rng = Rng::with_seed(SEED);
    let cases: Vec<_> = (0..SPECS)
        .map(|index| Case::random(&mut rng, &flinks[index % flinks.len()].0))
        .collect();
    let questions: Vec<_> = cases.iter().map(question).collect();
    let mut answers = parsed(&operator.ask_program("Pods.java", &questions));

    let task_managers = thread::scope(|scope| {
        let (cases, answers) = (&cases, &answers);
        let threads: Vec<_> = flinks
            .iter()
            .map(|(version, release)| {
                scope.spawn(move || native_task_managers(cases, answers, version, release))
            })
            .collect();
        let each = threads.into_iter().map(|thread| thread.join().unwrap());
        each.collect::<Vec<_>>()
    });
    for (index, pod) in task_managers.into_iter().flatten() {
        answers[index]["taskManager"] = pod;
    }

    // One example of each kind of difference is enough to read.
    let (mut failures, mut compared) = (BTreeMap::new(), 0);
    for (case, answer) in cases.iter().zip(&answers) {
        let error = answer["error"].as_str();
        let found = match error.or(answer["taskManager"]["error"].as_str()) {
            Some(error) => Some((error.chars().take(80).collect(), error.into())),
            None => difference(&ours(case, releases), &theirs(answer), ""),
        };
        match found {
            Some((kind, detail)) => drop(failures.insert(kind, (detail, question(case)))),
            None => compared += 1,
        }
    }
    let examples: Vec<_> = failures
        .iter()
        .map(|(kind, (detail, case))| format!("{kind}: {detail}\n  for {case}"))
        .collect();
    assert_eq!(compared, SPECS, "\n{}", examples.join("\n"));
}

/// The pods that one Flink release builds, each with the index of its case.
fn native_task_managers(
    cases: &[Case],
    answers: &[Value],
    version: &str,
    release: &str,
) -> Vec<(usize, Value)> {
    let native: Vec<_> = (0..cases.len())
        .filter(|&index| cases[index].spec["flinkVersion"] == version)
        .filter(|&index| cases[index].spec["mode"] != "standalone")
        .filter(|&index| answers[index]["error"].is_null())
        .collect();
    let questions: Vec<_> = native.iter().map(|&index| files(&answers[index])).collect();
    let pods = harness::ask_flink_jars(release, "TaskManagerPod.java", &questions);
    native.into_iter().zip(parsed(&pods)).collect()
}

fn question(case: &Case) -> String {
    let Identity {
        namespace, name, ..
    } = IDENTITY;
    json!({"name": name, "namespace": namespace, "spec": case.spec, "defaults": case.defaults})
        .to_string()
}

fn parsed(lines: &[String]) -> Vec<Value> {
    let parse = |line: &String| serde_json::from_str(line).expect(line);
    lines.iter().map(parse).collect()
}

fn of_kind<'a>(answer: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    let objects = answer["objects"].items().iter();
    objects.filter(move |object| object["kind"] == kind)
}

/// The files of the JobManager's ConfigMaps.
fn files(answer: &Value) -> String {
    let files: BTreeMap<_, _> = of_kind(answer, "ConfigMap")
        .flat_map(|map| map["data"].entries())
        .collect();
    json!(files).to_string()
}

fn ours(case: &Case, releases: Releases) -> Value {
    let defaults = Defaults::from_flink_conf(&case.defaults);
    let spec = EffectiveSpec::new(IDENTITY, &case.spec, None, Some(&defaults), releases);
    let [job_manager, task_manager] = Role::BOTH.map(|role| Pod::build(&spec, role));
    let objects = objects::of(&spec, &job_manager.object, &task_manager.object);
    let counts = objects::counts(&spec);
    // The JobManager makes that one later.
    let for_ha = u64::from(spec.conf.high_availability() == HighAvailability::Kubernetes);
    comparable(json!({
        "objects": objects,
        "taskManager": spec.is_native().then_some(task_manager.object),
        "taskManagers": task_manager.replicas,
        "counts": [
            counts.deployments,
            counts.services,
            counts.load_balancers,
            counts.node_ports,
            counts.config_maps - for_ha,
        ],
    }))
}

fn theirs(answer: &Value) -> Value {
    let of_type = |types: &[&str]| {
        of_kind(answer, "Service")
            .filter(|service| types.iter().any(|one| service["spec"]["type"] == *one))
            .count()
    };
    let objects = of_kind(answer, "Deployment").chain(of_kind(answer, "Service"));
    comparable(json!({
        "objects": objects.collect::<Vec<_>>(),
        "taskManager": answer["taskManager"],
        "taskManagers": answer["taskManagers"],
        "counts": [
            of_kind(answer, "Deployment").count(),
            of_kind(answer, "Service").count(),
            of_type(&["LoadBalancer"]),
            of_type(&["LoadBalancer", "NodePort"]),
            of_kind(answer, "ConfigMap").count(),
        ],
    }))
}

/// Masks all that is not compared:
///
/// - Namespaces, which Flink leaves to its client, and the names of pods.
/// - A native TaskManager's JVM arguments, in its last argument and in `FLINK_TM_JVM_MEM_OPTS`.
/// - The tag of Flink's default image.
/// - The `items` of the configuration's volume, which depend on the files in the operator's image.
/// - The order among the variables of `containerized.*.env.*`, and among the volumes and the mounts
///   of `kubernetes.secrets`. It is that of a Java `HashMap`.
/// - Whether an empty list or map is written out.
fn comparable(mut all: Value) -> Value {
    for object in all["objects"].as_array_mut().unwrap() {
        object["metadata"].make_map().remove("namespace");
        if let Some(template) = object.pointer_mut("/spec/template") {
            mask_pod(template);
        }
    }
    if !all["taskManager"].is_null() {
        let main = mask_pod(&mut all["taskManager"]);
        let script = main["args"][2].as_str().unwrap().split(' ').next();
        main["args"][2] = script.into();
        for variable in main["env"].as_array_mut().unwrap() {
            if variable.name() == "FLINK_TM_JVM_MEM_OPTS" {
                variable.make_map().remove("value");
            }
        }
    }
    drop_empty(&mut all);
    all
}

/// Returns the main container.
fn mask_pod(pod: &mut Value) -> &mut Value {
    let metadata = pod["metadata"].make_map();
    metadata.retain(|field, _| field != "name" && field != "namespace");
    let volumes = &mut pod["spec"]["volumes"];
    sort_among(volumes, specs::SECRET_PREFIX);
    for volume in volumes.as_array_mut().unwrap() {
        if volume.name() == CONFIG_VOLUME {
            volume["configMap"].make_map().remove("items");
        }
    }
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    let main = containers.last_mut().unwrap();
    assert_eq!(main.name(), MAIN_CONTAINER);
    sort_among(&mut main["volumeMounts"], specs::SECRET_PREFIX);
    sort_among(&mut main["env"], specs::VARIABLE_PREFIX);
    if main["image"].as_str().unwrap().starts_with("apache/flink:") {
        main["image"] = "apache/flink".into();
    }
    main
}

/// Sorts each run of items whose names have a prefix.
fn sort_among(list: &mut Value, prefix: &str) {
    let has_prefix = |item: &Value| item.name().starts_with(prefix);
    if let Some(items) = list.as_array_mut() {
        for run in items.chunk_by_mut(|one, next| has_prefix(one) && has_prefix(next)) {
            run.sort_by(|one, other| one.name().cmp(other.name()));
        }
    }
}

fn drop_empty(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        Value::Object(map) => map.retain(|key, value| {
            drop_empty(value);
            let is_empty = value.is_null() || *value == json!([]) || *value == json!({});
            !is_empty || key == "emptyDir"
        }),
        _ => {}
    }
}

/// The first field that differs, without indices, and its two values.
fn difference(ours: &Value, theirs: &Value, path: &str) -> Option<(String, String)> {
    match (ours, theirs) {
        _ if ours == theirs => None,
        (Value::Object(one), Value::Object(other)) => {
            let mut keys = one.keys().chain(other.keys());
            keys.find_map(|key| difference(&ours[key], &theirs[key], &format!("{path}.{key}")))
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let mut pairs = one.iter().zip(other);
            pairs.find_map(|(ours, theirs)| difference(ours, theirs, path))
        }
        _ => Some((path.into(), format!("ours {ours}, theirs {theirs}"))),
    }
}
