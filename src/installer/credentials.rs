//! Turns a mounted Secret into an `Authorization` header.

use std::{fs, io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::HeaderValue;

use super::Failure;

/// Reads the key `token` for a bearer token, else `username` and `password` for basic
/// authentication.
pub fn read(dir: &Path) -> Result<HeaderValue, Failure> {
    header(dir).map_err(|problem| Failure::Secret {
        dir: dir.to_owned(),
        problem,
    })
}

fn header(dir: &Path) -> Result<HeaderValue, String> {
    let text = if let Some(token) = key(dir, "token")? {
        if token.is_empty() {
            return Err("has an empty `token`".into());
        }
        format!("Bearer {token}")
    } else {
        let (username, password) = key(dir, "username")?
            .zip(key(dir, "password")?)
            .ok_or("holds no credentials")?;
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{username}:{password}"))
        )
    };
    let mut header =
        HeaderValue::try_from(text).map_err(|_| "has a control character in `token`")?;
    header.set_sensitive(true);
    Ok(header)
}

/// A key's value, without the newline that `echo` or an editor appends.
fn key(dir: &Path, key: &'static str) -> Result<Option<String>, String> {
    match fs::read_to_string(dir.join(key)) {
        Ok(value) => Ok(Some(value.trim_end_matches(['\r', '\n']).to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("has an unreadable `{key}`: {error}")),
    }
}
