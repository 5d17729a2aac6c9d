//! Takes a review through the engine, and fetches the facts that the engine needs on the way.

use serde_json::Value;
use tokio::time::Instant;

use super::review::{Object, Review, Subject};
use crate::{
    cluster::Cluster,
    engine::{
        self, Admission, Change, Config, Context, Intent, Outcome, Resource,
        keys::Keys,
        policy::{Caller, Occasion, Verdict},
        resource::Unreadable,
    },
    flink::Kind,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Mutate,
    Validate,
}

impl Route {
    pub const BOTH: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Webhook<'a> {
    pub config: &'a Config,
    pub cluster: &'a Cluster,
    /// When to stop waiting for the cluster.
    pub deadline: Instant,
}

impl Webhook<'_> {
    /// What is not ours is admitted untouched.
    pub async fn admit(self, route: Route, review: &Review<'_>) -> Outcome {
        if !self.config.namespaces.contains(review.namespace()) {
            return Outcome::default();
        }
        let outcome = match (review.subject(), route) {
            (Some(Subject::Pod), Route::Mutate) => self.pod(review).await,
            (Some(Subject::Status(_)), Route::Mutate) => self.status(review),
            (Some(Subject::Resource(kind)), _) => self.resource(route, kind, review).await,
            _ => Ok(Outcome::default()),
        };
        outcome.unwrap_or_else(|unreadable| self.unreadable(review, &unreadable))
    }

    async fn pod(self, review: &Review<'_>) -> Result<Outcome, Unreadable> {
        let object = review.object()?;
        let namespace = self.cluster.namespace(review.namespace(), self.deadline).await;
        Ok(engine::admit_pod(
            &object.metadata,
            &object.pod_spec()?,
            &namespace,
            self.caller(review),
            self.config,
        ))
    }

    fn status(self, review: &Review) -> Result<Outcome, Unreadable> {
        let object = review.object()?;
        let occasion = Occasion::new(self.caller(review), &object.metadata.annotations);
        Ok(engine::admit_status(&object.whole_status()?, occasion, self.config))
    }

    async fn resource(self, route: Route, kind: Kind, review: &Review<'_>) -> Result<Outcome, Unreadable> {
        let resource = review.object()?.resource(kind, review.namespace())?;
        let stored = review.stored().map(|stored| stored_resource(stored, &resource)).transpose()?;
        let intent = stored.as_ref().map_or(Intent::Create, |stored| Intent::Update { stored });
        let change = Change::new(&resource, intent, self.config.operators.releases(&resource.namespace));
        Ok(match route {
            Route::Mutate => self.mutate(&change, self.caller(review)).await,
            Route::Validate => self.validate(&change, self.caller(review)).await,
        })
    }

    async fn mutate(self, change: &Change<'_>, caller: Caller) -> Outcome {
        // If the namespace cannot be read, `/validate` says so.
        let namespace = self.cluster.namespace(&change.resource.namespace, self.deadline).await;
        let context = Context { namespace, ..Context::default() };
        let admission = Admission::prepare(change, &context, self.config);
        let findings = admission.patch_findings();
        let mut verdict = admission.verdict(&findings, caller);
        // A denial here ends the request, so it holds all else that can be found without an access review.
        if verdict.denies() {
            verdict = admission.evaluate(&self.cluster.known_access(&admission.needs()), caller, findings);
        }
        Outcome { patch: admission.patch(), verdict }
    }

    async fn validate(self, change: &Change<'_>, caller: Caller) -> Outcome {
        // What the operator creates was judged in the resource that it comes from.
        if caller.is_operator || !change.is_judged() {
            return Outcome::default();
        }
        let context = self.cluster.context(change.resource, self.config, self.deadline).await;
        let admission = Admission::prepare(change, &context, self.config);
        let facts = self.cluster.access(&admission.needs(), self.deadline).await;
        Outcome { verdict: admission.evaluate(&facts, caller, Vec::new()), ..Outcome::default() }
    }

    fn unreadable(self, review: &Review, unreadable: &Unreadable) -> Outcome {
        let annotations = review.object().map_or(Keys::NONE, |object| &object.metadata.annotations);
        let occasion = Occasion {
            is_harmless: review.leaves_the_spec_alone(),
            ..Occasion::new(self.caller(review), annotations)
        };
        Outcome {
            verdict: Verdict::new(&[unreadable.finding()], occasion, self.config.policy()),
            ..Outcome::default()
        }
    }

    fn caller(self, review: &Review) -> Caller {
        Caller {
            is_operator: self.config.operators.has_user(review.user()),
            is_dry_run: review.is_dry_run(),
            is_service_account: review.user().starts_with("system:serviceaccount:"),
        }
    }
}

/// A stored spec that cannot be read counts as none, so that an update can replace it.
fn stored_resource(stored: &Object, new: &Resource) -> Result<Resource, Unreadable> {
    stored.resource(new.kind, &new.namespace).or_else(|_| {
        Resource::new(new.kind, &new.namespace, stored.metadata.clone(), Value::Null, stored.status())
    })
}
