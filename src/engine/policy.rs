//! From findings to a verdict. [`severity`] is the only place where a finding becomes a denial or a
//! warning.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Deserialize;

use super::{
    facts::UNAVAILABLE,
    finding::{Basis, Certainty, Finding, Rule, Severity},
    keys::{self, Keys},
    rules::{RuleId, UnknownRule},
};
use crate::{kubernetes::rbac::grant::Grant, path::FieldPath};

/// No list of rule ids has a reason to be longer.
const MAX_IGNORED: usize = 1000;

/// The part of the configuration that decides severities.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub mode: Mode,
    pub dry_run: Mode,
    pub rules: &'a BTreeMap<RuleId, Level>,
    /// A namespace's own levels, which come before those.
    pub overridden_rules: Option<&'a BTreeMap<RuleId, Level>>,
    pub unignorable: &'a [RulePattern],
    pub on_cluster_error: OnClusterError,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OnClusterError {
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
    /// Helm and Kustomize read YAML 1.1, and so turn `off` into `false`.
    #[serde(alias = "false")]
    Off,
}

/// One rule, or `*` for all.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum RulePattern {
    All,
    One(RuleId),
}

impl TryFrom<String> for RulePattern {
    type Error = UnknownRule;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text == "*" {
            Ok(Self::All)
        } else {
            text.parse().map(Self::One)
        }
    }
}

/// Who sends a request, and how.
#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is independent")]
pub struct Caller {
    /// Anyone can write an owner reference, so only the authenticated user shows that.
    pub is_operator: bool,
    pub is_service_account: bool,
    pub is_dry_run: bool,
    /// Whether it is not known to be the API server, and so may learn of no other object.
    pub is_stranger: bool,
}

/// What a request is certain to do to the job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disturbance {
    None,
    /// It deploys a job that is not running.
    Starts,
    /// It stops a running job, and deploys it again.
    Restarts,
}

/// What is known of a request besides its findings.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub caller: Caller,
    pub annotations: &'a Keys,
    /// Whether it is a deletion, or an update that leaves the job as it is.
    pub is_harmless: bool,
    pub is_suspended: bool,
    /// Whether it is a create with the label that Velero gives what it restores.
    pub is_restore: bool,
    pub disturbance: Disturbance,
    /// For an update, the findings of the stored resource.
    pub known_faults: &'a [Finding],
}

impl<'a> RequestContext<'a> {
    /// The create of an object with these annotations.
    pub fn new(caller: Caller, annotations: &'a Keys) -> Self {
        Self {
            caller,
            annotations,
            is_harmless: false,
            is_suspended: false,
            is_restore: false,
            disturbance: Disturbance::Starts,
            known_faults: &[],
        }
    }
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// Denials first. In warn mode these are still the severities that enforcing would give.
    pub findings: Vec<(Severity, Finding)>,
    pub is_enforced: bool,
}

impl Verdict {
    pub fn new(findings: &[Finding], context: RequestContext, policy: Policy) -> Self {
        let ignored: HashSet<_> = context
            .annotations
            .items(keys::IGNORE)
            .take(MAX_IGNORED)
            .collect();
        let known = KnownFaults::of(context.known_faults);
        let mut seen = HashSet::with_capacity(findings.len());
        let mut judged = Vec::new();
        for finding in findings.iter().filter(|finding| seen.insert(finding.key())) {
            let history = FindingHistory {
                is_ignored: ignored.contains(finding.rule.id),
                is_known: known.contains(finding),
            };
            let unless_ignored = FindingHistory {
                is_ignored: false,
                ..history
            };
            let would_be_denied = history.is_ignored
                && matches!(
                    severity(finding, unless_ignored, context, policy),
                    Some((Severity::Deny, _))
                );
            let Some((severity, reason)) = severity(finding, history, context, policy) else {
                continue;
            };
            let mut finding = finding.clone();
            finding.is_waived = would_be_denied && severity == Severity::Warn;
            finding
                .message
                .extend(reason.map(|reason| format!(" This is a warning because {reason}.")));
            judged.push((severity, finding));
        }
        judged.sort_by_key(|(severity, _)| *severity);
        Self {
            findings: judged,
            is_enforced: policy.mode == Mode::Enforce,
        }
    }

    /// Adds a warning ahead of the others, where no limit on an answer's size drops it.
    pub fn warn_first(&mut self, finding: Finding) {
        let denials = self.of(Severity::Deny).count();
        self.findings.insert(denials, (Severity::Warn, finding));
    }

    pub fn would_deny(&self) -> bool {
        self.of(Severity::Deny).next().is_some()
    }

    pub fn denies(&self) -> bool {
        self.is_enforced && self.would_deny()
    }

