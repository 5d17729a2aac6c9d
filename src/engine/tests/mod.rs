//! The engine, in process. [`rules`] has a case for each rule, [`pods`] those for the pods' rules, and [`policy`] one for each reason
//! to only warn.

mod options;
mod overrides;
mod pods;
mod policy;
mod rules;
mod secrets;
mod updates;

use serde_json::{Value, json};

use super::{
    Admission, Change, Config, Context, Fact, Facts, Intent, Resource,
    facts::{Capacity, Unknown},
    keys::Keys,
    permissions::Need,
    policy::{Caller, Occasion, Verdict},
    rules::schema,
};
use crate::{
    flink::Kind,
    json::Lenient,
    kubernetes::{
        Namespace,
        capacity::{LimitRange, Node, Quota},
        referent::Referent,
    },
    yaml,
};

const DEPLOYMENT: &str = "
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: orders}
spec:
  image: flink:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  jobManager: {resource: {memory: 2g, cpu: 1}}
  taskManager: {resource: {memory: 2g, cpu: 1}}
  job: {jarURI: 'local:///opt/flink/examples/job.jar', parallelism: 1}";

const CONFIG: &str = "operators: [{version: 1.15.0, defaults: none}]";

/// Judges a valid FlinkDeployment that a case has changed. A case is a YAML map, and every key is
/// optional:
///
/// | Key | Meaning |
/// |---|---|
/// | `spec`, `metadata`, `status` | Merged into the resource. A null removes. |
/// | `options`, `annotations`, `pod` | The same for `flinkConfiguration`, the annotations and the common pod spec. |
/// | `main` | The fields of Flink's container in that pod spec. |
/// | `kind` | Another kind, whose spec is then only what `spec` gives. |
/// | `verbatim` | Fields of the spec by their dotted paths, set as they are, nulls included. |
/// | `stored` | Makes it an update of the resource that this case gives, which the operator has acted on. |
/// | `config`, `operator` | Merged into the configuration, and into its one operator. |
/// | `level`, `labels` | The namespace's Pod Security level, and its other labels. |
/// | `target` | The spec of a session job's cluster or a snapshot's job, or `absent`. |
/// | `sessionJobs` | The specs of a session cluster's jobs, by name. |
/// | `lacks` | What is not granted, as `[NAME RESOURCE]`. With no resource, that ServiceAccount does not exist, and `[NAME RESOURCE VERB]` is one verb. |
/// | `cluster` | All the objects around the pods, as a map from `KIND NAME` to the rest of the manifest. Without it, they are unknown. |
/// | `outage`, `ownerReferences` | The API server fails, or enforces owner references. |
/// | `caller` | Any of `operator`, `serviceAccount` and `dryRun`. |
fn judge(case: &str) -> Verdict {
    let case: Value = yaml::parse(&format!("{{{case}}}")).unwrap();
    let config = config(&case);
    let mut object = object(&case);
    let stored = case
        .get("stored")
        .map(|stored| resource(self::object(stored)).unwrap());
    if let Some(stored) = &stored {
        *object.make("status.reconciliationStatus.lastReconciledSpec") =
            json!({"spec": stored.spec}).to_string().into();
    }
    let against_crd = schema::check(
        Kind::of(&object).unwrap(),
        &object,
        &config.operators,
        "flink",
    );
    let is = |word: &str| case["caller"].items().contains(&word.into());
    let caller = Caller {
        is_operator: is("operator"),
        is_service_account: is("serviceAccount"),
        is_dry_run: is("dryRun"),
    };
    let resource = match resource(object) {
        Ok(resource) => resource,
        Err(unreadable) => {
            return Verdict::new(
                &[unreadable.finding()],
                Occasion::new(caller, Keys::NONE),
                config.policy(),
            );
        }
    };

    let intent = stored
        .as_ref()
        .map_or(Intent::Create, |stored| Intent::Update { stored });
    let (change, context) = (
        Change::new(&resource, intent, config.operators.releases("flink")),
        context(&case),
    );
    let admission = Admission::prepare(&change, &context, &config);
    admission.evaluate(
        &facts(&case, &admission),
        caller,
        [admission.patch_findings(), against_crd].concat(),
    )
}

