//! Asks the API server about accounts. Grants are remembered briefly; refusals never are.

use std::time::Duration;

use k8s_openapi::api::{
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
    core::v1,
};
use kube::{Api, Client, api::PostParams};
use moka::future::Cache;
use prometheus_client::metrics::counter::Counter;

use super::error::Error;
use crate::kubernetes::rbac::{Access, Question, ServiceAccount};

/// How long a revoked permission can go unnoticed.
const GRANT_LIFETIME: Duration = Duration::from_secs(30);
const MAX_GRANTS: u64 = 10_000;

#[derive(Clone, Default)]
pub struct Counters {
    pub allowed: Counter,
    pub refused: Counter,
    pub failed: Counter,
    pub cache_hits: Counter,
}

#[derive(Clone)]
pub struct Reviewer {
    client: Client,
    grants: Cache<Question, ()>,
    counters: Counters,
}

/// What the cache does not keep.
enum NoGrant {
    Refused,
    Failed(Error),
}

impl Reviewer {
    pub fn new(client: Client, counters: Counters) -> Self {
        Self {
            client,
            grants: Cache::builder().max_capacity(MAX_GRANTS).time_to_live(GRANT_LIFETIME).build(),
            counters,
        }
    }

    pub fn is_granted(&self, question: &Question) -> bool {
        let granted = for_any_name(question).is_some_and(|wider| self.grants.contains_key(&wider))
            || self.grants.contains_key(question);
        self.counters.cache_hits.inc_by(granted.into());
        granted
    }

    pub async fn ask(&self, question: &Question) -> Result<bool, Error> {
        let granted = self.ask_once(question).await?;
        // Most Roles name no object. Learning that now saves the questions for each further deployment.
        if let Some(wider) = for_any_name(question).filter(|_| granted) {
            let reviewer = self.clone();
            tokio::spawn(
                async move { tokio::time::timeout(GRANT_LIFETIME, reviewer.ask_once(&wider)).await },
            );
        }
        Ok(granted)
    }

    /// Equal questions in flight share one call.
    async fn ask_once(&self, question: &Question) -> Result<bool, Error> {
        let call = async {
            // A call that the deadline cuts off counts as failed too.
            let mut tally = Tally(&self.counters.failed);
            let granted = match &question.access {
                Some(access) => self.review(&question.service_account, access).await,
                None => self.exists(&question.service_account).await,
            };
            let granted = granted.map_err(NoGrant::Failed)?;
            tally.0 = if granted { &self.counters.allowed } else { &self.counters.refused };
            drop(tally);
            granted.then_some(()).ok_or(NoGrant::Refused)
        };
        match self.grants.try_get_with_by_ref(question, call).await.as_ref().map_err(|error| &**error) {
            Ok(()) => Ok(true),
            Err(NoGrant::Refused) => Ok(false),
            Err(NoGrant::Failed(why)) => Err(why.clone()),
        }
    }

    async fn exists(&self, account: &ServiceAccount) -> Result<bool, Error> {
        // Kubernetes makes it in every namespace, though a moment after the namespace itself.
        if account.name.as_str() == "default" {
            return Ok(true);
        }
        let accounts = Api::<v1::ServiceAccount>::namespaced(self.client.clone(), account.namespace.as_str());
        Ok(accounts.get_metadata_opt(account.name.as_str()).await?.is_some())
    }

    async fn review(&self, account: &ServiceAccount, access: &Access) -> Result<bool, Error> {
        let (resource, subresource) = access.resource.split_once('/').unwrap_or((access.resource, ""));
        let attributes = ResourceAttributes {
            verb: Some(access.verb.into()),
            group: Some(access.group.into()),
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            namespace: access.namespace.as_ref().map(ToString::to_string),
            name: access.name.as_ref().map(ToString::to_string),
            ..<_>::default()
        };
        let spec = SubjectAccessReviewSpec {
            user: Some(account.user()),
            groups: Some(account.groups().into()),
            resource_attributes: Some(attributes),
            ..<_>::default()
        };
        let review = SubjectAccessReview { spec, ..<_>::default() };
        let answered = Api::all(self.client.clone()).create(&PostParams::default(), &review).await;
        let status = answered?.status.unwrap_or_default();
        match status.evaluation_error.filter(|error| !status.allowed && !error.is_empty()) {
            Some(error) => Err(Error::Authorizer(error)),
            None => Ok(status.allowed),
        }
    }
}

/// Counts when it is dropped.
struct Tally<'a>(&'a Counter);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.0.inc();
    }
}

/// The same question about every object of the kind, whose yes implies this one's.
fn for_any_name(question: &Question) -> Option<Question> {
    let access = question.access.as_ref().filter(|access| access.name.is_some())?;
    Some(Question {
        service_account: question.service_account.clone(),
        access: Some(Access { name: None, ..access.clone() }),
    })
}
