//! Versions of Flink, and releases of its operator.

use std::{fmt, str::FromStr};

/// A `flinkVersion`, such as `v1_20`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlinkVersion(pub u32, pub u32);

impl FlinkVersion {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.strip_prefix('v')?.split_once('_')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    /// The minor version of the first operator release that knows this version.
    pub fn first_release(self) -> u32 {
        match self {
            Self(1, 18) => 6,
            Self(1, 19) => 7,
            Self(1, 20) => 10,
            Self(2, 0) => 11,
            Self(2, 1 | 2) => 13,
            Self(2.., _) => 15,
            _ => 0,
        }
    }
}

impl fmt::Display for FlinkVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}_{}", self.0, self.1)
    }
}

/// A span of operator releases, by their minor versions: 1.6.1 is 6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Releases {
    pub first: u32,
    pub last: u32,
}

impl Releases {
    pub const ALL: Self = Self { first: 0, last: u32::MAX };
    /// What an operator of unstated version may be. The rules were read from 1.4 on.
    pub const UNKNOWN: Self = Self { first: 4, last: u32::MAX };

    pub fn is_known(self) -> bool {
        self.first == self.last
    }

    pub fn covers(self, other: Self) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

impl FromStr for Releases {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        minor.map(|minor| Self { first: minor, last: minor }).ok_or("not an operator version such as 1.15.0")
    }
}

impl TryFrom<String> for Releases {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.first, self.last) {
            (first, last) if first == last => write!(f, "1.{first}"),
            (first, u32::MAX) => write!(f, "1.{first} and later"),
            (0, last) => write!(f, "1.{last} and earlier"),
            (first, last) => write!(f, "1.{first} to 1.{last}"),
        }
    }
}
