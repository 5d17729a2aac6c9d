//! Takes a review through the engine, and fetches the facts that the engine needs on the way.
//!
//! Judging never waits. When it needs something from the API server, it stops and names the
//! [`Lookup`], and is begun again once that is made. So a request that waits holds no parsed spec,
//! and no turn to be judged.

use serde_json::Value;
use tokio::time::Instant;

use super::review::{Object, Review, Subject};
use crate::{
    cluster::{Cluster, Surroundings},
    engine::{
        self, Admission, Change, Config, Context, Facts, Intent, Outcome, Resource,
        config::Local,
        facts,
        keys::Keys,
        operator::Operators,
        permissions::Need,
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

/// What has to be asked before a review can be judged.
pub enum Lookup {
    Context(Surroundings),
    Access(Vec<Need>),
}

/// What has been looked up for one review. Each part is looked up at most once, so the third
/// attempt is the last.
#[derive(Default)]
pub struct Known {
    context: Option<Context>,
    access: Option<Facts>,
}

/// Why an attempt ended without an outcome.
enum Stop {
    Unreadable(Unreadable),
    Needs(Lookup),
}

impl From<Unreadable> for Stop {
    fn from(unreadable: Unreadable) -> Self {
        Self::Unreadable(unreadable)
    }
}

impl<'a> Webhook<'a> {
    /// Attempts and looks up by turns, until there is an outcome.
    pub async fn admit(self, route: Route, review: &Review<'_>) -> Outcome {
        let mut known = Known::default();
        loop {
            match self.attempt(route, review, &mut known) {
                Ok(outcome) => return outcome,
                Err(lookup) => self.look_up(lookup, &mut known).await,
            }
        }
    }

    /// What is not ours is admitted untouched.
    pub fn attempt(
        self,
        route: Route,
        review: &Review,
        known: &mut Known,
    ) -> Result<Outcome, Lookup> {
        if !self.config.namespaces.contains(review.namespace()) {
            return Ok(Outcome::default());
        }
        let outcome = match (review.subject(), route) {
            (Some(Subject::Pod), Route::Mutate) => self.pod(review, known),
            (Some(Subject::Status(_)), Route::Mutate) => self.status(review).map_err(Stop::from),
            (Some(Subject::Resource(kind)), _) => self.resource(route, kind, review, known),
            (Some(Subject::Deletion(kind)), Route::Validate) => Ok(self.deletion(kind, review)),
            _ => Ok(Outcome::default()),
        };
        let mut outcome = match outcome {
            Ok(outcome) => outcome,
            Err(Stop::Unreadable(unreadable)) => self.unreadable(review, &unreadable),
            Err(Stop::Needs(lookup)) => return Err(lookup),
        };
        if review.is_from_stranger {
            outcome.verdict.warn_first(facts::withheld());
        }
        Ok(outcome)
    }

    pub async fn look_up(self, lookup: Lookup, known: &mut Known) {
        match lookup {
            Lookup::Context(about) => {
                known.context = Some(
                    self.cluster
                        .context_of(&about, self.config, self.deadline)
                        .await,
                );
            }
            Lookup::Access(needs) => {
                known.access = Some(
                    self.cluster
                        .access(&Vec::from_iter(&needs), self.deadline)
                        .await,
                );
            }
        }
    }

    fn context(self, about: Surroundings, known: &mut Option<Context>) -> Result<&Context, Stop> {
        if known.is_none() {
            *known = self.cluster.known_context(&about, self.config);
        }
        known.as_ref().ok_or(Stop::Needs(Lookup::Context(about)))
    }

    fn facts<'k>(
        self,
        admission: &Admission,
        known: &'k mut Option<Facts>,
    ) -> Result<&'k Facts, Stop> {
        let needs = admission.needs();
        if known.is_none() {
            *known = self.cluster.settled_access(&needs);
        }
        let Some(facts) = known else {
            return Err(Stop::Needs(Lookup::Access(
                needs.into_iter().cloned().collect(),
            )));
        };
        facts.referents = self
            .cluster
            .known_referents(admission.namespace(), &admission.referents());
        Ok(facts)
    }

    fn pod(self, review: &Review, known: &mut Known) -> Result<Outcome, Stop> {
        let object = review.object()?;
        let context = self.context(
            Surroundings::namespace(review.namespace()),
            &mut known.context,
        )?;
        Ok(engine::admit_pod(
            &object.metadata,
            &object.pod_spec()?,
            &context.namespace,
            self.caller(review),
            self.config
                .within(review.namespace(), context.namespace.found()),
        ))
    }

    fn status(self, review: &Review) -> Result<Outcome, Unreadable> {
        let object = review.object()?;
        let occasion = Occasion::new(self.caller(review), &object.metadata.annotations);
        Ok(engine::admit_status(
            &object.whole_status()?,
            occasion,
            self.local(review),
        ))
    }

    fn deletion(self, kind: Kind, review: &Review) -> Outcome {
        match review
            .stored()
            .map(|stored| stored.resource(kind, review.namespace()))
        {
            Some(Ok(stored)) => {
                engine::admit_deletion(&stored, self.caller(review), self.local(review))
            }
            _ => Outcome::default(),
        }
    }

    fn resource(
        self,
        route: Route,
        kind: Kind,
        review: &Review,
        known: &mut Known,
    ) -> Result<Outcome, Stop> {
        let resource = review.object()?.resource(kind, review.namespace())?;
        let stored = review
            .stored()
            .map(|stored| stored_resource(stored, &resource))
            .transpose()?;
        let intent = stored
            .as_ref()
            .map_or(Intent::Create, |stored| Intent::Update { stored });
        // An operator's defaults come from its ConfigMap, and name the namespaces that it watches.
        let no_operators = Operators::default();
        let operators = if review.is_from_stranger {
            &no_operators
        } else {
            &self.config.operators
        };
        let change = Change::new(&resource, intent, operators.releases(&resource.namespace));
        match route {
            Route::Mutate => self.mutate(&change, operators, self.caller(review), known),
            Route::Validate => self.validate(&change, operators, self.caller(review), known),
        }
    }

    fn mutate(
        self,
        change: &Change,
        operators: &Operators,
        caller: Caller,
        known: &mut Known,
    ) -> Result<Outcome, Stop> {
        // If the namespace cannot be read, `/validate` says so.
        let about = Surroundings {
            target: None,
            ..Surroundings::of(change.resource)
        };
        let context = self.context(about, &mut known.context)?;
        let admission = Admission::under(operators, change, context, self.config);
        let findings = admission.patch_findings();
        let mut verdict = admission.verdict(&findings, caller);
        // A denial here ends the request, so it holds all else that can be found without an access
        // review.
        if verdict.denies() {
            let mut facts = self.cluster.known_access(&admission.needs());
            facts.referents = self
                .cluster
                .known_referents(admission.namespace(), &admission.referents());
            verdict = admission.evaluate(&facts, caller, findings);
        }
        Ok(Outcome {
            patch: admission.patch(),
            verdict,
        })
    }

    fn validate(
        self,
        change: &Change,
        operators: &Operators,
        caller: Caller,
        known: &mut Known,
    ) -> Result<Outcome, Stop> {
        // What the operator creates was judged in the resource that it comes from.
        if caller.is_operator || !change.is_judged() {
            return Ok(Outcome::default());
        }
        let context = self.context(Surroundings::of(change.resource), &mut known.context)?;
        let admission = Admission::under(operators, change, context, self.config);
        let facts = self.facts(&admission, &mut known.access)?;
        let verdict = admission.evaluate(facts, caller, Vec::new());
        // The same apply may have raised a quota a moment ago, so no denial rests on the watch.
        if context.capacity.may_be_stale && verdict.may_be_too_early() {
            return Err(Stop::Needs(Lookup::Context(Surroundings::of(
                change.resource,
            ))));
        }
        Ok(Outcome {
            verdict,
            ..Outcome::default()
        })
    }

    fn unreadable(self, review: &Review, unreadable: &Unreadable) -> Outcome {
        let annotations = review
            .object()
            .map_or(Keys::NONE, |object| &object.metadata.annotations);
        let occasion = Occasion {
            is_harmless: review.leaves_the_spec_alone(),
            ..Occasion::new(self.caller(review), annotations)
        };
        Outcome {
            verdict: Verdict::new(&[unreadable.finding()], occasion, self.local(review).policy),
            ..Outcome::default()
        }
    }

    /// The configuration of a review's namespace, for an answer that does not wait to learn its labels.
    fn local(self, review: &Review) -> Local<'a> {
        let namespace = self.cluster.known_namespace(review.namespace());
        self.config.within(review.namespace(), namespace.as_ref())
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
        Resource::new(
            new.kind,
            &new.namespace,
            stored.metadata.clone(),
            Value::Null,
            stored.status(),
        )
    })
}
