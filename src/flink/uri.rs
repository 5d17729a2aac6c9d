//! The URIs of jars and state folders.

/// A URI's scheme, in lower case.
pub fn scheme(uri: &str) -> Option<String> {
    let (scheme, _) = uri.split_once(':')?;
    let is_valid =
        scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && scheme.chars().all(is_scheme_character);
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
