//! The steps of `/mutate`, for each thing that it is called for.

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
    flink::{Kind, Resource, Role, Written},
    inject::{
        self, Pod,
        carry::{self, Carried},
        ownership::Applied,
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
        labels: &metadata.labels,
        annotations: &metadata.annotations,
        spec: &object::read("spec", spec)?,
    };
    let mut injection = inject::inject(&pod, namespace.clone().unwrap_or_default(), engine.config);
    injection.findings.extend(namespace.err().map(|failure| cluster::unavailable(&failure, engine.config)));
    Ok((injection.patch, injection.findings))
}

fn resource(kind: Kind, write: Write, namespace: Namespace, config: &Config) -> Result<Mutation, Finding> {
    let sent = write.object.spec()?;
    let mut change = Change::of(kind, write, &sent, config);
    let effect = change.effect;
    let (mut spec, removed) =
        without_nulls("spec", &sent, Some(&change.stored).filter(|_| effect != Effect::Redeploy));
    let mut findings: Vec<_> = removed.into_iter().collect();
    let mut history = None;
    if kind == Kind::Deployment {
        // What we would carry today may differ from what is stored, and that must not restart the job.
        let mut wanted = change.running.clone();
        if effect == Effect::Redeploy {
            wanted = carry_afresh(write, &spec, &mut change, namespace, config);
            findings.extend(taken_off(&change.ours, &wanted));
        }
        carry::replace(&mut spec, &change.ours, &wanted);
        change.replaced.note(&change.ours, &wanted);
        history = change.replaced.annotation().filter(|_| change.ours != wanted);
    }
    if effect == Effect::None {
        spec = change.stored;
    }
    if effect > Effect::Control {
        findings.extend(null_arguments(&sent));
    }
    let mut patch = Patch::between("spec", &sent, &spec);
    let annotations = &write.object.metadata.annotations;
    if let Some(history) = history.filter(|history| annotations.get(keys::REPLACED) != Some(history)) {
        patch.set_key("annotations", annotations.exists, keys::REPLACED, &history);
    }
    if kind == Kind::SessionJob {
        label_session_job(write, effect, &spec, &mut patch);
    }
    Ok((patch, findings))
}

/// Works out which keys the template is to have. Those that the user has taken over leave `change.ours`.
fn carry_afresh(
    write: Write,
    spec: &Value,
    change: &mut Change,
    namespace: Namespace,
    config: &Config,
) -> Carried {
    let metadata = &write.object.metadata;
    let applied = Applied {
        last_applied: metadata.annotations.get(keys::LAST_APPLIED),
        managed_fields: metadata.managed_fields,
    };
    let mut claimed = Carried::new();
    for key in applied.claims(&spec["podTemplate"], &change.ours) {
        claimed.extend(change.ours.remove_entry(key));
    }
    let earlier = if write.stored.is_some() { &change.running } else { &change.ours };
    let format = match earlier.get(keys::FORMAT) {
        None if earlier.contains_key(keys::CARRIED) => None,
        stated => Some(stated.map_or(carry::FORMAT, String::as_str).to_owned()),
    };

    let readings = config.readings(write.namespace);
    let each = |spec: &Value, look: &mut dyn FnMut(&Resource)| {
        let written = Written {
            kind: Kind::Deployment,
            namespace: write.namespace,
            name: metadata.display_name(),
            spec,
        };
        for reading in &readings {
            look(&Resource::new(written, None, reading.defaults, reading.releases()));
        }
    };
    let mut own = spec.clone();
    carry::replace(&mut own, &change.ours, &Carried::new());
    let mut displaces_file = false;
    each(&own, &mut |resource| displaces_file |= resource.uses_template_file());
    if displaces_file {
        return Carried::new();
    }
    let template = own["podTemplate"].clone();
    let is_free = |key: &&str, value: &mut String| {
        carry::get(&template, key).is_none() || claimed.get(key) == Some(value)
    };
    let mut wanted = change.requested.clone();
    wanted.retain(is_free);
    carry::replace(&mut own, &Carried::new(), &carry::with_list(wanted.clone(), format.as_deref()));
    each(&own, &mut |resource| {
        let paths = inject::configured_paths(&resource.conf);
        for injection in
            Role::BOTH.iter().filter_map(|role| inject::inject_value(&resource.pod(*role), namespace, config))
        {
            if injection.confined && !paths.is_empty() {
                wanted.entry(keys::CONFIGURED_PATHS).or_insert(json!(paths).to_string());
            }
            if wanted.contains_key(keys::CONFIGURED_PATHS) || !injection.patch.is_empty() {
                wanted.entry(keys::INJECT).or_insert("true".into());
            }
        }
    });
    wanted.retain(is_free);
    change.ours.extend(claimed.into_iter().filter(|(key, _)| wanted.contains_key(key)));
    if wanted.is_empty() { wanted } else { carry::with_list(wanted, format.as_deref()) }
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
    let Some(cluster) =
        spec["deploymentName"].as_str().filter(|name| name.len() <= 63 && Name::new(name).is_some())
    else {
        return;
    };
    let metadata = &write.object.metadata;
    let had_it =
        write.stored.is_some_and(|stored| stored.metadata.labels.get(keys::TARGET_SESSION).is_some());
    if metadata.labels.get(keys::TARGET_SESSION).is_some() || metadata.display_name().is_empty() {
        return;
    }
    if effect == Effect::Redeploy || had_it {
        patch.set_key("labels", metadata.labels.exists, keys::TARGET_SESSION, cluster);
    }
}
