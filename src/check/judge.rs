//! Takes one object through the engine, as its create would go through both webhooks.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::upgrade;
use crate::{
    cluster::Cluster,
    engine::{
        Admission, Change, Config, Intent, Resource,
        finding::Finding,
        keys::Keys,
        policy::{Caller, Occasion, Verdict},
        resource::Unreadable,
        rules::schema,
    },
    flink::{Kind, image::Release},
    webhook::{
        admit::{Route, Webhook},
        review::Review,
    },
};

/// How long one resource may wait for the API server.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub config: &'a Config,
    pub cluster: &'a Cluster,
}

impl Judge<'_> {
    /// Also compares the object with the CRDs, as an API server would. With `flink`, it is upgraded
    /// to that first.
    pub async fn manifest(
        self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
        flink: Option<Release>,
    ) -> Result<Verdict, Unreadable> {
        if let Some(release) = flink {
            upgrade::cluster(kind, &mut object, release);
        }
        let against_crd = schema::check(kind, &object, &self.config.operators, namespace);
        if let Some(release) = flink.filter(|_| kind == Kind::SessionJob) {
            upgrade::session_job(&mut object, release);
        }
        self.object(kind, namespace, object, against_crd).await
    }

    /// `earlier` are findings that the caller made in the object. The error is never one that the
    /// server would deny for.
    pub async fn object(
        self,
        kind: Kind,
        namespace: &str,
        object: Value,
        earlier: Vec<Finding>,
    ) -> Result<Verdict, Unreadable> {
        if !self.config.namespaces.contains(namespace) {
            return Ok(Verdict::default());
        }
        match Resource::from_object(kind, namespace, object) {
            Ok(resource) => Ok(self
                .resource(&resource, earlier, |_, verdict| verdict)
                .await),
            Err(excess @ Unreadable::TooComplex { .. }) => Ok(Verdict::new(
                &[excess.finding()],
                Occasion::new(Caller::default(), Keys::NONE),
                self.config
                    .within(namespace, self.cluster.known_namespace(namespace).as_ref())
                    .policy,
            )),
            Err(malformed) => Err(malformed),
        }
    }

    /// Gives the admission of a resource and its verdict to `read`.
    pub async fn resource<T>(
        self,
        resource: &Resource,
        earlier: Vec<Finding>,
        read: impl FnOnce(&Admission, Verdict) -> T,
    ) -> T {
        let deadline = Instant::now() + TIMEOUT;
        let change = Change::new(
            resource,
            Intent::Create,
            self.config.operators.releases(&resource.namespace),
        );
        let context = self.cluster.context(resource, self.config, deadline).await;
        let admission = Admission::prepare(&change, &context, self.config);
        let findings = [admission.patch_findings(), earlier].concat();
        let verdict = if change.is_judged() {
            let mut facts = self.cluster.access(&admission.needs(), deadline).await;
            let (namespace, wanted) = (admission.namespace(), admission.referents());
            facts.referents = self.cluster.referents(namespace, &wanted, deadline).await;
            admission.evaluate(&facts, Caller::default(), findings)
        } else {
            admission.verdict(&findings, Caller::default())
        };
        read(&admission, verdict)
    }

    /// What both webhooks would answer to a review.
    pub async fn review(self, review: &Review<'_>) -> Verdict {
        let webhook = Webhook {
            config: self.config,
            cluster: self.cluster,
            deadline: Instant::now() + TIMEOUT,
        };
        let mut verdict = webhook.admit(Route::Mutate, review).await.verdict;
        // The API server does not go on to validation after a denial.
        if !verdict.denies() {
            verdict.findings.extend(
                webhook
                    .admit(Route::Validate, review)
                    .await
                    .verdict
                    .findings,
            );
        }
        verdict
    }
}
