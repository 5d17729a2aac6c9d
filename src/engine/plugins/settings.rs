//! The `plugins` part of the configuration.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use url::Url;

use crate::{
    flink::size,
    installer::download::{Checksum, Invalid, PluginName, Sha256, parse_url},
    kubernetes::Name,
};

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// Unset, Maven Central.
    pub maven_repository: Option<WebUrl>,
    pub maven_auth_secret: Option<Name>,
    /// Unset, any URL may be named in an annotation.
    pub allowed_urls: Option<Vec<WebUrl>>,
    pub catalog: BTreeMap<PluginName, Entry>,
    /// PEM certificates that downloads trust besides the public roots.
    pub ca_bundle: Option<String>,
    pub proxy: Option<Proxy>,
    pub max_size: Option<Size>,
    pub timeout: Option<Interval>,
    pub stall_timeout: Option<Interval>,
}

impl Settings {
    /// The downloads that anyone on the network's path could read or replace.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self
            .maven_repository
            .as_ref()
            .is_some_and(|repository| repository.0.scheme() == "http")
        {
            let credentials = if self.maven_auth_secret.is_some() {
                ", and its credentials are sent unencrypted"
            } else {
                ""
            };
            warnings.push(format!(
                "`plugins.mavenRepository` is plain HTTP, so nothing vouches for its jars{credentials}"
            ));
        }
        for (name, entry) in &self.catalog {
            if entry.url.scheme() == "http" && entry.auth_secret.is_some() {
                warnings.push(format!(
                    "`plugins.catalog.{name}` is plain HTTP, so its credentials are sent unencrypted"
                ));
            }
        }
        warnings
    }
}

/// An http or https URL that holds no credentials.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct WebUrl(pub Url);

impl TryFrom<String> for WebUrl {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        parse_url(&text).map(Self)
    }
}

impl WebUrl {
    /// Whether `url` is on this scheme, host and port, at or below these whole path segments.
    pub fn contains(&self, url: &Url) -> bool {
        let Some(below) = url.path().strip_prefix(self.0.path().trim_end_matches('/')) else {
            return false;
        };
        // A server may decode these, and so leave the directory.
        let escapes = ["%2f", "%5c", "/..", "/%2e", "/.%2e"]
            .iter()
            .any(|odd| below.to_lowercase().contains(odd));
        url.origin() == self.0.origin()
            && (below.is_empty() || below.starts_with('/'))
            && (!escapes || self.0.path() == "/")
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "UncheckedEntry"))]
#[serde(try_from = "UncheckedEntry")]
pub struct Entry {
    pub url: Url,
    pub checksum: Checksum,
    /// A Secret in the pod's namespace, with `token`, or with `username` and `password`.
    pub auth_secret: Option<Name>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct UncheckedEntry {
    url: WebUrl,
    sha256: Option<Sha256>,
    auth_secret: Option<Name>,
}

impl TryFrom<UncheckedEntry> for Entry {
    type Error = Invalid;

    fn try_from(
        UncheckedEntry {
            url: WebUrl(url),
            sha256,
            auth_secret,
        }: UncheckedEntry,
    ) -> Result<Self, Invalid> {
        if url.scheme() == "http" && sha256.is_none() {
            return Err(Invalid::Unverified);
        }
        Ok(Self {
            url,
            checksum: sha256.map_or(Checksum::None, Checksum::Sha256),
            auth_secret,
        })
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Proxy {
    pub url: WebUrl,
    #[serde(default)]
    pub no_proxy: String,
}

/// A Kubernetes quantity of bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Size {
    pub text: String,
    pub bytes: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("not a size such as 512Mi")]
pub struct InvalidSize;

impl TryFrom<String> for Size {
    type Error = InvalidSize;

    fn try_from(text: String) -> Result<Self, InvalidSize> {
        let is_plain = text
            .trim_end_matches('i')
            .trim_end_matches(['K', 'k', 'M', 'G', 'T'])
            .parse::<f64>()
            .is_ok();
        match size::quantity(&text) {
            Some(bytes @ 1..) if is_plain => Ok(Self { text, bytes }),
            _ => Err(InvalidSize),
        }
    }
}

/// A positive duration such as `2s` or `10m`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Interval(pub Duration);

#[derive(Debug, thiserror::Error)]
#[error("not a duration from 10ms to 24h, such as 2s")]
pub struct InvalidInterval;

impl TryFrom<String> for Interval {
    type Error = InvalidInterval;

    fn try_from(text: String) -> Result<Self, InvalidInterval> {
        let allowed = Duration::from_millis(10)..=Duration::from_hours(24);
        match humantime::parse_duration(&text) {
            Ok(duration) if allowed.contains(&duration) => Ok(Self(duration)),
            _ => Err(InvalidInterval),
        }
    }
}
