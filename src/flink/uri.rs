//! The URIs of jars and state directories.

use std::net::{Ipv4Addr, Ipv6Addr};

/// A URI's scheme, in lower case.
pub fn scheme(uri: &str) -> Option<String> {
    let (scheme, _) = uri.split_once(':')?;
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(is_scheme_character);
    is_valid.then(|| scheme.to_ascii_lowercase())
}

pub fn is_scheme_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.')
}

/// The path of a `file:` URI.
pub fn local_path(uri: &str) -> Option<&str> {
    let rest = uri.strip_prefix("file:")?;
    Some(rest.strip_prefix("//").unwrap_or(rest))
}

/// Whether `java.net.URI` parses a text, which is far stricter than a browser.
pub fn is_java_uri(text: &str) -> bool {
    let is_illegal = |c: char| {
        c.is_control()
            || c.is_whitespace()
            || matches!(c, '"' | '<' | '>' | '\\' | '^' | '`' | '{' | '|' | '}')
    };
    let is_escape = |rest: &str| {
        rest.get(..2)
            .is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let (before_fragment, fragment) = text.split_once('#').unwrap_or((text, ""));
    let rest = scheme(text).and_then(|scheme| before_fragment.get(scheme.len() + 1..));
    let has_brackets_in_place = match rest {
        Some(opaque) if !opaque.starts_with('/') => true,
        _ => {
            let (authority, path) = authority_and_path(rest.unwrap_or(before_fragment));
            !path.contains(['[', ']'])
                && (!authority.contains(['[', ']']) || java_host(text).is_some())
        }
    };
    !text.contains(is_illegal)
        && text.split('%').skip(1).all(is_escape)
        && !fragment.contains('#')
        && !matches!(rest, Some("" | "//"))
        && has_brackets_in_place
}

/// The host that `java.net.URI` finds. It finds none in what is no DNS name or address, such as one
/// with `_`.
pub fn java_host(uri: &str) -> Option<&str> {
    let (authority, _) = authority_and_path(uri.split('#').next()?.split_once(':')?.1);
    let address = authority
        .split_once('@')
        .map_or(authority, |(_, address)| address);
    let (host, port) = address.split_at(
        address
            .find(']')
            .map(|end| end + 1)
            .or(address.find(':'))
            .unwrap_or(address.len()),
    );
    let is_port = |digits: &str| {
        digits.is_empty() || (!digits.starts_with(['+', '-']) && digits.parse::<i32>().is_ok())
    };
    let is_host = match host.strip_prefix('[') {
        Some(rest) => rest
            .strip_suffix(']')
            .is_some_and(|address| address.parse::<Ipv6Addr>().is_ok()),
        None => host.parse::<Ipv4Addr>().is_ok() || is_host_name(host),
    };
    (is_host && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))).then_some(host)
}

/// Splits what follows a scheme. The path ends before the query.
fn authority_and_path(rest: &str) -> (&str, &str) {
    let rest = rest.split('?').next().unwrap_or_default();
    rest.strip_prefix("//").map_or(("", rest), |rest| {
        rest.split_at(rest.find('/').unwrap_or(rest.len()))
    })
}

fn is_host_name(host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        let is_plain = label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    let is_one_label_or_ends_in_a_word = host
        .rsplit_once('.')
        .is_none_or(|(_, last)| last.starts_with(|c: char| c.is_ascii_alphabetic()));
    host.split('.').all(is_label) && is_one_label_or_ends_in_a_word
}
