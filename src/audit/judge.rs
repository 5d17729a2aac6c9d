//! Takes one stored resource through the engine, as it is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::ledger::ResourceId;
use crate::{
    cluster::Source,
    engine::{
        self, Config, Request, Resource,
        audit::{self, RuleReport},
        policy::{Caller, RequestContext},
        resource::{Metadata, Status, Unreadable},
    },
    flink::{self, Kind},
    json::{bounds, shape_error},
    judge,
};

/// An item of a list. It stays text until its turn, so that a page takes little memory and no one
/// resource can make the page unreadable.
#[derive(Deserialize)]
pub struct Stored {
    metadata: Box<RawValue>,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

/// What the audit needs of the metadata, and the engine does not.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    namespace: String,
    name: String,
    uid: String,
    #[serde(default)]
    owner_references: Vec<OwnerReference>,
}

pub struct Item {
    pub subject: ResourceId,
    /// The resource in its namespace that this one is a part of.
    pub parent: Option<(Kind, String)>,
    /// With no spec if that is unreadable.
    resource: Resource,
    unreadable: Option<Unreadable>,
}

impl Stored {
    /// The API server has validated the metadata, so an error is not the user's doing.
    pub fn read(&self, kind: Kind) -> Result<Item, serde_json::Error> {
        let identity: Identity = serde_json::from_str(self.metadata.get())?;
        let metadata: Metadata = serde_json::from_str(self.metadata.get())?;
        let namespace = identity.namespace;
        let read = self.spec().and_then(|spec| {
            Resource::new(kind, &namespace, metadata.clone(), spec, self.status())
        });
        let unreadable = read.as_ref().err().cloned();
        let resource = read.unwrap_or_else(|_| Resource {
            kind,
            namespace: namespace.clone(),
            metadata,
            spec: Value::Null,
            status: self.status(),
        });
        let parent = match kind {
            Kind::Deployment => identity
                .owner_references
                .into_iter()
                .filter(|owner| owner.api_version.starts_with(flink::GROUP))
                .find(|owner| owner.kind == Kind::BlueGreen.name())
                .map(|owner| (Kind::BlueGreen, owner.name)),
            Kind::Snapshot => kind
                .target(&resource.spec)
                .map(|(kind, name)| (kind, name.into())),
            Kind::SessionJob | Kind::BlueGreen => None,
        };
        let subject = ResourceId {
            kind,
            namespace,
            name: identity.name,
            uid: identity.uid,
        };
        Ok(Item {
            subject,
            parent,
            resource,
            unreadable,
        })
    }

    fn spec(&self) -> Result<Value, Unreadable> {
        let text = self.spec.as_deref().map_or("null", RawValue::get);
        bounds::check(text).map_err(|excess| Unreadable::TooComplex {
            field: "spec",
            excess,
        })?;
        serde_json::from_str(text).map_err(|error| Unreadable::Malformed {
            field: "spec".into(),
            problem: shape_error(&error),
        })
    }

    fn status(&self) -> Status {
        let text = self.status.as_deref().map_or("{}", RawValue::get);
        serde_json::from_str(text).unwrap_or_default()
    }
}

impl Item {
    pub fn is_being_deleted(&self) -> bool {
        self.resource.metadata.is_being_deleted()
    }

    /// A canary runs nothing, and a snapshot that the operator has taken up is only a record.
    pub fn has_work_ahead(&self) -> bool {
        let is_record = self.subject.kind == Kind::Snapshot
            && !matches!(
                self.resource.status.state.as_deref(),
                None | Some("TRIGGER_PENDING")
            );
        !self.resource.is_canary() && !is_record
    }

    /// The error says why the API server left a question open.
    pub async fn faults(
        &self,
        config: &Config,
        source: &dyn Source,
    ) -> Result<Vec<RuleReport>, String> {
        let resource = &self.resource;
        judge::run(source, |inquiry| {
            let faults = if let Some(unreadable) = &self.unreadable {
                let request_context =
                    RequestContext::new(Caller::default(), &resource.metadata.annotations);
                let findings = [unreadable.finding()];
                let verdict = engine::step_findings(
                    &resource.namespace,
                    &findings,
                    request_context,
                    inquiry,
                    config,
                )?;
                audit::faults(&verdict, false)
            } else {
                let request = Request::observing(resource);
                engine::step(request, inquiry, config, |admission, verdict| {
                    audit::faults(&verdict, admission.is_suspended())
                })?
            };
            Ok(inquiry
                .facts
                .failure()
                .map_or(Ok(faults), |why| Err(why.into())))
        })
        .await
    }
}
