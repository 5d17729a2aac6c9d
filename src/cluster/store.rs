//! What is kept of the objects of one kind, by namespace and name.

use std::collections::BTreeMap;

use foldhash::HashMap;

/// The namespace of an object that has none.
pub const CLUSTER: &str = "";

pub struct Store<T>(HashMap<String, BTreeMap<String, T>>);

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Store<T> {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&T> {
        self.0.get(namespace)?.get(name)
    }

    /// The objects of a namespace, in the order of their names.
    pub fn within(&self, namespace: &str) -> impl Iterator<Item = (&str, &T)> {
        let objects = self.0.get(namespace).into_iter().flatten();
        objects.map(|(name, object)| (name.as_str(), object))
    }

    pub fn insert(&mut self, namespace: &str, name: &str, object: T) {
        let objects = self.0.entry(namespace.into()).or_default();
        objects.insert(name.into(), object);
    }

    pub fn remove(&mut self, namespace: &str, name: &str) {
        if let Some(objects) = self.0.get_mut(namespace) {
            objects.remove(name);
            if objects.is_empty() {
                self.0.remove(namespace);
            }
        }
    }
}
