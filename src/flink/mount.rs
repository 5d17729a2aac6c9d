//! Which of a container's mounts a path lies on.

use std::path::Path;

use serde_json::Value;

use super::pod::Pod;
use crate::json::Lenient;

/// The innermost of the container's mounts that holds `path`.
pub fn holding<'a>(container: &'a Value, path: &str) -> Option<&'a Value> {
    let mounts = container["volumeMounts"].items().iter();
    mounts
        .filter(|mount| is_within(path, place(mount)))
        .max_by_key(|mount| place(mount).len())
}

pub fn place(mount: &Value) -> &str {
    mount["mountPath"].as_str().unwrap_or_default()
}

/// Whether Flink's container gets `path` from a volume, and not from its image.
pub fn is_mounted(pod: &Pod, path: &str) -> bool {
    holding(pod.main_container(), path).is_some()
}

/// Whether `path` is the absolute `directory`, or lies below it.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory.starts_with('/') && Path::new(path).starts_with(directory)
}
