//! Tells from a document's text what it is about. That saves parsing the rest of a repository, and
//! works on a document too broken to parse.

use std::io::{self, Read};

use memchr::memmem;
use serde::Deserialize;

use super::Document;
use crate::{
    flink::{GROUP, Kind},
    text::nearest,
};

/// The kinds that make up a cluster's state.
pub const STATE: [&str; 14] = [
    "Namespace",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "LimitRange",
    "ResourceQuota",
    "Node",
    "Secret",
    "ConfigMap",
    "PersistentVolumeClaim",
    "PriorityClass",
    "RuntimeClass",
];

/// Of those, the kinds without which a job could be denied or admitted by mistake.
pub const DECISIVE: &[&str] = STATE.split_at(8).0;

/// The most important thing that a text may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    #[default]
    Nothing,
    State,
    /// A Flink resource, however it is spelt, or an AdmissionReview.
    Flink,
}

impl Document<'_> {
    /// Goes by the document's own `kind`, and not by one that a CRD or a `values.yaml` mentions.
    pub fn holds(self) -> Holds {
        let is_content =
            |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let first = self.text.lines().find(is_content).unwrap_or_default();
        let start = first.trim_start();
        if starts_flow_map(start) || start.starts_with(['&', '!', '?']) || start.starts_with("---")
        {
            serde_json::from_str(self.text)
                .map_or_else(|_| mentioned(self.text), |head| Head::holds(&head))
        } else {
            in_block(self.text, first.len() - start.len())
        }
    }

    /// Whether an object of one of `kinds`, or their list, may be anywhere in the document.
    pub fn may_hold(self, kinds: &[&str]) -> bool {
        values(self.text, "kind")
            .any(|kind| kind.is_indirect() || kinds.contains(&kind.word().trim_end_matches("List")))
    }
}

/// What the text names anywhere.
pub fn mentioned(text: &str) -> Holds {
    let kinds = values(text, "kind").map(|kind| kind.as_kind());
    let groups = values(text, "apiVersion").map(|version| of_api_version(version.text));
    most(kinds.chain(groups))
}

/// Whether a file names anything that we read. It is never held as a whole.
pub fn is_mentioned_in(mut file: impl Read) -> io::Result<bool> {
    const CHUNK: u64 = 64 << 10;
    /// Enough for a key and its value to be in one chunk.
    const OVERLAP: usize = 512;
    let mut window = Vec::new();
    while file.by_ref().take(CHUNK).read_to_end(&mut window)? > 0 {
        // Without its zeros, the ASCII in UTF-16 is UTF-8.
        if window.contains(&0) {
            window.retain(|byte| *byte != 0);
        }
        if mentioned(&String::from_utf8_lossy(&window)) != Holds::Nothing {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(false)
}

fn starts_flow_map(line: &str) -> bool {
    line.starts_with('{') && !line.starts_with("{{")
}

/// For YAML in block style whose first key is at the column `margin`.
fn in_block(text: &str, margin: usize) -> Holds {
    let is_top = |value: &Value| {
        value
            .column
            .is_some_and(|column| column == 0 || column == margin)
    };
    let top = |key| values(text, key).filter(is_top);
    let group = top("apiVersion")
        .map(|version| of_api_version(version.text))
        .max();
    let kind = match top("kind").last() {
        Some(kind) if kind.word() == "List" => {
            let nested = || values(text, "kind").filter(|kind| !is_top(kind));
            let item_column = nested().filter_map(|kind| kind.column).min();
            let items = nested().filter(|kind| kind.column.is_none() || kind.column == item_column);
            most(items.map(|kind| kind.as_kind()))
        }
        Some(kind) => kind.as_kind(),
        None if group.is_some() || top("<<").next().is_some() => mentioned(text),
        // JSON under a line that does not belong there, such as a `//` comment.
        None if text.lines().any(starts_flow_map) => mentioned(text),
        None => Holds::Nothing,
    };
    kind.max(group.unwrap_or_default())
}

/// What says which object a JSON value is. All else in it is skipped, and costs no memory.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    api_version: String,
    kind: String,
    items: Vec<Self>,
}

impl Head {
    fn holds(&self) -> Holds {
        let own = of_kind(&self.kind).max(of_api_version(&self.api_version));
        if self.kind == "List" {
            most(self.items.iter().map(Self::holds))
        } else {
            own
        }
    }
}

fn most(all: impl Iterator<Item = Holds>) -> Holds {
    all.max().unwrap_or_default()
}

fn of_api_version(text: &str) -> Holds {
    if text.starts_with(GROUP) {
        Holds::Flink
    } else {
        Holds::Nothing
    }
}

fn of_kind(kind: &str) -> Holds {
    let kind = kind.strip_suffix("List").unwrap_or(kind);
    // No slip makes the name of a Flink kind this short, and most other kinds are.
    let is_flink = || kind.len() > 10 && nearest(kind, Kind::ALL.map(Kind::name)).is_some();
    if STATE.contains(&kind) {
        Holds::State
    } else if kind == "AdmissionReview" || is_flink() {
        Holds::Flink
    } else {
        Holds::Nothing
    }
}

/// What follows a key.
struct Value<'a> {
    /// From the value's first letter to the end of the document.
    text: &'a str,
    /// That of the key, if it is the first on its line.
    column: Option<usize>,
}

