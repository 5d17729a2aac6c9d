//! The ledger's reports as Kubernetes Events, which are also all the state that outlives a leader.

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
    jiff::Timestamp,
};
use kube::{
    Api,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::ledger::{EventState, Ledger, ResourceId};
use crate::{
    cluster::{Background, Error, Listing},
    flink::{self, Kind},
    kubernetes::Name,
};

const COMPONENT: &str = "flink-admission";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const RULE: &str = "flink-admission/rule";
/// Leaves room for the digest and the number, within a name's 253 characters.
const MAX_PREFIX: usize = 200;

/// The ledger as the earlier leaders left it.
pub async fn recall(background: &Background<'_>, lease: &Name) -> Result<Ledger, Error> {
    let mut listing =
        Listing::of("v1", "events", None).labelled(&format!("{MANAGED_BY}={COMPONENT}"));
    let mut ledger = Ledger::default();
    while let Some(page) = background.page(&mut listing).await? {
        for (subject, rule, report) in page.into_iter().filter_map(|event| read(lease, event)) {
            ledger.reported(subject, rule, report);
        }
    }
    Ok(ledger)
}

/// Writes every Event that is due. One that fails stays due, and the first failure is returned.
pub async fn post_due(
    background: &Background<'_>,
    lease: &Name,
    ledger: &mut Ledger,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    for (subject, rule, report) in ledger.due(Timestamp::now()) {
        match post(background, &event(lease, &subject, &rule, &report)).await {
            Ok(()) => ledger.reported(subject, rule, report),
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }
    outcome
}

async fn post(background: &Background<'_>, event: &Event) -> Result<(), Error> {
    let ObjectMeta {
        namespace, name, ..
    } = &event.metadata;
    let [namespace, name] = [namespace, name].map(|text| text.as_deref().unwrap_or_default());
    let api = Api::<Event>::namespaced(background.client().clone(), namespace);
    if event.count > Some(1) {
        let patch = Patch::Merge(
            json!({"message": event.message, "count": event.count, "lastTimestamp": event.last_timestamp}),
        );
        match background
            .call(api.patch(name, &PatchParams::default(), &patch))
            .await
        {
            // It has expired, or someone has deleted it.
            Err(Error::Refused { code: 404, .. }) => {}
            outcome => return outcome.map(drop),
        }
    }
    match background
        .call(api.create(&PostParams::default(), event))
        .await
    {
        // An earlier attempt got through after all, or the last leader's did.
        Ok(_) | Err(Error::Refused { code: 409, .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

fn event(lease: &Name, subject: &ResourceId, rule: &str, report: &EventState) -> Event {
    let (kind, reason) = if report.is_start() {
        ("Warning", "AuditFinding")
    } else {
        ("Normal", "AuditFindingEnded")
    };
    Event {
        metadata: ObjectMeta {
            namespace: Some(subject.namespace.clone()),
            name: Some(format!("{}{}", stem(lease, subject, rule), report.number)),
            labels: Some([(MANAGED_BY.into(), COMPONENT.into())].into()),
            annotations: Some([(RULE.into(), rule.into())].into()),
            ..<_>::default()
        },
        involved_object: ObjectReference {
            api_version: Some(flink::API_VERSION.into()),
            kind: Some(subject.kind.name().into()),
            namespace: Some(subject.namespace.clone()),
            name: Some(subject.name.clone()),
            uid: Some(subject.uid.clone()),
            ..<_>::default()
        },
        type_: Some(kind.into()),
        reason: Some(reason.into()),
        message: Some(report.message.to_string()),
        source: Some(EventSource {
            component: Some(COMPONENT.into()),
            host: None,
        }),
        first_timestamp: Some(Time(report.first)),
        last_timestamp: Some(Time(report.last)),
        count: Some(report.count),
        ..<_>::default()
    }
}

/// None unless the Event has a name that this installation would have given it.
fn read(lease: &Name, event: Event) -> Option<(ResourceId, String, EventState)> {
    let subject = ResourceId {
        kind: Kind::named(&event.involved_object.kind?)?,
        namespace: event.metadata.namespace?,
        name: event.involved_object.name?,
        uid: event.involved_object.uid?,
    };
    let rule = event.metadata.annotations?.remove(RULE)?;
    let name = event.metadata.name?;
    let number: u32 = name
        .strip_prefix(&stem(lease, &subject, &rule))?
        .parse()
        .ok()?;
    let report = EventState {
        number: number.into(),
        message: event.message?.into(),
        first: event.first_timestamp?.0,
        last: event.last_timestamp?.0,
        count: event.count?,
    };
    Some((subject, rule, report))
}

/// An Event's name, less its number.
fn stem(lease: &Name, subject: &ResourceId, rule: &str) -> String {
    let digest = Sha256::digest([lease.as_str(), &subject.uid, rule].join(" "));
    let prefix = &subject.name[..subject.name.floor_char_boundary(MAX_PREFIX)];
    let prefix = prefix.trim_end_matches(['.', '-']);
    format!("{prefix}.{}.", hex::encode(&digest[..8]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_has_a_valid_name_and_is_read_back_only_by_its_own_installation() {
        let subject = ResourceId {
            kind: Kind::SessionJob,
            namespace: "flink".into(),
            name: format!("{}-{}", "a".repeat(MAX_PREFIX - 1), "b".repeat(53)),
            uid: "1".into(),
        };
        let report = EventState {
            number: 3,
            message: "bad".into(),
            first: Timestamp::UNIX_EPOCH,
            last: Timestamp::now(),
            count: 2,
        };
        let event = event(&Name::fixed("ours"), &subject, "a/b", &report);
        assert!(Name::new(event.metadata.name.as_ref().unwrap()).is_some());
        assert_eq!(read(&Name::fixed("theirs"), event.clone()), None);
        assert_eq!(
            read(&Name::fixed("ours"), event),
            Some((subject, "a/b".into(), report))
        );
    }
}
