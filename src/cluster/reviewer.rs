//! Asks the API server about ServiceAccounts, with as few calls as will do.
//!
//! A yes to a wider question answers many narrow ones, so the widest is asked first, and grants are
//! remembered briefly. A no counts only for the very question that was asked, and only from a call
//! that began after it was asked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, WeakShared},
};
use k8s_openapi::api::{
    authorization::v1::{
        LocalSubjectAccessReview, ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
        SubjectAccessReviewStatus,
    },
    core::v1,
};
use kube::{Api, Client, api::PostParams};
use prometheus_client::metrics::counter::Counter;
use tokio::time::Instant;

use super::{error::Error, recent::Recent};
use crate::kubernetes::{
    Name,
    rbac::{Access, Question, ServiceAccount},
};

#[derive(Clone, Default)]
pub struct Counters {
    pub allowed: Counter,
    pub refused: Counter,
    pub failed: Counter,
    pub cache_hits: Counter,
}

pub struct Reviewer(Arc<State>);

struct State {
    client: Client,
    grants: Recent,
    /// Wider questions that were refused lately. This saves asking them again, and never answers
    /// anything.
    too_wide: Recent,
    /// The handles are weak, so a call ends, or leaves the queue, when the last request stops
    /// waiting for it.
    in_flight: Mutex<HashMap<Question, WeakShared<Call>>>,
    counters: Counters,
}

type Call = BoxFuture<'static, Answer>;

#[derive(Clone)]
struct Answer {
    granted: Result<bool, Error>,
    /// When the call began.
    as_of: Instant,
}

impl Reviewer {
    pub fn new(client: Client, counters: Counters) -> Self {
        let in_flight = Mutex::default();
        Self(Arc::new(State {
            client,
            grants: Recent::new(),
            too_wide: Recent::new(),
            in_flight,
            counters,
        }))
    }

    pub fn is_granted(&self, question: &Question) -> bool {
        let now = Instant::now();
        let State {
            grants, counters, ..
        } = &*self.0;
        let granted = wider(question).any(|wider| grants.contains(&wider, now))
            || grants.contains(question, now);
        counters.cache_hits.inc_by(granted.into());
        granted
    }

    pub async fn ask(&self, question: &Question) -> Result<bool, Error> {
        let since = Instant::now();
        for wider in wider(question) {
            if self.0.too_wide.contains(&wider, Instant::now()) {
                continue;
            }
            match self.call(&wider).await.granted {
                Ok(true) => return Ok(true),
                Ok(false) | Err(Error::Authorizer(_)) => {
                    self.0.too_wide.insert(wider, Instant::now());
                }
                Err(error) => return Err(error),
            }
        }
        self.ask_exactly(question, since).await
    }

    /// A refusal is no older than `since`, so that it never predates a binding that the caller has
    /// just made.
    pub async fn ask_exactly(&self, question: &Question, since: Instant) -> Result<bool, Error> {
        loop {
            let answer = self.call(question).await;
            if answer.as_of >= since || !matches!(answer.granted, Ok(false)) {
                return answer.granted;
            }
        }
    }

    /// For a user who may review access only within a namespace.
    pub async fn review_locally(
        &self,
        namespace: &Name,
        account: &ServiceAccount,
        access: &Access,
    ) -> Result<bool, Error> {
        let review = LocalSubjectAccessReview {
            spec: review_of(account, access),
            ..<_>::default()
        };
        let reviews = Api::namespaced(self.0.client.clone(), namespace.as_str());
        let answered = reviews.create(&PostParams::default(), &review).await?;
        decision(answered.status.unwrap_or_default())
    }

    /// Whether a request waits for an answer.
    pub fn is_busy(&self) -> bool {
        !self.0.in_flight().is_empty()
    }

    /// Equal questions in flight share one call.
    fn call(&self, question: &Question) -> Shared<Call> {
        let mut in_flight = self.0.in_flight();
        if let Some(call) = in_flight.get(question).and_then(WeakShared::upgrade) {
            return call;
        }
        let call = Flight {
            state: Arc::clone(&self.0),
            question: question.clone(),
        }
        .run()
        .boxed()
        .shared();
        in_flight.extend(call.downgrade().map(|weak| (question.clone(), weak)));
        call
    }
}