fn values<'a>(text: &'a str, key: &'static str) -> impl Iterator<Item = Value<'a>> {
    const QUOTES: [char; 2] = ['"', '\''];
    memmem::find_iter(text.as_bytes(), key).filter_map(move |at| {
        let before = text[..at].trim_end_matches(QUOTES);
        let after = text[at + key.len()..].trim_start_matches(['"', '\'', ' ', '\t']);
        let value = after
            .strip_prefix(':')?
            .trim_start()
            .trim_start_matches(QUOTES);
        let earlier = before.trim_end_matches([' ', '\t', '-']);
        let is_first = earlier.is_empty() || earlier.ends_with(['\n', '\r']);
        Some(Value {
            text: value,
            column: is_first.then_some(before.len() - earlier.len()),
        })
    })
}

impl Value<'_> {
    fn word(&self) -> &str {
        self.text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default()
    }

    /// An alias, an anchor, a tag, a block or a comment comes first, so it could be any word.
    fn is_indirect(&self) -> bool {
        self.text.starts_with(['*', '&', '!', '|', '>', '#'])
    }

    fn as_kind(&self) -> Holds {
        // A List within a List could hold anything too.
        if self.is_indirect() || self.word() == "List" {
            Holds::State
        } else {
            of_kind(self.word())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_known_by_its_own_kind() {
        use Holds::{Flink, Nothing, State};
        for (text, expected) in [
            ("# a\n\n  'kind' : \"FlinkDeployment\"", Flink),
            ("kind: Flinkdeployments", Flink),
            ("apiVersion: flink.apache.org/v1beta1\n kind: [", Flink),
            ("{{- if .Values.on }}\nkind: FlinkDeployment", Flink),
            ("<<: {kind: FlinkDeployment}", Flink),
            ("kind: List\nitems:\n- a: 1\n  kind: FlinkDeployment", Flink),
            ("kind: List\nitems: [{kind: Role}]", State),
            (r#"{"kind": "List", "items": [{"kind": "Role"}]}"#, State),
            (r#"{"kind": "Role", "#, State),
            ("// a\n{\n  \"kind\": \"Role\"\n}", State),
            ("kind: RoleList", State),
            ("a: &k Role\nkind: *k", State),
            (
                "kind: CustomResourceDefinition\nspec:\n  names:\n    kind: FlinkDeployment",
                Nothing,
            ),
            (
                "kind: List\nitems:\n- kind: Pod\n  owners:\n  - kind: Node",
                Nothing,
            ),
            ("job:\n  kind: FlinkDeployment", Nothing),
            ("- kind: Secret", Nothing),
            (r#"{"definitions": {"kind": "Secret"}}"#, Nothing),
            (r#"[{"kind": "Secret"}]"#, Nothing),
        ] {
            assert_eq!(
                Document {
                    text,
                    first_line: 1
                }
                .holds(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_kind_is_found_across_the_end_of_a_chunk() {
        for padding in (64 << 10) - 16..64 << 10 {
            let text = |kind| format!("{}kind: {kind}\n", "\n".repeat(padding));
            assert!(is_mentioned_in(text("Secret").as_bytes()).unwrap());
            assert!(!is_mentioned_in(text("Service").as_bytes()).unwrap());
        }
    }
}
