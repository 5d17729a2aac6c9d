//! The objects of a real cluster that decide whether a pod can be created, scheduled and started.
//!
//! The server watches LimitRanges, ResourceQuotas and the two classes, and reads nothing else here.
//! `check` has its user's rights, and also reads Nodes, Secrets, ConfigMaps and claims. Every right
//! is optional: a kind that cannot be read is unknown, and is reported once.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use k8s_openapi::api::{core::v1, node::v1::RuntimeClass, scheduling::v1::PriorityClass};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams},
    runtime::watcher,
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    clients::Clients,
    error::{Error, within},
    mirror::{Mirror, State, place},
    store::{CLUSTER, Store},
};
use crate::{
    engine::Fact,
    kubernetes::{
        Name,
        capacity::{LimitRange, Node, Quota},
        references::Kind,
        referent::Referent,
    },
};

/// How soon a right that is granted later takes effect.
const RETRY_REFUSED: Duration = Duration::from_mins(1);
const PAGE_SIZE: u32 = 200;

pub struct Inventory {
    to_ask: Client,
    to_watch: Client,
    pub limit_ranges: Kept<LimitRange>,
    pub quotas: Kept<Quota>,
    pub priority_classes: Kept<Referent>,
    runtime_classes: Kept<Referent>,
    nodes: OnceLock<Arc<Vec<Node>>>,
    /// Why each kind that was skipped could not be read, by its plural.
    skipped: Mutex<BTreeMap<String, Error>>,
}

/// A kind, and what is kept of its objects.
pub struct Kept<T> {
    resource: ApiResource,
    keep: fn(&Value) -> T,
    pub mirror: Mirror<T>,
}

impl<T> Kept<T> {
    fn new(resource: ApiResource, keep: fn(&Value) -> T) -> Self {
        Self {
            resource,
            keep,
            mirror: Mirror::default(),
        }
    }

    fn of(&self, object: &DynamicObject) -> T {
        (self.keep)(&serde_json::to_value(object).unwrap_or_default())
    }
}

impl Inventory {
    pub fn new(clients: &Clients) -> Self {
        Self {
            to_ask: clients.general.clone(),
            to_watch: clients.watches.clone(),
            limit_ranges: Kept::new(ApiResource::erase::<v1::LimitRange>(&()), LimitRange::of),
            quotas: Kept::new(ApiResource::erase::<v1::ResourceQuota>(&()), Quota::of),
            priority_classes: Kept::new(resource(Kind::PriorityClass), |class| {
                Referent::of(Kind::PriorityClass, class)
            }),
            runtime_classes: Kept::new(resource(Kind::RuntimeClass), |class| {
                Referent::of(Kind::RuntimeClass, class)
            }),
            nodes: OnceLock::new(),
            skipped: Mutex::default(),
        }
    }

    /// Keeps the server's four kinds current, for ever.
    pub async fn watch(&self) {
        tokio::join!(
            self.follow(&self.limit_ranges),
            self.follow(&self.quotas),
            self.follow(&self.priority_classes),
            self.follow(&self.runtime_classes),
        );
    }

    /// Whether each of those kinds is loaded, or has turned out to be unreadable.
    pub fn is_settled(&self) -> bool {
        !(self.limit_ranges.mirror.is_pending()
            || self.quotas.mirror.is_pending()
            || self.priority_classes.mirror.is_pending()
            || self.runtime_classes.mirror.is_pending())
    }

    async fn follow<T>(&self, kind: &Kept<T>) {
        loop {
            let api = Api::all_with(self.to_watch.clone(), &kind.resource);
            let mut errors = pin!(kind.mirror.follow(api, |object| kind.of(object)));
            while let Some(error) = errors.next().await {
                let (watcher::Error::InitialListFailed(error)
                | watcher::Error::WatchStartFailed(error)) = error
                else {
                    continue;
                };
                let error = Error::from(error);
                let is_refused = matches!(
                    error,
                    Error::Refused {
                        code: 403 | 404,
                        ..
                    }
                );
                if is_refused || kind.mirror.is_pending() {
                    kind.mirror.set(State::Unreadable);
                    self.skip(&kind.resource, error);
                }
                if is_refused {
                    break;
                }
            }
            sleep(RETRY_REFUSED).await;
        }
    }

