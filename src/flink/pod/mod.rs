//! The pods that the operator and Flink make of a spec.
//!
//! A [`Draft`] starts as the merged template. [`outer`], [`container`], [`resources`] and
//! [`volumes`] complete it from the [`Options`], and name the source of all that they write.
//! [`origin`] runs them again to learn those sources, once a fault has to be placed.
//!
//! Left out is what the spec does not decide: the JVM's arguments, the pods' real names, the files
//! that the configuration's volume lists, and the annotation with the resource's generation.

mod container;
mod draft;
mod options;
mod origin;
mod outer;
mod overwritten;
mod replicas;
mod resources;
mod volumes;

#[cfg(test)]
#[cfg(feature = "lab")]
mod conformance;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use serde_json::Value;

use self::draft::{Draft, Sources};
pub(super) use self::{
    container::Port,
    draft::object,
    options::{Options, Sourced, SourcedMap},
    outer::{own_labels, selector},
    replicas::replicas,
    volumes::{copies_krb5_conf, mounts_template},
};
pub use self::{
    origin::Author,
    overwritten::{Overwritten, What},
};
use super::{role::Role, spec::EffectiveSpec};
use crate::{json::Lenient, path::FieldPath};

pub const MAIN_CONTAINER: &str = "flink-main-container";
/// The label that tells Flink's pods, and its two values.
pub const TYPE_LABEL: &str = "type";
pub const NATIVE: &str = "flink-native-kubernetes";
pub const STANDALONE: &str = "flink-standalone-kubernetes";
pub const HOST_NETWORK: &str = "kubernetes.hostnetwork.enabled";
pub const CONFIG_VOLUME: &str = "flink-config-volume";
pub const HADOOP_VOLUME: &str = "hadoop-config-volume";
pub const USER_LIB_VOLUME: &str = "user-lib-dir";

/// A role's pod. If the operator's release is not known, it is that of the newest that it may be.
pub struct Pod {
    pub role: Role,
    pub object: Value,
    /// How many there are once the cluster runs. None if Flink starts them only as jobs ask for
    /// them, or if the number cannot be read.
    pub replicas: Option<u64>,
    /// The image of Flink's container, unless Flink's default applies.
    pub image: Option<String>,
    /// For each container, its position in the merged template, if it comes from there.
    positions: Vec<Option<usize>>,
    /// The fields that the template set to something else.
    replaced: Vec<(FieldPath, What)>,
    sources: OnceLock<Sources>,
}

impl Pod {
    pub fn build(spec: &EffectiveSpec, role: Role) -> Self {
        let options = Options::new(spec, role);
        let mut draft = Draft::new(spec, role);
        let image = complete(&mut draft, &options);
        let (object, positions, replaced) = draft.finish();
        Self {
            role,
            object,
            replicas: replicas(&options),
            image,
            positions,
            replaced,
            sources: OnceLock::new(),
        }
    }

    pub fn main_container(&self) -> &Value {
        let mut containers = self.object["spec"]["containers"].items().iter();
        containers
            .rfind(|container| container.name() == MAIN_CONTAINER)
            .unwrap_or(&Value::Null)
    }

    /// Flink puts its own container last.
    pub fn main_path(&self) -> FieldPath {
        let containers = self.object["spec"]["containers"].items();
        FieldPath::of("spec.containers").index(containers.len().saturating_sub(1))
    }

    /// Every container and init container, with its path.
    pub fn containers(&self) -> impl Iterator<Item = (FieldPath, &Value)> {
        ["spec.initContainers", "spec.containers"]
            .into_iter()
            .flat_map(|list| {
                let items = self.object.at(list).items().iter().enumerate();
                items.map(move |(index, item)| (FieldPath::of(list).index(index), item))
            })
    }
}

/// Whether Flink creates a ConfigMap or a Secret of this name along with a cluster.
pub fn is_made_by_flink(name: &str, cluster: &str) -> bool {
    [
        "flink-config-",
        "pod-template-",
        "hadoop-config-",
        "kerberos-keytab-",
        "kerberos-krb5conf-",
    ]
    .into_iter()
    .any(|prefix| name.strip_prefix(prefix) == Some(cluster))
}

/// Returns the image, unless it is Flink's default.
fn complete(draft: &mut Draft, options: &Options) -> Option<String> {
    outer::complete(draft, options);
    let image = container::complete(draft, options);
    resources::complete(draft, options);
    volumes::complete(draft, options);
    image
}
