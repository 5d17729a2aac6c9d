//! The engine that the server and `check` share.
//!
//! [`review`] and [`response`] are the wire types. [`change`] tells what an update would do to the job, which
//! decides the steps of [`mutate`] and [`validate`]. [`verdict`] turns their findings into a decision.

mod change;
mod mutate;
mod object;
pub mod response;
pub mod review;
mod validate;
pub mod verdict;

use tokio::time::Instant;

pub use self::{
    object::{MALFORMED, Object, TOO_COMPLEX},
    validate::combine,
};
use self::{review::Review, verdict::Verdict};
use crate::{cluster::Cluster, config::Config, finding::Finding, flink::Kind, json::Patch, keys::Keys};

/// What a write is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Pod,
    Resource(Kind),
    Status(Kind),
}

impl Subject {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Resource(kind) | Self::Status(kind) => kind.name(),
        }
    }
}

/// A create or an update of something that is ours.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub subject: Subject,
    pub namespace: &'a str,
    pub object: &'a Object<'a>,
    pub stored: Option<&'a Object<'a>>,
    pub user: &'a str,
    /// A dry run by a ServiceAccount, as Flux makes before it applies anything.
    pub rehearsal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Webhook {
    Mutate,
    Validate,
}

impl Webhook {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub config: &'a Config,
    pub cluster: &'a Cluster,
    /// When to stop waiting for the cluster.
    pub deadline: Instant,
}

#[derive(Default)]
pub struct Outcome {
    pub patch: Patch,
    pub verdict: Verdict,
}

impl Engine<'_> {
    /// What is not ours is admitted untouched.
    pub async fn review(self, webhook: Webhook, review: &Review<'_>) -> Outcome {
        match (review.subject().map(|subject| review.write(subject)), webhook) {
            (None, _) => Outcome::default(),
            (Some(Ok(write)), Webhook::Mutate) => self.mutate(write).await,
            (Some(Ok(write)), Webhook::Validate) => self.validate(write).await,
            (Some(Err(unread)), _) => {
                Outcome { verdict: Verdict::new(vec![unread], Keys::NONE, self.config), ..<_>::default() }
            }
        }
    }

    pub async fn mutate(self, write: Write<'_>) -> Outcome {
        if !self.config.namespaces.contains(write.namespace) {
            return Outcome::default();
        }
        let (patch, findings) =
            mutate::mutate(self, write).await.unwrap_or_else(|unread| (Patch::default(), vec![unread]));
        let mut verdict = self.judge(write, findings);
        // A denial here ends the request, so it has to hold what `/validate` would have added.
        if verdict.denies() && matches!(write.subject, Subject::Resource(_)) {
            verdict = self.validate(write).await.verdict;
        }
        Outcome { patch, verdict }
    }

    pub async fn validate(self, write: Write<'_>) -> Outcome {
        let Subject::Resource(kind) = write.subject else { return Outcome::default() };
        if !self.config.namespaces.contains(write.namespace) {
            return Outcome::default();
        }
        let findings = validate::validate(self, kind, write).await.unwrap_or_else(|unread| vec![unread]);
        Outcome { patch: Patch::default(), verdict: self.judge(write, findings) }
    }

    fn judge(self, write: Write, mut findings: Vec<Finding>) -> Verdict {
        for finding in &mut findings {
            finding.doubt(change::protection(write, finding.rule, self.config));
        }
        Verdict::new(findings, &write.object.metadata.annotations, self.config)
    }
}
