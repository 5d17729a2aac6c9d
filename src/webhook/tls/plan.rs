//! What a replica does next about the shared certificates, as a pure function of what it sees.
//!
//! A CA is replaced in three steps, so that no replica is ever untrusted:
//!
//! | Step | Trusted | Signs | Taken |
//! |---|---|---|---|
//! | Announce | old, new | old | with a third of the old one's life left, or on request |
//! | Switch | old, new | new | once every webhook has trusted both for `--ca-settle` |
//! | Retire | new | new | `--ca-overlap` later, when every replica has long had the new certificate |
//!
//! Each replica times these waits itself, so clocks need not agree, and a restart only makes a wait
//! longer.

use std::time::{Duration, SystemTime};

use super::{
    POLL,
    material::{Material, Rotation},
    pair::{self, Flaw, Pair},
};

/// How long a replica that holds nothing lets the others restore a lost Secret.
pub const RESTORE_GRACE: Duration = POLL.saturating_mul(3);

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Timing {
    /// With --tls-secret: how long a serving certificate is valid. It is renewed with a third left
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "90d")]
    pub certificate_lifetime: Duration,

    /// With --tls-secret: how long a CA is valid. It is rotated with a third left
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10y")]
    pub ca_lifetime: Duration,

    /// With --tls-secret: how long a new CA is trusted before it signs
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "1m")]
    pub ca_settle: Duration,

    /// With --tls-secret: how long the old CA stays trusted after that
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "1h")]
    pub ca_overlap: Duration,
}

impl Timing {
    pub fn leaves_time_to_rotate(&self) -> bool {
        self.ca_settle.saturating_add(self.ca_overlap) <= self.ca_lifetime / 3
    }
}

/// Anything shorter could pass between two polls of another replica.
fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_secs(10)..=Duration::from_hours(100 * 366 * 24);
    allowed
        .contains(&duration)
        .then_some(duration)
        .ok_or_else(|| "it must be from 10s to 100y".into())
}

/// What a user asks for with the Secret's `flink-admission/rotate` annotation.
#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    Certificate,
    Ca,
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// What the Secret holds, unless it is empty or corrupt.
    pub stored: Option<&'a Material>,
    /// What it held when this replica last found it sound.
    pub held: Option<&'a Material>,
    pub request: Option<Request>,
    /// The `caBundle` of each webhook that is registered.
    pub bundles: &'a [Vec<u8>],
    /// For how long this replica has seen the same CAs in `stored`, and the same `bundles`.
    pub unchanged_for: Duration,
    pub now: SystemTime,
}

/// The three parts do not depend on each other, so one that keeps failing does not block the rest.
#[derive(Default)]
pub struct Plan<'a> {
    pub serve: Option<&'a Pair>,
    /// The `caBundle` to give the webhooks that have another.
    pub publish: Option<Vec<u8>>,
    pub change: Option<Change<'a>>,
}

/// A change to the Secret.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// Starts afresh. Whoever serves under the bundle that is `in_force` stays trusted for the
    /// overlap.
    Generate {
        in_force: Option<&'a [u8]>,
    },
    Restore(&'a Material),
    Renew(&'a Material),
    Announce(&'a Material),
    Switch {
        from: &'a Pair,
        to: &'a Pair,
    },
    Retire(&'a Material),
}

pub fn plan<'a>(situation: &Situation<'a>, host: &str, timing: &Timing) -> Plan<'a> {
    let &Situation {
        stored,
        held,
        request,
        bundles,
        unchanged_for,
        now,
    } = situation;
    let is_alive = |material: &&Material| now < material.ca.not_after();

    let Some(material) = stored.filter(is_alive) else {
        let in_force = bundles
            .iter()
            .map(Vec::as_slice)
            .find(|bundle| pair::certificates(bundle).is_ok());
        let change = match held.filter(is_alive) {
            Some(held) => Some(Change::Restore(held)),
            None if in_force.is_some() && unchanged_for < RESTORE_GRACE => None,
            None => Some(Change::Generate { in_force }),
        };
        return Plan {
            change,
            ..Plan::default()
        };
    };

    let Material {
        ca,
        serving,
        rotation,
    } = material;
    let bundle = material.bundle();
    let is_published = bundles.iter().all(|found| *found == bundle);
    let has_waited = |wait| is_published && unchanged_for >= wait;
    let is_sound = serving.is_accepted(ca.certificate_pem(), host, now);
    let is_trusted = is_sound
        && bundles
            .iter()
            .all(|found| serving.is_accepted(found, host, now));

    // A request for a new CA during a rotation stays on the Secret until that one is over.
    let change = match rotation {
        Rotation::Next(next) if has_waited(timing.ca_settle) => {
            Some(Change::Switch { from: ca, to: next })
        }
        Rotation::Previous(_) if has_waited(timing.ca_overlap) => Some(Change::Retire(material)),
        _ if !is_sound || serving.is_due(now) || request == Some(Request::Certificate) => {
            Some(Change::Renew(material))
        }
        Rotation::Idle if ca.is_due(now) || request == Some(Request::Ca) => {
            Some(Change::Announce(material))
        }
        _ => None,
    };
    Plan {
        serve: is_trusted.then_some(serving),
        publish: (!is_published).then_some(bundle),
        change,
    }
}

impl Change<'_> {
    /// What the Secret holds afterwards.
    pub fn apply(self, host: &str, timing: &Timing, now: SystemTime) -> Result<Material, Flaw> {
        let new_ca = || Pair::new_ca(now, timing.ca_lifetime);
        let signed_by = |ca: Pair, rotation| {
            Ok(Material {
                serving: ca.issue(host, now, timing.certificate_lifetime)?,
                ca,
                rotation,
            })
        };
        let previous = |pem: &[u8]| Rotation::Previous(pem.to_vec());
        match self {
            Self::Generate { in_force } => {
                signed_by(new_ca()?, in_force.map_or(Rotation::Idle, previous))
            }
            Self::Restore(held) => Ok(held.clone()),
            Self::Renew(old) => signed_by(old.ca.clone(), old.rotation.clone()),
            Self::Announce(old) => Ok(Material {
                rotation: Rotation::Next(new_ca()?),
                ..old.clone()
            }),
            Self::Switch { from, to } => signed_by(to.clone(), previous(from.certificate_pem())),
            Self::Retire(old) => Ok(Material {
                rotation: Rotation::Idle,
                ..old.clone()
            }),
        }
    }

    pub fn fulfils(self, request: Request) -> bool {
        matches!(
            (self, request),
            (Self::Generate { .. }, _)
                | (Self::Renew(_) | Self::Switch { .. }, Request::Certificate)
                | (Self::Announce(_), Request::Ca)
        )
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Generate { .. } => "created a CA and a certificate",
            Self::Restore(_) => "restored the certificates",
            Self::Renew(_) => "renewed the certificate",
            Self::Announce(_) => "announced the next CA",
            Self::Switch { .. } => "switched to the next CA",
            Self::Retire(_) => "retired the previous CA",
        }
    }
}
