//! The namespaces, kept in a cache so that a pod's answer waits on no API call.

use std::{
    collections::HashMap,
    mem,
    sync::{PoisonError, RwLock},
};

use futures_util::StreamExt;
use k8s_openapi::api::core::v1;
use kube::{
    Api, Client,
    core::PartialObjectMeta,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};

use super::error::Error;
use crate::kubernetes::{Name, Namespace};

pub struct Namespaces {
    api: Api<PartialObjectMeta<v1::Namespace>>,
    /// None until the first list has arrived.
    cache: RwLock<Option<HashMap<String, Namespace>>>,
}

impl Namespaces {
    pub fn new(client: Client) -> Self {
        Self {
            api: Api::all(client),
            cache: RwLock::default(),
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.cache
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some()
    }

    pub fn cached(&self, name: &str) -> Option<Namespace> {
        self.cache
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()?
            .get(name)
            .copied()
    }

    pub async fn fetch(&self, name: &str) -> Result<Option<Namespace>, Error> {
        let Some(name) = Name::new(name) else {
            return Ok(None);
        };
        let found = self.api.get_opt(name.as_str()).await?;
        Ok(found.map(|found| Namespace::of(&found.metadata)))
    }

    /// Keeps the cache current, for ever. Through an outage it keeps what it last saw.
    pub async fn watch(&self) {
        let mut events = watcher(self.api.clone(), watcher::Config::default())
            .default_backoff()
            .boxed();
        let entry = |object: PartialObjectMeta<_>| {
            (
                object.metadata.name.clone().unwrap_or_default(),
                Namespace::of(&object.metadata),
            )
        };
        let mut listed = HashMap::new();
        while let Some(event) = events.next().await {
            let cache = || self.cache.write().unwrap_or_else(PoisonError::into_inner);
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(object)) => listed.extend([entry(object)]),
                Ok(Event::InitDone) => *cache() = Some(mem::take(&mut listed)),
                Ok(Event::Apply(object)) => cache().get_or_insert_default().extend([entry(object)]),
                Ok(Event::Delete(object)) => {
                    cache().get_or_insert_default().remove(&entry(object).0);
                }
                Err(error) => tracing::warn!(%error, "cannot watch namespaces; trying again"),
            }
        }
    }
}
