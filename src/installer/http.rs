//! One GET, through its redirects, with reqwest's errors turned into ones that are safe to print.

use std::{error::Error, io, iter, time::Duration};

use bytes::Bytes;
use reqwest::{
    Client, Response, StatusCode,
    header::{AUTHORIZATION, HeaderValue, LOCATION, RETRY_AFTER},
};
use url::Url;

use super::{Failure, Limits, redirect, trust};
use crate::installer::download::Download;

const MAX_REDIRECTS: usize = 10;

/// Builds the client. It takes its proxies from the environment.
pub fn client(limits: Limits) -> Result<Client, Failure> {
    Client::builder()
        .tls_backend_preconfigured(
            trust::config().map_err(|error| Failure::Client(error.to_string()))?,
        )
        .user_agent(concat!(
            env!("CARGO_PKG_NAME"),
            "/",
            env!("CARGO_PKG_VERSION")
        ))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(limits.connect)
        .read_timeout(limits.stall)
        .build()
        .map_err(|error| Failure::Client(root_cause(&error.without_url())))
}

/// Where one plugin's files come from.
pub struct Fetcher<'a> {
    pub client: &'a Client,
    pub download: &'a Download,
    /// Sent to the origin of the download's own URL, and to no other.
    pub authorization: Option<HeaderValue>,
}

/// The body of a 200 answer.
pub struct Body(Response);

impl Fetcher<'_> {
    pub async fn get(&self, mut url: Url) -> Result<Body, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client.get(url.clone());
            if let Some(authorization) = &self.authorization
                && url.origin() == self.download.url.origin()
            {
                request = request.header(AUTHORIZATION, authorization);
            }
            let response = request.send().await.map_err(|error| explain(error, &url))?;
            let header = |name| str::from_utf8(response.headers().get(name)?.as_bytes()).ok();
            match response.status() {
                StatusCode::OK => return Ok(Body(response)),
                StatusCode::PROXY_AUTHENTICATION_REQUIRED => return Err(Failure::ProxyCredentials),
                status if redirect::is_redirect(status) => {
                    url = redirect::follow(&url, header(LOCATION), &self.download.checksum)?;
                }
                status => {
                    let seconds = header(RETRY_AFTER).and_then(|value| value.parse().ok());
                    let retry_after = seconds.map(Duration::from_secs);
                    return Err(Failure::Status {
                        origin: origin(&url),
                        status,
                        retry_after,
                    });
                }
            }
        }
        Err(Failure::Redirect {
            origin: origin(&url),
            problem: "too many times",
        })
    }
}

impl Body {
    pub fn length(&self) -> Option<u64> {
        self.0.content_length()
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        self.0
            .chunk()
            .await
            .map_err(|error| explain(error, self.0.url()))
    }
}

/// The scheme, host and port, which hold no secret.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn explain(error: reqwest::Error, url: &Url) -> Failure {
    let error = error.without_url();
    let origin = origin(url);
    if let Some(rustls::Error::InvalidCertificate(cause)) =
        causes(&error).find_map(|e| e.downcast_ref())
    {
        return Failure::Certificate {
            origin,
            cause: trust::describe(cause),
        };
    }
    match (error.is_timeout(), error.is_connect()) {
        (true, true) => Failure::Connection {
            origin,
            cause: "timed out".into(),
        },
        (true, false) => Failure::Stalled { origin },
        (false, _) => match root_cause(&error) {
            // hyper-util does not export the type of this error.
            cause if cause.ends_with("proxy authorization required") => Failure::ProxyCredentials,
            cause => Failure::Connection { origin, cause },
        },
    }
}

fn root_cause(error: &reqwest::Error) -> String {
    causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// An error and its sources, including those that an `io::Error` wraps, which its `source` skips.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    })
}
