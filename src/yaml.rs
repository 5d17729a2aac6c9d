//! The YAML of our own configuration and of Flink's, with bounds on what aliases may expand to.
//! Manifests follow kubectl's rules instead, in `manifest/`.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{
    DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, SerializerOptions, UserMessageFormatter,
    budget::BudgetBreach,
};

use crate::text::Quoted;

/// A document may be a List of many resources, so this is well above the bound on one spec.
pub const MAX_NODES: usize = 600_000;
pub const MAX_REPEATED_NODES: usize = MAX_NODES / 2;
/// A few aliases of one long text can be as large as many nodes. No object is over 3 MiB.
pub const MAX_REPEATED_BYTES: usize = 16 << 20;
/// Several times what the most items that are read of an option take.
const MAX_OPTION_NODES: usize = 10_000;

pub const TOO_LARGE: &str = "this document is too large; split it into several";
pub const TOO_DEEP: &str = "this document is nested too deeply";
pub const TOO_REPETITIVE: &str = "the aliases in this document repeat too much; use fewer of them";

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: usize,
    pub message: String,
}

/// Parses one document in which, as for Flink, the last of two equal keys wins.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(text, options(text, DuplicateKeyPolicy::LastWins))
        .map_err(|e| Error::from(&e))
}

/// Why the value of a Flink option gives no tree.
#[derive(Debug, PartialEq, Eq)]
pub enum Unread {
    NotYaml,
    /// It may well be YAML, but has an anchor or too many nodes.
    OverBudget,
}

/// Parses the value of a Flink option, which anyone who can create a resource controls.
///
/// The parser stops at the first anchor. So no value is larger than its text allows, however many
/// options a request has and however often an item is parsed in its turn.
pub fn parse_option(text: &str) -> Result<Value, Unread> {
    let mut options = options(text, DuplicateKeyPolicy::LastWins);
    if let Some(budget) = &mut options.budget {
        budget.max_anchors = 0;
        budget.max_nodes = MAX_OPTION_NODES;
    }
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match error {
        serde_saphyr::Error::Budget { .. } => Unread::OverBudget,
        _ => Unread::NotYaml,
    })
}

/// Parses one document in which a repeated key is an error. An error names the key that it is
/// about.
pub fn parse_strictly<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let mut track = serde_path_to_error::Track::new();
    let parsed = serde_saphyr::with_deserializer_from_str_with_options(
        text,
        options(text, DuplicateKeyPolicy::Error),
        |yaml| T::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track)),
    );
    parsed.map_err(|error| {
        let Error { line, message } = Error::from(&error);
        let key = track.path().to_string();
        Error {
            line,
            message: if matches!(&*key, "." | "?") {
                message
            } else {
                format!("{}: {message}", key.trim_end_matches(".?"))
            },
        }
    })
}

/// Writes one document, which kubectl reads back as the same value.
pub fn write(value: &Value) -> Result<String, serde_saphyr::ser::Error> {
    let mut options = SerializerOptions::default();
    // kubectl refuses a `|` block that starts with a tab.
    options.prefer_block_scalars = !has_tab(value);
    serde_saphyr::to_string_with_options(value, options)
}

fn has_tab(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\t'),
        Value::Array(items) => items.iter().any(has_tab),
        Value::Object(fields) => fields.values().any(has_tab),
        _ => false,
    }
}

fn options(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Options {
    let mut options = Options::default();
    options.duplicate_keys = duplicate_keys;
    options.legacy_octal_numbers = true;
    // A snippet would echo its neighbouring lines, which may hold a secret.
    options.with_snippet = false;
    options.alias_limits.max_total_replayed_events = MAX_REPEATED_NODES;
    // A git hash such as `7e91234` is a number too large to hold, and must not fail its file.
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = MAX_NODES;
        budget.max_total_scalar_bytes = text.len() + MAX_REPEATED_BYTES;
        budget.enforce_alias_anchor_ratio = false;
    }
    options
}

impl From<&serde_saphyr::Error> for Error {
    fn from(error: &serde_saphyr::Error) -> Self {
        let line = error
            .location()
            .and_then(|at| usize::try_from(at.line()).ok())
            .unwrap_or(1)
            .max(1);
        Self {
            line,
            message: explain(error),
        }
    }
}

/// The library words some errors for the programmer who calls it.
fn explain(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error as Cause;
    match error {
        Cause::AliasError { error, .. } => explain(error),
        Cause::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => TOO_DEEP,
            BudgetBreach::Aliases { .. } | BudgetBreach::MergeKeys { .. } => TOO_REPETITIVE,
            _ => TOO_LARGE,
        }
        .into(),
        Cause::AliasReplayCounterOverflow { .. }
        | Cause::AliasReplayLimitExceeded { .. }
        | Cause::AliasExpansionLimitExceeded { .. }
        | Cause::AliasReplayStackDepthExceeded { .. } => TOO_REPETITIVE.into(),
        Cause::ExternallyTaggedEnumExpectedScalarOrMapping { .. }
        | Cause::ExpectedStringKeyForExternallyTaggedEnum { .. } => "expected one word".into(),
        Cause::DuplicateMappingKey { key: Some(key), .. } => {
            format!("the key {} is given twice", Quoted(key))
        }
        _ => {
            let message = error.render_with_formatter(&UserMessageFormatter);
            let cause = message.rsplit_once(" at line ").map(|(cause, _)| cause);
            cause.unwrap_or(&message).to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_hash_does_not_fail_a_configuration_file() {
        let options: Value = parse("tag: 7e91234\nslots: 2").unwrap();
        assert_eq!(options["slots"], 2);
    }

    #[test]
    fn aliases_cannot_repeat_a_long_text_without_end() {
        let text = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(200));
        assert_eq!(parse::<Value>(&text).unwrap_err().message, TOO_LARGE);
    }

    #[test]
    fn an_option_has_no_anchors_and_few_nodes() {
        let many = format!("[{}]", "a,".repeat(MAX_OPTION_NODES));
        for text in ["[&a x, *a]", "{a: &a [x], b: *a}", "{&a a: b}", &many] {
            assert_eq!(parse_option(text), Err(Unread::OverBudget), "{text}");
        }
        assert_eq!(parse_option("[a"), Err(Unread::NotYaml));
        assert_eq!(parse_option("[a&b, '*']").unwrap()[0], "a&b");
    }

    #[test]
    fn errors_are_worded_for_the_author_of_the_file() {
        let message = |text: &str| parse_strictly::<Value>(text).unwrap_err().message;
        let level = |n: usize| format!("- &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
        let bomb = format!("- &l0 x\n{}", (1..9).map(level).collect::<String>());
        for (text, expected) in [
            (&*"- ".repeat(80), TOO_DEEP),
            (&bomb, TOO_REPETITIVE),
            ("a: 1\na: 2", "the key `a` is given twice"),
            (
                "a: 1\n---\nb: 2",
                "only single YAML document expected but multiple found",
            ),
        ] {
            assert!(message(text).ends_with(expected), "{}", message(text));
        }
    }
}
