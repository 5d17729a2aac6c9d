//! One round of the audit: lists every kind, judges each resource, and publishes what changed.

use std::{collections::HashSet, fmt::Display, sync::Arc};

use serde_json::Value;
use tokio::{task::yield_now, time::Instant};

use super::{
    Auditor, events,
    judge::{Item, Stored},
    ledger::Ledger,
};
use crate::{
    cluster::{Background, Error, Listing},
    engine::Config,
    flink::Kind,
    json::Lenient,
};

/// A parent comes before its children, which do not repeat its faults.
const ORDER: [Kind; 4] = [
    Kind::BlueGreen,
    Kind::Deployment,
    Kind::SessionJob,
    Kind::Snapshot,
];

pub struct Round<'a> {
    auditor: Auditor<'a>,
    config: Arc<Config>,
    background: Background<'a>,
    namespaces: HashSet<String>,
    judged: u32,
    not_judged: u32,
    /// The first thing that went wrong.
    failure: Option<String>,
}

impl<'a> Round<'a> {
    pub fn new(auditor: Auditor<'a>) -> Self {
        Self {
            auditor,
            config: auditor.config.load_full(),
            background: auditor.background(),
            namespaces: HashSet::new(),
            judged: 0,
            not_judged: 0,
            failure: None,
        }
    }

    /// A leader has no ledger until it has read the Events of those before it.
    pub async fn run(mut self, ledger: &mut Option<Ledger>) {
        let started = Instant::now();
        if let Err(failure) = self.audit(ledger).await {
            self.failure.get_or_insert(failure);
        }
        let (judged, seconds) = (self.judged, started.elapsed().as_secs_f64());
        match &self.failure {
            None => tracing::info!(judged, seconds, "audit round complete"),
            Some(error) => tracing::warn!(
                judged,
                not_judged = self.not_judged,
                seconds,
                error,
                "audit round incomplete; what was not judged keeps its findings"
            ),
        }
        let is_complete = self.failure.is_none();
        self.auditor
            .metrics
            .count_round(is_complete, judged, seconds);
    }

    async fn audit(&mut self, ledger: &mut Option<Ledger>) -> Result<(), String> {
        let Auditor { lease, metrics, .. } = self.auditor;
        let ledger = if let Some(ledger) = ledger {
            ledger
        } else {
            let recalled = events::recall(&self.background, lease).await;
            ledger.insert(recalled.map_err(cannot("list events"))?)
        };
        self.list_namespaces()
            .await
            .map_err(cannot("list namespaces"))?;

        for kind in ORDER {
            let outcome = self.audit_kind(kind, ledger).await;
            ledger.listed(kind, outcome.is_ok());
            if let Err(failure) = outcome {
                self.failure.get_or_insert(failure);
            }
        }
        metrics.publish(ledger.tally());
        let posted = events::post_due(&self.background, lease, ledger).await;
        posted.map_err(cannot("write an Event"))
    }

    async fn list_namespaces(&mut self) -> Result<(), Error> {
        let selector = self.config.audit.namespace_selector.0.to_string();
        let mut listing = Listing::of("v1", "namespaces", None).labelled(&selector);
        while let Some(page) = self.background.page::<Value>(&mut listing).await? {
            self.namespaces
                .extend(page.iter().map(|item| item["metadata"].name().to_owned()));
        }
        Ok(())
    }

    async fn audit_kind(&mut self, kind: Kind, ledger: &mut Ledger) -> Result<(), String> {
        let mut listing = Listing::of_kind(kind, None);
        let task = format!("list {}", kind.plural());
        loop {
            let page: Result<Option<Vec<Stored>>, Error> = self.background.page(&mut listing).await;
            let Some(page) = page.map_err(cannot(&task))? else {
                return Ok(());
            };
            for stored in page {
                self.enter(stored.read(kind).map_err(cannot(&task))?, ledger)
                    .await;
                // The Lease is renewed on this thread too.
                yield_now().await;
            }
        }
    }

    async fn enter(&mut self, item: Item, ledger: &mut Ledger) {
        if item.is_being_deleted() {
            return;
        }
        let namespace = &item.subject.namespace;
        let is_covered =
            self.namespaces.contains(namespace) && self.config.namespaces.contains(namespace);
        if !is_covered || !item.has_work_ahead() {
            return ledger.judged(item.subject, Vec::new());
        }
        match item.faults(&self.config, &self.background).await {
            Ok(mut faults) => {
                if let Some((kind, name)) = &item.parent {
                    let parents = ledger.faults_of(*kind, namespace, name);
                    faults.retain(|own| !parents.iter().any(|parent| parent.covers(own)));
                }
                self.judged += 1;
                ledger.judged(item.subject, faults);
            }
            Err(failure) => {
                self.not_judged += 1;
                self.failure.get_or_insert(failure);
                ledger.not_judged(&item.subject);
            }
        }
    }
}

fn cannot<E: Display>(task: &str) -> impl FnOnce(E) -> String {
    move |error| format!("cannot {task}: {error}")
}
