//! Labels, annotations and finalizers. An annotation's value may be a secret, and is never quoted.

use super::{
    field::Field,
    syntax::{ANNOTATION_KEY, LABEL_VALUE, QUALIFIED_NAME, Syntax},
};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

pub fn check(metadata: &Field<'_>) {
    check_labels(&metadata.get("labels"));
    let annotations = metadata.get("annotations");
    check_annotations(&annotations);
    check_deletion_cost(&annotations.get(DELETION_COST).on_some_releases());
    for finalizer in metadata.get("finalizers").items() {
        finalizer.must_be(&QUALIFIED_NAME);
        if let Some(name) = finalizer.text()
            && !name.contains('/')
            && !STANDARD_FINALIZERS.contains(&&*name)
        {
            finalizer.refuse_value("has no domain", "Add a prefix such as `example.org/`.");
        }
    }
}

pub fn check_labels(labels: &Field<'_>) {
    for (key, label) in labels.fields() {
        check_key(key, &label, &QUALIFIED_NAME);
        label.must_be(&LABEL_VALUE);
    }
}

pub fn check_annotations(annotations: &Field<'_>) {
    let mut bytes = 0;
    for (key, annotation) in annotations.fields() {
        check_key(key, &annotation, &ANNOTATION_KEY);
        bytes += key.len() + annotation.text().map_or(0, |value| value.len());
    }
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.refuse(
            format_args!("holds {bytes} bytes, which is more than {MAX_ANNOTATION_BYTES}"),
            "Move large values to a ConfigMap.",
        );
    }
}

fn check_key(key: &str, entry: &Field<'_>, syntax: &Syntax) {
    if !syntax.accepts(key) {
        entry.refuse("has an invalid key", syntax.fix);
    }
}

fn check_deletion_cost(cost: &Field<'_>) {
    if let Some(text) = cost.text()
        && text != "0"
        && (text.starts_with(['+', '0']) || text.parse::<i32>().is_err())
    {
        cost.refuse(
            "is not a 32-bit integer",
            "Write a whole number with no `+` and no leading zero.",
        );
    }
}
