//! An AdmissionReview as it arrives, borrowed from the request's body.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{
    engine::{
        Resource,
        inject::PodSpec,
        resource::{Metadata, Status, Unreadable},
    },
    flink::{self, Kind},
    json::{Text, bounds, shape_error},
    text::Quoted,
};

const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];
/// The API server's are 36 characters. The bound keeps a caller from filling the log.
const MAX_UID: usize = 128;

pub struct Review<'a> {
    pub api_version: &'static str,
    pub request: Request<'a, Object<'a>>,
    /// Whether the caller is not known to be the API server, and so may learn of no other object.
    pub is_from_stranger: bool,
    /// Why the objects could not be read, if they could not.
    malformed: Option<Unreadable>,
}

/// What a review is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reviewed {
    Pod,
    Resource(Kind),
    Status(Kind),
    Deletion(Kind),
}

/// An object in a review. Its spec and its status stay text until they are needed.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with `metadata` and `spec`")]
pub struct Object<'a> {
    pub metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
}

#[derive(Debug, thiserror::Error)]
#[error("the body is not an AdmissionReview: {0}")]
pub struct NotAReview(String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Envelope<'a, O> {
    #[serde(borrow)]
    api_version: Text<'a>,
    kind: Text<'a>,
    request: Request<'a, O>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an admission request")]
pub struct Request<'a, O> {
    #[serde(borrow)]
    pub uid: Text<'a>,
    kind: GroupKind<'a>,
    pub operation: Text<'a>,
    sub_resource: Option<Text<'a>>,
    namespace: Option<Text<'a>>,
    user_info: Option<User<'a>>,
    dry_run: Option<bool>,
    object: Option<O>,
    old_object: Option<O>,
}

#[derive(Deserialize)]
struct GroupKind<'a> {
    #[serde(borrow, default)]
    group: Text<'a>,
    kind: Text<'a>,
}

#[derive(Deserialize)]
struct User<'a> {
    #[serde(borrow, default)]
    username: Text<'a>,
}

impl<'a> Review<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, NotAReview> {
        let body = str::from_utf8(body).map_err(|error| NotAReview(error.to_string()))?;
        let (envelope, malformed) = match serde_json::from_str::<Envelope<Object>>(body) {
            Ok(envelope) => (envelope, None),
            // If it reads without its objects, it can still be answered with its uid.
            Err(error) => match serde_json::from_str::<Envelope<IgnoredAny>>(body) {
                Ok(envelope) => (
                    envelope.without_objects(),
                    Some(malformed("metadata", shape_error(&error))),
                ),
                Err(error) => return Err(NotAReview(shape_error(&error))),
            },
        };
        let Envelope {
            api_version,
            kind,
            request,
        } = envelope;
        let Some(api_version) = VERSIONS.into_iter().find(|known| *known == &*api_version) else {
            return Err(NotAReview(format!(
                "its apiVersion is {}, not {}",
                Quoted(&api_version),
                VERSIONS.join(" or ")
            )));
        };
        if &*kind != "AdmissionReview" {
            return Err(NotAReview(format!("its kind is {}", Quoted(&kind))));
        }
        if !(1..=MAX_UID).contains(&request.uid.len()) {
            return Err(NotAReview(format!(
                "its request.uid is empty or longer than {MAX_UID} bytes"
            )));
        }
        Ok(Self {
            api_version,
            request,
            is_from_stranger: false,
            malformed,
        })
    }

    /// What the review is about, if that is ours.
    pub fn subject(&self) -> Option<Reviewed> {
        let Request {
            kind: GroupKind { group, kind },
            operation,
            sub_resource,
            ..
        } = &self.request;
        match (
            &**group,
            &**operation,
            sub_resource.as_deref().unwrap_or_default(),
        ) {
            ("", "CREATE", "") if &**kind == "Pod" => Some(Reviewed::Pod),
            (flink::GROUP, "CREATE" | "UPDATE", "") => Kind::named(kind).map(Reviewed::Resource),
            (flink::GROUP, "DELETE", "") => Kind::named(kind).map(Reviewed::Deletion),
            (flink::GROUP, "UPDATE", "status") => Kind::named(kind).map(Reviewed::Status),
            _ => None,
        }
    }

    pub fn namespace(&self) -> &str {
        self.request.namespace.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.request
            .object
            .as_ref()
            .or(self.stored())
            .map_or("", |object| object.metadata.name())
    }

    pub fn user(&self) -> &str {
        self.request
            .user_info
            .as_ref()
            .map_or("", |user| &user.username)
    }

    pub fn is_dry_run(&self) -> bool {
        self.request.dry_run == Some(true)
    }

    pub fn object(&self) -> Result<&Object<'a>, Unreadable> {
        let absent = || malformed("metadata", "the review has no object".into());
        self.request
            .object
            .as_ref()
            .ok_or_else(|| self.malformed.clone().unwrap_or_else(absent))
    }

    /// For an update, the object as it is stored.
    pub fn stored(&self) -> Option<&Object<'a>> {
        self.request.old_object.as_ref()
    }

    /// Whether this is a deletion or an update with the very same spec, which shows even if the
    /// spec cannot be read.
    pub fn leaves_the_spec_alone(&self) -> bool {
        let (Some(object), Some(stored)) = (&self.request.object, self.stored()) else {
            return false;
        };
        object.metadata.is_being_deleted()
            || object.spec.map(RawValue::get) == stored.spec.map(RawValue::get)
    }
}

