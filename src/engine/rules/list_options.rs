//! The options whose value is a list or a map, and whose entries Flink writes into a pod.
//!
//! A password in such a value may be split among several entries, and a message about the pod sees
//! only one of them.

use crate::{
    flink::EffectiveSpec,
    kubernetes::Name,
    path::{FieldPath, Step},
    text::hide_quotations,
};

/// The key of each such option has one of these.
const WORDS: [&str; 7] = [
    "annotations",
    "external-resource",
    "labels",
    "node-selector",
    "secretKeyRef",
    "secrets",
    "tolerations",
];

/// No label's value may be longer, so a name within this length is never refused as one.
const MAX_NAME: usize = 63;

/// The message of a fault at `path`. If that is such an option, it quotes only names and absolute
/// paths in lower case, and nothing from a value that has the marks of a URL or an assignment.
pub fn discreet(spec: &EffectiveSpec, path: &FieldPath, message: &str) -> String {
    let Some(value) = value_at(spec, path) else {
        return message.into();
    };
    let is_only_entries = !value.contains(['@', '=', '?']);
    let is_name = |text: &str| text.len() <= MAX_NAME && Name::new(text).is_some();
    hide_quotations(message, |quotation| {
        is_only_entries
            && match quotation.strip_prefix('/') {
                Some(path) => path.split('/').all(is_name),
                None => is_name(quotation),
            }
    })
}

fn value_at<'a>(spec: &'a EffectiveSpec, path: &FieldPath) -> Option<&'a str> {
    let Some(Step::Key(key)) = path.steps().last() else {
        return None;
    };
    if WORDS.iter().any(|word| key.contains(word)) && *path == spec.option_path(key) {
        spec.conf.get(key)
    } else {
        None
    }
}
