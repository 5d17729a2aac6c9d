//! An AdmissionReview as it arrives, borrowed from the request's body.

use serde::{Deserialize, de::IgnoredAny};

use super::{Object, Subject, Write, object};
use crate::{
    finding::{Finding, Quoted},
    flink::{self, Kind},
    json::{Text, shape_error},
};

const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];
/// The API server's are 36 characters. The bound keeps a caller from filling the log.
const MAX_UID: usize = 128;

pub struct Review<'a> {
    pub api_version: &'static str,
    pub request: Request<'a, Object<'a>>,
    /// Why the objects could not be read, if they could not.
    pub malformed: Option<Finding>,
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
                Ok(envelope) => {
                    (envelope.without_objects(), Some(object::malformed("metadata", &shape_error(&error))))
                }
                Err(error) => return Err(NotAReview(shape_error(&error))),
            },
        };
        let Envelope { api_version, kind, request } = envelope;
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
            return Err(NotAReview(format!("its request.uid is empty or longer than {MAX_UID} bytes")));
        }
        Ok(Self { api_version, request, malformed })
    }

    /// What the review is about, if that is ours.
    pub fn subject(&self) -> Option<Subject> {
        let Request { kind: GroupKind { group, kind }, operation, sub_resource, .. } = &self.request;
        match (&**group, &**operation, sub_resource.as_deref().unwrap_or_default()) {
            ("", "CREATE", "") if &**kind == "Pod" => Some(Subject::Pod),
            (flink::GROUP, "CREATE" | "UPDATE", "") => Kind::named(kind).map(Subject::Resource),
            (flink::GROUP, "UPDATE", "status") => Kind::named(kind).map(Subject::Status),
            _ => None,
        }
    }

    pub fn namespace(&self) -> &str {
        self.request.namespace.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.request.object.as_ref().map_or("", |object| object.metadata.display_name())
    }

    pub fn user(&self) -> &str {
        self.request.user_info.as_ref().map_or("", |user| &user.username)
    }

    pub fn is_dry_run(&self) -> bool {
        self.request.dry_run == Some(true)
    }

    /// The error says why the object cannot be read.
    pub fn write(&self, subject: Subject) -> Result<Write<'_>, Finding> {
        let Request { object, old_object, .. } = &self.request;
        let absent = || {
            self.malformed
                .clone()
                .unwrap_or_else(|| object::malformed("metadata", "the review has no object"))
        };
        Ok(Write {
            subject,
            namespace: self.namespace(),
            object: object.as_ref().ok_or_else(absent)?,
            stored: old_object.as_ref(),
            user: self.user(),
            rehearsal: self.user().starts_with("system:serviceaccount:") && self.is_dry_run(),
        })
    }
}

impl<'a> Envelope<'a, IgnoredAny> {
    fn without_objects(self) -> Envelope<'a, Object<'a>> {
        let Request { uid, kind, operation, sub_resource, namespace, user_info, dry_run, .. } = self.request;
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
        Envelope { api_version: self.api_version, kind: self.kind, request }
    }
}
