//! Asks the API server on behalf of work that nobody waits for.
//!
//! The calls go one at a time, are paced, and wait while a request has a question open. Nothing
//! here reads or fills the requests' cache of grants, so every answer is as new as this
//! [`Background`].

use std::{collections::HashMap, time::Duration};

use kube::{Client, core::Selector};
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Cluster, Listing, Live, Surroundings,
    access::wider,
    error::{Error, within},
    fact,
};
use crate::{
    engine::{Config, Context, Fact, Facts, Resource, permissions::Need},
    kubernetes::{Name, rbac::Question},
};

/// At most 200 calls a second.
const PACE: Duration = Duration::from_millis(5);
/// How long one call gives way to requests. Without a bound, steady traffic would stop the work.
const MAX_YIELD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(15);
/// After so many, the API server is left in peace, and each further call fails at once.
const MAX_TIMEOUTS: u8 = 3;
const MAX_ANSWERS: usize = 10_000;

pub struct Background<'a> {
    cluster: &'a Cluster,
    live: &'a Live,
    calls: Counter,
    next_turn: Instant,
    timeouts: u8,
    answers: HashMap<Question, Result<bool, Error>>,
}

impl<'a> Background<'a> {
    pub fn new(cluster: &'a Cluster, live: &'a Live, calls: Counter) -> Self {
        Self {
            cluster,
            live,
            calls,
            next_turn: Instant::now(),
            timeouts: 0,
            answers: HashMap::new(),
        }
    }

    /// Makes one call, in its turn. The client's connections are those of the access reviews, which
    /// are idle by then. A pod's answer never needs one of them.
    pub async fn call<T, E: Into<Error>>(
        &mut self,
        call: impl AsyncFnOnce(Client) -> Result<T, E>,
    ) -> Result<T, Error> {
        if self.timeouts >= MAX_TIMEOUTS {
            return Err(Error::Timeout);
        }
        sleep_until(self.next_turn).await;
        let limit = Instant::now() + MAX_YIELD;
        while self.live.access.is_busy() && Instant::now() < limit {
            sleep(PACE).await;
        }
        self.next_turn = Instant::now() + PACE;
        self.calls.inc();
        let answer = async { call(self.live.access.client()).await.map_err(Into::into) };
        let answer = within(Instant::now() + TIMEOUT, answer).await;
        self.timeouts += u8::from(matches!(answer, Err(Error::Timeout)));
        answer
    }

    /// The next page, or None at the end. A kind whose CRD is not installed has no page.
    pub async fn page<T: DeserializeOwned>(
        &mut self,
        listing: &mut Listing,
    ) -> Result<Option<Vec<T>>, Error> {
        if listing.is_finished() {
            return Ok(None);
        }
        match self.call(async |client| listing.read(&client).await).await {
            Err(Error::Refused { code: 404, .. }) => Ok(None),
            page => page.map(Some),
        }
    }

    /// The names of the namespaces that have these labels.
    pub async fn namespaces(&mut self, labels: &Selector) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Namespace {
            metadata: Named,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let mut listing = Listing::new("/api/v1/namespaces".into(), labels);
        let mut names = Vec::new();
        while let Some(page) = self.page::<Namespace>(&mut listing).await? {
            names.extend(page.into_iter().map(|item| item.metadata.name));
        }
        Ok(names)
    }

    /// The surroundings of a stored resource, from the watches. Only its target takes a call.
    pub async fn context(&mut self, resource: &Resource, config: &Config) -> Context {
        let (cluster, live) = (self.cluster, self.live);
        let about = Surroundings::of(resource);
        let namespace = cluster
            .namespace(&about.namespace, Instant::now() + TIMEOUT)
            .await;
        let mut target = Fact::default();
        if let Some((kind, name)) = &about.target {
            target = match (Name::new(&about.namespace), Name::new(name)) {
                (Some(namespace), Some(name)) => {
                    let get = async |_| live.resource_spec(*kind, &namespace, &name).await;
                    fact(self.call(get).await)
                }
                _ => Fact::Absent,
            };
        }
        let capacity = if about.has_pods {
            cluster.known_capacity(&about.namespace)
        } else {
            None
        };
        cluster.context_from(namespace, target, capacity.unwrap_or_default(), config)
    }

    /// Answers every question, or fails with the first that cannot be answered.
    pub async fn access(&mut self, needs: &[&Need]) -> Result<Facts, Error> {
        let mut facts = Facts::default();
        for question in needs.iter().flat_map(|need| need.questions()) {
            let is_granted = self.is_granted(question).await?;
            facts.set(question, is_granted.then_some(()).into());
        }
        Ok(facts)
    }

    /// A refusal must not predate the list whose resources it is held against.
    pub fn forget_refusals(&mut self) {
        self.answers.retain(|_, answer| matches!(answer, Ok(true)));
    }

    async fn is_granted(&mut self, question: &Question) -> Result<bool, Error> {
        for wider in wider(question) {
            match self.answer(&wider).await {
                Ok(true) => return Ok(true),
                Ok(false) | Err(Error::Authorizer(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.answer(question).await
    }

    async fn answer(&mut self, question: &Question) -> Result<bool, Error> {
        if let Some(answer) = self.answers.get(question) {
            return answer.clone();
        }
        let reviewer = &self.live.access;
        let answer = self
            .call(async |_| reviewer.ask_afresh(question).await)
            .await;
        if self.answers.len() == MAX_ANSWERS {
            self.answers.clear();
        }
        self.answers.insert(question.clone(), answer.clone());
        answer
    }
}
