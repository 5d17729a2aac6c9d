//! Names of Kubernetes objects.

use std::fmt;

use smol_str::SmolStr;

/// A DNS subdomain, which is safe in an API path and as a command's argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Name(SmolStr);

impl Name {
    pub fn new(text: &str) -> Option<Self> {
        let is_label = |label: &str| {
            label
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
                && !(label.is_empty() || label.starts_with('-') || label.ends_with('-'))
        };
        (text.len() <= 253 && text.split('.').all(is_label)).then(|| Self(text.into()))
    }

    /// A name that is written in this program.
    pub const fn fixed(text: &'static str) -> Self {
        Self(SmolStr::new_static(text))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a Kubernetes name: lower-case letters, digits, `-` and `.`")]
pub struct InvalidName;

impl std::str::FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::new(text).ok_or(InvalidName)
    }
}

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
