//! A container of a Deployment, with the files and the variables that ConfigMaps give it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, io,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{self, ConfigMap, EnvVarSource, KeyToPath, PodSpec, Volume},
};

use crate::{engine::Fact, kubernetes::Name};

pub struct Container {
    pub namespace: Name,
    deployment: Arc<Deployment>,
    spec: v1::Container,
    /// Those of [`Self::config_map_names`] that could be read.
    pub config_maps: BTreeMap<String, ConfigMap>,
}

/// A file, and the ConfigMap's key that it comes from.
pub struct Mounted<'a> {
    pub config_map: &'a str,
    pub key: String,
    bytes: &'a [u8],
}

impl Container {
    pub fn all_of(deployment: &Deployment) -> Vec<Self> {
        let namespace = deployment.metadata.namespace.as_deref().and_then(Name::new);
        let (Some(namespace), Some(pod)) = (namespace, pod_of(deployment)) else {
            return Vec::new();
        };
        let deployment = Arc::new(deployment.clone());
        let containers = pod.containers.iter().map(|spec| Self {
            namespace: namespace.clone(),
            deployment: Arc::clone(&deployment),
            spec: spec.clone(),
            config_maps: BTreeMap::new(),
        });
        containers.collect()
    }

    /// One of the Deployment's.
    pub fn label(&self, key: &str) -> Option<&str> {
        let labels = self.deployment.metadata.labels.as_ref()?;
        labels.get(key).map(String::as_str)
    }

    pub fn image(&self) -> &str {
        self.spec.image.as_deref().unwrap_or_default()
    }

    pub fn service_account(&self) -> Name {
        pod_of(&self.deployment)
            .and_then(|pod| Name::new(pod.service_account_name.as_ref()?))
            .unwrap_or(Name::fixed("default"))
    }

    /// The command and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let lists = self.spec.command.iter().chain(&self.spec.args);
        lists.flatten().map(String::as_str)
    }

    /// The last value that is given for a flag.
    pub fn flag(&self, flag: &str) -> Option<&str> {
        let next = self.words().skip(1).map(Some).chain([None]);
        let values =
            self.words()
                .zip(next)
                .filter_map(|(word, next)| match word.strip_prefix(flag)? {
                    "" => next,
                    rest => rest.strip_prefix('='),
                });
        values.last()
    }

    /// The ConfigMaps that it has as files or as variables.
    pub fn config_map_names(&self) -> BTreeSet<Name> {
        let mounts = self.spec.volume_mounts.iter().flatten();
        let volumes = mounts.filter_map(|mount| self.volume(&mount.name));
        let mounted = volumes.flat_map(sources).map(|(name, _)| name);
        let variables = self.spec.env.iter().flatten();
        let by_key = variables
            .filter_map(|it| Some(&*it.value_from.as_ref()?.config_map_key_ref.as_ref()?.name));
        let sources = self.spec.env_from.iter().flatten();
        let whole = sources.filter_map(|source| Some(&*source.config_map_ref.as_ref()?.name));
        let names = mounted.chain(by_key).chain(whole);
        names.filter_map(Name::new).collect()
    }

    /// Unknown if it is set from what cannot be seen here, such as a Secret.
    pub fn variable(&self, name: &str) -> Fact<&str> {
        let mut variables = self.spec.env.iter().flatten();
        if let Some(variable) = variables.rfind(|variable| variable.name == name) {
            let value = match &variable.value_from {
                Some(source) => self.value_from(source),
                None => Some(variable.value.as_deref().unwrap_or_default()),
            };
            return value.map(Fact::Found).unwrap_or_default();
        }
        let mut sources = self.spec.env_from.iter().flatten().rev();
        let value = sources.find_map(|source| {
            let key = name.strip_prefix(source.prefix.as_deref().unwrap_or_default())?;
            self.entry(&source.config_map_ref.as_ref()?.name, key)
        });
        value.into()
    }

    fn value_from(&self, source: &EnvVarSource) -> Option<&str> {
        if let Some(entry) = &source.config_map_key_ref {
            return self.entry(&entry.name, &entry.key);
        }
        let field = &source.field_ref.as_ref()?.field_path;
        if field == "metadata.namespace" {
            return Some(self.namespace.as_str());
        }
        // This is how the Operator Lifecycle Manager passes the watched namespaces.
        let key = field.strip_prefix("metadata.annotations['")?;
        let pod = self.deployment.spec.as_ref()?.template.metadata.as_ref()?;
        let value = pod.annotations.as_ref()?.get(key.strip_suffix("']")?);
        value.map(String::as_str)
    }

    fn entry(&self, config_map: &str, key: &str) -> Option<&str> {
        let data = self.config_maps.get(config_map)?.data.as_ref()?;
        data.get(key).map(String::as_str)
    }

    /// A file that no readable ConfigMap provides counts as not found.
    pub fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        let mounted = self.mounted(file).ok_or(io::ErrorKind::NotFound)?;
        Ok(mounted.bytes.to_vec())
    }

    pub fn mounted(&self, file: &Path) -> Option<Mounted<'_>> {
        let file = without_dots(file);
        let mounts = self.spec.volume_mounts.iter().flatten();
        let (mount, below) = mounts
            .filter_map(|mount| Some((mount, file.strip_prefix(&mount.mount_path).ok()?)))
            .min_by_key(|(_, below)| below.components().count())?;
        let in_volume = Path::new(mount.sub_path.as_deref().unwrap_or_default()).join(below);
        let in_volume = without_dots(&in_volume);
        sources(self.volume(&mount.name)?).find_map(|(config_map, items)| {
            let key = if items.is_empty() {
                in_volume.to_str()?
            } else {
                let mut items = items.iter();
                &items.find(|item| Path::new(&item.path) == in_volume)?.key
            };
            Some(Mounted {
                config_map,
                key: key.into(),
                bytes: file_of(self.config_maps.get(config_map)?, key)?,
            })
        })
    }

    fn volume(&self, name: &str) -> Option<&Volume> {
        let volumes = pod_of(&self.deployment)?.volumes.as_ref()?;
        volumes.iter().find(|volume| volume.name == name)
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.deployment.metadata.name.as_deref().unwrap_or_default();
        write!(f, "Deployment {}/{name}", self.namespace)
    }
}

/// kubectl stores a file that is not UTF-8 in `binaryData`.
pub fn file_of<'a>(map: &'a ConfigMap, key: &str) -> Option<&'a [u8]> {
    let text = map.data.as_ref().and_then(|data| data.get(key));
    text.map(String::as_bytes)
        .or_else(|| Some(&map.binary_data.as_ref()?.get(key)?.0))
}

fn pod_of(deployment: &Deployment) -> Option<&PodSpec> {
    deployment.spec.as_ref()?.template.spec.as_ref()
}

/// A volume's ConfigMaps, each with the keys that it is limited to.
fn sources(volume: &Volume) -> impl Iterator<Item = (&str, &[KeyToPath])> {
    let plain = volume.config_map.iter().map(|map| (&map.name, &map.items));
    let projections = volume.projected.iter().flat_map(|it| &it.sources).flatten();
    let projected = projections
        .filter_map(|projection| projection.config_map.as_ref())
        .map(|map| (&map.name, &map.items));
    plain
        .chain(projected)
        .map(|(name, items)| (name.as_str(), items.as_deref().unwrap_or_default()))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}
