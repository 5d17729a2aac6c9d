//! Which redirects are followed.

use reqwest::StatusCode;
use url::Url;

use super::{Failure, http::origin};
use crate::installer::download::Checksum;

pub fn is_redirect(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301..=303 | 307 | 308)
}

/// Where a redirect from `from` leads.
///
/// Only a pin allows a step down to plain HTTP: a repository's checksum could be swapped along with
/// the jar.
pub fn follow(from: &Url, location: Option<&str>, checksum: &Checksum) -> Result<Url, Failure> {
    let refuse = |problem| Failure::Redirect {
        origin: origin(from),
        problem,
    };
    let to = location
        .and_then(|text| from.join(text).ok())
        .ok_or_else(|| refuse("to no valid URL"))?;
    let pinned = matches!(checksum, Checksum::Sha256(_));
    match (from.scheme(), to.scheme()) {
        ("https", "http") if !pinned => Err(Failure::Downgrade {
            origin: origin(from),
        }),
        (_, "http" | "https") => Ok(to),
        _ => Err(refuse("to a URL that is neither https nor http")),
    }
}
