//! The steps of `/mutate`, for each thing that it is called for.

use json_patch::jsonptr::Pointer;
use serde_json::{Value, json};

use super::{
    Engine, Subject, Write,
    change::{self, Change, Effect},
    object,
};
use crate::{
    cluster::{self, Namespace},
    config::Config,
    finding::{Finding, listed},
    flink::{Kind, Resource, Written},
    inject::{
        self, Pod,
        carry::{self, Carried},
    },
    json::Patch,
    keys,
    name::Name,
    normalize::{null_arguments, without_nulls},
    path::FieldPath,
};

type Mutation = (Patch, Vec<Finding>);

/// The error says why the object could not be read.
pub async fn mutate(engine: Engine<'_>, write: Write<'_>) -> Result<Mutation, Finding> {
    match write.subject {
        Subject::Pod => pod(engine, write).await,
        Subject::Status(_) => {
            let status = object::tree("status", write.object.status)?;
            let (clean, removed) =
                without_nulls("status", &status, Some(&Value::Null).filter(|_| status.is_null()));
            Ok((Patch::between("status", &status, &clean), removed.into_iter().collect()))
        }
        Subject::Resource(_) if write.object.spec.is_none() || change::is_plainly_idle(write) => {
            Ok(<_>::default())
        }
        Subject::Resource(kind) => {
            // If the namespace cannot be read, `/validate` says so.
            let namespace =
                engine.cluster.namespace(write.namespace, engine.deadline).await.unwrap_or_default();
            resource(kind, write, namespace, engine.config)
        }
    }
}

async fn pod(engine: Engine<'_>, write: Write<'_>) -> Result<Mutation, Finding> {
    let Some(spec) = write.object.spec else { return Err(object::malformed("spec", "it has no spec")) };
    let namespace = engine.cluster.namespace(write.namespace, engine.deadline).await;
    let metadata = &write.object.metadata;
    let pod = Pod {
        labels: metadata.labels(),
        annotations: &metadata.annotations,
        spec: &object::read("spec", spec)?,
    };
    let mut injection = inject::inject(&pod, namespace.clone().unwrap_or_default(), engine.config);
    injection.findings.extend(namespace.err().map(|failure| cluster::unavailable(&failure, engine.config)));
    Ok((injection.patch, injection.findings))
}

fn resource(kind: Kind, write: Write, namespace: Namespace, config: &Config) -> Result<Mutation, Finding> {
    let sent = write.object.spec()?;
    let Change { effect, stored, ours, requested } = Change::of(write, &sent);
    let (mut spec, removed) =
        without_nulls("spec", &sent, Some(&stored).filter(|_| effect != Effect::Redeploy));
    let mut findings: Vec<_> = removed.into_iter().collect();
    match effect {
        Effect::None => spec = stored,
        _ if kind != Kind::Deployment => {}
        // What we would carry today may differ from what is stored, and that must not restart the job.
        Effect::Control | Effect::InPlace => {
            let carried = carry::listed(&stored);
            if carried != ours {
                carry::replace(&mut spec, &ours, carried);
            }
        }
        Effect::Redeploy => {
            drop(stored);
            let now = carry_afresh(write, &mut spec, &ours, requested, namespace, config);
            findings.extend(taken_off(&ours, &now));
        }
    }
    if effect > Effect::Control {
        findings.extend(null_arguments(&sent));
    }
    let mut patch = Patch::between("spec", &sent, &spec);
    if kind == Kind::SessionJob {
        label_session_job(write, effect, &spec, &mut patch);
    }
    Ok((patch, findings))
}

fn carry_afresh(
    write: Write,
    spec: &mut Value,
    ours: &Carried,
    mut wanted: Carried,
    namespace: Namespace,
    config: &Config,
) -> Carried {
    let readings = config.readings(write.namespace);
    let name = write.object.metadata.display_name();
    let each = |spec: &Value, look: &mut dyn FnMut(&Resource)| {
        let written = Written { kind: Kind::Deployment, namespace: write.namespace, name, spec };
        for reading in &readings {
            look(&Resource::new(written, None, reading.defaults, reading.releases()));
        }
    };
    carry::replace(spec, ours, Carried::new());
    let mut displaces_file = false;
    each(spec, &mut |resource| displaces_file |= resource.uses_template_file());
    if displaces_file {
        return Carried::new();
    }
    let requested = carry::replace(spec, &Carried::new(), wanted.clone());
    each(spec, &mut |resource| {
        for (key, value) in carry::implied(resource, namespace, config) {
            wanted.entry(key).or_insert(value);
        }
    });
    carry::replace(spec, &requested, wanted)
}

/// Someone who moves an annotation into the template sends no change to it there, since we had put it there already.
fn taken_off(before: &Carried, now: &Carried) -> Option<Finding> {
    let is_gone = |key: &&str| before.contains_key(key) && !now.contains_key(key);
    let gone = listed([keys::PLUGINS, keys::HARDEN, keys::WRITABLE_PATHS].into_iter().filter(is_gone), "and");
    (!gone.is_empty()).then(|| {
        let path = FieldPath::of("spec.podTemplate.metadata.annotations");
        carry::TAKEN_OFF.at(path, format!("The pods no longer get {gone}."))
    })
}

/// Upstream's webhook sets this label, and users select a cluster's jobs by it.
fn label_session_job(write: Write, effect: Effect, spec: &Value, patch: &mut Patch) {
    const METADATA: &Pointer = Pointer::from_static("/metadata");
    let Some(cluster) =
        spec["deploymentName"].as_str().filter(|name| name.len() <= 63 && Name::new(name).is_some())
    else {
        return;
    };
    let metadata = &write.object.metadata;
    let had_it =
        write.stored.is_some_and(|stored| stored.metadata.labels().get(keys::TARGET_SESSION).is_some());
    if metadata.labels().get(keys::TARGET_SESSION).is_some() || metadata.display_name().is_empty() {
        return;
    }
    match (effect == Effect::Redeploy || had_it, metadata.has_labels()) {
        (true, true) => patch.add(&METADATA.with_trailing_token("labels"), keys::TARGET_SESSION, cluster),
        (true, false) => patch.add(METADATA, "labels", json!({keys::TARGET_SESSION: cluster})),
        (false, _) => {}
    }
}
