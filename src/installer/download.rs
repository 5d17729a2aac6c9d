//! One download, as the server hands it to `install-plugins`: `NAME=URL[#sha256=HEX|#maven]`.

use std::{fmt, str::FromStr};

use url::Url;

/// A jar to fetch into the plugin directory `name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    pub name: PluginName,
    pub url: Url,
    pub checksum: Checksum,
}

/// What a download is checked against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checksum {
    /// Nothing but TLS vouches for the jar.
    None,
    Sha256(Sha256),
    /// The checksum file that a Maven repository keeps beside the jar.
    Maven,
}

/// Why a download is refused. No variant holds a URL, which may carry a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("its name is not one plain directory name: up to 128 letters, digits, `.`, `_` or `-`")]
    Name,
    #[error("its URL does not parse: {0}")]
    Url(#[from] url::ParseError),
    #[error("its URL is neither https nor http")]
    Scheme,
    #[error("its URL holds credentials, which every reader of the pod would see")]
    Credentials,
    #[error("its checksum is not `sha256=` and 64 hexadecimal digits")]
    Checksum,
    #[error("it is fetched over plain HTTP, which needs a SHA-256")]
    Unverified,
}

/// A name that is safe as one path segment, and in a shell pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct PluginName(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Sha256(pub [u8; 32]);

impl Download {
    pub fn new(name: PluginName, url: Url, checksum: Checksum) -> Result<Self, Invalid> {
        if url.scheme() == "http" && checksum == Checksum::None {
            return Err(Invalid::Unverified);
        }
        Ok(Self {
            name,
            url,
            checksum,
        })
    }
}

/// Parses a URL that may be written into a pod.
pub fn parse_url(text: &str) -> Result<Url, Invalid> {
    let mut url = Url::parse(text)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Invalid::Scheme);
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Invalid::Credentials);
    }
    url.set_fragment(None);
    Ok(url)
}

/// Parses the `sha256=HEX` that follows a `#`.
pub fn parse_pin(fragment: &str) -> Result<Sha256, Invalid> {
    fragment
        .strip_prefix("sha256=")
        .ok_or(Invalid::Checksum)?
        .parse()
}

impl FromStr for Download {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, source) = text.split_once('=').ok_or(Invalid::Name)?;
        let (url, checksum) = match source.split_once('#') {
            None => (source, Checksum::None),
            Some((url, "maven")) => (url, Checksum::Maven),
            Some((url, pin)) => (url, Checksum::Sha256(parse_pin(pin)?)),
        };
        Self::new(name.parse()?, parse_url(url)?, checksum)
    }
}

impl fmt::Display for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.url)?;
        match &self.checksum {
            Checksum::None => Ok(()),
            Checksum::Sha256(digest) => write!(f, "#sha256={}", hex::encode(digest.0)),
            Checksum::Maven => f.write_str("#maven"),
        }
    }
}

impl PluginName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PluginName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let plain = text.len() <= 128
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b));
        if plain {
            Ok(Self(text.to_owned()))
        } else {
            Err(Invalid::Name)
        }
    }
}

impl TryFrom<String> for PluginName {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for PluginName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Sha256 {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        hex::FromHex::from_hex(text)
            .map(Self)
            .map_err(|_| Invalid::Checksum)
    }
}

impl TryFrom<String> for Sha256 {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}
