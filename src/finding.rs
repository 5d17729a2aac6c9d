//! Rules, and what they find.

use std::{borrow::Cow, fmt};

use serde::Serialize;

use crate::path::FieldPath;

/// One kind of fault. Its id is stable: users name it in their configuration and annotations.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub basis: Basis,
    /// What the rule finds, for its entry in the manual.
    pub cause: &'static str,
    /// What to do, unless a finding knows better.
    pub fix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Deny,
    Warn,
}

/// What a rule's verdict rests on, which decides when it softens to a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The object is refused as it stands.
    Object,
    /// Its pods would fail. A suspended job has none.
    Pods,
    /// Other objects are missing. A suspended job can wait for them, and a GitOps dry run may bring them.
    Cluster,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub path: FieldPath,
    /// What is wrong and what would follow, in whole sentences.
    pub message: String,
    pub fix: Cow<'static, str>,
    /// Uncertain, or only degrading: a warning, whatever the rule's severity.
    pub advisory: bool,
}

impl Rule {
    pub fn at(&'static self, path: FieldPath, message: impl Into<String>) -> Finding {
        Finding { rule: self, path, message: message.into(), fix: self.fix.into(), advisory: false }
    }
}

impl Finding {
    pub fn fix(&mut self, fix: impl Into<Cow<'static, str>>) -> &mut Self {
        self.fix = fix.into();
        self
    }

    /// Makes this a warning if there is a doubt, and says what the doubt is.
    pub fn doubt<'a>(&mut self, doubt: impl Into<Option<&'a str>>) -> &mut Self {
        if let Some(doubt) = doubt.into().filter(|_| !self.advisory) {
            self.advisory = true;
            self.message = format!("{} {doubt}", self.message);
        }
        self
    }
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
        }
    }
}

/// A user's text within a message: in backticks, on one line, and of bounded length.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", one_line(self.0, 120))
    }
}

/// `text` with no control characters, cut to at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    let kept = if text.len() > limit { &text[..text.floor_char_boundary(limit - 3)] } else { text };
    let ellipsis = if kept.len() < text.len() { "..." } else { "" };
    kept.replace(char::is_control, " ") + ellipsis
}

/// Joins words as a sentence does: `a`, `a or b`, `a, b or c`.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = one_line(word, 80).to_lowercase();
    let distances =
        candidates.into_iter().map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    distances
        .filter(|(distance, known)| *distance <= (known.len() / 3).clamp(1, 3))
        .min()
        .map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_between_characters_and_loses_its_breaks() {
        assert_eq!(one_line("a\nb\u{1b}", 10), "a b ");
        assert_eq!(one_line("ééééé", 8), "éé...");
    }

    #[test]
    fn only_a_near_word_is_suggested() {
        assert_eq!(nearest("jobmanager", ["job", "jobManager"]), Some("jobManager"));
        assert_eq!(nearest("banana", ["job", "jobManager"]), None);
    }
}
