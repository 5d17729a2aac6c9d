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

/// How much of a line is looked at. One line can hold a whole List.
const MAX_READ: usize = 1024;

pub struct Excerpt {
    pub line: usize,
    pub text: String,
}

impl Excerpt {
    pub fn new(document: Document, Place { line, offset }: Place, path: &FieldPath) -> Self {
        let (before, after) = document.text.split_at_checked(offset).unwrap_or_default();
        let after = &after[..after.floor_char_boundary(MAX_READ)];
        let rest = after.lines().next().unwrap_or_default();
        // In JSON and YAML's flow style, a line can hold a whole object.
        let earlier = before.trim_end_matches([' ', '\t', '-']);
        let indent = if earlier.is_empty() || earlier.ends_with('\n') {
            &before[earlier.len()..]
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
