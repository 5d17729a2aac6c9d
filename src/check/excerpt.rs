//! The source line of a finding. A report ends up in CI logs, so a value that may be a secret is
//! left out of it.

use crate::{
    kubernetes::Name,
    manifest::{Document, lines::Place},
    path::{FieldPath, Step},
    text::{Shown, one_line},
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

/// How much of a line is looked at. One line can hold a whole List. A value that is cut here is
/// too long to be shown.
const MAX_READ: usize = 2048;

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
        let shown = match key_and_value(rest.trim_end()) {
            Some((key, "")) => format!("{key}:"),
            Some((key, value)) if !is_option && is_plain(key, value) => {
                format!("{key}: {}", Shown(value))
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

/// Splits a line that starts with a harmless key. In `bot:hunter2`, the colon ends no key.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_in_quotes = |quote| key.len() > 1 && key.starts_with(quote) && key.ends_with(quote);
    let is_bare = !key.contains(['"', '\'', '{', '[', ','])
        && value.chars().next().is_none_or(char::is_whitespace);
    let is_key = is_bare || is_in_quotes('"') || is_in_quotes('\'');
    (is_key && Shown(key).to_string() == key).then_some((key, value.trim_start()))
}

fn is_plain(key: &str, value: &str) -> bool {
    // Credentials are sometimes written in place of a Secret's name.
    let is_no_name = key == "name" && Name::new(value.trim_matches(['"', '\''])).is_none();
    PLAIN.contains(&key) && !is_no_name && !value.contains(['{', '[', ',', '#'])
}
