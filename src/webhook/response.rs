//! The answer to a review. Its message and its warnings are bounded, and say what they leave out.

use std::{collections::BTreeMap, fmt::Write as _};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::Serialize;

use super::review::{Review, Reviewed};
use crate::{
    engine::{
        Outcome,
        finding::{Finding, Severity},
        policy::Verdict,
    },
    text::{Shown, one_line},
};

const MAX_MESSAGE: usize = 16 * 1024;
/// Kubernetes may cut a warning that is longer, and drop those that make the sum larger.
const MAX_WARNING: usize = 256;
const MAX_WARNINGS: usize = 4096;
/// Room for the line that counts what was left out.
const RESERVE: usize = 100;
const ORDER: &str = "\nIf the same apply creates what is missing, its order may be the cause: put this resource last, or apply again.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allowed,
    Patched,
    Denied,
    /// Allowed, since the mode is `warn`.
    WouldDeny,
}

impl Decision {
    pub fn of(outcome: &Outcome) -> Self {
        match &outcome.verdict {
            verdict if verdict.denies() => Self::Denied,
            verdict if verdict.would_deny() => Self::WouldDeny,
            _ if outcome.patch.is_empty() => Self::Allowed,
            _ => Self::Patched,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::Denied => "denied",
            Self::WouldDeny => "would_deny",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'a str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
}

pub fn encode(review: &Review, outcome: &Outcome) -> Vec<u8> {
    let (decision, verdict) = (Decision::of(outcome), &outcome.verdict);
    let allowed = decision != Decision::Denied;
    let mut audit_annotations = BTreeMap::from([
        ("denying-rules", verdict.rules(Severity::Deny)),
        ("warning-rules", verdict.rules(Severity::Warn)),
        (
            "decision",
            review
                .subject()
                .map(|_| decision.as_str().into())
                .unwrap_or_default(),
        ),
    ]);
    audit_annotations.retain(|_, value| !value.is_empty());
    let has_patch = allowed && !outcome.patch.is_empty();
    let response = Response {
        uid: &review.request.uid,
        allowed,
        status: (!allowed).then(|| Status {
            code: 403,
            reason: "Forbidden",
            message: denial(review, verdict),
        }),
        warnings: warnings(verdict),
        audit_annotations,
        patch_type: has_patch.then_some("JSONPatch"),
        patch: has_patch.then(|| BASE64_STANDARD.encode(json(&outcome.patch))),
    };
    json(&Envelope {
        api_version: review.api_version,
        kind: "AdmissionReview",
        response,
    })
    .into()
}

/// Only a map whose keys are not strings fails to serialize, and neither an answer nor a patch has
/// one.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn denial(review: &Review, verdict: &Verdict) -> String {
    let object = one_line(
        &format!("{}/{}", Shown(review.namespace()), Shown(review.name())),
        320,
    );
    let kind = review.subject().map_or("", Reviewed::kind);
    let mut message = format!("{kind} {object} {}:", verdict.summary());
    let mut left_out = 0;
    for finding in verdict.of(Severity::Deny) {
        let entry = format!(
            "\n{}\n  Fix: {}",
            headline(finding),
            finding.fix.replace('\n', "\n       ")
        );
        if message.len() + entry.len() + RESERVE + ORDER.len() <= MAX_MESSAGE {
            message.push_str(&entry);
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let _ = write!(message, "\n{}", omission(left_out));
    }
    if verdict.may_be_too_early() {
        message.push_str(ORDER);
    }
    message
}

fn warnings(verdict: &Verdict) -> Vec<String> {
    let mut pending = verdict
        .findings
        .iter()
        .filter_map(|(severity, finding)| match severity {
            Severity::Deny if verdict.is_enforced => None,
            Severity::Deny => Some(("Would be denied: ", finding)),
            Severity::Warn => Some(("", finding)),
        });
    let (mut warnings, mut length) = (Vec::new(), RESERVE);
    while let Some((prefix, finding)) = pending.next() {
        let lines = warning_lines(prefix, finding);
        length += lines.iter().map(String::len).sum::<usize>();
        if length > MAX_WARNINGS {
            warnings.push(omission(1 + pending.count()));
            break;
        }
        warnings.extend(lines);
    }
    warnings
}

/// A finding as one warning if it fits, or else as a few that each start with its rule.
fn warning_lines(prefix: &str, finding: &Finding) -> Vec<String> {
    let head = format!("{prefix}{}", headline(finding));
    if head.len() + " Fix: ".len() + finding.fix.len() <= MAX_WARNING && !finding.fix.contains('\n')
    {
        return vec![one_line(
            &format!("{head} Fix: {}", finding.fix),
            MAX_WARNING,
        )];
    }
    let tag = format!("[{}]", finding.rule.id);
    let mut lines = vec![String::new()];
    for word in head.split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() <= MAX_WARNING => line.push_str(word),
            _ => lines.push(format!("{tag} ... {word}")),
        }
    }
    // Half a command is worse than none, so a fix that is too long gives way to the rule's own.
    let fits = finding
        .fix
        .lines()
        .all(|line| tag.len() + " Fix: ".len() + line.len() <= MAX_WARNING);
    let fix = if fits && finding.fix.lines().count() <= 3 {
        &finding.fix
    } else {
        finding.rule.fix
    };
    lines.extend(fix.lines().map(|line| format!("{tag} Fix: {line}")));
    lines
        .iter()
        .map(|line| one_line(line.trim_end(), MAX_WARNING))
        .collect()
}

fn headline(finding: &Finding) -> String {
    format!(
        "[{}] {}: {}",
        finding.rule.id,
        one_line(&finding.path.to_string(), 200),
        finding.message
    )
}

fn omission(count: usize) -> String {
    format!("Findings left out: {count}. `flink-admission check` lists them.")
}
