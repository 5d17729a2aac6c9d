//! A LimitRange: its bounds on pods and containers, and the defaults that it gives containers.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::container::{Amounts, Side};
use crate::{json::Lenient, kubernetes::quantity::Quantity};

#[derive(Clone, Debug, PartialEq)]
pub struct LimitRange {
    pub name: String,
    pub(super) bounds: Box<[Bounds]>,
    defaults: Box<[(Box<str>, Amounts)]>,
}

/// What a LimitRange allows of one resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub per: Per,
    pub resource: Box<str>,
    pub min: Option<Quantity>,
    pub max: Option<Quantity>,
    pub ratio: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Per {
    Container,
    Pod,
}

impl LimitRange {
    pub fn of(manifest: &Value) -> Self {
        let mut bounds = Vec::new();
        let mut defaults = Vec::new();
        for item in manifest.at("spec.limits").items() {
            let per = match item["type"].as_str() {
                Some("Container") => Per::Container,
                Some("Pod") => Per::Pod,
                _ => continue,
            };
            let lists = item.entries().flat_map(|(_, list)| list.entries());
            let resources: BTreeSet<_> = lists.map(|(resource, _)| resource).collect();
            for resource in resources {
                let read = |list: &str| Quantity::of(&item[list][resource]);
                let (min, max, ratio) = (read("min"), read("max"), read("maxLimitRequestRatio"));
                if min.or(max).or(ratio).is_some() {
                    bounds.push(Bounds {
                        per,
                        resource: resource.into(),
                        min,
                        max,
                        ratio,
                    });
                }
                let limit = read("default").or(max);
                let request = read("defaultRequest").or(limit).or(min);
                if per == Per::Container && request.is_some() {
                    defaults.push((resource.into(), Amounts { request, limit }));
                }
            }
        }
        Self {
            name: manifest["metadata"].name().into(),
            bounds: bounds.into(),
            defaults: defaults.into(),
        }
    }
}

/// The defaults that a container may get for one resource, and the LimitRanges that give them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Defaults<'a> {
    pub amounts: Amounts,
    request_from: &'a str,
    limit_from: &'a str,
}

impl<'a> Defaults<'a> {
    /// Bounds the work for a namespace with many LimitRanges that disagree. Where there are this
    /// many outcomes, there may be more.
    pub const MAX_OUTCOMES: usize = 16;

    /// For each resource, the different outcomes of applying `ranges`. The API server applies them
    /// in no fixed order, and the first to give an amount wins.
    pub fn outcomes(ranges: &'a [LimitRange]) -> BTreeMap<&'a str, Vec<Self>> {
        let mut outcomes = BTreeMap::<_, Vec<_>>::new();
        for range in ranges {
            for (resource, amounts) in &range.defaults {
                let own = Self {
                    amounts: *amounts,
                    request_from: &range.name,
                    limit_from: &range.name,
                };
                own.add_to(outcomes.entry(&**resource).or_default());
            }
        }
        outcomes.values_mut().for_each(Self::fill_limits);
        outcomes
    }

    /// A LimitRange that gives only a request leaves the limit to whichever comes next.
    fn fill_limits(outcomes: &mut Vec<Self>) {
        let has_limit = |outcome: &Self| outcome.amounts.limit.is_some();
        let is_mixed = outcomes.iter().any(has_limit) && !outcomes.iter().all(has_limit);
        if !is_mixed || outcomes.len() == Self::MAX_OUTCOMES {
            return;
        }
        let firsts = std::mem::take(outcomes);
        for first in &firsts {
            for next in firsts.iter().filter(|next| has_limit(next)) {
                let filled = Self {
                    amounts: first.amounts.or(next.amounts),
                    limit_from: if has_limit(first) { first } else { next }.limit_from,
                    ..*first
                };
                filled.add_to(outcomes);
            }
        }
    }

    fn add_to(self, outcomes: &mut Vec<Self>) {
        let is_new = outcomes.iter().all(|other| other.amounts != self.amounts);
        if is_new && outcomes.len() < Self::MAX_OUTCOMES {
            outcomes.push(self);
        }
    }

    /// The name of the LimitRange that gives this side.
    pub fn source(&self, side: Side) -> &'a str {
        match side {
            Side::Request => self.request_from,
            Side::Limit => self.limit_from,
        }
    }
}
