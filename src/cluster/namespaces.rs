//! The namespaces, kept in a cache so that a pod's answer waits on no API call.

use std::pin::pin;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1;
use kube::{Api, core::PartialObjectMeta};

use super::{clients::Clients, error::Error, mirror::Mirror, store::CLUSTER};
use crate::kubernetes::{Name, Namespace};

pub struct Namespaces {
    to_ask: Api<PartialObjectMeta<v1::Namespace>>,
    to_watch: Api<PartialObjectMeta<v1::Namespace>>,
    mirror: Mirror<Namespace>,
}

impl Namespaces {
    pub fn new(clients: &Clients) -> Self {
        Self {
            to_ask: Api::all(clients.general.clone()),
            to_watch: Api::all(clients.watches.clone()),
            mirror: Mirror::default(),
        }
    }

    pub fn is_loaded(&self) -> bool {
        !self.mirror.is_pending()
    }

    pub fn cached(&self, name: &str) -> Option<Namespace> {
        self.mirror.with(|all| all?.get(CLUSTER, name).cloned())
    }

    pub async fn fetch(&self, name: &str) -> Result<Option<Namespace>, Error> {
        let Some(name) = Name::new(name) else {
            return Ok(None);
        };
        let found = self.to_ask.get_opt(name.as_str()).await?;
        Ok(found.map(|found| Namespace::of(&found.metadata)))
    }

    /// Keeps the cache current, for ever.
    pub async fn watch(&self) {
        let keep = |object: &PartialObjectMeta<_>| Namespace::of(&object.metadata);
        let mut errors = pin!(self.mirror.follow(self.to_watch.clone(), keep));
        while let Some(error) = errors.next().await {
            tracing::warn!(%error, "cannot watch namespaces; trying again");
        }
    }
}
