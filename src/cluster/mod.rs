//! Facts about the cluster: from its API server, from manifests, or from manifests laid over it.

mod access;
mod live;
mod manifests;
mod namespaces;
mod question;
mod roles;

#[cfg(test)]
mod conformance;

use std::{collections::HashSet, sync::OnceLock, time::Duration};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::{
    access::Counters,
    live::{Live, connect},
    manifests::Manifests,
    namespaces::Namespace,
    question::{Access, Account, Answer, Answers, Question},
};
use crate::{
    config::{Config, Enforcement, OnClusterError},
    finding::{Basis, Finding, Rule, Severity, one_line},
    flink::Written,
    name::Name,
    path::FieldPath,
    rbac::Need,
};

pub static UNAVAILABLE: Rule = Rule {
    id: "cluster/unavailable",
    severity: Severity::Deny,
    basis: Basis::Cluster,
    cause: "The API server did not answer in time, or refused the question, so some checks were not made. This is a \
            warning unless `onClusterError` is `deny`.",
    fix: "Apply again. If it lasts, check the API server and this webhook's own RBAC.",
};

/// Helm makes a binding just before the resource that needs it, and the authorizer's cache trails by a moment.
const SECOND_CHANCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Cluster {
    pub manifests: Manifests,
    pub live: Option<Live>,
    /// Whether the manifests are only some of the cluster's, so that an account that they lack may exist.
    pub partial: bool,
    /// The first account that was not judged for that reason.
    pub skipped: OnceLock<Account>,
}

/// What rules may know beyond the resource itself.
#[derive(Default)]
pub struct Facts {
    pub namespace: Namespace,
    pub target: Target,
    /// Whether OwnerReferencesPermissionEnforcement is on.
    pub owner_references: bool,
}

/// The resource that a session job runs on, or that a snapshot is taken of.
#[derive(Default)]
pub enum Target {
    #[default]
    Unknown,
    Missing,
    Found(Value),
}

impl Target {
    pub fn spec(&self) -> Option<&Value> {
        if let Self::Found(spec) = self { Some(spec) } else { None }
    }
}

impl Cluster {
    pub async fn namespace(&self, name: &str, deadline: Instant) -> Result<Namespace, String> {
        let Some(live) = &self.live else { return Ok(self.manifests.namespace(name).unwrap_or_default()) };
        let namespace = match self.manifests.namespace(name).or_else(|| live.namespaces.cached(name)) {
            Some(namespace) => namespace,
            None => within(deadline, live.namespaces.fetch(name)).await?,
        };
        Ok(live.server().judging(namespace))
    }

    /// The facts that could be learnt, and why not all could.
    pub async fn facts(
        &self,
        written: Written<'_>,
        config: &Config,
        deadline: Instant,
    ) -> (Facts, Option<String>) {
        let (namespace, target) =
            tokio::join!(self.namespace(written.namespace, deadline), self.target(written, deadline));
        let failure = namespace.as_ref().err().or(target.as_ref().err()).cloned();
        let namespace = namespace.unwrap_or_default();
        let owner_references = namespace.openshift && config.owner_reference_enforcement == Enforcement::Auto
            || self.enforces_owner_references(config);
        (Facts { namespace, target: target.unwrap_or_default(), owner_references }, failure)
    }

    pub fn enforces_owner_references(&self, config: &Config) -> bool {
        match config.owner_reference_enforcement {
            Enforcement::Auto => self.live.as_ref().is_some_and(|live| live.server().owner_references),
            stated => stated == Enforcement::True,
        }
    }

    async fn target(&self, written: Written<'_>, deadline: Instant) -> Result<Target, String> {
        let Some((kind, name)) = written.target() else { return Ok(Target::Unknown) };
        if let Some(spec) = self.manifests.resource(kind, written.namespace, name) {
            return Ok(Target::Found(spec.clone()));
        }
        let (Some(live), Some(namespace)) = (&self.live, Name::new(written.namespace)) else {
            return Ok(Target::Unknown);
        };
        let Some(name) = Name::new(name) else { return Ok(Target::Missing) };
        let look = async {
            let mut spec = live.resource_spec(kind, &namespace, &name).await?;
            if spec.is_none() {
                sleep(SECOND_CHANCE).await;
                spec = live.resource_spec(kind, &namespace, &name).await?;
            }
            Ok(spec.map_or(Target::Missing, Target::Found))
        };
        within(deadline, Box::pin(look)).await
    }

    /// Asks all questions together, and after a pause once more those whose refusal would be reported.
    pub async fn answer(&self, needs: &[&Need], deadline: Instant) -> Answers {
        let mut answers = Answers::default();
        self.ask(needs.iter().flat_map(|need| need.questions()), &mut answers, deadline).await;
        let unmet: Vec<_> = needs.iter().filter(|need| need.answer(&answers) == &Answer::No).collect();
        if self.live.is_some() && !unmet.is_empty() && Instant::now() + 2 * SECOND_CHANCE < deadline {
            sleep(SECOND_CHANCE).await;
            self.ask(unmet.iter().flat_map(|need| need.questions()), &mut answers, deadline).await;
        }
        answers
    }

    fn ask<'a>(
        &self,
        questions: impl Iterator<Item = &'a Question>,
        answers: &mut Answers,
        deadline: Instant,
    ) -> impl Future<Output = ()> {
        let mut open = HashSet::new();
        for question in questions {
            match &self.live {
                Some(live) if live.access.is_granted(question) => answers.set(question, Answer::Yes),
                Some(_) => drop(open.insert(question)),
                None if self.partial && !self.manifests.defines(&question.account) => {
                    self.skipped.get_or_init(|| question.account.clone());
                    answers.set(question, Answer::Skipped);
                }
                None => answers.set(question, self.manifests.answer(question)),
            }
        }
        async move {
            let Some(live) = self.live.as_ref().filter(|_| !open.is_empty()) else { return };
            let asked = open.into_iter().map(|question| async move {
                let by_manifests = self.manifests.answer(question);
                if by_manifests == Answer::Yes {
                    return (question, by_manifests);
                }
                match within(deadline, live.access.ask(question)).await {
                    Ok(true) => (question, Answer::Yes),
                    Ok(false) => (question, by_manifests),
                    Err(failure) => (question, Answer::Failed(failure)),
                }
            });
            for (question, answer) in join_all(asked).await {
                answers.set(question, answer);
            }
        }
    }
}

async fn within<T>(deadline: Instant, call: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    timeout_at(deadline, Box::pin(call))
        .await
        .unwrap_or_else(|_| Err("the API server did not answer in time".into()))
}

pub fn unavailable(failure: &str, config: &Config) -> Finding {
    let message = format!("Not every check could be made: {}.", one_line(failure, 400).trim_end_matches('.'));
    Finding {
        advisory: config.on_cluster_error == OnClusterError::Allow,
        ..UNAVAILABLE.at(FieldPath::of("metadata.namespace"), message)
    }
}
