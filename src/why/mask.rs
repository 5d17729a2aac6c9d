//! Keeps what may be secret out of the output.
//!
//! The values that the resource and its pods spell out under a telling name are hidden wherever they
//! appear. A Secret is never read, so its values are known only by what stands before them.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{evidence::Evidence, signs::regex};
use crate::{flink::configuration::flatten, json::Lenient, text::one_line};

const HIDDEN: &str = "******";
/// A shorter value would be found inside ordinary words.
const MIN_LENGTH: usize = 4;
const MAX_LINE: usize = 700;

/// Flink's `SENSITIVE_KEYS`, which cover those of the rule `config/secret`, and a few more.
const TELLING: &str = r"passw(?:or)?d|passphrase|pwd|secret|token|credentials?|jaas\.config|basic.auth|auth.params|http.headers|(?:api|access|account|private|service).?key";

static NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i){TELLING}")));

/// In each, the first group is the value.
static SHAPES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"://([^/\s]+)@".into(),
        r#"://[^\s?]+\?([^\s"'`]*(?i:sig|key|token|secret|passw|credential|auth)[^\s"'`]*)"#.into(),
        r"(?:Bearer|Authorization: Basic) ([\w+/=.~-]+)".into(),
        format!(r#"(?i)(?:{TELLING})(?:key|[._-][\w.-]*)?\\?["']?(?: ?= ?|: ?)(\\?"[^"]*"|'[^']*'|[^\s,;&]+)"#),
    ]
    .map(|pattern: String| regex(&pattern))
});

#[derive(Default)]
pub struct Mask {
    values: BTreeSet<String>,
}

impl Mask {
    pub fn of(evidence: &Evidence) -> Self {
        let mut mask = Self::default();
        for resource in evidence.resources() {
            mask.learn(&resource["spec"]);
            // The pods may still run an earlier spec.
            for field in ["lastReconciledSpec", "lastStableSpec"] {
                let stored = resource.at("status.reconciliationStatus")[field].as_str();
                mask.learn(
                    &stored
                        .and_then(|text| serde_json::from_str(text).ok())
                        .unwrap_or_default(),
                );
            }
        }
        for pod in &evidence.pods {
            mask.learn(&pod["spec"]);
        }
        mask
    }

    /// `text` on one line of bounded length. It is cut last, so that no part of a value is left.
    pub fn line(&self, text: &str) -> String {
        let shaped = SHAPES.iter().flat_map(|shape| shape.captures_iter(text));
        let mut ranges: Vec<_> = shaped.filter_map(|all| Some(all.get(1)?.range())).collect();
        for value in &self.values {
            ranges.extend(
                text.match_indices(value)
                    .map(|(start, _)| start..start + value.len()),
            );
        }
        ranges.sort_by_key(|range| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        for range in ranges {
            if range.start >= done {
                masked.extend([&text[done..range.start], HIDDEN]);
            }
            done = done.max(range.end);
        }
        one_line(&(masked + &text[done..]), MAX_LINE)
    }

    fn learn(&mut self, value: &Value) {
        for (key, option) in flatten(&value["flinkConfiguration"]) {
            self.learn_pair(&key, &option);
        }
        for variable in value["env"].items() {
            self.learn_pair(
                variable.name(),
                &variable["value"].text().unwrap_or_default(),
            );
        }
        let mut flag = "";
        for argument in value["args"].items().iter().filter_map(Value::as_str) {
            self.learn_pair(flag, argument);
            flag = if argument.starts_with('-') && !argument.contains('=') {
                argument
            } else {
                ""
            };
        }
        for inner in value.entries().map(|(_, inner)| inner).chain(value.items()) {
            self.learn(inner);
        }
    }

    fn learn_pair(&mut self, name: &str, value: &str) {
        let inner = SHAPES.iter().flat_map(|shape| shape.captures_iter(value));
        let mut secrets: Vec<_> = inner.filter_map(|all| Some(all.get(1)?.as_str())).collect();
        if NAME.is_match(name) {
            secrets.extend(value.lines());
        }
        let bare = secrets
            .into_iter()
            .map(|secret| secret.trim().trim_matches(['"', '\'']));
        let telling = bare
            .filter(|secret| secret.len() >= MIN_LENGTH && !matches!(*secret, "true" | "false"));
        self.values.extend(telling.map(str::to_owned));
    }
}
