//! The manifests that were applied last, which a plan compares the files with.

use std::sync::Arc;

use crate::{
    cluster::{Objects, Overlay, Source, WrongShape},
    engine::Resource,
    kubernetes::apply::record_as_applied,
    manifest::{Problem, files::Files},
};

pub struct Base {
    /// The manifests, over what else is known of the cluster.
    pub source: Arc<dyn Source>,
    pub resources: Vec<Resource>,
}

impl Base {
    /// `namespace` is for objects that name none.
    pub fn read(files: &Files, namespace: &str, below: Arc<dyn Source>) -> Result<Self, Problem> {
        let (mut top, mut resources) = (Objects::default(), Vec::new());
        files.try_each(|mut manifest| -> Result<(), WrongShape> {
            let Some(kind) = manifest.kind() else {
                return top.add(&manifest.object, namespace);
            };
            record_as_applied(&mut manifest.object);
            top.add(&manifest.object, namespace)?;
            // One that cannot be read was never deployed.
            let home = manifest.namespace(namespace).to_owned();
            resources.extend(Resource::from_object(kind, &home, manifest.object));
            Ok(())
        })?;
        Ok(Self {
            source: Arc::new(Overlay { top, below }),
            resources,
        })
    }
}
