//! The audit's metrics. A namespace's name comes from the API server's own list here, so it may be
//! a label.

use std::sync::{Mutex, PoisonError, atomic::AtomicU64};

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::{Metric, Registry},
};

use super::ledger::Tally;
use crate::engine::audit::AuditSeverity;

/// A gauge with no labels, which can be absent.
type Optional<G = Gauge> = Family<[(&'static str, &'static str); 0], G>;
type Labels = [(&'static str, String); 3];

pub struct Metrics {
    resources: Family<Labels, Gauge>,
    /// What `resources` shows.
    published: Mutex<Tally>,
    judged: Optional,
    duration: Optional<Gauge<f64, AtomicU64>>,
    complete_rounds: Counter,
    incomplete_rounds: Counter,
    pub(super) leader: Gauge,
    pub(super) failing: Gauge,
    pub(super) calls: Counter,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let to = registry.sub_registry_with_prefix("audit");
        let rounds: Family<_, Counter> = add(to, "rounds", "Rounds that this replica has run");
        let [complete_rounds, incomplete_rounds] = ["complete", "incomplete"]
            .map(|result| rounds.get_or_create_owned(&[("result", result)]));
        Self {
            resources: add(to, "resources", "Stored resources that have a finding"),
            published: Mutex::default(),
            judged: add(
                to,
                "judged_resources",
                "Resources that the last round judged",
            ),
            duration: add(to, "round_duration_seconds", "How long the last round took"),
            complete_rounds,
            incomplete_rounds,
            leader: add(to, "leader", "1 on the replica that audits"),
            failing: add(
                to,
                "failing",
                "1 while the audit lacks a right or its Lease, or its last round was incomplete",
            ),
            calls: add(
                to,
                "calls",
                "The audit's calls to the API server, less those for its Lease",
            ),
        }
    }

    /// A series that stays is never absent in between, which would restart an alert's clock.
    pub(super) fn publish(&self, tally: Tally) {
        let mut published = self
            .published
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for (key, count) in &tally {
            self.resources.get_or_create(&labels(key)).set(*count);
        }
        for gone in published.keys().filter(|key| !tally.contains_key(key)) {
            self.resources.remove(&labels(gone));
        }
        *published = tally;
    }

    pub(super) fn count_round(&self, is_complete: bool, judged: u32, seconds: f64) {
        self.judged.get_or_create(&[]).set(judged.into());
        self.duration.get_or_create(&[]).set(seconds);
        self.failing.set((!is_complete).into());
        if is_complete {
            self.complete_rounds.inc();
        } else {
            self.incomplete_rounds.inc();
        }
    }

    /// Only the leader exports what was found, so that a sum over the replicas is right.
    pub(super) fn withdraw(&self) {
        self.publish(Tally::new());
        self.judged.clear();
        self.duration.clear();
        self.leader.set(0);
    }
}

fn labels((namespace, rule, severity): &(String, &'static str, AuditSeverity)) -> Labels {
    [
        ("namespace", namespace.clone()),
        ("rule", (*rule).into()),
        ("severity", severity.as_str().into()),
    ]
}
