//! What a namespace means for its pods, kept in a cache so that a pod's answer waits on no API call.

use std::{
    collections::HashMap,
    mem,
    sync::{PoisonError, RwLock},
};

use futures_util::StreamExt;
use k8s_openapi::api::core::v1;
use kube::{
    Api, Client,
    core::{ObjectMeta, PartialObjectMeta},
    runtime::{WatchStreamExt, watcher, watcher::Event},
};

use super::live::explain;
use crate::{name::Name, pod_security::Policy};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub policy: Policy,
    /// Whether OpenShift assigns its pods' users.
    pub openshift: bool,
}

impl Namespace {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let label = |key| metadata.labels.as_ref()?.get(key).map(String::as_str);
        Self {
            policy: Policy::from_labels(
                label("pod-security.kubernetes.io/enforce"),
                label("pod-security.kubernetes.io/enforce-version"),
            ),
            openshift: metadata
                .annotations
                .as_ref()
                .is_some_and(|keys| keys.contains_key("openshift.io/sa.scc.uid-range")),
        }
    }
}

pub struct Namespaces {
    api: Api<PartialObjectMeta<v1::Namespace>>,
    /// None until the first list has arrived.
    cache: RwLock<Option<HashMap<String, Namespace>>>,
}

impl Namespaces {
    pub fn new(client: Client) -> Self {
        Self { api: Api::all(client), cache: RwLock::default() }
    }

    pub fn is_loaded(&self) -> bool {
        self.cache.read().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    pub fn cached(&self, name: &str) -> Option<Namespace> {
        self.cache.read().unwrap_or_else(PoisonError::into_inner).as_ref()?.get(name).copied()
    }

    /// A namespace that does not exist yet counts as one with no labels.
    pub async fn fetch(&self, name: &str) -> Result<Namespace, String> {
        let Some(name) = Name::new(name) else { return Ok(Namespace::default()) };
        let found = self.api.get_opt(name.as_str()).await.map_err(|error| explain(&error))?;
        Ok(found.map(|found| Namespace::of(&found.metadata)).unwrap_or_default())
    }

    /// Keeps the cache current, for ever. Through an outage it keeps what it last saw.
    pub async fn watch(&self) {
        let mut events = watcher(self.api.clone(), watcher::Config::default()).default_backoff().boxed();
        let entry = |object: PartialObjectMeta<_>| {
            (object.metadata.name.clone().unwrap_or_default(), Namespace::of(&object.metadata))
        };
        let mut listed = HashMap::new();
        while let Some(event) = events.next().await {
            let cache = || self.cache.write().unwrap_or_else(PoisonError::into_inner);
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(object)) => listed.extend([entry(object)]),
                Ok(Event::InitDone) => *cache() = Some(mem::take(&mut listed)),
                Ok(Event::Apply(object)) => cache().get_or_insert_default().extend([entry(object)]),
                Ok(Event::Delete(object)) => drop(cache().get_or_insert_default().remove(&entry(object).0)),
                Err(error) => tracing::warn!(%error, "cannot watch namespaces; trying again"),
            }
        }
    }
}
