//! Facts about the cluster: from its API server, from manifests, or from manifests laid over it.

mod access;
mod background;
mod clients;
mod error;
mod inventory;
mod kubeconfig;
mod layered;
mod listing;
mod live;
mod manifests;
mod mirror;
mod namespaces;
mod objects;
mod omissions;
mod pool;
mod proxy;
mod recent;
mod store;
mod user;

#[cfg(test)]
mod conformance;

use std::{collections::HashSet, sync::OnceLock, time::Duration};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep};

pub use self::{
    access::Counters,
    background::Background,
    clients::{Clients, connect},
    error::{Error, within},
    kubeconfig::{own_config, user_config},
    listing::Listing,
    live::Live,
    manifests::{Manifests, WrongShape},
    omissions::Omission,
};
use crate::{
    engine::{
        Config, Context, Fact, Facts, Resource,
        config::Enforcement,
        facts::{Capacity, Unknown},
        permissions::Need,
    },
    flink::{self, Kind},
    kubernetes::{
        Name, Namespace,
        rbac::{Question, ServiceAccount},
    },
};

/// Helm makes a binding just before the resource that needs it, and the authorizer's cache trails
/// by a moment.
const SECOND_CHANCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Cluster {
    pub manifests: Manifests,
    pub live: Option<Live>,
    /// Whether the manifests are only some of the cluster's, so that an object that they lack may
    /// exist.
    pub is_partial: bool,
    /// The first ServiceAccount that was not judged for that reason.
    pub skipped: OnceLock<ServiceAccount>,
}

/// What a [`Context`] is about.
pub struct Surroundings {
    pub namespace: String,
    /// The resource that a session job runs on, or that a snapshot is taken of.
    pub target: Option<(Kind, String)>,
    /// Whether there are pods to fit into the namespace.
    pub has_pods: bool,
}

impl Surroundings {
    pub fn namespace(namespace: &str) -> Self {
        Self {
            namespace: namespace.into(),
            target: None,
            has_pods: false,
        }
    }

    pub fn of(resource: &Resource) -> Self {
        let target = resource
            .kind
            .target(&resource.spec)
            .map(|(kind, name)| (kind, name.into()));
        Self {
            namespace: resource.namespace.clone(),
            target,
            has_pods: resource.kind.has_pods(),
        }
    }
}

impl Cluster {
    /// This waits for the API server only if the namespace is not in the cache yet.
    pub async fn namespace(&self, name: &str, deadline: Instant) -> Fact<Namespace> {
        match (self.known_namespace(name), &self.live) {
            (None, Some(live)) => {
                let found = within(deadline, live.namespaces.fetch(name)).await;
                let found = found.map(|found| found.map(|it| live.server().judging(it)));
                fact_or_omit(live, Omission::Namespace, found)
            }
            (known, _) => known.into(),
        }
    }

    pub fn known_namespace(&self, name: &str) -> Option<Namespace> {
        let in_manifests = self.manifests.namespace(name);
        let Some(live) = &self.live else {
            return in_manifests;
        };
        in_manifests
            .or_else(|| live.namespaces.cached(name))
            .map(|namespace| live.server().judging(namespace))
    }

    /// All that a workload is built from, for a resource that may be deployed already.
    pub async fn context(
        &self,
        resource: &Resource,
        config: &Config,
        deadline: Instant,
    ) -> Context {
        let mut context = self
            .context_of(&Surroundings::of(resource), config, deadline)
            .await;
        if !context.capacity.quotas.is_empty() {
            let (kind, name) = (resource.kind, resource.metadata.name());
            context.deployed = self.spec(kind, &resource.namespace, name, deadline).await;
        }
        context
    }

    pub async fn context_of(
        &self,
        about: &Surroundings,
        config: &Config,
        deadline: Instant,
    ) -> Context {
        let capacity = async {
            if about.has_pods {
                self.capacity(&about.namespace, deadline).await
            } else {
                Capacity::default()
            }
        };
        let (namespace, target, capacity) = tokio::join!(
            self.namespace(&about.namespace, deadline),
            self.target(about, deadline),
            capacity
        );
        self.context_from(namespace, target, capacity, config)
    }

    /// The context, if all of it is at hand.
    pub fn known_context(&self, about: &Surroundings, config: &Config) -> Option<Context> {
        if about.target.is_some() {
            return None;
        }
        let namespace = Fact::Found(self.known_namespace(&about.namespace)?);
        let capacity = if about.has_pods {
            self.known_capacity(&about.namespace)?
        } else {
            Capacity::default()
        };
        Some(self.context_from(namespace, Fact::default(), capacity, config))
    }

    fn context_from(
        &self,
        namespace: Fact<Namespace>,
        target: Fact<Value>,
        capacity: Capacity,
        config: &Config,
    ) -> Context {
        let is_openshift = namespace
            .found()
            .is_some_and(|namespace| namespace.openshift);
        let owner_references = self.enforces_owner_references(config)
            || (is_openshift && config.owner_reference_enforcement == Enforcement::Auto);
        Context {
            namespace,
            target,
            capacity,
            deployed: Fact::default(),
            session_jobs: Fact::default(),
            owner_references,
        }
    }

