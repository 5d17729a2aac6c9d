//! Reads manifests as kubectl does: [`files`] finds them, this module cuts them into documents and
//! objects, and [`lines`] finds a field's place in the text.

pub mod files;
pub mod lines;

use std::fmt;

use memchr::{memchr_iter, memmem};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{
    flink::{API_VERSION, GROUP, Kind},
    json::bounds,
    path::FieldPath,
    text::{Quoted, nearest},
    yaml,
};

/// One YAML document or JSON value of a file.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    pub text: &'a str,
    pub first_line: usize,
}

/// An object, and where it is in its document.
pub struct Manifest {
    pub path: FieldPath,
    pub object: Value,
}

/// Something that could not be read, and where it is.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Problem {
    place: String,
    cause: String,
}

impl Problem {
    pub fn new(place: &str, cause: impl fmt::Display) -> Self {
        Self {
            place: place.into(),
            cause: cause.to_string(),
        }
    }

    pub fn at_line(file: &str, line: usize, cause: impl fmt::Display) -> Self {
        Self::new(&format!("{file}: line {line}"), cause)
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "there is no kind {} in {}; write `{meant}` and `{API_VERSION}`",
    Quoted(kind),
    Quoted(api_version)
)]
pub struct Misspelt {
    api_version: String,
    kind: String,
    meant: &'static str,
}

/// Cuts a file at its `---` lines, or between JSON values, so that a broken document spoils no
/// other.
pub fn documents(text: &str) -> impl Iterator<Item = Document<'_>> {
    let (mut rest, mut line) = (text, 1);
    let mut is_json = text.trim_start().starts_with('{');
    std::iter::from_fn(move || {
        let json_end = is_json.then(|| end_of_json(rest)).flatten();
        is_json = json_end.is_some();
        let (text, after) = rest.split_at(json_end.unwrap_or_else(|| end_of_yaml(rest)));
        let document = Document {
            text,
            first_line: line,
        };
        (rest, line) = (after, line + memchr_iter(b'\n', text.as_bytes()).count());
        (!text.is_empty()).then_some(document)
    })
}

fn end_of_json(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

fn end_of_yaml(text: &str) -> usize {
    let is_separator = |at: &usize| {
        text[at + 3..]
            .chars()
            .next()
            .is_none_or(char::is_whitespace)
    };
    // A directive belongs to the document that its separator opens.
    let is_after_directive = |at: &usize| {
        text[..*at]
            .lines()
            .next_back()
            .is_some_and(|line| line.starts_with("%YAML"))
    };
    let separators = memmem::find_iter(text.as_bytes(), "\n---")
        .map(|at| at + 1)
        .filter(is_separator);
    separators
        .into_iter()
        .find(|at| !is_after_directive(at))
        .unwrap_or(text.len())
}

impl Document<'_> {
    /// Whether the document may hold an object of one of `kinds`, which saves parsing most that do
    /// not.
    ///
    /// It looks for the kind's name, or that of its list, as the value of a key `kind`.
    pub fn may_hold(self, kinds: &[&str]) -> bool {
        memmem::find_iter(self.text.as_bytes(), "kind").any(|at| {
            let after_key =
                self.text[at + "kind".len()..].trim_start_matches(['"', '\'', ' ', '\t']);
            let Some(value) = after_key.strip_prefix(':') else {
                return false;
            };
            let value = value.trim_start().trim_start_matches(['"', '\'']);
            let word = value
                .split(|c: char| !c.is_ascii_alphanumeric())
                .next()
                .unwrap_or_default();
            // What starts with no letter is an alias, a tag or a block, which could be any kind.
            word.is_empty() || kinds.contains(&word.trim_end_matches("List"))
        })
    }

    /// The document's objects: itself, or the items of a list.
    pub fn manifests(self) -> Result<Vec<Manifest>, yaml::Error> {
        let is_json = self.text.trim_start().starts_with('{');
        let json = (is_json && bounds::check(self.text) != Err(bounds::Exceeded::Depth))
            .then(|| serde_json::from_str(self.text).ok());
        let root = json.flatten().map_or_else(|| yaml::parse(self.text), Ok);
        let root = root.map_err(|error| yaml::Error {
            line: error.line + self.first_line - 1,
            ..error
        })?;
        let mut manifests = Vec::new();
        unpack(FieldPath::default(), root, &mut manifests);
        Ok(manifests)
    }
}

fn unpack(path: FieldPath, mut object: Value, manifests: &mut Vec<Manifest>) {
    let item_kind = object["kind"]
        .as_str()
        .and_then(|kind| kind.strip_suffix("List"))
        .map(String::from);
    match (
        item_kind,
        object
            .get_mut("items")
            .and_then(Value::as_array_mut)
            .map(std::mem::take),
    ) {
        (Some(kind), Some(items)) => {
            for (index, mut item) in items.into_iter().enumerate() {
                // The items of a typed list, such as a RoleList, may leave out what it says for
                // them.
                if let Some(item) = item.as_object_mut().filter(|_| !kind.is_empty()) {
                    item.entry("kind").or_insert(kind.as_str().into());
                    item.entry("apiVersion")
                        .or_insert(object["apiVersion"].clone());
                }
                unpack(path.field("items").index(index), item, manifests);
            }
        }
        _ if object.is_object() => manifests.push(Manifest { path, object }),
        _ => {}
    }
}

impl Manifest {
    pub fn kind(&self) -> Option<Kind> {
        Kind::of(&self.object)
    }

    /// Fails if this is none of the operator's kinds, although it was plainly meant to be one.
    pub fn check_spelling(&self) -> Result<(), Misspelt> {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|field| self.object[field].as_str().unwrap_or_default());
        let group = api_version.split('/').next().unwrap_or_default();
        let is_meant_for_flink = api_version.is_empty() || nearest(group, [GROUP]).is_some();
        match nearest(kind, Kind::ALL.map(Kind::name)) {
            Some(meant) if is_meant_for_flink && self.kind().is_none() => Err(Misspelt {
                api_version: api_version.into(),
                kind: kind.into(),
                meant,
            }),
            _ => Ok(()),
        }
    }

    pub fn name(&self) -> &str {
        let metadata = &self.object["metadata"];
        metadata["name"]
            .as_str()
            .or(metadata["generateName"].as_str())
            .unwrap_or_default()
    }

    /// The object's namespace, or `default` if it names none.
    pub fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        self.object["metadata"]["namespace"]
            .as_str()
            .filter(|own| !own.is_empty())
            .unwrap_or(default)
    }
}
