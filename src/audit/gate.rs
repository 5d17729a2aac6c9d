//! Whether this replica may take part in the audit: it is turned on, and has the rights.
//!
//! The rights are asked about beforehand, so that one line of the log names all that are missing.

use std::time::Duration;

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use kube::{Api, api::PostParams};
use tokio::time::{Instant, sleep};

use super::{Auditor, TICK};
use crate::{
    cluster::Error,
    flink::{self, Kind},
};

/// How soon a right that is granted later takes effect, at the latest.
const RETRY: Duration = Duration::from_mins(1);

pub struct Gate<'a> {
    auditor: Auditor<'a>,
    state: State,
    asked: Option<Instant>,
}

#[derive(PartialEq, Eq)]
enum State {
    Starting,
    TurnedOff,
    Lacks(Vec<String>),
    Open,
}

impl<'a> Gate<'a> {
    pub fn new(auditor: Auditor<'a>) -> Self {
        Self {
            auditor,
            state: State::Starting,
            asked: None,
        }
    }

    pub async fn opened(&mut self) {
        while !self.is_open().await {
            sleep(TICK).await;
        }
    }

    pub async fn closed(&mut self) {
        while self.is_open().await {
            sleep(TICK).await;
        }
    }

    async fn is_open(&mut self) -> bool {
        match self.auditor.interval() {
            None => {
                self.asked = None;
                self.enter(State::TurnedOff);
            }
            Some(interval) if self.is_time_to_ask(interval) => {
                self.asked = Some(Instant::now());
                match self.missing_rights().await {
                    Ok(missing) if missing.is_empty() => self.enter(State::Open),
                    Ok(missing) => self.enter(State::Lacks(missing)),
                    // The Lease decides who audits through an outage.
                    Err(_) if self.state == State::Open => {}
                    Err(error) => {
                        tracing::warn!(%error, "cannot ask for the audit's rights; trying again");
                        self.auditor.metrics.failing.set(1);
                    }
                }
            }
            Some(_) => {}
        }
        self.state == State::Open
    }

    fn is_time_to_ask(&self, interval: Duration) -> bool {
        let pause = if self.state == State::Open {
            interval
        } else {
            interval.min(RETRY)
        };
        self.auditor.watches.is_loaded() && self.asked.is_none_or(|asked| asked.elapsed() >= pause)
    }

    fn enter(&mut self, state: State) {
        if state == self.state {
            return;
        }
        match &state {
            State::Starting => {}
            State::TurnedOff => tracing::info!("the audit is turned off"),
            State::Lacks(missing) => tracing::warn!(
                missing = missing.join(", "),
                "the audit is off, since this server lacks rights; apply the chart's RBAC, or set audit.interval to off"
            ),
            State::Open => tracing::info!("the audit is on"),
        }
        let is_failing = matches!(state, State::Lacks(_));
        self.auditor.metrics.failing.set(is_failing.into());
        self.state = state;
    }

    async fn missing_rights(&self) -> Result<Vec<String>, Error> {
        let (background, mut missing) = (self.auditor.background(), Vec::new());
        for (words, attributes) in self.rights() {
            let mut review = SelfSubjectAccessReview::default();
            review.spec.resource_attributes = Some(attributes);
            let reviews = Api::all(background.client().clone());
            let status = background
                .call(reviews.create(&PostParams::default(), &review))
                .await?
                .status;
            if !status.is_some_and(|status| status.allowed) {
                missing.push(words);
            }
        }
        Ok(missing)
    }

    /// Each in words, and as a question.
    fn rights(&self) -> Vec<(String, ResourceAttributes)> {
        let right = |verb: &str, group: &str, resource: &str| {
            let attributes = ResourceAttributes {
                verb: Some(verb.into()),
                group: Some(group.into()),
                resource: Some(resource.into()),
                ..<_>::default()
            };
            (format!("{verb} {resource}"), attributes)
        };
        let (client, lease) = (self.auditor.watches.client(), self.auditor.lease);
        let namespace = client.default_namespace();
        let on_resources = Kind::ALL.map(|kind| right("list", flink::GROUP, kind.plural()));
        let on_events = ["list", "create", "patch"].map(|verb| right(verb, "", "events"));
        let on_lease = ["get", "create", "update"].map(|verb| {
            let (words, mut attributes) = right(verb, "coordination.k8s.io", "leases");
            attributes.namespace = Some(namespace.into());
            attributes.name = Some(lease.to_string());
            (format!("{words}/{lease} in {namespace}"), attributes)
        });
        [&on_resources[..], &on_events, &on_lease].concat()
    }
}
