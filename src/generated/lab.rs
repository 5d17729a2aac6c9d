//! `src/flink/crds.txt`: the fields and types of each release's CRDs, with each distinct type
//! written once.
//!
//! A release that has a directory in `$UPSTREAM_DATA/crds` is read from there, and the others are
//! kept as they are.

use std::collections::BTreeMap;

use harness::{files_in, read, upstream};
use serde_json::{Map, Value, json};

use crate::{
    flink::{
        Kind,
        crd::{Crds, Type},
    },
    json::Lenient,
};

#[test]
fn the_crds_are_current() {
    let root = upstream("crds");
    let mut releases: BTreeMap<u32, Map<String, Value>> = BTreeMap::new();
    for crds in Crds::all() {
        let kinds = Kind::ALL
            .into_iter()
            .filter_map(|kind| Some((kind.name().into(), embedded(crds.spec(kind)?))));
        releases.insert(crds.minor, kinds.collect());
    }
    for directory in files_in(root) {
        let minor = directory
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .split('.')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        let kinds = files_in(&directory).into_iter().flat_map(read).map(|crd| {
            let spec = crd.at("spec.versions")[0].at("schema.openAPIV3Schema.properties.spec");
            (
                crd.at("spec.names.kind").as_str().unwrap().into(),
                published(spec),
            )
        });
        releases.insert(minor, kinds.collect());
    }

    let mut lines = Lines::default();
    for (minor, kinds) in releases {
        let kinds = lines.fields(&kinds);
        lines.0.push((format!("1.{minor}"), kinds));
    }
    let text = lines
        .0
        .iter()
        .flat_map(|(name, fields)| [name, ": ", fields, "\n"]);
    super::keep_current("src/flink/crds.txt", |_| text.collect());
}

/// A type as a tree: the text of a scalar or an enum, `{"list": ITEM}`, `{"map": VALUE}` or
/// `{"fields": {…}}`.
fn embedded(own: Type) -> Value {
    match own {
        Type::Any => json!("any"),
        Type::String => json!("string"),
        Type::Integer => json!("integer"),
        Type::Number => json!("number"),
        Type::Boolean => json!("boolean"),
        Type::Quantity => json!("quantity"),
        Type::OneOf(values) => json!(values),
        Type::List(item) => node("list", embedded(Type::of(item))),
        Type::Map(value) => node("map", embedded(Type::of(value))),
        Type::Object(fields) => node(
            "fields",
            fields
                .iter()
                .map(|(name, text)| (*name, embedded(Type::of(text))))
                .collect(),
        ),
    }
}

/// The same tree, from a CRD's schema.
fn published(schema: &Value) -> Value {
    if schema["x-kubernetes-preserve-unknown-fields"] == true {
        return if schema["type"] == "object" {
            node("map", json!("any"))
        } else {
            json!("any")
        };
    }
    if schema["x-kubernetes-int-or-string"] == true {
        return json!("quantity");
    }
    if let Some(values) = schema["enum"].as_array() {
        return json!(
            values
                .iter()
                .map(|value| value.as_str().unwrap())
                .collect::<Vec<_>>()
                .join("|")
        );
    }
    match schema["type"].as_str().unwrap() {
        "array" => node("list", published(&schema["items"])),
        "object" if schema["properties"].entries().next().is_some() => node(
            "fields",
            schema["properties"]
                .entries()
                .map(|(name, own)| (name, published(own)))
                .collect(),
        ),
        "object" => node(
            "map",
            schema
                .get("additionalProperties")
                .map_or(json!("any"), published),
        ),
        scalar => json!(scalar),
    }
}

fn node(form: &str, inner: Value) -> Value {
    Value::from_iter([(form, inner)])
}

/// Each type's name and fields.
#[derive(Default)]
struct Lines(Vec<(String, String)>);

impl Lines {
    fn fields(&mut self, fields: &Map<String, Value>) -> String {
        let sorted: BTreeMap<_, _> = fields.iter().collect();
        let words = sorted
            .into_iter()
            .map(|(name, tree)| match self.text(name, tree) {
                text if text == "string" => name.clone(),
                text => format!("{name}={text}"),
            });
        words.collect::<Vec<_>>().join(" ")
    }

    /// A new type is named after the first field that has it.
    fn text(&mut self, field: &str, tree: &Value) -> String {
        let fields = match tree.entries().next() {
            None => return tree.as_str().unwrap().into(),
            Some(("list", item)) => return format!("[{}]", self.text(field, item)),
            Some(("map", value)) => return format!("{{{}}}", self.text(field, value)),
            Some((_, fields)) => self.fields(fields.as_object().unwrap()),
        };
        if let Some((name, _)) = self.0.iter().find(|(_, known)| *known == fields) {
            return name.clone();
        }
        let namesakes = self
            .0
            .iter()
            .filter(|(name, _)| name.split('.').next() == Some(field))
            .count();
        let name = format!("{field}.{}", namesakes + 1);
        self.0.push((name.clone(), fields));
        name
    }
}
