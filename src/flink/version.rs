//! Versions of Flink.

use std::fmt;

/// A `flinkVersion`, such as `v1_20`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlinkVersion(pub u32, pub u32);

impl FlinkVersion {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.strip_prefix('v')?.split_once('_')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    /// The version that a text such as `1.20.3` or `v1.20` was meant to be.
    pub fn guess(text: &str) -> Option<Self> {
        let mut numbers = text
            .trim_start_matches(['v', 'V'])
            .split(['.', '_', '-'])
            .map(str::parse);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

impl fmt::Display for FlinkVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}_{}", self.0, self.1)
    }
}