impl Reviewed {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Resource(kind) | Self::Status(kind) | Self::Deletion(kind) => kind.name(),
        }
    }
}

impl<'a> Object<'a> {
    pub fn resource(&self, kind: Kind, namespace: &str) -> Result<Resource, Unreadable> {
        Resource::new(
            kind,
            namespace,
            self.metadata.clone(),
            tree("spec", self.spec)?,
            self.status(),
        )
    }

    /// The status is the operator's, so one that cannot be read is no fault of the request.
    pub fn status(&self) -> Status {
        self.status
            .and_then(|status| serde_json::from_str(status.get()).ok())
            .unwrap_or_default()
    }

    pub fn whole_status(&self) -> Result<Value, Unreadable> {
        tree("status", self.status)
    }

    pub fn pod_spec(&self) -> Result<PodSpec<'a>, Unreadable> {
        read(
            "spec",
            self.spec
                .ok_or_else(|| malformed("spec", "it has no spec".into()))?,
        )
    }
}

/// The map in a top-level field; null if there is none.
fn tree(field: &'static str, text: Option<&RawValue>) -> Result<Value, Unreadable> {
    text.map_or(Ok(Value::Null), |text| read(field, text).map(Value::Object))
}

fn read<'a, T: Deserialize<'a>>(field: &'static str, text: &'a RawValue) -> Result<T, Unreadable> {
    bounds::check(text.get()).map_err(|excess| Unreadable::TooComplex { field, excess })?;
    serde_json::from_str(text.get()).map_err(|error| malformed(field, shape_error(&error)))
}

fn malformed(field: &'static str, problem: String) -> Unreadable {
    Unreadable::Malformed {
        field: field.into(),
        problem,
    }
}

impl<'a> Envelope<'a, IgnoredAny> {
    fn without_objects(self) -> Envelope<'a, Object<'a>> {
        let Request {
            uid,
            kind,
            operation,
            sub_resource,
            namespace,
            user_info,
            dry_run,
            ..
        } = self.request;
        let request = Request {
            uid,
            kind,
            operation,
            sub_resource,
            namespace,
            user_info,
            dry_run,
            object: None,
            old_object: None,
        };
        Envelope {
            api_version: self.api_version,
            kind: self.kind,
            request,
        }
    }
}