    pub fn of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |(own, _)| *own == severity)
            .map(|(_, finding)| finding)
    }

    /// What the denials come to, as the end of a sentence that starts with the object.
    pub fn summary(&self) -> &'static str {
        let harm = |finding: &Finding| match finding.basis {
            _ if finding.rule.id == UNAVAILABLE.id => (5, "could not be checked"),
            _ if finding.rule.severity == Severity::Warn => {
                (4, "breaks a rule that this cluster enforces")
            }
            _ if finding.strikes_later => (3, "would get stuck later"),
            _ if finding.loses_state => (0, "would lose its state"),
            Basis::Object => (2, "is not valid"),
            Basis::Operator => (1, "would be refused by the operator"),
            Basis::Pods | Basis::Cluster => (0, "would not start"),
        };
        self.of(Severity::Deny)
            .map(harm)
            .min()
            .map_or("is admitted", |(_, words)| words)
    }

    /// Whether a denial is for another object, which the same apply might have brought a moment
    /// later.
    pub fn may_be_too_early(&self) -> bool {
        self.of(Severity::Deny)
            .any(|finding| finding.basis == Basis::Cluster && finding.rule.id != UNAVAILABLE.id)
    }

    /// The ids of the rules that found something of this severity, separated by commas.
    pub fn rules(&self, severity: Severity) -> String {
        let ids: BTreeSet<_> = self.of(severity).map(|finding| finding.rule.id).collect();
        Vec::from_iter(ids).join(",")
    }
}

/// The certain faults of a stored resource.
struct KnownFaults<'a> {
    findings: HashSet<(&'static str, &'a FieldPath, &'a str)>,
    missing_grants: Vec<&'a Grant>,
}

impl<'a> KnownFaults<'a> {
    fn of(stored: &'a [Finding]) -> Self {
        let certain = || stored.iter().filter(|finding| finding.is_certain());
        Self {
            findings: certain().map(Finding::key).collect(),
            missing_grants: certain().flat_map(|finding| &finding.grants).collect(),
        }
    }

    /// One finding lists all that a ServiceAccount lacks, so its words change when an update needs
    /// less than before. It is known if each right was missing already.
    fn contains(&self, finding: &Finding) -> bool {
        let was_missing = |grant| self.missing_grants.iter().any(|old| old.includes(grant));
        self.findings.contains(&finding.key())
            || (!finding.grants.is_empty() && finding.grants.iter().all(was_missing))
    }
}

/// What the request says about one finding.
#[derive(Clone, Copy)]
struct FindingHistory {
    is_ignored: bool,
    is_known: bool,
}

/// A finding's severity, and why it is only a warning if that needs saying. None if its rule is
/// off, or it is silenced.
fn severity(
    finding: &Finding,
    history: FindingHistory,
    context: RequestContext,
    policy: Policy,
) -> Option<(Severity, Option<String>)> {
    let rule = finding.rule;
    let configured = match policy.level(rule) {
        Some(Level::Off) => return None,
        Some(Level::Warn) => Severity::Warn,
        Some(Level::Deny) => Severity::Deny,
        None => rule.severity,
    };
    let is_allowed_outage =
        rule.id == UNAVAILABLE.id && policy.on_cluster_error == OnClusterError::Allow;
    let is_waived = history.is_ignored && !policy.is_unignorable(rule);
    // A denial that is waived stays in sight. There is nothing to waive in what only warns.
    if is_waived && (configured == Severity::Warn || !finding.is_certain()) {
        return None;
    }
    let reason = match &finding.certainty {
        Certainty::Doubtful(doubt) => Some(doubt.to_string()),
        Certainty::Tolerable => None,
        Certainty::Certain if configured == Severity::Warn || is_allowed_outage || is_waived => {
            None
        }
        Certainty::Certain => match excuse(finding, history, context, policy) {
            Some(excuse) => Some(excuse.into()),
            None => return Some((Severity::Deny, None)),
        },
    };
    Some((Severity::Warn, reason))
}

/// Why this request is not denied for a fault that is certain, as a clause.
fn excuse(
    finding: &Finding,
    history: FindingHistory,
    context: RequestContext,
    policy: Policy,
) -> Option<&'static str> {
    let Caller {
        is_operator,
        is_service_account,
        is_dry_run,
        ..
    } = context.caller;
    let is_about_other_objects = finding.basis == Basis::Cluster;
    // Flux dry-runs a whole Kustomization before it applies any of it, so a denial would block it
    // for good.
    let softens_dry_run = is_dry_run && (policy.dry_run == Mode::Warn || is_service_account);
    let loses_state_now = finding.loses_state && context.disturbance == Disturbance::Restarts;
    if is_operator {
        Some("the operator's own requests are never denied")
    } else if context.is_harmless {
        Some("this request leaves the job as it is, or deletes it")
    } else if history.is_known && context.disturbance == Disturbance::None {
        Some("the job had this fault before, and this update does not redeploy it")
    } else if history.is_known && finding.strikes_later && !loses_state_now {
        Some("the job had this fault before, and starts in spite of it")
    } else if context.is_suspended && (finding.basis == Basis::Pods || is_about_other_objects) {
        Some("it matters only once the job is resumed")
    } else if is_about_other_objects && softens_dry_run {
        Some("this is a dry run, and the same apply may bring what is missing")
    } else if is_about_other_objects && context.is_restore && !policy.is_unignorable(finding.rule) {
        // Anyone can write Velero's label, so it counts for no more than `flink-admission/ignore`.
        Some("Velero is restoring the resource, and may not yet have restored what is missing")
    } else {
        None
    }
}

impl Policy<'_> {
    fn level(self, rule: &Rule) -> Option<Level> {
        let id = RuleId::of(rule);
        let overridden = self.overridden_rules.and_then(|rules| rules.get(&id));
        overridden.or_else(|| self.rules.get(&id)).copied()
    }

    fn is_unignorable(self, rule: &'static Rule) -> bool {
        self.unignorable.iter().any(|pattern| match pattern {
            RulePattern::All => true,
            RulePattern::One(id) => *id == RuleId::of(rule),
        })
    }
}
