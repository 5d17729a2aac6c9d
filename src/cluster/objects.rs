//! Answers about the objects around a workload's pods: what bounds them, and what they refer to.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::{
    Cluster,
    layered::Layered,
    store::{CLUSTER, Store},
};
use crate::{
    engine::{
        Fact,
        facts::{Capacity, Referents},
    },
    kubernetes::{
        Name,
        capacity::{LimitRange, Quota},
        references::Kind,
        referent::Referent,
    },
};

const AT_ONCE: usize = 4;

impl Cluster {
    /// A namespace's capacity, unless the API server has to be asked for it.
    pub(super) fn known_capacity(&self, namespace: &str) -> Option<Capacity> {
        let Some(live) = &self.live else {
            return Some(self.capacity_over(namespace, None, None));
        };
        let (ranges, quotas) = (&live.inventory.limit_ranges, &live.inventory.quotas);
        if ranges.mirror.is_pending() || quotas.mirror.is_pending() {
            return None;
        }
        let mut capacity = ranges.mirror.with(|ranges| {
            quotas
                .mirror
                .with(|quotas| self.capacity_over(namespace, ranges, quotas))
        });
        capacity.may_be_stale = !(capacity.limit_ranges.is_empty() && capacity.quotas.is_empty());
        Some(capacity)
    }

    /// The same as it is now, whatever a watch has seen.
    pub(super) async fn capacity(&self, namespace: &str, deadline: Instant) -> Capacity {
        let (Some(live), Some(name)) = (&self.live, Name::new(namespace)) else {
            return self.capacity_over(namespace, None, None);
        };
        let inventory = &live.inventory;
        let (ranges, quotas) = tokio::join!(
            inventory.list(&inventory.limit_ranges, Some(&name), deadline),
            inventory.list(&inventory.quotas, Some(&name), deadline),
        );
        self.capacity_over(namespace, ranges.as_ref(), quotas.as_ref())
    }

    /// Lays the manifests over what could be read of a real cluster.
    fn capacity_over(
        &self,
        namespace: &str,
        ranges: Option<&Store<LimitRange>>,
        quotas: Option<&Store<Quota>>,
    ) -> Capacity {
        fn all<T: Clone + PartialEq>(
            own: &Layered<T>,
            below: Option<&Store<T>>,
            namespace: &str,
        ) -> Vec<T> {
            own.laid_over(below, namespace)
                .map(|(_, object)| object.clone())
                .collect()
        }
        let manifests = &self.manifests;
        let live_nodes = self.live.as_ref().and_then(|live| live.inventory.nodes());
        Capacity {
            limit_ranges: all(&manifests.limit_ranges, ranges, namespace),
            has_every_limit_range: (ranges.is_some() || self.has_whole_state())
                && manifests.limit_ranges.agree_within(namespace),
            quotas: all(&manifests.quotas, quotas, namespace),
            default_priority_class: self.default_priority_class(),
            nodes: Arc::clone(live_nodes.unwrap_or(&manifests.nodes)),
            may_be_stale: false,
        }
    }

    fn default_priority_class(&self) -> Fact<String> {
        let among = |live: Option<&Store<Referent>>| {
            let classes = self
                .manifests
                .referents(Kind::PriorityClass)
                .laid_over(live, CLUSTER);
            let mut defaults = classes.filter(|(_, class)| **class == Referent::DefaultClass);
            match (defaults.next(), defaults.next()) {
                (Some((name, _)), None) => Fact::Found(name.into()),
                (None, _) if live.is_some() || self.has_whole_state() => Fact::Absent,
                _ => Fact::default(),
            }
        };
        match &self.live {
            Some(live) => live.inventory.priority_classes.mirror.with(among),
            None => among(None),
        }
    }

    /// Whether an object that no manifest has does not exist.
    fn has_whole_state(&self) -> bool {
        self.live.is_none() && !self.is_partial
    }

    /// What is known of these objects without a call. That is all that the server may know.
    pub fn known_referents(&self, namespace: &str, wanted: &BTreeSet<(Kind, &str)>) -> Referents {
        let mut referents = Referents::default();
        for &(kind, name) in wanted {
            referents.set(kind, name, self.known_referent(kind, namespace, name));
        }
        referents
    }

    fn known_referent(&self, kind: Kind, namespace: &str, name: &str) -> Fact<Referent> {
        let namespace = if kind.is_namespaced() {
            namespace
        } else {
            CLUSTER
        };
        let own = self.manifests.referents(kind);
        if own.has(namespace, name) || Referent::is_built_in(kind, name) {
            return Fact::Found(own.get(namespace, name).cloned().unwrap_or(Referent::Other));
        }
        match &self.live {
            Some(live) => live.inventory.cached(kind, name),
            None if self.is_partial => Fact::default(),
            None => Fact::Absent,
        }
    }

    /// Also reads Secrets, ConfigMaps and claims, with the user's own rights.
    pub async fn referents(
        &self,
        namespace: &str,
        wanted: &BTreeSet<(Kind, &str)>,
        deadline: Instant,
    ) -> Referents {
        let mut referents = self.known_referents(namespace, wanted);
        let (Some(live), Some(namespace)) = (&self.live, &Name::new(namespace)) else {
            return referents;
        };
        let open: Vec<_> = wanted
            .iter()
            .filter(|(kind, name)| kind.is_namespaced() && !referents.get(*kind, name).is_found())
            .filter_map(|&(kind, name)| Some((kind, Name::new(name)?)))
            .collect();
        let mut answers = stream::iter(&open)
            .map(async |(kind, name)| {
                (
                    *kind,
                    name,
                    live.inventory.get(*kind, namespace, name, deadline).await,
                )
            })
            .buffered(AT_ONCE);
        while let Some((kind, name, answer)) = answers.next().await {
            referents.set(kind, name.as_str(), answer);
        }
        referents
    }
}
