//! Values by an object's namespace and name.

use std::collections::{BTreeMap, HashMap};

/// The namespace of an object that has none.
pub const CLUSTER: &str = "";

#[derive(Clone, Debug)]
pub struct Store<T>(HashMap<String, BTreeMap<String, T>>);

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Store<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&T> {
        self.0.get(namespace)?.get(name)
    }

    /// The values of a namespace, in the order of their names.
    pub fn within(&self, namespace: &str) -> impl Iterator<Item = (&String, &T)> + use<'_, T> {
        self.0.get(namespace).into_iter().flatten()
    }

    pub fn insert(&mut self, namespace: &str, name: &str, value: T) {
        let values = self.0.entry(namespace.into()).or_default();
        values.insert(name.into(), value);
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<T> {
        let values = self.0.get_mut(namespace)?;
        let removed = values.remove(name);
        if values.is_empty() {
            self.0.remove(namespace);
        }
        removed
    }
}
