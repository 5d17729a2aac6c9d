//! What a pod asks for, once the API server has defaulted it.
//!
//! That is not always one answer. LimitRanges may disagree on a default, and a server before
//! Kubernetes 1.34 drops pod-level resources. So each resource has one or more [`Reading`]s.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    container::{Amounts, Container, Role, Side},
    limit_range::{Defaults, LimitRange},
};
use crate::{kubernetes::quantity::Quantity, path::FieldPath};

#[derive(Clone, Debug, PartialEq)]
pub struct Demand<'a> {
    pub(super) spec: &'a Value,
    pub(super) class: Class<'a>,
    pub(super) containers: Vec<Container<'a>>,
    /// The pod's own `resources`.
    pub(super) pod_level: &'a Value,
    defaults: BTreeMap<&'a str, Vec<Defaults<'a>>>,
}

/// The PriorityClass that a pod ends up with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class<'a> {
    Named(&'a str),
    Absent,
    Unknown,
}

/// One way in which an API server may settle a resource.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading<'a> {
    pub defaults: Defaults<'a>,
    pub drops_pod_level: bool,
}

impl<'a> Demand<'a> {
    pub fn of(pod: &'a Value, ranges: &'a [LimitRange]) -> Self {
        let spec = &pod["spec"];
        Self {
            spec,
            class: match spec["priorityClassName"].as_str() {
                None | Some("") => Class::Unknown,
                Some(name) => Class::Named(name),
            },
            containers: Container::all(spec).collect(),
            pod_level: &spec["resources"],
            defaults: Defaults::outcomes(ranges),
        }
    }

    /// Says which PriorityClass is the `globalDefault`, if any is. Without this, the class of a pod
    /// that names none is unknown.
    #[must_use]
    pub fn with_default_class(mut self, name: Option<&'a str>) -> Self {
        if self.class == Class::Unknown {
            self.class = name.map_or(Class::Absent, Class::Named);
        }
        self
    }

    /// What the pod is certain to take from a line of a quota, such as `limits.memory`.
    pub fn usage(&self, line: &str) -> Quantity {
        self.usages(line).min().unwrap_or_default()
    }

    /// The most that it may take. That is more only where LimitRanges disagree on a default, or the
    /// pod has pod-level resources.
    #[cfg(test)]
    pub fn highest_usage(&self, line: &str) -> Quantity {
        self.usages(line).max().unwrap_or_default()
    }

    fn usages(&self, line: &str) -> impl Iterator<Item = Quantity> {
        let count = matches!(line, "pods" | "count/pods").then_some(Quantity::from(1));
        let amounts = charged_for(line).map(|(side, resource)| {
            let readings = self.readings(resource);
            readings.map(move |reading| self.charge(side, resource, &reading))
        });
        amounts.into_iter().flatten().chain(count)
    }

    /// The least that a current scheduler sets aside for the pod.
    pub(super) fn reserved(&self, resource: &str) -> Quantity {
        let readings = self.readings(resource);
        let current = readings.filter(|reading| !reading.drops_pod_level);
        let amounts = current.map(|reading| self.charge(Side::Request, resource, &reading));
        amounts.min().unwrap_or_default()
    }

    /// The pod's total with its overhead.
    fn charge(&self, side: Side, resource: &str, reading: &Reading<'_>) -> Quantity {
        let overhead = Quantity::of(&self.spec["overhead"][resource]).unwrap_or_default();
        let total = self.total(resource, reading).unwrap_or_default();
        match total.get(side).unwrap_or_default() {
            // No limit stays no limit.
            Quantity::ZERO if side == Side::Limit => Quantity::ZERO,
            total => total.saturating_add(overhead),
        }
    }

    /// At least one reading.
    pub(super) fn readings(&self, resource: &str) -> impl Iterator<Item = Reading<'a>> {
        let outcomes = self.outcomes(resource);
        let no_defaults = outcomes.is_empty().then(Defaults::default);
        let servers: &[bool] = if self.pod_level.is_object() {
            &[false, true]
        } else {
            &[false]
        };
        let outcomes = outcomes.iter().copied().chain(no_defaults);
        outcomes.flat_map(move |defaults| {
            servers.iter().map(move |&drops_pod_level| Reading {
                defaults,
                drops_pod_level,
            })
        })
    }

    /// Whether [`Self::readings`] leaves none out.
    pub(super) fn knows_all_readings(&self, resource: &str) -> bool {
        self.outcomes(resource).len() < Defaults::MAX_OUTCOMES
    }

    fn outcomes(&self, resource: &str) -> &[Defaults<'a>] {
        self.defaults.get(resource).map_or(&[], Vec::as_slice)
    }

    /// The resources for which a LimitRange has a default.
    pub(super) fn defaulted(&self) -> impl Iterator<Item = &'a str> {
        self.defaults.keys().copied()
    }

    /// The pod's effective amounts without its overhead, unless one cannot be read.
    pub(super) fn total(&self, resource: &str, reading: &Reading<'_>) -> Option<Amounts> {
        let containers = self.peak(resource, reading.defaults.amounts)?;
        if reading.drops_pod_level {
            return Some(containers);
        }
        Some(self.pod_level_amounts(resource)?.or(containers))
    }

    /// The most that the containers need at any one time.
    pub(super) fn peak(&self, resource: &str, defaults: Amounts) -> Option<Amounts> {
        let mut running = Amounts::default();
        let mut peak = Amounts::default();
        for container in &self.containers {
            let with_this = running.plus(container.own(resource)?.or(defaults));
            peak = peak.max(with_this);
            if container.role != Role::Init {
                running = with_this;
            }
        }
        Some(peak)
    }

    /// If a pod has any pod-level limit, a missing request becomes that of its containers before
    /// any LimitRange applies, or else the limit.
    pub(super) fn pod_level_amounts(&self, resource: &str) -> Option<Amounts> {
        let mut amounts = Amounts::written(self.pod_level, resource)?;
        let limits = self.pod_level["limits"].as_object();
        let has_limits = limits.is_some_and(|limits| !limits.is_empty());
        if has_limits && amounts.request.is_none() && is_pod_level(resource) {
            let containers = self.peak(resource, Amounts::default())?;
            amounts.request = containers.request.or(amounts.limit);
        }
        Some(amounts)
    }

    /// The field that does most to decide the pod's total.
    pub(super) fn path_of_total(&self, side: Side, resource: &str) -> FieldPath {
        if self.pod_level[side.field()].get(resource).is_some() {
            let list = FieldPath::of("spec.resources").field(side.field());
            return list.key(resource);
        }
        // Of equals, `max_by_key` takes the last, and the first regular container is wanted.
        let largest = self.containers.iter().rev().max_by_key(|container| {
            let amount = container.own(resource).and_then(|own| own.get(side));
            (amount, container.role == Role::Regular)
        });
        match largest {
            Some(container) => container.path_of(side, resource),
            None => FieldPath::of("spec.containers"),
        }
    }
}

/// The amount of a pod that a quota's line counts.
pub fn charged_for(line: &str) -> Option<(Side, &str)> {
    let is_native = |resource: &str| is_compute(resource) || resource.starts_with("hugepages-");
    match line.split_once('.') {
        Some(("limits", resource)) => is_compute(resource).then_some((Side::Limit, resource)),
        Some(("requests", resource)) if is_native(resource) || is_extended(resource) => {
            Some((Side::Request, resource))
        }
        _ => is_native(line).then_some((Side::Request, line)),
    }
}

/// Whether every node has this resource.
pub fn is_compute(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory" | "ephemeral-storage")
}

pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

fn is_pod_level(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory")
}
