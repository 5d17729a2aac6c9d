//! Takes one stored resource through the engine, as it is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::ledger::Subject;
use crate::{
    cluster::{Background, Cluster},
    engine::{
        Admission, Change, Config, Intent, Resource,
        audit::{self, Fault},
        policy::Caller,
        resource::{Metadata, Status, Unreadable},
    },
    flink::{self, Kind},
    json::{bounds, shape_error},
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
    pub subject: Subject,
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
        let subject = Subject {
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
        cluster: &Cluster,
        background: &mut Background<'_>,
    ) -> Result<Vec<Fault>, String> {
        let resource = &self.resource;
        let context = background.context(resource, config).await;
        if let Some(failure) = context.failure() {
            return Err(failure.into());
        }
        let releases = config.operators.releases(&resource.namespace);
        let change = Change::new(resource, Intent::Observe, releases);
        let admission = Admission::prepare(&change, &context, config);
        if let Some(unreadable) = &self.unreadable {
            let verdict = admission.verdict(&[unreadable.finding()], Caller::default());
            return Ok(audit::faults(&verdict, false));
        }

        let access = background.access(&admission.needs()).await;
        let mut facts = access.map_err(|error| error.to_string())?;
        facts.referents = cluster.known_referents(admission.namespace(), &admission.referents());
        let workloads = admission.workloads.iter();
        let in_running_pods = workloads.clone().flat_map(audit::forbidden_in_running_pods);
        let verdict = admission.evaluate(&facts, Caller::default(), in_running_pods.collect());
        let is_suspended = workloads
            .clone()
            .any(|workload| workload.spec.is_suspended());
        Ok(audit::faults(&verdict, is_suspended))
    }
}
