//! The objects of one kind among manifests, where one name may come more than once.

use super::store::Store;

/// `check`'s inputs are laid over the cluster's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layer {
    #[default]
    State,
    Inputs,
}

/// An object is None if two manifests of one layer disagree about it, as overlays may. It is then
/// known only to exist.
pub struct Layered<T>(Store<(Layer, Option<T>)>);

impl<T> Default for Layered<T> {
    fn default() -> Self {
        Self(Store::default())
    }
}

impl<T: PartialEq> Layered<T> {
    pub fn add(&mut self, layer: Layer, namespace: &str, name: &str, object: T) {
        let disagrees = self
            .0
            .get(namespace, name)
            .is_some_and(|(own, known)| *own == layer && known.as_ref() != Some(&object));
        self.0
            .insert(namespace, name, (layer, (!disagrees).then_some(object)));
    }

    pub fn has(&self, namespace: &str, name: &str) -> bool {
        self.0.get(namespace, name).is_some()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&T> {
        self.0.get(namespace, name)?.1.as_ref()
    }

    /// Whether the manifests agree about every object of a namespace.
    pub fn agree_within(&self, namespace: &str) -> bool {
        self.0
            .within(namespace)
            .all(|(_, (_, object))| object.is_some())
    }

    /// A namespace's objects with their names: these, and those `below` that have other names.
    pub fn laid_over<'a>(
        &'a self,
        below: Option<&'a Store<T>>,
        namespace: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a T)> {
        let own = self.0.within(namespace);
        let below = below.into_iter().flat_map(|store| store.within(namespace));
        own.filter_map(|(name, (_, object))| Some((name, object.as_ref()?)))
            .chain(below.filter(|(name, _)| !self.has(namespace, name)))
    }
}
