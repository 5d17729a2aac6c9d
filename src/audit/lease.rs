//! Chooses the one replica that audits, by a Lease, as client-go does.
//!
//! The nodes' clocks are never compared. A holder counts as gone once this replica has seen the
//! Lease unchanged for its whole duration, and a holder that cannot renew stops well before that.

use std::{env, time::Duration};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{Api, api::PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Auditor;
use crate::cluster::Error;

/// A term is one interval, so that a takeover costs about one round, but within these bounds.
const SHORTEST_TERM: Duration = Duration::from_secs(15);
const LONGEST_TERM: Duration = Duration::from_secs(30);
const POLLS_PER_TERM: u32 = 6;
/// The server's exit waits for this.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Elector<'a> {
    auditor: Auditor<'a>,
    api: Api<Lease>,
    identity: String,
    /// The Lease as it was last read, and since when it has been so.
    seen: Option<(LeaseSpec, Instant)>,
    /// Whether a claim was sent, even if it was never answered.
    may_hold: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error("another replica holds it")]
    Taken,
    #[error("it could not be renewed: {0}")]
    NotRenewed(Error),
}

impl<'a> Elector<'a> {
    pub fn new(auditor: Auditor<'a>) -> Self {
        // A pod keeps its name when its container restarts, and has its node's with `hostNetwork`.
        let host = env::var("HOSTNAME").unwrap_or_else(|_| "replica".into());
        Self {
            auditor,
            api: Api::default_namespaced(auditor.watches.client()),
            identity: format!("{host}_{:x}", Timestamp::now().as_nanosecond()),
            seen: None,
            may_hold: false,
        }
    }

    /// Waits until this replica holds the Lease, and returns until when it may rely on that.
    pub async fn acquire(&mut self) -> Instant {
        let mut was_failing = false;
        loop {
            let term = self.term();
            let safe_until = safe_until(term);
            let outcome = self.claim_by(safe_until, term).await;
            self.auditor.metrics.failing.set(outcome.is_err().into());
            match &outcome {
                Ok(true) => return safe_until,
                Err(error) if !was_failing => {
                    tracing::warn!(%error, "cannot compete for the audit's Lease; trying again");
                }
                Ok(false) | Err(_) => {}
            }
            was_failing = outcome.is_err();
            sleep(term / POLLS_PER_TERM).await;
        }
    }

    /// Renews the Lease for as long as that succeeds in time.
    pub async fn hold(&mut self, mut deadline: Instant) -> Loss {
        let mut last_error = Error::Timeout;
        loop {
            let term = self.term();
            let pause = sleep(term / POLLS_PER_TERM);
            if timeout_at(deadline, pause).await.is_err() || Instant::now() >= deadline {
                return Loss::NotRenewed(last_error);
            }
            let renewed_until = safe_until(term);
            match self.claim_by(deadline, term).await {
                Ok(true) => (deadline, last_error) = (renewed_until, Error::Timeout),
                Ok(false) => return Loss::Taken,
                Err(error) => last_error = error,
            }
        }
    }

    /// Lets another replica take over at once. If this fails, that one waits out the term.
    pub async fn release(&mut self) {
        let release = async {
            let mut lease = self.api.get(self.auditor.lease.as_str()).await?;
            let spec = lease.spec.get_or_insert_default();
            if spec.holder_identity.take().as_ref() == Some(&self.identity) {
                self.write(&lease).await?;
            }
            Ok::<_, kube::Error>(())
        };
        if self.may_hold {
            let _ = timeout(RELEASE_TIMEOUT, release).await;
            self.may_hold = false;
        }
    }

    async fn claim_by(&mut self, deadline: Instant, term: Duration) -> Result<bool, Error> {
        match timeout_at(deadline, self.claim(term)).await {
            Ok(outcome) => Ok(outcome?),
            Err(_) => Err(Error::Timeout),
        }
    }

    /// Takes or renews the Lease, unless another replica holds it.
    async fn claim(&mut self, term: Duration) -> Result<bool, kube::Error> {
        let name = self.auditor.lease.as_str();
        let mut lease = self.api.get_opt(name).await?.unwrap_or_default();
        let present = lease.spec.take().unwrap_or_default();
        let since = match &self.seen {
            Some((seen, since)) if *seen == present => *since,
            _ => Instant::now(),
        };
        self.seen = Some((present.clone(), since));
        if !is_free_for(&self.identity, &present, since.elapsed()) {
            return Ok(false);
        }
        lease.metadata.name = Some(name.into());
        lease.spec = Some(held_by(&self.identity, present, term, Timestamp::now()));
        self.may_hold = true;
        match self.write(&lease).await {
            Ok(()) => Ok(true),
            // Another replica was faster. With no resourceVersion, that is 422.
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
            Err(kube::Error::Api(status))
                if status.code == 422 && lease.metadata.resource_version.is_none() =>
            {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// An update also creates a Lease, and unlike a plain create it can be granted for one name.
    async fn write(&self, lease: &Lease) -> Result<(), kube::Error> {
        let name = self.auditor.lease.as_str();
        let written = self.api.replace(name, &PostParams::default(), lease).await;
        written.map(drop)
    }

    fn term(&self) -> Duration {
        let interval = self.auditor.interval().unwrap_or(LONGEST_TERM);
        interval.clamp(SHORTEST_TERM, LONGEST_TERM)
    }
}

/// Until when a claim that is sent now can be relied on.
fn safe_until(term: Duration) -> Instant {
    Instant::now() + term * 2 / 3
}

fn is_free_for(identity: &str, lease: &LeaseSpec, unchanged_for: Duration) -> bool {
    let seconds = lease.lease_duration_seconds.unwrap_or_default();
    let term = Duration::from_secs(seconds.try_into().unwrap_or_default());
    let holder = lease.holder_identity.as_deref().unwrap_or_default();
    holder.is_empty() || holder == identity || unchanged_for >= term
}

fn held_by(identity: &str, mut lease: LeaseSpec, term: Duration, now: Timestamp) -> LeaseSpec {
    if lease.holder_identity.as_deref() != Some(identity) {
        lease.holder_identity = Some(identity.into());
        lease.acquire_time = Some(MicroTime(now));
        let transitions = lease.lease_transitions.map(|count| count.saturating_add(1));
        lease.lease_transitions = Some(transitions.unwrap_or_default());
    }
    lease.renew_time = Some(MicroTime(now));
    lease.lease_duration_seconds = term.as_secs().try_into().ok();
    lease
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_once_it_has_stood_still_for_its_term() {
        let seconds = Duration::from_secs;
        assert!(is_free_for("a", &LeaseSpec::default(), seconds(0)));
        // Its holder's clock is decades behind, which must not matter.
        let held = held_by(
            "a",
            LeaseSpec::default(),
            seconds(30),
            Timestamp::UNIX_EPOCH,
        );
        assert!(is_free_for("a", &held, seconds(0)));
        assert!(!is_free_for("b", &held, seconds(29)));
        assert!(is_free_for("b", &held, seconds(30)));
    }

    #[test]
    fn only_a_new_holder_is_a_transition() {
        let claim = |identity, lease| held_by(identity, lease, LONGEST_TERM, Timestamp::now());
        let renewed = claim("a", claim("a", LeaseSpec::default()));
        assert_eq!(renewed.lease_transitions, Some(0));
        assert_eq!(claim("b", renewed).lease_transitions, Some(1));
    }
}
