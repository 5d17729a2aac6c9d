//! Hands a review to the engine's entry point for its kind of object.

use serde_json::Value;

use super::review::{Object, Review, Reviewed};
use crate::{
    engine::{
        self, Admission, Config, Intent, Outcome, Request, Resource, Stage,
        facts::{self, Inquiry, Step},
        keys::Keys,
        policy::{Caller, RequestContext},
        resource::Unreadable,
    },
    flink::Kind,
    json::Patch,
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

/// What is not ours is admitted untouched.
pub fn admit(
    route: Route,
    review: &Review,
    inquiry: &mut Inquiry,
    config: &Config,
) -> Step<Outcome> {
    if !config.namespaces.contains(review.namespace()) {
        return Ok(Outcome::default());
    }
    let caller = Caller {
        is_operator: config.operators.has_user(review.user()),
        is_dry_run: review.is_dry_run(),
        is_service_account: review.user().starts_with("system:serviceaccount:"),
        is_stranger: review.is_from_stranger,
    };
    let mut outcome = match judge(route, review, caller, inquiry, config) {
        Ok(step) => step?,
        Err(unreadable) => {
            let annotations = review
                .object()
                .map_or(Keys::NONE, |object| &object.metadata.annotations);
            let request_context = RequestContext {
                is_harmless: review.leaves_the_spec_alone() || was_unreadable(review),
                ..RequestContext::new(caller, annotations)
            };
            let findings = [unreadable.finding()];
            Outcome {
                verdict: engine::step_findings(
                    review.namespace(),
                    &findings,
                    request_context,
                    inquiry,
                    config,
                )?,
                ..Outcome::default()
            }
        }
    };
    if caller.is_stranger {
        outcome.verdict.warn_first(facts::withheld());
    }
    Ok(outcome)
}

fn judge(
    route: Route,
    review: &Review,
    caller: Caller,
    inquiry: &mut Inquiry,
    config: &Config,
) -> Result<Step<Outcome>, Unreadable> {
    let namespace = review.namespace();
    Ok(match (review.subject(), route) {
        (Some(Reviewed::Pod), Route::Mutate) => {
            let pod = review.object()?;
            engine::step_pod(
                namespace,
                (&pod.metadata, &pod.pod_spec()?),
                caller,
                inquiry,
                config,
            )
        }
        (Some(Reviewed::Status(_)), Route::Mutate) => {
            let object = review.object()?;
            let request_context = RequestContext::new(caller, &object.metadata.annotations);
            engine::step_status(
                namespace,
                &object.whole_status()?,
                request_context,
                inquiry,
                config,
            )
        }
        (Some(Reviewed::Resource(kind)), _) => {
            let resource = review.object()?.resource(kind, namespace)?;
            let stored = review
                .stored()
                .map(|stored| stored_resource(stored, kind, namespace))
                .transpose()?;
            let intent = stored
                .as_ref()
                .map_or(Intent::Create, |stored| Intent::Update { stored });
            let stage = match route {
                Route::Mutate => Stage::Mutate,
                Route::Validate => Stage::Validate,
            };
            let request = Request {
                caller,
                ..Request::new(&resource, intent, stage)
            };
            engine::step(
                request,
                inquiry,
                config,
                |admission: &Admission, verdict| Outcome {
                    patch: if route == Route::Mutate {
                        admission.patch()
                    } else {
                        Patch::default()
                    },
                    verdict,
                },
            )
        }
        (Some(Reviewed::Deletion(kind)), Route::Validate) => {
            let Some(Ok(stored)) = review.stored().map(|it| it.resource(kind, namespace)) else {
                return Ok(Ok(Outcome::default()));
            };
            engine::step_deletion(&stored, caller, inquiry, config).map(|verdict| Outcome {
                verdict,
                ..Outcome::default()
            })
        }
        _ => Ok(Outcome::default()),
    })
}

/// A stored spec that cannot be read counts as none, so that an update can replace it.
fn stored_resource(stored: &Object, kind: Kind, namespace: &str) -> Result<Resource, Unreadable> {
    stored.resource(kind, namespace).or_else(|_| {
        Resource::new(
            kind,
            namespace,
            stored.metadata.clone(),
            Value::Null,
            stored.status(),
        )
    })
}

/// Whether the stored spec is over a limit too. We cannot tell whether the update only suspends the job.
fn was_unreadable(review: &Review) -> bool {
    match (review.subject(), review.stored()) {
        (Some(Reviewed::Resource(kind)), Some(stored)) => {
            stored.resource(kind, review.namespace()).is_err()
        }
        _ => false,
    }
}
