//! A container's `image`: `[host[:port]/]path[:tag][@digest]`, as the kubelet parses it.
//!
//! Where the kubelet's releases differ, this follows the newest, which accepts the most.

use super::{
    Area,
    field::Field,
    syntax::{is_host_name, is_lower, is_made_of, is_word},
};
use crate::text::quoted_image;

const MAX_PATH: usize = 255;
const MAX_TAG: usize = 128;

/// What a path of one part gains on Docker Hub.
const OFFICIAL_PREFIX: &str = "library/";

pub fn check(image: &Field<'_>) {
    let image = image.within(Area::MissingImage).optional();
    if let (false, Some(container)) = (image.is_set(), image.ancestors().next()) {
        let fix = "Give it an image.";
        image.report(None, &format_args!("{container} has no image"), &fix);
    }
    let Some(text) = image.text() else { return };
    let refuse = |area, predicate: &str, fix: &str| {
        let quoted = quoted_image(&text);
        image
            .within(area)
            .refuse(format_args!("is {quoted}, which {predicate}"), fix);
    };
    if text.trim().len() < text.len() {
        refuse(
            Area::Container,
            "has white space around it",
            "Remove the white space.",
        );
    } else if text
        .rsplit_once('@')
        .is_some_and(|(_, rest)| rest.contains('/'))
    {
        let fix = "Remove them, and name a Secret that holds them in `imagePullSecrets`.";
        refuse(
            Area::ImageReference,
            "has credentials before its registry",
            fix,
        );
    } else if let Some(fault) = image_fault(&text) {
        let fix = "Write a reference such as `registry.example.org/team/app:1.0`.";
        refuse(Area::ImageReference, fault, fix);
    }
}

pub fn check_pull_policy(policy: &Field<'_>) {
    let policy = policy.optional();
    policy.must_be_one_of(&["Always", "IfNotPresent", "Never"]);
}

/// Why the kubelet would answer `InvalidImageName`, as a predicate such as "has an empty tag".
pub fn image_fault(image: &str) -> Option<&'static str> {
    if is_hex(image, 64) {
        return Some("is an image ID and not a name");
    }
    let (rest, digest) = match image.split_once(['@']) {
        Some((rest, digest)) => (rest, Some(digest)),
        None => (image, None),
    };
    let (name, tag) = match rest.rsplit_once([':']) {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (rest, None),
    };
    name_fault(name)
        .or_else(|| tag_fault(tag?))
        .or_else(|| digest_fault(digest?))
}

fn name_fault(name: &str) -> Option<&'static str> {
    let (host, path) = match name.split_once(['/']) {
        Some((first, path)) if is_meant_as_host(first) => (first, path),
        _ => ("docker.io", name),
    };
    let is_official = matches!(host, "docker.io" | "index.docker.io") && !path.contains('/');
    let prefix = if is_official {
        OFFICIAL_PREFIX.len()
    } else if is_registry(host) {
        0
    } else if is_path_part(host) {
        // The grammar falls back to reading `my_host.example` as the start of the path.
        host.len() + 1
    } else if host.ends_with(':') && path.starts_with('/') {
        return Some("starts with a URL scheme");
    } else {
        return Some("has an invalid registry host");
    };
    if path.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Some("has upper-case letters in its repository name")
    } else if !path.split(['/']).all(is_path_part) {
        Some("has an invalid repository name")
    } else if prefix + path.len() > MAX_PATH {
        Some("has a repository name of more than 255 characters")
    } else {
        None
    }
}

fn is_meant_as_host(first: &str) -> bool {
    let marks_host = |byte: u8| matches!(byte, b'.' | b':' | b'A'..=b'Z');
    first == "localhost" || first.bytes().any(marks_host)
}

fn is_registry(text: &str) -> bool {
    let host = match text.rsplit_once([':']) {
        Some((host, port)) if is_made_of(port, u8::is_ascii_digit, b"") => host,
        _ => text,
    };
    match host.strip_prefix('[').and_then(|h| h.strip_suffix(']')) {
        Some(address) => is_made_of(address, u8::is_ascii_hexdigit, b":"),
        None => is_host_name(host),
    }
}

/// Runs of lower-case letters and digits, joined by `.`, `_`, `__` or any number of `-`.
fn is_path_part(part: &str) -> bool {
    let joins = |run: &[u8]| matches!(run, b"." | b"_" | b"__") || run.iter().all(|&b| b == b'-');
    is_word(part, is_lower, b"._-") && part.as_bytes().split(is_lower).all(joins)
}

fn tag_fault(tag: &str) -> Option<&'static str> {
    if tag.is_empty() {
        Some("has an empty tag")
    } else if !is_made_of(tag, u8::is_ascii_alphanumeric, b"_.-") || tag.starts_with(['.', '-']) {
        Some("has an invalid tag")
    } else if tag.len() > MAX_TAG {
        Some("has a tag of more than 128 characters")
    } else {
        None
    }
}

fn digest_fault(digest: &str) -> Option<&'static str> {
    let is_valid = match digest.split_once(':') {
        Some(("sha256", hex)) => is_hex(hex, 64),
        Some(("sha384", hex)) => is_hex(hex, 96),
        Some(("sha512", hex)) => is_hex(hex, 128),
        _ => false,
    };
    (!is_valid).then_some("has an invalid digest")
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && is_made_of(text, u8::is_ascii_digit, b"abcdef")
}