    /// Reads the kinds that have no namespace, once, for a command that does not watch.
    pub async fn load(&self, deadline: Instant) {
        for classes in [&self.priority_classes, &self.runtime_classes] {
            let listed = self.list(classes, None, deadline).await;
            classes
                .mirror
                .set(listed.map_or(State::Unreadable, State::Loaded));
        }
        let nodes = Kept::new(ApiResource::erase::<v1::Node>(&()), Node::of);
        if let Some(listed) = self.list(&nodes, None, deadline).await {
            let nodes = listed.within(CLUSTER).map(|(_, node)| node.clone());
            self.nodes.get_or_init(|| Arc::new(nodes.collect()));
        }
    }

    pub fn nodes(&self) -> Option<&Arc<Vec<Node>>> {
        self.nodes.get()
    }

    /// What the API server holds now. None if that cannot be read.
    pub async fn list<T>(
        &self,
        kind: &Kept<T>,
        namespace: Option<&Name>,
        deadline: Instant,
    ) -> Option<Store<T>> {
        if kind.mirror.is_unreadable() {
            return None;
        }
        let api = self.api(&kind.resource, namespace);
        let pages = async {
            let mut parameters = ListParams::default().limit(PAGE_SIZE);
            let mut listed = Store::default();
            loop {
                let page = api.list(&parameters).await?;
                for object in &page.items {
                    let (namespace, name) = place(object);
                    listed.insert(namespace, name, kind.of(object));
                }
                match page.metadata.continue_ {
                    Some(token) if !token.is_empty() => parameters.continue_token = Some(token),
                    _ => return Ok(listed),
                }
            }
        };
        let listed = within(deadline, pages).await;
        listed
            .map_err(|error| self.skip(&kind.resource, error))
            .ok()
    }

    /// What is known of an object without a call.
    pub fn cached(&self, kind: Kind, name: &str) -> Fact<Referent> {
        let classes = match kind {
            Kind::PriorityClass => &self.priority_classes,
            Kind::RuntimeClass => &self.runtime_classes,
            _ => return Fact::default(),
        };
        let found = classes
            .mirror
            .with(|all| Some(all?.get(CLUSTER, name).cloned()));
        found.map(Fact::from).unwrap_or_default()
    }

    /// Reads an object that lives in a namespace. The server never calls this.
    pub async fn get(
        &self,
        kind: Kind,
        namespace: &Name,
        name: &Name,
        deadline: Instant,
    ) -> Fact<Referent> {
        let resource = resource(kind);
        let api = self.api(&resource, Some(namespace));
        match within(deadline, async { Ok(api.get_opt(name.as_str()).await?) }).await {
            Ok(found) => found.map(|object| Referent::of(kind, &object.data)).into(),
            Err(error) => {
                self.skip(&resource, error);
                Fact::default()
            }
        }
    }

    /// The plural of each kind that could not be read, and why not.
    pub fn skipped(&self) -> MutexGuard<'_, BTreeMap<String, Error>> {
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn skip(&self, resource: &ApiResource, error: Error) {
        if let Entry::Vacant(first) = self.skipped().entry(resource.plural.clone()) {
            tracing::warn!(kind = resource.plural, %error, "cannot read this kind, so the rules that need it are skipped");
            first.insert(error);
        }
    }

    fn api(&self, resource: &ApiResource, namespace: Option<&Name>) -> Api<DynamicObject> {
        let client = self.to_ask.clone();
        match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace.as_str(), resource),
            None => Api::all_with(client, resource),
        }
    }
}

fn resource(kind: Kind) -> ApiResource {
    match kind {
        Kind::Secret => ApiResource::erase::<v1::Secret>(&()),
        Kind::ConfigMap => ApiResource::erase::<v1::ConfigMap>(&()),
        Kind::PersistentVolumeClaim => ApiResource::erase::<v1::PersistentVolumeClaim>(&()),
        Kind::PriorityClass => ApiResource::erase::<PriorityClass>(&()),
        Kind::RuntimeClass => ApiResource::erase::<RuntimeClass>(&()),
    }
}
