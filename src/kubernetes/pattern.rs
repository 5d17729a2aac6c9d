//! A pattern for the names of namespaces.

use globset::{Glob, GlobMatcher};

/// A name, or a glob such as `team-*`, `lab-?` or `{dev,test}-*`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Pattern {
    Name(String),
    Glob(GlobMatcher),
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(own) => own == name,
            Self::Glob(glob) => glob.is_match(name),
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['*', '?', '[', '{']) {
            Ok(Self::Glob(Glob::new(&text)?.compile_matcher()))
        } else {
            Ok(Self::Name(text))
        }
    }
}
