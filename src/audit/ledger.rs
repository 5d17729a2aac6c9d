//! What the audit has found and what it has reported, and from these the Events that are due. It
//! does no I/O.
//!
//! The Events on one rule and one resource are numbered. An odd one starts a finding, and the even
//! one after it ends that. The number is part of the Event's name, so the API server lets each be
//! created once, whichever replicas try. A new leader carries on from the highest that it finds.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    engine::audit::{AuditSeverity, RuleReport},
    flink::Kind,
};

/// The API server drops an Event an hour after its last write, unless it is configured otherwise.
const RENEW_AFTER: SignedDuration = SignedDuration::from_mins(20);

/// A resource. One that is created again under the same name is another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceId {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// An Event, as it is stored or is to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventState {
    pub number: u64,
    pub message: Arc<str>,
    pub first: Timestamp,
    pub last: Timestamp,
    /// How often it has been written.
    pub count: i32,
}

/// The number of resources, by namespace, rule and severity.
pub type Tally = BTreeMap<(String, &'static str, AuditSeverity), i64>;

#[derive(Default)]
pub struct Ledger(BTreeMap<ResourceId, Record>);

#[derive(Default)]
struct Record {
    /// None until this leader has judged the resource.
    faults: Option<Vec<RuleReport>>,
    /// The latest on each rule.
    reports: BTreeMap<String, EventState>,
    is_listed: bool,
}

impl EventState {
    pub fn is_start(&self) -> bool {
        self.number % 2 == 1
    }
}

impl Ledger {
    /// Notes an Event that is stored.
    pub fn reported(&mut self, subject: ResourceId, rule: String, report: EventState) {
        let reports = &mut self.0.entry(subject).or_default().reports;
        if reports
            .get(&rule)
            .is_none_or(|known| known.number <= report.number)
        {
            reports.insert(rule, report);
        }
    }

    pub fn judged(&mut self, subject: ResourceId, faults: Vec<RuleReport>) {
        if !faults.is_empty() || self.0.contains_key(&subject) {
            let record = self.0.entry(subject).or_default();
            (record.faults, record.is_listed) = (Some(faults), true);
        }
    }

    /// A resource that could not be judged stays as it was: no finding starts, and none ends.
    pub fn not_judged(&mut self, subject: &ResourceId) {
        if let Some(record) = self.0.get_mut(subject) {
            record.is_listed = true;
        }
    }

    /// Closes the list of a kind. If it was read whole, the resources that it lacked are gone.
    pub fn listed(&mut self, kind: Kind, is_whole: bool) {
        self.0.retain(|subject, record| {
            subject.kind != kind || std::mem::take(&mut record.is_listed) || !is_whole
        });
    }

    /// The faults of the resource that has this name.
    pub fn faults_of(&self, kind: Kind, namespace: &str, name: &str) -> &[RuleReport] {
        let first = ResourceId {
            kind,
            namespace: namespace.into(),
            name: name.into(),
            uid: String::new(),
        };
        let is_it = |subject: &ResourceId| {
            subject.kind == kind && subject.namespace == namespace && subject.name == name
        };
        let found = self.0.range(first..).next().filter(|(own, _)| is_it(own));
        found.map_or(&[], |(_, record)| record.faults())
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::new();
        for (subject, record) in &self.0 {
            for fault in record.faults() {
                let key = (subject.namespace.clone(), fault.rule, fault.severity);
                *tally.entry(key).or_default() += 1;
            }
        }
        tally
    }

    /// The Events to write, each with its resource and its rule.
    pub fn due(&self, now: Timestamp) -> Vec<(ResourceId, String, EventState)> {
        let mut due = Vec::new();
        for (subject, record) in &self.0 {
            let found = record.faults().iter().map(|fault| fault.rule);
            let unreported = found.filter(|rule| !record.reports.contains_key(*rule));
            for rule in unreported.chain(record.reports.keys().map(String::as_str)) {
                let next = record.next_report(rule, now);
                due.extend(next.map(|report| (subject.clone(), rule.into(), report)));
            }
        }
        due
    }
}

impl Record {
    fn faults(&self) -> &[RuleReport] {
        self.faults.as_deref().unwrap_or_default()
    }

    fn next_report(&self, rule: &str, now: Timestamp) -> Option<EventState> {
        let latest = self.reports.get(rule);
        let open = latest.filter(|report| report.is_start());
        let note = match &self.faults {
            Some(faults) => faults
                .iter()
                .find(|fault| fault.rule == rule)
                .and_then(|fault| fault.note.as_deref()),
            None => open.map(|report| &*report.message),
        };
        let following = |message: &str| EventState {
            number: latest.map_or(1, |report| report.number + 1),
            message: message.into(),
            first: now,
            last: now,
            count: 1,
        };
        match (open, note) {
            (None, None) => None,
            (None, Some(note)) => Some(following(note)),
            (Some(_), None) => Some(following(&format!(
                "[{rule}] The audit no longer reports this."
            ))),
            (Some(open), Some(note)) => {
                let is_stale = now.duration_since(open.last) >= RENEW_AFTER;
                (is_stale || *open.message != *note).then(|| EventState {
                    message: note.into(),
                    last: now,
                    count: open.count.saturating_add(1),
                    ..*open
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject() -> ResourceId {
        ResourceId {
            kind: Kind::Deployment,
            namespace: "flink".into(),
            name: "orders".into(),
            uid: "1".into(),
        }
    }

    fn fault(note: &str) -> Vec<RuleReport> {
        vec![RuleReport {
            rule: "a/b",
            severity: AuditSeverity::Deny,
            note: Some(note.into()),
        }]
    }

    /// Writes what is due at this minute, and returns each Event's number and count.
    fn post(ledger: &mut Ledger, minute: i64) -> Vec<(u64, i32)> {
        let due = ledger.due(Timestamp::from_second(60 * minute).unwrap());
        let write = |(subject, rule, report): (_, _, EventState)| {
            let written = (report.number, report.count);
            ledger.reported(subject, rule, report);
            written
        };
        due.into_iter().map(write).collect()
    }

    #[test]
    fn a_finding_is_one_event_that_is_kept_alive_and_its_end_another() {
        let mut ledger = Ledger::default();
        for (minute, faults, expected) in [
            (0, fault("bad"), &[(1, 1)][..]),
            (5, fault("bad"), &[]),
            (20, fault("bad"), &[(1, 2)]),
            (25, fault("worse"), &[(1, 3)]),
            (30, Vec::new(), &[(2, 1)]),
            (90, Vec::new(), &[]),
            (95, fault("bad"), &[(3, 1)]),
        ] {
            ledger.judged(subject(), faults);
            assert_eq!(post(&mut ledger, minute), expected, "minute {minute}");
        }
    }

    #[test]
    fn a_new_leader_carries_on_from_the_highest_event_and_ends_nothing_unjudged() {
        let mut ledger = Ledger::default();
        for number in [1, 11, 2] {
            let report = EventState {
                number,
                message: "bad".into(),
                first: Timestamp::UNIX_EPOCH,
                last: Timestamp::UNIX_EPOCH,
                count: 1,
            };
            ledger.reported(subject(), "a/b".into(), report);
        }
        ledger.not_judged(&subject());
        ledger.listed(Kind::Deployment, true);
        assert_eq!(post(&mut ledger, 1), []);
        assert_eq!(post(&mut ledger, 20), [(11, 2)]);
        ledger.judged(subject(), Vec::new());
        assert_eq!(post(&mut ledger, 21), [(12, 1)]);
    }

    #[test]
    fn only_a_whole_list_shows_that_a_resource_is_gone() {
        let mut ledger = Ledger::default();
        ledger.judged(subject(), fault("bad"));
        for (kind, is_whole, left) in [
            (Kind::Deployment, true, 1),
            (Kind::Deployment, false, 1),
            (Kind::SessionJob, true, 1),
            (Kind::Deployment, true, 0),
        ] {
            ledger.listed(kind, is_whole);
            assert_eq!(ledger.tally().len(), left);
        }
    }
}
