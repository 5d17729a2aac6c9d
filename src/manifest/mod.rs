//! Reads manifests as kubectl does: [`files`] finds them, this module cuts them into documents and objects, and
//! [`lines`] finds a field's place in the text.

pub mod files;
pub mod lines;

use memchr::{memchr_iter, memmem};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{
    finding::{Quoted, nearest},
    flink::{API_VERSION, GROUP, Kind},
    json::bounds,
    path::FieldPath,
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

/// Cuts a file at its `---` lines, or between JSON values, so that a broken document spoils no other.
pub fn documents(text: &str) -> impl Iterator<Item = Document<'_>> {
    let (mut rest, mut line) = (text, 1);
    let mut is_json = text.trim_start().starts_with('{');
    std::iter::from_fn(move || {
        let json_end = is_json.then(|| end_of_json(rest)).flatten();
        is_json = json_end.is_some();
        let (text, after) = rest.split_at(json_end.unwrap_or_else(|| end_of_yaml(rest)));
        let document = Document { text, first_line: line };
        (rest, line) = (after, line + memchr_iter(b'\n', text.as_bytes()).count());
        (!text.is_empty()).then_some(document)
    })
}

fn end_of_json(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

fn end_of_yaml(text: &str) -> usize {
    let is_separator = |at: &usize| text[at + 3..].chars().next().is_none_or(char::is_whitespace);
    // A directive belongs to the document that its separator opens.
    let is_after_directive =
        |at: &usize| text[..*at].lines().next_back().is_some_and(|line| line.starts_with("%YAML"));
    let separators = memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1).filter(is_separator);
    separators.into_iter().find(|at| !is_after_directive(at)).unwrap_or(text.len())
}

impl Document<'_> {
    /// The document's objects: itself, or the items of a list.
    pub fn manifests(self) -> Result<Vec<Manifest>, yaml::Error> {
        let is_json = self.text.trim_start().starts_with('{');
        let json = (is_json && bounds::check(self.text) != Err(bounds::Exceeded::Depth))
            .then(|| serde_json::from_str(self.text).ok());
        let root = json.flatten().map_or_else(|| yaml::parse(self.text), Ok);
        let root = root.map_err(|error| yaml::Error { line: error.line + self.first_line - 1, ..error })?;
        let mut manifests = Vec::new();
        unpack(FieldPath::default(), root, &mut manifests);
        Ok(manifests)
    }
}

fn unpack(path: FieldPath, mut object: Value, manifests: &mut Vec<Manifest>) {
    let item_kind = object["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(String::from);
    match (item_kind, object.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take)) {
        (Some(kind), Some(items)) => {
            for (index, mut item) in items.into_iter().enumerate() {
                // The items of a typed list, such as a RoleList, may leave out what it says for them.
                if let Some(item) = item.as_object_mut().filter(|_| !kind.is_empty()) {
                    item.entry("kind").or_insert(kind.as_str().into());
                    item.entry("apiVersion").or_insert(object["apiVersion"].clone());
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

    /// Why this is none of the operator's kinds, if it was plainly meant to be one.
    pub fn misspelling(&self) -> Option<String> {
        let [version, kind] =
            ["apiVersion", "kind"].map(|field| self.object[field].as_str().unwrap_or_default());
        let meant = nearest(kind, Kind::ALL.map(Kind::name))?;
        let group = version.split('/').next().unwrap_or_default();
        let is_ours = version.is_empty() || nearest(group, [GROUP]).is_some();
        (is_ours && self.kind().is_none()).then(|| {
            format!(
                "there is no kind {} in {}; write `{meant}` and `{API_VERSION}`",
                Quoted(kind),
                Quoted(version)
            )
        })
    }

    pub fn name(&self) -> &str {
        let metadata = &self.object["metadata"];
        metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or_default()
    }

    /// The object's namespace, or `default` if it names none.
    pub fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        self.object["metadata"]["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(default)
    }
}
