//! Text for messages: a user's own, lists of words, and suggestions.

use std::fmt;

/// A user's text within a message: in backticks, on one line, and of bounded length.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", one_line(self.0, 120))
    }
}

/// `text` with no control characters, cut to at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    let kept = if text.len() > limit {
        &text[..text.floor_char_boundary(limit - 3)]
    } else {
        text
    };
    let ellipsis = if kept.len() < text.len() { "..." } else { "" };
    kept.replace(char::is_control, " ") + ellipsis
}

/// Joins words as a sentence does: `a`, `a or b`, `a, b or c`.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        format!("{} {conjunction} {last}", items.join(", "))
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = one_line(word, 80).to_lowercase();
    let distances = candidates
        .into_iter()
        .map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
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
        assert_eq!(
            nearest("jobmanager", ["job", "jobManager"]),
            Some("jobManager")
        );
        assert_eq!(nearest("banana", ["job", "jobManager"]), None);
    }
}
