//! The background audit: every `audit.interval`, one replica judges the stored resources as they
//! are.
//!
//! [`gate`] says whether this replica may take part, and [`lease`] whether it is the one. A
//! [`round`] judges each resource and enters its faults in the [`ledger`], which says what
//! [`events`] are due and what the [`metrics`] show.

mod events;
mod gate;
mod judge;
mod lease;
mod ledger;
mod metrics;
mod round;

use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::metrics::Metrics;
use self::{gate::Gate, lease::Elector, ledger::Ledger, round::Round};
use crate::{
    cluster::{Background, Watches},
    engine::Config,
    kubernetes::Name,
};

/// How soon a change of `audit.interval` is noticed.
const TICK: Duration = Duration::from_millis(250);
/// How often the Events are looked after while no round is due.
const UPKEEP: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub struct Auditor<'a> {
    pub config: &'a ArcSwap<Config>,
    pub watches: &'a Watches,
    pub metrics: &'a Metrics,
    /// The name of the Lease, which also tells this installation's Events from another's.
    pub lease: &'a Name,
}

impl<'a> Auditor<'a> {
    /// Takes part in the audit until `stop`, and then hands the Lease on.
    pub async fn run(self, stop: &CancellationToken) {
        let (mut gate, mut elector) = (Gate::new(self), Elector::new(self));
        while !stop.is_cancelled() {
            let take_part = async {
                gate.opened().await;
                tokio::select! {
                    () = gate.closed() => {}
                    () = self.lead_a_term(&mut elector) => {}
                }
            };
            Box::pin(stop.run_until_cancelled(take_part)).await;
            self.metrics.withdraw();
            elector.release().await;
        }
    }

    /// Waits for the Lease, and audits until it is lost.
    async fn lead_a_term(self, elector: &mut Elector<'_>) {
        let acquired = elector.acquire().await;
        tracing::info!(lease = %self.lease, "this replica audits now");
        self.metrics.leader.set(1);
        tokio::select! {
            biased;
            reason = elector.hold(acquired) => {
                tracing::warn!(%reason, "this replica lost the Lease, and stops auditing");
            }
            () = self.audit() => {}
        }
    }

    /// Runs rounds for ever, the first at once.
    async fn audit(self) {
        let mut ledger = None;
        loop {
            let started = Instant::now();
            Round::new(self).run(&mut ledger).await;
            let mut kept_up = Instant::now();
            while self
                .interval()
                .is_none_or(|interval| started.elapsed() < interval)
            {
                sleep(TICK).await;
                if let Some(ledger) = &mut ledger
                    && kept_up.elapsed() >= UPKEEP
                {
                    self.keep_up(ledger).await;
                    kept_up = Instant::now();
                }
            }
        }
    }

    async fn keep_up(self, ledger: &mut Ledger) {
        if let Err(error) = events::post_due(&self.background(), self.lease, ledger).await {
            tracing::warn!(%error, "the audit cannot write its Events");
        }
    }

    fn background(self) -> Background<'a> {
        Background::new(self.watches, self.metrics.calls.clone())
    }

    fn interval(self) -> Option<Duration> {
        self.config.load().audit.interval.0
    }
}
