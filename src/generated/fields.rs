//! `src/engine/rules/fields.txt`: the field names of the newest CRDs, with each distinct set of fields written once.

use harness::{files_in, read, upstream};
use serde_json::Value;

use crate::json::Lenient;

#[test]
fn the_field_names_are_current() {
    let Some(crds) = upstream("crds/1.15.0") else { return };
    let mut types = Vec::new();
    for crd in files_in(crds).into_iter().flat_map(read) {
        let (kind, schema) =
            (crd.at("spec.names.kind"), crd.at("spec.versions")[0].at("schema.openAPIV3Schema"));
        let spec = add_type("spec", schema.at("properties.spec"), &mut types).unwrap();
        types.push((kind.as_str().unwrap().into(), format!("apiVersion kind metadata spec={spec} status")));
    }
    let lines = types.iter().flat_map(|(name, fields)| [name, ": ", fields, "\n"]);
    super::keep_current("src/engine/rules/fields.txt", |_| lines.collect());
}

/// Returns the name of the type of a field, or of its items. None if any key is allowed there.
fn add_type(field: &str, schema: &Value, types: &mut Vec<(String, String)>) -> Option<String> {
    let schema = schema.get("items").unwrap_or(schema);
    let properties =
        schema.get("properties").filter(|_| schema["x-kubernetes-preserve-unknown-fields"] != true)?;
    let fields = properties.entries().map(|(name, schema)| match add_type(name, schema, types) {
        Some(below) => format!("{name}={below}"),
        None => name.into(),
    });
    let fields = Some(fields.collect::<Vec<_>>().join(" ")).filter(|fields| !fields.is_empty())?;
    if let Some((name, _)) = types.iter().find(|(_, known)| *known == fields) {
        return Some(name.clone());
    }
    let namesakes = types.iter().filter(|(name, _)| name.trim_end_matches('\'') == field).count();
    let name = format!("{field}{}", "'".repeat(namesakes));
    types.push((name.clone(), fields));
    Some(name)
}
