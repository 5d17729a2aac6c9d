//! A pod's raw JSON as the checks read it. Whatever is missing, or under a value of the wrong
//! shape, reads as null.

use std::{fmt, iter};

use serde_json::Value;

use super::Violation;
use crate::{path::FieldPath, text::Quoted};

pub struct Pod<'a> {
    pub spec: PodPart<'a>,
    pub containers: Vec<PodPart<'a>>,
    pub annotations: &'a Value,
}

impl<'a> Pod<'a> {
    pub fn new(pod: &'a Value) -> Self {
        let lists = ["initContainers", "containers", "ephemeralContainers"];
        let spec = &pod["spec"];
        Self {
            spec: PodPart {
                value: spec,
                item: None,
            },
            containers: lists
                .into_iter()
                .flat_map(|list| subjects(spec, list))
                .collect(),
            annotations: &pod["metadata"]["annotations"],
        }
    }

    /// Everything that has a `securityContext`.
    pub fn spec_and_containers(&self) -> impl Iterator<Item = &PodPart<'a>> {
        iter::once(&self.spec).chain(&self.containers)
    }

    pub fn volumes(&self) -> impl Iterator<Item = PodPart<'a>> {
        subjects(self.spec.value, "volumes")
    }

    pub fn is_windows(&self) -> bool {
        self.spec.get("os.name") == "windows"
    }

    pub fn has_user_namespace(&self) -> bool {
        self.spec.get("hostUsers") == false
    }
}

fn subjects<'a>(spec: &'a Value, list: &'static str) -> impl Iterator<Item = PodPart<'a>> {
    let objects = items(&spec[list]).filter(|(_, value)| value.is_object());
    objects.map(move |(index, value)| PodPart {
        value,
        item: Some((list, index)),
    })
}

/// The items of a list, each with its index.
pub fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

/// What a message is about: the pod's spec, or one of its containers or volumes.
pub struct PodPart<'a> {
    value: &'a Value,
    /// The list in the spec that holds it, and its index there.
    item: Option<(&'static str, usize)>,
}

impl<'a> PodPart<'a> {
    /// The value below field names that are separated by dots.
    pub fn get(&self, fields: &str) -> &'a Value {
        fields
            .split('.')
            .fold(self.value, |value, field| &value[field])
    }

    /// The text of a field, unless it is empty.
    pub fn text(&self, fields: &str) -> Option<&'a str> {
        self.get(fields).as_str().filter(|text| !text.is_empty())
    }

    pub fn path(&self, fields: &'static str) -> FieldPath {
        let spec = FieldPath::of("spec");
        match self.item {
            Some((list, index)) => spec.field(list).index(index).field(fields),
            None => spec.field(fields),
        }
    }

    /// The key of the annotation that held its seccomp profile before there was a field.
    pub fn seccomp_annotation(&self) -> String {
        match self.item {
            Some(_) => {
                format!(
                    "container.seccomp.security.alpha.kubernetes.io/{}",
                    self.text("name").unwrap_or("")
                )
            }
            None => "seccomp.security.alpha.kubernetes.io/pod".into(),
        }
    }

    /// A violation at one of its fields. `predicate` completes a clause that starts with its name.
    pub fn violation(&self, fields: &'static str, predicate: &str, fix: &str) -> Violation {
        self.violation_at(self.path(fields), predicate, fix)
    }

    pub fn violation_at(&self, path: FieldPath, predicate: &str, fix: &str) -> Violation {
        Violation {
            path,
            message: format!("{self} {predicate}"),
            fix: fix.into(),
        }
    }
}

impl fmt::Display for PodPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((list, _)) = self.item else {
            return f.write_str("the pod");
        };
        let kind = if list == "volumes" {
            "volume"
        } else {
            "container"
        };
        match self.text("name") {
            Some(name) => write!(f, "{kind} {}", Quoted(name)),
            None => write!(f, "a {kind} with no name"),
        }
    }
}
