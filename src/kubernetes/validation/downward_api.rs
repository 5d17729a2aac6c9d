//! `fieldRef` and `resourceFieldRef`, in an environment variable or a volume.

use super::{
    field::Field,
    syntax::{ANNOTATION_KEY, QUALIFIED_NAME},
};
use crate::kubernetes::quantity::Quantity;

const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.podIP",
    "status.podIPs",
];

const VOLUME_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];

const RESOURCES: &[&str] = &[
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
];

const CPU_DIVISORS: &[&str] = &["1", "1m"];
const BYTE_DIVISORS: &[&str] = &[
    "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
];

pub fn check_env_field(selector: &Field<'_>) {
    let path = field_path(selector);
    match path.text().as_deref() {
        // The old name of `spec.nodeName`.
        Some("spec.host") => {}
        Some("status.hostIPs") => path.needs_release(29),
        _ => check_field_path(&path, ENV_FIELDS),
    }
}

/// An item of a `downwardAPI` volume.
pub fn check_file(file: &Field<'_>) {
    match file.exactly_one_of(&["fieldRef", "resourceFieldRef"]) {
        Some(("fieldRef", selector)) => check_field_path(&field_path(&selector), VOLUME_FIELDS),
        Some((_, selector)) => {
            selector.get("containerName").required();
            check_resource(&selector);
        }
        None => {}
    }
}

fn field_path<'a>(selector: &'a Field<'a>) -> Field<'a> {
    let version = selector.get("apiVersion").optional();
    version.must_be_one_of(&["v1"]);
    selector.get("fieldPath").required()
}

fn check_field_path(path: &Field<'_>, fields: &[&str]) {
    let text = path.text().unwrap_or_default();
    let subscripted = text.strip_suffix("']").and_then(|t| t.split_once("['"));
    let (key, syntax) = match subscripted {
        Some(("metadata.labels", key)) => (key, &QUALIFIED_NAME),
        Some(("metadata.annotations", key)) => (key, &ANNOTATION_KEY),
        _ => return path.must_be_one_of(fields),
    };
    if !syntax.accepts(key) {
        path.refuse_value("has an invalid key", syntax.fix);
    }
}

pub fn check_resource(selector: &Field<'_>) {
    let resource = selector.get("resource").required();
    let name = selector.text_of("resource");
    if name.starts_with("requests.hugepages-") || name.starts_with("limits.hugepages-") {
        resource.needs_release(22);
    } else {
        resource.must_be_one_of(RESOURCES);
    }
    let allowed = match name.split_once('.') {
        Some((_, "cpu")) => CPU_DIVISORS,
        _ => BYTE_DIVISORS,
    };
    check_divisor(&selector.get("divisor"), allowed);
}

/// The API server compares the canonical form, which keeps the kind of suffix: `1024Ki` is `1Mi`,
/// but `1048576` is not.
fn check_divisor(divisor: &Field<'_>, allowed: &[&str]) {
    let Some((amount, text)) = divisor.must_be_amount().zip(divisor.text()) else {
        return;
    };
    let is_binary = text.trim_end().ends_with('i');
    let matches =
        |form: &&str| Quantity::parse(form) == Some(amount) && (is_binary || !form.ends_with('i'));
    if amount != Quantity::ZERO && !allowed.iter().any(matches) {
        divisor.must_be_one_of(allowed);
    }
}
