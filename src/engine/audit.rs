//! What the background audit makes of a stored resource, and the key `audit` of the configuration.

use std::{collections::BTreeMap, fmt, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::{
    Deserialize, Deserializer,
    de::{self, Unexpected, Visitor},
};

use super::{
    finding::{Finding, Severity},
    inject::request::{FORBIDDEN_PLUGIN, IDLE_ANNOTATION},
    policy::Verdict,
    workload::Workload,
};
use crate::text::one_line;

/// Together they keep an Event's message near 2 KiB.
const MAX_DESCRIPTION: usize = 1024;
const MAX_FIX: usize = 1024;

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Audit {
    pub interval: Period,
    /// The server cannot see which namespaces its webhook configurations select, so the chart
    /// repeats that here.
    pub namespace_selector: Scope,
}

/// The time from the start of one round to the start of the next. None turns the audit off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(pub Option<Duration>);

/// The namespaces that are audited. By default, all.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "LabelSelector")]
pub struct Scope(pub Selector);

/// All that one rule finds in one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleReport {
    pub rule: &'static str,
    pub severity: AuditSeverity,
    /// The message of its Event. Most warnings are only counted, and have none.
    pub note: Option<String>,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AuditSeverity {
    Deny,
    /// It would deny, but for `flink-admission/ignore`.
    Waived,
    Warn,
}

/// The plugins of the running pods that are no longer allowed. The spec may have moved on from
/// them, but a lost pod is replaced as the operator last deployed it.
pub fn forbidden_in_running_pods(workload: &Workload) -> Vec<Finding> {
    if workload.change.last_reconciled.is_none() || !workload.spec.kind.has_pods() {
        return Vec::new();
    }
    let pods = workload.deployed().into_iter().flat_map(|(_, pods)| pods);
    let injections = pods.filter_map(|mut pod| {
        let namespace = workload.context.namespace();
        workload.injector.inject_into(&mut pod.object, namespace)
    });
    injections
        .flat_map(|injection| injection.findings)
        .filter(|finding| finding.rule.id == FORBIDDEN_PLUGIN.id)
        .map(|mut finding| {
            finding.message +=
                " The running job has it, so a lost pod could not be replaced as it was.";
            finding
        })
        .collect()
}

/// One fault for each rule. A suspended job has only those that would be denied as it stands.
pub fn faults(verdict: &Verdict, is_suspended: bool) -> Vec<RuleReport> {
    let mut by_rule = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (severity, finding) in &verdict.findings {
        let audited = match severity {
            Severity::Deny => AuditSeverity::Deny,
            Severity::Warn if finding.is_waived => AuditSeverity::Waived,
            Severity::Warn if is_suspended => continue,
            Severity::Warn => AuditSeverity::Warn,
        };
        let by_severity = by_rule.entry(finding.rule.id).or_default();
        by_severity.entry(audited).or_default().push(finding);
    }
    let worst_of_each = by_rule
        .into_iter()
        .filter_map(|(rule, mut by_severity)| Some((rule, by_severity.pop_first()?)));
    worst_of_each
        .map(|(rule, (worst, findings))| RuleReport {
            rule,
            severity: worst,
            note: note(rule, worst, &findings),
        })
        .collect()
}

fn note(rule: &str, worst: AuditSeverity, findings: &[&Finding]) -> Option<String> {
    let preface = match worst {
        AuditSeverity::Deny => "",
        AuditSeverity::Waived => "Waived by flink-admission/ignore. ",
        // Either way the pods lack what the resource asks for, and nothing else shows that.
        AuditSeverity::Warn if rule == IDLE_ANNOTATION.id || rule == FORBIDDEN_PLUGIN.id => "",
        AuditSeverity::Warn => return None,
    };
    let (mut messages, mut fixes) = (Vec::<&Finding>::new(), Vec::new());
    for finding in findings.iter().take(10) {
        if !messages
            .iter()
            .any(|said| said.message.starts_with(&finding.message))
        {
            messages.push(finding);
        }
        if !fixes.contains(&&*finding.fix) {
            fixes.push(&*finding.fix);
        }
    }
    let messages: Vec<_> = messages
        .iter()
        .map(|finding| format!("{}: {}", finding.path, finding.message))
        .collect();
    let description = one_line(&messages.join(" "), MAX_DESCRIPTION);
    let mut fix = fixes.join("\n");
    // A command that is cut short may do something else.
    if fix.len() > MAX_FIX {
        fix = "`flink-admission check --live` prints it.".into();
    }
    Some(format!("[{rule}] {preface}{description} Fix: {fix}"))
}

impl RuleReport {
    /// Whether reporting this on a parent says enough about a child's fault.
    pub fn covers(&self, childs: &Self) -> bool {
        self.rule == childs.rule && (self.note.is_some() || childs.note.is_none())
    }
}

impl AuditSeverity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Waived => "waived",
            Self::Warn => "warn",
        }
    }
}

impl TryFrom<LabelSelector> for Scope {
    type Error = <Selector as TryFrom<LabelSelector>>::Error;

    fn try_from(selector: LabelSelector) -> Result<Self, Self::Error> {
        selector.try_into().map(Self)
    }
}

impl Default for Period {
    fn default() -> Self {
        Self(Some(Duration::from_mins(5)))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PeriodVisitor)
    }
}

struct PeriodVisitor;

impl Visitor<'_> for PeriodVisitor {
    type Value = Period;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`off`, or a duration from 1s to 24h, such as 5m")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Period, E> {
        let allowed = Duration::from_secs(1)..=Duration::from_hours(24);
        match humantime::parse_duration(text) {
            _ if matches!(text, "off" | "false" | "0") => Ok(Period(None)),
            Ok(Duration::ZERO) => Ok(Period(None)),
            Ok(duration) if allowed.contains(&duration) => Ok(Period(Some(duration))),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }

    /// Helm and Kustomize read YAML 1.1, and so turn `off` into `false`.
    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Period, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Period, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Period, E> {
        self.visit_str(&value.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{path::FieldPath, yaml};

    fn interval(text: &str) -> Result<Option<u64>, String> {
        let audit: Audit = yaml::parse(text).map_err(|error| error.to_string())?;
        Ok(audit.interval.0.map(|interval| interval.as_secs()))
    }

    #[test]
    fn the_interval_is_a_duration_or_off() {
        assert_eq!(interval("{}"), Ok(Some(300)));
        assert_eq!(interval("interval: 90s"), Ok(Some(90)));
        for off in ["off", "'off'", "false", "0", "'0'", "0s"] {
            assert_eq!(interval(&format!("interval: {off}")), Ok(None), "{off}");
        }
        for bad in ["true", "5", "-1", "1.5", "10ms", "2d", "soon", "[]"] {
            let error = interval(&format!("interval: {bad}")).unwrap_err();
            assert!(error.contains("from 1s to 24h"), "{bad}: {error}");
        }
    }

    #[test]
    fn a_fix_that_is_too_long_is_left_out_whole() {
        let mut finding = FORBIDDEN_PLUGIN.at(FieldPath::of("spec"), "é".repeat(5000));
        finding.fix("kubectl delete x ".repeat(100));
        let note = note("a/b", AuditSeverity::Deny, &[&finding]).unwrap();
        assert!(note.len() < 1200 && !note.contains("kubectl"), "{note}");
    }
}
