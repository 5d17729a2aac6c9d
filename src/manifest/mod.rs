//! Reads manifests as kubectl does.
//!
//! [`files`] finds them, leaving out what [`exclude`], [`kinds`] and [`unrendered`] say. This module
//! cuts them into documents and objects. [`events`], [`tree`] and [`scalar`] read kubectl's dialect
//! of YAML, and [`lines`] finds a field's place in the text.

#[cfg(test)]
mod conformance;
pub mod encoding;
mod events;
mod exclude;
pub mod files;
pub mod kinds;
pub mod lines;
mod scalar;
mod tree;
pub mod unrendered;

use std::{fmt, iter};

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

/// What is wrong at a byte of a document.
#[derive(Debug)]
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
        }
    }
}

/// Cuts a file at its `---` lines, or between JSON values, so that a broken document spoils no
/// other.
pub fn documents(text: &str) -> impl Iterator<Item = Document<'_>> {
    let (mut rest, mut line) = (text, 1);
    let mut is_json = text.trim_start().starts_with('{');
    let pieces = iter::from_fn(move || {
        let json_end = is_json.then(|| end_of_json(rest)).flatten();
        is_json = json_end.is_some();
        let (text, after) = rest.split_at(json_end.unwrap_or_else(|| end_of_yaml(rest)));
        let piece = Document {
            text,
            first_line: line,
        };
        (rest, line) = (after, line + count_lines(text));
        (!text.is_empty()).then_some(piece)
    });
    pieces
        .map(Document::without_separator)
        .filter(|document| !document.text.trim_ascii().is_empty())
}

fn count_lines(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
}

fn end_of_json(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

fn end_of_yaml(text: &str) -> usize {
    // A directive belongs to the document that its separator opens.
    let is_after_directive = |at: &usize| {
        text[..*at]
            .lines()
            .next_back()
            .is_some_and(|line| line.starts_with("%YAML"))
    };
    memmem::find_iter(text.as_bytes(), "\n---")
        .map(|at| at + 1)
        .find(|at| !is_after_directive(at))
        .unwrap_or(text.len())
}

impl<'a> Document<'a> {
    /// A `---` with more than a comment after it stays, to be reported.
    fn without_separator(mut self) -> Self {
        let (first, rest) = self.text.split_once('\n').unwrap_or((self.text, ""));
        let after_dashes = first.strip_prefix("---").map(str::trim);
        if after_dashes.is_some_and(|after| after.is_empty() || after.starts_with('#')) {
            (self.text, self.first_line) = (rest, self.first_line + 1);
        }
        // Each of several files that were joined may have brought its byte order mark.
        self.text = self.text.trim_start_matches('\u{feff}');
        self
    }

    /// The template that `helm template` says this was rendered from.
    pub fn helm_source(self) -> Option<&'a str> {
        let source = self.text.lines().next()?.strip_prefix("# Source: ")?;
        Some(source.trim()).filter(|source| !source.is_empty())
    }

    /// The document's objects: itself, or the items of a list.
    pub fn manifests(self) -> Result<Vec<Manifest>, yaml::Error> {
        let root = self.value().map_err(|Fault { offset, message }| {
            // A fault at the very end belongs to the last line.
            let text = self.text.trim_end();
            let before = &text[..text.floor_char_boundary(offset)];
            yaml::Error {
                line: self.first_line + count_lines(before),
                message,
            }
        })?;
        let mut manifests = Vec::new();
        unpack(FieldPath::default(), root, &mut manifests);
        Ok(manifests)
    }

    fn value(self) -> Result<Value, Fault> {
        if self.text.starts_with("---") {
            return Err(Fault::new(
                0,
                "only a comment may follow `---`; move the rest to the next line",
            ));
        }
        if self.may_be_json()
            && let Ok(mut value) = serde_json::from_str(self.text)
        {
            scalar::round_trip_numbers(&mut value);
            return Ok(value);
        }
        tree::parse(self.text)?.to_value()
    }

    fn may_be_json(self) -> bool {
        self.text.trim_start().starts_with('{')
            && bounds::check(self.text) != Err(bounds::Exceeded::Depth)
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
        // A later operator may add kinds, but each will be a word in ASCII.
        let is_no_kind = group == GROUP && (kind.is_empty() || !kind.is_ascii());
        let usual = is_no_kind.then_some(Kind::Deployment.name());
        match nearest(kind, Kind::ALL.map(Kind::name)).or(usual) {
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
