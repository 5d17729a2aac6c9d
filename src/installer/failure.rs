//! Why a plugin is not installed, and whether another try may help.
//!
//! `kubectl describe pod` shows only the last 2 KiB of the log, so each message is one short line:
//! the cause, then what to do. A variant holds at most a URL's origin, since the rest may carry a
//! token.

use std::{io, path::PathBuf, time::Duration};

use humantime::format_duration;
use reqwest::StatusCode;

use super::{
    digest::{Algorithm, Digest},
    trust::BUNDLE_VARIABLE,
};
use crate::installer::download::Invalid;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}. Correct the plugin's entry.")]
    Invalid(#[from] Invalid),
    #[error("an earlier download has the same name. Rename one of them.")]
    Duplicate,
    #[error(
        "the Secret at {dir} {problem}. Give it the key `token`, or `username` and `password`."
    )]
    Secret { dir: PathBuf, problem: String },
    #[error("cannot set up the HTTP client: {0}. Check the proxy and certificate settings.")]
    Client(String),

    #[error(
        "the connection to {origin} failed: {cause}. Check the URL, the proxy and any NetworkPolicy."
    )]
    Connection { origin: String, cause: String },
    #[error("{origin} stopped sending. Check the server, or raise --stall-timeout.")]
    Stalled { origin: String },
    #[error(
        "the certificate of {origin} is refused: {cause}. Renew it, or put its CA in {BUNDLE_VARIABLE}."
    )]
    Certificate { origin: String, cause: String },
    #[error("the proxy asks for credentials. Put valid ones in the proxy's URL.")]
    ProxyCredentials,
    #[error("{origin} answered {status}. {}", advice(*status))]
    Status {
        origin: String,
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    #[error("{origin} redirects {problem}. Use the jar's final URL.")]
    Redirect {
        origin: String,
        problem: &'static str,
    },
    #[error(
        "{origin} redirects to plain HTTP, where the jar could be swapped. Pin it with #sha256=."
    )]
    Downgrade { origin: String },
    #[error("not finished within {}. Use a closer mirror, or raise --timeout.", format_duration(*.0))]
    TimedOut(Duration),

    #[error("the file is larger than {0} bytes. Check the URL, or raise --max-bytes.")]
    TooLarge(u64),
    #[error(
        "the file is not a jar; it may be a login or error page. Use the URL of the jar itself."
    )]
    NotAJar,
    #[error("the jar is cut short. Check the server's copy.")]
    Truncated { length_known: bool },
    #[error("the jar's sha256 is {0}, not the pinned one. Check the URL and the pin.")]
    PinMismatch(Digest),
    #[error("the jar does not match the repository's .{0} file. Repair the repository's copy.")]
    PublishedMismatch(Algorithm),
    #[error(
        "the repository's .{0} file holds no checksum. Repair it, or pin the jar with #sha256=."
    )]
    MalformedChecksum(Algorithm),
    #[error(
        "the repository has no .sha512, .sha256 or .sha1 file for the jar. Pin it with #sha256=."
    )]
    NoChecksum,

    #[error(
        "cannot write the plugin directory: {0}. Check that its volume is writable and has room."
    )]
    Disk(#[from] io::Error),
}

impl Failure {
    /// Whether the same request may succeed later.
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Connection { .. } | Self::Stalled { .. } => true,
            Self::Status { status, .. } => is_transient(*status),
            // Without a length, a dropped connection can look like the end of the body.
            Self::Truncated { length_known } => !length_known,
            _ => false,
        }
    }

    /// How long the server asks to be left alone.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(
            status,
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
        )
}

fn advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "Check the URL and the plugin's authSecret."
        }
        StatusCode::NOT_FOUND | StatusCode::GONE => "Check the URL and the version.",
        StatusCode::TOO_MANY_REQUESTS => {
            "It limits downloads by address. Use a mirror, or a jar in the image's opt/."
        }
        _ if is_transient(status) => "Check the server, or use a mirror.",
        _ => "Check the URL.",
    }
}
