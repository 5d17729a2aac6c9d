//! Asks about ServiceAccounts with a user's rights, which may end at a namespace.
//!
//! A SubjectAccessReview takes a right across the cluster. A namespace's administrator may create a
//! local one, which is as exact. Others may be able to read the namespace's Roles, which show what
//! is granted, and never that something is not.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use k8s_openapi::api::{
    authorization::v1::LocalSubjectAccessReview,
    rbac::v1::{Role, RoleBinding},
};
use kube::{
    Api, Client,
    api::{ListParams, PostParams},
};
use serde_json::json;
use tokio::{sync::OnceCell, time::Instant};

use super::{
    access::{self, Reviewer},
    error::Error,
    omissions::{Omission, Omissions},
};
use crate::{
    engine::{Fact, facts::Unknown},
    kubernetes::{
        Name,
        rbac::{Access, Decision, Question, Roles, ServiceAccount},
    },
};

pub struct User {
    client: Client,
    pub omissions: Omissions,
    /// The refusal of a SubjectAccessReview, after which none is tried.
    confined: OnceLock<Error>,
    /// By namespace.
    sources: Memo<Name, Arc<Source>>,
    reviewed: Memo<Question, bool>,
}

/// What tells the permissions in one namespace.
enum Source {
    Reviews,
    Roles(Roles),
    None,
}

impl User {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            omissions: Omissions::default(),
            confined: OnceLock::new(),
            sources: Memo(Mutex::default()),
            reviewed: Memo(Mutex::default()),
        }
    }

    pub async fn ask(
        &self,
        reviewer: &Reviewer,
        question: &Question,
        since: Instant,
    ) -> Result<Fact, Error> {
        let refusal = match self.confined.get() {
            Some(refusal) if question.access.is_some() => refusal.clone(),
            _ => match reviewer.ask(question, since).await {
                Err(refusal) if refusal.is_forbidden() => refusal,
                answer => return answer.map(Fact::from),
            },
        };
        let Some(access) = &question.access else {
            self.omissions.add(Omission::ServiceAccount, &refusal);
            return Ok(Fact::default());
        };
        let refusal = self.confined.get_or_init(|| refusal);
        let Some(namespace) = &access.namespace else {
            self.omissions
                .add(Omission::PermissionsAcrossTheCluster, refusal);
            return Ok(Fact::default());
        };

        let account = &question.service_account;
        let review = || self.review(namespace, account, access);
        let source = self
            .sources
            .get(namespace, Box::pin(self.source(namespace, review())));
        Ok(match &*source.await? {
            Source::Reviews => self.reviewed.get(question, review()).await?.into(),
            Source::Roles(roles) => match roles.allow(account, access) {
                Decision::Allowed => Fact::Found(()),
                Decision::Refused => Fact::Unknown(Unknown::NotInNamespace),
                Decision::Unless(_) => Fact::default(),
            },
            Source::None => Fact::default(),
        })
    }

    /// `trial` is any review in the namespace.
    async fn source(
        &self,
        namespace: &Name,
        trial: impl Future<Output = Result<bool, Error>>,
    ) -> Result<Arc<Source>, Error> {
        let refusal = match trial.await {
            Ok(_) | Err(Error::Authorizer(_)) => return Ok(Source::Reviews.into()),
            Err(refusal) if refusal.is_forbidden() => refusal,
            Err(failure) => return Err(failure),
        };
        let (source, omission) = match self.roles(namespace).await {
            Ok(roles) => (Source::Roles(roles), Omission::ClusterRoles),
            Err(error) if error.is_forbidden() => (Source::None, Omission::PermissionsInANamespace),
            Err(failure) => return Err(failure),
        };
        self.omissions.add(omission, &refusal);
        Ok(source.into())
    }

    async fn review(
        &self,
        namespace: &Name,
        account: &ServiceAccount,
        access: &Access,
    ) -> Result<bool, Error> {
        let review = LocalSubjectAccessReview {
            spec: access::review_of(account, access),
            ..<_>::default()
        };
        let reviews = Api::namespaced(self.client.clone(), namespace.as_str());
        let answered = reviews.create(&PostParams::default(), &review).await?;
        access::decision(answered.status.unwrap_or_default())
    }

    async fn roles(&self, namespace: &Name) -> Result<Roles, Error> {
        let (namespace, all) = (namespace.as_str(), ListParams::default());
        let unexpected = |error: serde_json::Error| Error::Unreachable(error.to_string());
        let mut roles = Roles::default();
        let api = Api::<Role>::namespaced(self.client.clone(), namespace);
        for role in api.list(&all).await? {
            let name = role.metadata.name.as_deref().unwrap_or_default();
            let added = roles.add_role(Some(namespace), name, &json!(role));
            added.map_err(unexpected)?;
        }
        let api = Api::<RoleBinding>::namespaced(self.client.clone(), namespace);
        for binding in api.list(&all).await? {
            let added = roles.add_binding(Some(namespace), &json!(binding));
            added.map_err(unexpected)?;
        }
        Ok(roles)
    }
}

/// Answers that hold for a whole run. Callers that want the same one share a call.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K: Clone + Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    async fn get(
        &self,
        key: &K,
        fetch: impl Future<Output = Result<V, Error>>,
    ) -> Result<V, Error> {
        let cell = {
            let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(cells.entry(key.clone()).or_default())
        };
        cell.get_or_try_init(|| fetch).await.cloned()
    }
}
