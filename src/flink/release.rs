//! The operator's releases, and one table of what changed in each.

use std::{fmt, str::FromStr};

/// A span of operator releases, by their minor versions: 1.6.1 is 6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Releases {
    first: u32,
    last: u32,
}

pub const ALL: Releases = since(0);
/// What an operator of unstated version may be. Nothing is known of the releases before these.
pub const UNKNOWN: Releases = since(4);

// How it reads a spec.
pub const MERGES_LISTS_BY_NAME: Releases = since(5);
pub const HAS_SCOPED_DEFAULTS: Releases = since(6);
pub const READS_MEMORY_AS_QUANTITY: Releases = since(7);
pub const REDEPLOYS_FROM_SAVEPOINT: Releases = since(8);
pub const HAS_DEFAULTS_FOR_VERSION_RANGES: Releases = since(11);
pub const KNOWS_NEW_DIRECTORY_OPTIONS: Releases = since(11);
pub const HAS_BLUE_GREEN: Releases = since(13);

// What its validator refuses.
pub const REFUSES_SUSPENDED_START: Releases = until(6);
pub const REFUSES_LAST_STATE_WITHOUT_HA: Releases = until(9);
pub const CHECKS_MAX_CHECKPOINT_AGE: Releases = since(5);
pub const REFUSES_FLINK_BEFORE_1_15: Releases = since(7);
pub const CHECKS_AUTOSCALER: Releases = since(7);
pub const CHECKS_EXCLUDED_PERIODS: Releases = since(8);
pub const CHECKS_UTILIZATION_RANGE: Releases = since(11);
pub const CHECKS_SCALABILITY_COEFFICIENT: Releases = since(12);
pub const CHECKS_JAR_URI: Releases = since(15);

// Which API calls it makes.
pub const UPDATES_STATUS: Releases = since(3);
pub const DELETES_HA_DATA_BY_LABEL: Releases = since(3);
pub const ONLY_UPDATES_LEASES: Releases = until(4);
pub const PATCHES_LEASES: Releases = since(5);
pub const PATCHES_AND_UPDATES_LEASES: Releases = since(6);
pub const OWNS_THE_DEPLOYMENT: Releases = since(5);
pub const SCALES_BY_PATCH: Releases = until(5);
pub const SCALES_BY_SUBRESOURCE: Releases = since(6);
pub const READS_AUTOSCALER_STATE: Releases = since(7);
pub const FAILS_WITHOUT_AUTOSCALER_STATE: Releases = Releases { first: 7, last: 7 };
pub const POLLS_FOR_SHUTDOWN: Releases = until(7);
pub const SHUTS_DOWN_IN_ORDER: Releases = since(8);
pub const AUTOSCALES_SESSION_JOBS: Releases = since(8);
pub const FINDS_THE_OWNER_OF_AN_INGRESS: Releases = until(12);
pub const FAILS_WITHOUT_EVENTS: Releases = until(8);
pub const HAS_SNAPSHOT_RESOURCES: Releases = since(10);
pub const LISTS_EVENTS: Releases = since(12);
pub const PATCHES_FINALIZERS: Releases = since(13);
pub const WATCHES_INGRESSES: Releases = since(13);
pub const ALWAYS_WATCHES_BLUE_GREEN: Releases = since(14);
pub const SWITCHES_INGRESSES: Releases = since(15);

/// The releases whose CRDs have a `flinkVersion`.
pub fn knowing(major: u32, minor: u32) -> Releases {
    since(match (major, minor) {
        (1, 18) => 6,
        (1, 19) => 7,
        (1, 20) => 10,
        (2, 0) => 11,
        (2, 1 | 2) => 13,
        (2.., _) => 15,
        _ => 0,
    })
}

const fn since(first: u32) -> Releases {
    Releases { first, last: u32::MAX }
}

const fn until(last: u32) -> Releases {
    Releases { first: 0, last }
}

impl Releases {
    /// Whether each of these releases has a behaviour.
    pub fn all(self, behaviour: Self) -> bool {
        behaviour.first <= self.first && self.last <= behaviour.last
    }

    /// Whether any of these releases has a behaviour.
    pub fn any(self, behaviour: Self) -> bool {
        self.first <= behaviour.last && behaviour.first <= self.last
    }

    /// Those that also have a behaviour. If none has it, these stay as they are, since they were stated.
    pub fn narrowed(self, behaviour: Self) -> Self {
        if !self.any(behaviour) {
            return self;
        }
        Self { first: self.first.max(behaviour.first), last: self.last.min(behaviour.last) }
    }

    /// The shortest span that holds both.
    pub fn or(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not an operator version such as 1.15.0")]
pub struct InvalidVersion;

impl FromStr for Releases {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        minor.map(|minor| Self { first: minor, last: minor }).ok_or(InvalidVersion)
    }
}

impl TryFrom<String> for Releases {
    type Error = InvalidVersion;

    fn try_from(text: String) -> Result<Self, InvalidVersion> {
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
