//! The source line of a finding. A report ends up in CI logs, so a value that may be a secret is
//! left out of it.

use crate::{
    manifest::{Document, lines::Place},
    path::{FieldPath, Step},
    text::one_line,
};

/// The fields whose values are shown. All others show as `key: ...`.
const PLAIN: [&str; 17] = [
    "deploymentName",
    "ephemeralStorage",
    "flinkVersion",
    "imagePullPolicy",
    "memory",
    "mode",
    "name",
    "namespace",
    "parallelism",
    "privileged",
    "replicas",
    "runAsNonRoot",
    "runAsUser",
    "serviceAccount",
    "state",
    "template",
    "upgradeMode",
];

pub struct Excerpt {
    pub line: usize,
    pub text: String,
}

impl Excerpt {
    pub fn new(document: Document, Place { line, column }: Place, path: &FieldPath) -> Self {
        let text = document
            .text
            .lines()
            .nth(line.saturating_sub(document.first_line))
            .unwrap_or_default();
        let (before, rest) = text.split_at(
            text.char_indices()
                .nth(column - 1)
                .map_or(text.len(), |(at, _)| at),
        );
        // In JSON and YAML's flow style, a line can hold a whole object.
        let indent = if before.chars().all(|c| matches!(c, ' ' | '\t' | '-')) {
            before
        } else {
            "... "
        };
        let is_option = path
            .steps()
            .contains(&Step::Key("flinkConfiguration".into()));
        let shown = match rest
            .trim_end()
            .split_once(':')
            .filter(|(key, _)| !key.contains(['{', '[', ',', '=']))
        {
            Some((key, "")) => format!("{key}:"),
            Some((key, value))
                if PLAIN.contains(&key) && !is_option && !value.contains(['{', '[', ',', '#']) =>
            {
                format!("{key}:{value}")
            }
            Some((key, _)) => format!("{key}: ..."),
            None => "...".into(),
        };
        Self {
            line,
            text: one_line(&format!("{indent}{shown}"), 160),
        }
    }
}
