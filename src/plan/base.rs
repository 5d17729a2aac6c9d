//! The manifests that were applied last, which a plan compares the files with.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::{
    cluster::{Objects, Overlay, Source, WrongShape},
    engine::Resource,
    flink::{Kind, Status},
    json::Lenient,
    kubernetes::apply::record_as_applied,
    manifest::{Manifest, Problem, files::Files},
};

pub struct Base {
    /// The manifests, over what else is known of the cluster.
    pub source: Arc<dyn Source>,
    /// These are deleted unless the files have them.
    pub resources: BTreeMap<Key, Resource>,
}

/// A resource's kind, namespace and name.
type Key = (&'static str, String, String);

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error(transparent)]
    Shape(#[from] WrongShape),
    #[error(
        "the base has another resource of this kind, namespace and name; plan one environment at a time"
    )]
    Twice,
}

impl Base {
    /// `namespace` is for objects that name none.
    pub fn read(files: &Files, namespace: &str, below: Arc<dyn Source>) -> Result<Self, Problem> {
        let (mut top, mut resources) = (Objects::default(), BTreeMap::<_, Resource>::new());
        files.try_each(|manifest| -> Result<(), Unusable> {
            let Some(kind) = manifest.kind() else {
                return Ok(top.add(&manifest.object, namespace)?);
            };
            let key = key(kind, &manifest, namespace);
            let object = as_stored(manifest.object);
            // One that cannot be read was never deployed.
            let Ok(mut resource) = Resource::from_object(kind, &key.1, object.clone()) else {
                return Ok(());
            };
            match resources.get(&key) {
                Some(earlier) if earlier.spec == resource.spec => return Ok(()),
                Some(_) => return Err(Unusable::Twice),
                None => top.add(&object, namespace)?,
            }
            if object["status"].is_null() {
                resource.status = Status::healthy(kind, &resource.spec);
            }
            resources.insert(key, resource);
            Ok(())
        })?;
        Ok(Self {
            source: Arc::new(Overlay { top, below }),
            resources,
        })
    }

    /// Takes none of the resources in `files` as deleted, even if the plan leaves those files out.
    pub fn spare(&mut self, files: &Files, namespace: &str) {
        for file in files.read().flatten() {
            for manifest in file
                .documents()
                .flat_map(|it| it.manifests().unwrap_or_default())
            {
                if let Some(kind) = manifest.kind() {
                    self.resources.remove(&key(kind, &manifest, namespace));
                }
            }
        }
    }
}

fn key(kind: Kind, manifest: &Manifest, namespace: &str) -> Key {
    (
        kind.name(),
        manifest.namespace(namespace).into(),
        manifest.name().into(),
    )
}

/// With no status it counts as its author's file. Otherwise it is a dump of what a cluster holds.
fn as_stored(mut object: Value) -> Value {
    if object["status"].entries().next().is_none() {
        object.make_map().remove("status");
        let from_server = ["uid", "resourceVersion", "managedFields"];
        object
            .make("metadata")
            .make_map()
            .retain(|key, _| !from_server.contains(&key.as_str()));
    }
    if object.at("metadata.managedFields").is_null() {
        record_as_applied(&mut object);
    }
    object
}
