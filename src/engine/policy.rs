//! From findings to a verdict. [`severity`] is the only place where a finding becomes a denial or a warning.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Deserialize;

use super::{
    facts::UNAVAILABLE,
    finding::{Basis, Certainty, Finding, Rule, Severity},
    keys::{self, Keys},
    rules::{RuleId, UnknownRule},
};

/// No list of rule ids has a reason to be longer.
const MAX_IGNORED: usize = 1000;

/// The part of the configuration that decides severities.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub mode: Mode,
    pub rules: &'a BTreeMap<RuleId, Level>,
    pub unignorable: &'a [RulePattern],
    pub on_cluster_error: OnClusterError,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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
        if text == "*" { Ok(Self::All) } else { text.parse().map(Self::One) }
    }
}

/// Who sends a request, and how.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    /// Anyone can write an owner reference, so only the authenticated user shows that.
    pub is_operator: bool,
    /// A dry run by a ServiceAccount, as Flux makes before it applies anything.
    pub is_dry_run: bool,
}

/// What is known of a request besides its findings.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub caller: Caller,
    pub annotations: &'a Keys,
    /// Whether it is a deletion, or an update that leaves the job as it is.
    pub is_harmless: bool,
    pub is_suspended: bool,
    /// For an update that does not redeploy, the findings of the stored resource.
    pub known_faults: &'a [Finding],
}

impl<'a> Occasion<'a> {
    /// The create of an object with these annotations.
    pub fn new(caller: Caller, annotations: &'a Keys) -> Self {
        Self { caller, annotations, is_harmless: false, is_suspended: false, known_faults: &[] }
    }
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// Denials first. In warn mode these are still the severities that enforcing would give.
    pub findings: Vec<(Severity, Finding)>,
    pub is_enforced: bool,
}

impl Verdict {
    pub fn new(findings: &[Finding], occasion: Occasion, policy: Policy) -> Self {
        let ignored: HashSet<_> = occasion.annotations.items(keys::IGNORE).take(MAX_IGNORED).collect();
        let known: HashSet<_> =
            occasion.known_faults.iter().filter(|old| old.is_certain()).map(Finding::key).collect();
        let mut seen = HashSet::new();
        let mut judged = Vec::new();
        for finding in findings.iter().filter(|finding| seen.insert(finding.key())) {
            let standing = Standing {
                is_ignored: ignored.contains(finding.rule.id),
                is_known: known.contains(&finding.key()),
            };
            let Some((severity, reason)) = severity(finding, standing, occasion, policy) else { continue };
            let mut finding = finding.clone();
            finding.message.extend(reason.map(|reason| format!(" {reason}")));
            judged.push((severity, finding));
        }
        judged.sort_by_key(|(severity, _)| *severity);
        Self { findings: judged, is_enforced: policy.mode == Mode::Enforce }
    }

    pub fn would_deny(&self) -> bool {
        self.of(Severity::Deny).next().is_some()
    }

    pub fn denies(&self) -> bool {
        self.is_enforced && self.would_deny()
    }

    pub fn of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |(own, _)| *own == severity).map(|(_, finding)| finding)
    }

    /// The ids of the rules that found something of this severity, separated by commas.
    pub fn rules(&self, severity: Severity) -> String {
        let ids: BTreeSet<_> = self.of(severity).map(|finding| finding.rule.id).collect();
        Vec::from_iter(ids).join(",")
    }
}

/// What the request says about one finding.
#[derive(Clone, Copy)]
struct Standing {
    is_ignored: bool,
    is_known: bool,
}

/// A finding's severity, and why it is only a warning if that needs saying. None if its rule is off.
fn severity(
    finding: &Finding,
    standing: Standing,
    occasion: Occasion,
    policy: Policy,
) -> Option<(Severity, Option<String>)> {
    let rule = finding.rule;
    let configured = match policy.rules.get(&RuleId::of(rule)) {
        Some(Level::Off) => return None,
        Some(Level::Warn) => Severity::Warn,
        Some(Level::Deny) => Severity::Deny,
        None => rule.severity,
    };
    let is_allowed_outage = rule.id == UNAVAILABLE.id && policy.on_cluster_error == OnClusterError::Allow;
    let is_waived = standing.is_ignored && !policy.is_unignorable(rule);
    let reason = match &finding.certainty {
        Certainty::Doubtful(doubt) => return Some((Severity::Warn, Some(doubt.to_string()))),
        Certainty::Tolerable => None,
        Certainty::Certain if configured == Severity::Warn || is_allowed_outage || is_waived => None,
        Certainty::Certain if occasion.caller.is_operator => {
            Some("The operator's own requests are never denied.")
        }
        Certainty::Certain if occasion.is_harmless => {
            Some("A deletion or a change of finalizers is never denied.")
        }
        Certainty::Certain if standing.is_known => {
            Some("This update does not bring it, and does not redeploy the job.")
        }
        Certainty::Certain if occasion.is_suspended && rule.basis != Basis::Object => {
            Some("It matters once the job is resumed.")
        }
        Certainty::Certain if occasion.caller.is_dry_run && rule.basis == Basis::Cluster => {
            Some("This is a dry run, so the rest of the same apply may put it right.")
        }
        Certainty::Certain => return Some((Severity::Deny, None)),
    };
    Some((Severity::Warn, reason.map(Into::into)))
}

impl Policy<'_> {
    fn is_unignorable(self, rule: &'static Rule) -> bool {
        self.unignorable.iter().any(|pattern| match pattern {
            RulePattern::All => true,
            RulePattern::One(id) => *id == RuleId::of(rule),
        })
    }
}
