//! A copy of the objects of one kind, which a watch keeps current, so that an answer waits on no
//! API call.

use std::{
    fmt::Debug,
    future, mem,
    sync::{PoisonError, RwLock, RwLockWriteGuard},
};

use futures_util::{Stream, StreamExt};
use kube::{
    Api, Resource,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde::de::DeserializeOwned;

use super::store::{CLUSTER, Store};

pub struct Mirror<T>(RwLock<State<T>>);

pub enum State<T> {
    /// No list has been answered yet.
    Pending,
    Unreadable,
    Loaded(Store<T>),
}

impl<T> Default for Mirror<T> {
    fn default() -> Self {
        Self(RwLock::new(State::Pending))
    }
}

impl<T> Mirror<T> {
    /// Lends the objects to `read`, or None unless they are loaded.
    pub fn with<R>(&self, read: impl FnOnce(Option<&Store<T>>) -> R) -> R {
        self.inspect(|state| match state {
            State::Loaded(store) => read(Some(store)),
            State::Pending | State::Unreadable => read(None),
        })
    }

    pub fn is_pending(&self) -> bool {
        self.inspect(|state| matches!(state, State::Pending))
    }

    pub fn is_unreadable(&self) -> bool {
        self.inspect(|state| matches!(state, State::Unreadable))
    }

    pub fn set(&self, state: State<T>) {
        *self.lock() = state;
    }

    /// Watches for as long as the stream is polled, and yields the errors on the way. Through an
    /// outage it keeps what it last saw.
    pub fn follow<K>(
        &self,
        api: Api<K>,
        keep: impl Fn(&K) -> T,
    ) -> impl Stream<Item = watcher::Error>
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let mut listed = Store::default();
        let mut apply = move |event| match event {
            Event::Init => listed = Store::default(),
            Event::InitApply(object) => {
                let (namespace, name) = place(&object);
                listed.insert(namespace, name, keep(&object));
            }
            Event::InitDone => self.set(State::Loaded(mem::take(&mut listed))),
            Event::Apply(object) => {
                let (namespace, name) = place(&object);
                if let State::Loaded(store) = &mut *self.lock() {
                    store.insert(namespace, name, keep(&object));
                }
            }
            Event::Delete(object) => {
                let (namespace, name) = place(&object);
                if let State::Loaded(store) = &mut *self.lock() {
                    store.remove(namespace, name);
                }
            }
        };
        watcher(api, watcher::Config::default())
            .default_backoff()
            .filter_map(move |event| future::ready(event.map(&mut apply).err()))
    }

    fn inspect<R>(&self, read: impl FnOnce(&State<T>) -> R) -> R {
        read(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn lock(&self) -> RwLockWriteGuard<'_, State<T>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An object's namespace and name.
pub fn place(object: &impl Resource) -> (&str, &str) {
    let metadata = object.meta();
    (
        metadata.namespace.as_deref().unwrap_or(CLUSTER),
        metadata.name.as_deref().unwrap_or_default(),
    )
}