/// A call's entry in `in_flight`, which goes when the call is answered or abandoned.
struct Flight {
    state: Arc<State>,
    question: Question,
}

impl Flight {
    async fn run(self) -> Answer {
        let as_of = Instant::now();
        Answer {
            granted: self.state.is_allowed(&self.question).await,
            as_of,
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.state.in_flight().remove(&self.question);
    }
}

impl State {
    fn in_flight(&self) -> MutexGuard<'_, HashMap<Question, WeakShared<Call>>> {
        self.in_flight
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn is_allowed(&self, question: &Question) -> Result<bool, Error> {
        // Another request may have learnt it since this one looked.
        if self.grants.contains(question, Instant::now()) {
            return Ok(true);
        }
        // A call that the deadline cuts off counts as failed too.
        let mut tally = Tally(&self.counters.failed);
        let granted = match &question.access {
            Some(access) => self.review(&question.service_account, access).await?,
            None => self.exists(&question.service_account).await?,
        };
        tally.0 = if granted {
            &self.counters.allowed
        } else {
            &self.counters.refused
        };
        if granted {
            self.grants.insert(question.clone(), Instant::now());
        }
        Ok(granted)
    }

    async fn exists(&self, account: &ServiceAccount) -> Result<bool, Error> {
        if account.is_default() {
            return Ok(true);
        }
        let accounts =
            Api::<v1::ServiceAccount>::namespaced(self.client.clone(), account.namespace.as_str());
        Ok(accounts
            .get_metadata_opt(account.name.as_str())
            .await?
            .is_some())
    }

    async fn review(&self, account: &ServiceAccount, access: &Access) -> Result<bool, Error> {
        let review = SubjectAccessReview {
            spec: review_of(account, access),
            ..<_>::default()
        };
        let answered = Api::all(self.client.clone())
            .create(&PostParams::default(), &review)
            .await;
        decision(answered?.status.unwrap_or_default())
    }
}

fn review_of(account: &ServiceAccount, access: &Access) -> SubjectAccessReviewSpec {
    let (resource, subresource) = access
        .resource
        .split_once('/')
        .unwrap_or((access.resource, ""));
    let attributes = ResourceAttributes {
        verb: Some(access.verb.into()),
        group: Some(access.group.into()),
        resource: Some(resource.into()),
        subresource: Some(subresource.into()),
        namespace: access.namespace.as_ref().map(ToString::to_string),
        name: access.name.as_ref().map(ToString::to_string),
        ..<_>::default()
    };
    SubjectAccessReviewSpec {
        user: Some(account.user()),
        groups: Some(account.groups().into()),
        resource_attributes: Some(attributes),
        ..<_>::default()
    }
}

fn decision(status: SubjectAccessReviewStatus) -> Result<bool, Error> {
    match status
        .evaluation_error
        .filter(|error| !status.allowed && !error.is_empty())
    {
        Some(error) => Err(Error::Authorizer(error)),
        None => Ok(status.allowed),
    }
}

/// Counts when it is dropped.
struct Tally<'a>(&'a Counter);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.0.inc();
    }
}

/// The questions whose yes implies this one's, the widest first.
///
/// Most Roles name no object. And a ServiceAccount that works outside its own namespace is an
/// operator's, which usually has a ClusterRole. No question has the verb `*`: the operator's chart
/// lists its verbs, and would get a no.
fn wider(question: &Question) -> impl Iterator<Item = Question> {
    let account = &question.service_account;
    question.access.iter().flat_map(move |access| {
        let is_elsewhere = access
            .namespace
            .as_ref()
            .is_some_and(|namespace| *namespace != account.namespace);
        let in_every_namespace = is_elsewhere.then_some(None);
        let for_every_name = access.name.is_some().then_some(access.namespace.as_ref());
        in_every_namespace
            .into_iter()
            .chain(for_every_name)
            .map(move |namespace| Question {
                service_account: account.clone(),
                access: Some(Access {
                    namespace: namespace.cloned(),
                    name: None,
                    ..*access
                }),
            })
    })
}
