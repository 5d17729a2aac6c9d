//! Facts about the cluster: from its API server, from manifests, or from manifests laid over it.

mod access;
mod error;
mod live;
mod manifests;
mod namespaces;

#[cfg(test)]
mod conformance;

use std::{collections::HashSet, sync::OnceLock, time::Duration};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::error::within;
pub use self::{
    access::Counters,
    error::Error,
    live::{Live, connect},
    manifests::{Manifests, WrongShape},
};
use crate::{
    engine::{
        Config, Context, Fact, Facts, Resource, config::Enforcement, facts::Unknown, permissions::Need,
    },
    kubernetes::{
        Name, Namespace,
        rbac::{Question, ServiceAccount},
    },
};

/// Helm makes a binding just before the resource that needs it, and the authorizer's cache trails by a moment.
const SECOND_CHANCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Cluster {
    pub manifests: Manifests,
    pub live: Option<Live>,
    /// Whether the manifests are only some of the cluster's, so that a ServiceAccount that they lack may exist.
    pub is_partial: bool,
    /// The first ServiceAccount that was not judged for that reason.
    pub skipped: OnceLock<ServiceAccount>,
}

impl Cluster {
    /// This waits for the API server only if the namespace is not in the cache yet.
    pub async fn namespace(&self, name: &str, deadline: Instant) -> Fact<Namespace> {
        let in_manifests = self.manifests.namespace(name);
        let Some(live) = &self.live else { return in_manifests.map_or(Fact::Absent, Fact::Found) };
        let namespace = match in_manifests.or_else(|| live.namespaces.cached(name)) {
            Some(namespace) => Ok(Some(namespace)),
            None => within(deadline, live.namespaces.fetch(name)).await,
        };
        fact(namespace.map(|found| found.map(|namespace| live.server().judging(namespace))))
    }

    /// All that a workload is built from.
    pub async fn context(&self, resource: &Resource, config: &Config, deadline: Instant) -> Context {
        let (namespace, target) =
            tokio::join!(self.namespace(&resource.namespace, deadline), self.target(resource, deadline));
        let is_openshift = namespace.found().is_some_and(|namespace| namespace.openshift);
        let owner_references = self.enforces_owner_references(config)
            || (is_openshift && config.owner_reference_enforcement == Enforcement::Auto);
        Context { namespace, target, owner_references }
    }

    pub fn enforces_owner_references(&self, config: &Config) -> bool {
        match config.owner_reference_enforcement {
            Enforcement::Auto => self.live.as_ref().is_some_and(|live| live.server().owner_references),
            stated => stated == Enforcement::True,
        }
    }

    async fn target(&self, resource: &Resource, deadline: Instant) -> Fact<Value> {
        let Some((kind, name)) = resource.kind.target(&resource.spec) else { return Fact::default() };
        if let Some(spec) = self.manifests.resource(kind, &resource.namespace, name) {
            return Fact::Found(spec.clone());
        }
        let (Some(live), Some(namespace)) = (&self.live, Name::new(&resource.namespace)) else {
            return Fact::default();
        };
        let Some(name) = Name::new(name) else { return Fact::Absent };
        let look_twice = async {
            if let Some(spec) = live.resource_spec(kind, &namespace, &name).await? {
                return Ok(Some(spec));
            }
            sleep(SECOND_CHANCE).await;
            live.resource_spec(kind, &namespace, &name).await
        };
        fact(within(deadline, look_twice).await)
    }

    /// The answers that take no call to the API server. The rest stay unknown.
    pub fn known_access(&self, needs: &[&Need]) -> Facts {
        let mut facts = Facts::default();
        for question in needs.iter().flat_map(|need| need.questions()) {
            facts.set(question, self.known_answer(question));
        }
        facts
    }

    fn known_answer(&self, question: &Question) -> Fact {
        match &self.live {
            Some(live) if live.access.is_granted(question) || self.manifests.answer(question).is_found() => {
                Fact::Found(())
            }
            Some(_) => Fact::default(),
            None if self.is_partial && !self.manifests.defines(&question.service_account) => {
                self.skipped.get_or_init(|| question.service_account.clone());
                Fact::default()
            }
            None => self.manifests.answer(question),
        }
    }

    /// Asks all questions together, and after a pause once more those whose refusal would be reported.
    pub async fn access(&self, needs: &[&Need], deadline: Instant) -> Facts {
        let mut facts = self.known_access(needs);
        let Some(live) = &self.live else { return facts };
        self.ask(live, needs, &mut facts, deadline).await;
        let unmet: Vec<_> =
            needs.iter().copied().filter(|need| *need.answer(&facts) == Fact::Absent).collect();
        if !unmet.is_empty() && Instant::now() + 2 * SECOND_CHANCE < deadline {
            sleep(SECOND_CHANCE).await;
            self.ask(live, &unmet, &mut facts, deadline).await;
        }
        facts
    }

    async fn ask(&self, live: &Live, needs: &[&Need], facts: &mut Facts, deadline: Instant) {
        let questions = needs.iter().flat_map(|need| need.questions());
        let open: HashSet<_> = questions.filter(|question| !facts.get(question).is_found()).collect();
        let answers = open.into_iter().map(|question| async move {
            let answer = match within(deadline, live.access.ask(question)).await {
                Ok(true) => Fact::Found(()),
                // The manifests may bind a role of which nothing is known.
                Ok(false) => self.manifests.answer(question),
                Err(error) => Fact::Unknown(Unknown::Failed(error.to_string())),
            };
            (question, answer)
        });
        for (question, answer) in join_all(answers).await {
            facts.set(question, answer);
        }
    }
}

fn fact<T>(looked_up: Result<Option<T>, Error>) -> Fact<T> {
    match looked_up {
        Ok(Some(found)) => Fact::Found(found),
        Ok(None) => Fact::Absent,
        Err(error) => Fact::Unknown(Unknown::Failed(error.to_string())),
    }
}