    pub fn enforces_owner_references(&self, config: &Config) -> bool {
        match config.owner_reference_enforcement {
            Enforcement::Auto => self
                .live
                .as_ref()
                .is_some_and(|live| live.server().owner_references),
            stated => stated == Enforcement::True,
        }
    }

    async fn target(&self, about: &Surroundings, deadline: Instant) -> Fact<Value> {
        let Some((kind, ref name)) = about.target else {
            return Fact::default();
        };
        let first = self.spec(kind, &about.namespace, name, deadline).await;
        if first != Fact::Absent || Instant::now() + SECOND_CHANCE > deadline {
            return first;
        }
        sleep(SECOND_CHANCE).await;
        self.spec(kind, &about.namespace, name, deadline).await
    }

    async fn spec(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        deadline: Instant,
    ) -> Fact<Value> {
        if let Some(spec) = self.manifests.resource(kind, namespace, name) {
            return Fact::Found(spec.clone());
        }
        let (Some(live), Some(namespace)) = (&self.live, Name::new(namespace)) else {
            return Fact::default();
        };
        let Some(name) = Name::new(name) else {
            return Fact::Absent;
        };
        let found = within(deadline, live.resource_spec(kind, &namespace, &name)).await;
        fact_or_omit(live, Omission::Lookup(kind.plural()), found)
    }

    /// The answers that take no call to the API server. The rest stay unknown.
    pub fn known_access(&self, needs: &[&Need]) -> Facts {
        let (mut facts, now) = (Facts::default(), Instant::now());
        for question in needs.iter().flat_map(|need| need.questions()) {
            facts.set(question, self.known_answer(question, now));
        }
        facts
    }

    /// The same, unless the API server has to be asked about some.
    pub fn settled_access(&self, needs: &[&Need]) -> Option<Facts> {
        if self.live.is_none() {
            return Some(self.known_access(needs));
        }
        let now = Instant::now();
        let mut questions = needs.iter().flat_map(|need| need.questions());
        questions
            .all(|question| self.known_answer(question, now).is_found())
            .then(Facts::all_granted)
    }

    fn known_answer(&self, question: &Question, now: Instant) -> Fact {
        match &self.live {
            Some(live)
                if live.access.is_granted(question, now)
                    || self.manifests.answer(question).is_found() =>
            {
                Fact::Found(())
            }
            Some(_) => Fact::default(),
            None if self.is_partial && !self.manifests.defines(&question.service_account) => {
                self.skipped
                    .get_or_init(|| question.service_account.clone());
                Fact::default()
            }
            None => self.manifests.answer(question),
        }
    }

    /// Asks all questions together, and after a pause once more those whose refusal would be
    /// reported.
    pub async fn access(&self, needs: &[&Need], deadline: Instant) -> Facts {
        let mut facts = self.known_access(needs);
        let Some(live) = &self.live else { return facts };
        self.ask(live, needs, &mut facts, deadline).await;
        let unmet: Vec<_> = needs
            .iter()
            .copied()
            .filter(|need| *need.answer(&facts) == Fact::Absent)
            .collect();
        if !unmet.is_empty() && Instant::now() + 2 * SECOND_CHANCE < deadline {
            sleep(SECOND_CHANCE).await;
            self.ask(live, &unmet, &mut facts, deadline).await;
        }
        presume_operators_exist(needs, &mut facts);
        facts
    }

    async fn ask(&self, live: &Live, needs: &[&Need], facts: &mut Facts, deadline: Instant) {
        let questions = needs.iter().flat_map(|need| need.questions());
        let open: HashSet<_> = questions
            .filter(|question| !facts.get(question).is_found())
            .collect();
        let now = Instant::now();
        let answers = open.into_iter().map(|question| async move {
            let answer = match within(deadline, live.ask(question, now)).await {
                // The manifests may bind a role of which nothing is known.
                Ok(Fact::Absent) => self.manifests.answer(question),
                Ok(answer) => answer,
                Err(error) => Fact::Unknown(Unknown::Failed(error.to_string())),
            };
            (question, answer)
        });
        for (question, answer) in join_all(answers).await {
            facts.set(question, answer);
        }
    }
}

/// An operator's permissions are judged only if its ServiceAccount exists, since it may be misnamed.
/// A user may be unable to read it, but one that has rights on Flink's resources is not misnamed.
fn presume_operators_exist(needs: &[&Need], facts: &mut Facts) {
    for need in needs {
        if need.row.group == flink::GROUP && facts.get(&need.question).is_found() {
            let exists = Question {
                service_account: need.question.service_account.clone(),
                access: None,
            };
            if *facts.get(&exists) == Fact::default() {
                facts.set(&exists, Fact::Found(()));
            }
        }
    }
}

/// `omission` is what it costs a user who may not look.
fn fact_or_omit<T>(live: &Live, omission: Omission, found: Result<Option<T>, Error>) -> Fact<T> {
    match found {
        Err(error) if live.omits(omission, &error) => Fact::default(),
        found => fact(found),
    }
}

fn fact<T>(looked_up: Result<Option<T>, Error>) -> Fact<T> {
    match looked_up {
        Ok(found) => found.into(),
        Err(error) => Fact::Unknown(Unknown::Failed(error.to_string())),
    }
}