/// Asserts that a case has just one finding of a rule, as `SEVERITY RULE PATH`, with parts of its
/// words after ` | `.
#[track_caller]
fn assert_finds(case: &str, expected: &str) {
    let mut parts = expected.split(" | ");
    let head = parts.next().unwrap();
    let verdict = judge(case);
    let describe = |(severity, finding): &(super::finding::Severity, super::finding::Finding)| {
        (
            format!("{} {} {}", severity.as_str(), finding.rule.id, finding.path),
            format!("{} {}", finding.message, finding.fix),
        )
    };
    let found: Vec<_> = verdict.findings.iter().map(describe).collect();
    let Some((_, words)) = found.iter().find(|(own, _)| own == head) else {
        panic!("{case}\nno {head} in {found:#?}")
    };
    assert!(
        parts.all(|part| words.contains(part)),
        "{case}\n{expected}\n{words}"
    );
}

fn merge(target: &mut Value, patch: &Value) {
    if !patch.is_null() {
        json_patch::merge(target, patch);
    }
}

fn object(case: &Value) -> Value {
    let mut object: Value = yaml::parse(DEPLOYMENT).unwrap();
    if let Some(kind) = case.get("kind") {
        (object["kind"], object["spec"]) = (kind.clone(), json!({}));
    }
    for (key, place) in [
        ("spec", "spec"),
        ("metadata", "metadata"),
        ("status", "status"),
        ("options", "spec.flinkConfiguration"),
        ("annotations", "metadata.annotations"),
        ("pod", "spec.podTemplate.spec"),
    ] {
        if let Some(patch) = case.get(key) {
            merge(object.make(place), patch);
        }
    }
    if let Some(fields) = case.get("main") {
        let mut main = json!({"name": "flink-main-container"});
        merge(&mut main, fields);
        object.make("spec.podTemplate.spec.containers").append(main);
    }
    for (fields, value) in case["verbatim"].entries() {
        *object.make("spec").make(fields) = value.clone();
    }
    object
}

fn resource(object: Value) -> Result<Resource, super::resource::Unreadable> {
    Resource::from_object(Kind::of(&object).unwrap(), "flink", object)
}

fn config(case: &Value) -> Config {
    let mut config: Value = yaml::parse(CONFIG).unwrap();
    merge(&mut config["operators"][0], &case["operator"]);
    merge(&mut config, &case["config"]);
    serde_json::from_value(config).unwrap()
}

fn context(case: &Value) -> Context {
    let target = match &case["target"] {
        Value::Null => Fact::default(),
        Value::String(_) => Fact::Absent,
        spec => Fact::Found(spec.clone()),
    };
    let mut metadata = json!({"name": "flink", "labels": case["labels"]});
    if let Some(level) = case.get("level") {
        metadata["labels"]["pod-security.kubernetes.io/enforce"] = level.clone();
    }
    let namespace = Fact::Found(Namespace::of(&serde_json::from_value(metadata).unwrap()));
    Context {
        namespace,
        target,
        owner_references: case["ownerReferences"] == true,
        capacity: Capacity {
            limit_ranges: objects(case, "LimitRange", LimitRange::of),
            has_every_limit_range: case["cluster"].is_object(),
            quotas: objects(case, "ResourceQuota", Quota::of),
            nodes: objects(case, "Node", Node::of).into(),
            ..Capacity::default()
        },
        deployed: Fact::default(),
        session_jobs: serde_json::from_value(case["sessionJobs"].clone())
            .map_or_else(|_| Fact::default(), Fact::Found),
    }
}

fn objects<T>(case: &Value, kind: &str, read: fn(&Value) -> T) -> Vec<T> {
    let of_kind = case["cluster"].entries().filter_map(|(key, object)| {
        let mut object = object.clone();
        *object.make("metadata.name") = key.strip_prefix(kind)?.strip_prefix(' ')?.into();
        Some(read(&object))
    });
    of_kind.collect()
}

fn facts(case: &Value, admission: &Admission) -> Facts {
    let mut facts = Facts::default();
    for question in admission.needs().into_iter().flat_map(Need::questions) {
        let resource = question
            .access
            .as_ref()
            .map_or("", |access| access.resource);
        let grant = format!("{} {resource}", question.service_account.name);
        let verb = question.access.as_ref().map_or("", |access| access.verb);
        let lacks = |grant: &str| case["lacks"].items().contains(&grant.trim_end().into());
        let answer = if case["outage"] == true {
            Fact::Unknown(Unknown::Failed("it is down".into()))
        } else if lacks(&grant) || lacks(&format!("{grant} {verb}")) {
            Fact::Absent
        } else {
            Fact::Found(())
        };
        facts.set(question, answer);
    }
    if let Some(cluster) = case.get("cluster") {
        for (kind, name) in admission.referents() {
            let object = cluster.get(format!("{} {name}", kind.name()));
            facts.referents.set(
                kind,
                name,
                object.map(|object| Referent::of(kind, object)).into(),
            );
        }
    }
    facts
}
