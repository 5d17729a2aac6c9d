//! Tells the API server from other callers, by a secret in the path that it posts to.
//!
//! The API server sends a webhook no credentials, and the path is all that we can make it send. The
//! secret is a digest of the serving key and the hour, so every replica works out the same one and
//! nothing more is stored. It changes each hour because the API server quotes the path to whoever
//! made a request that failed.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, SystemTime},
};

use sha2::{Digest, Sha256};

use super::POLL;
use crate::webhook::admit::Route;

const PERIOD: Duration = Duration::from_hours(1);
/// How long a replica lets the others learn a new secret, before it has the API server use it.
pub const SETTLE: Duration = POLL.saturating_mul(5);
/// How long a replaced path stays trusted, for an API server that has not yet seen the change.
pub const OVERLAP: Duration = Duration::from_mins(1);
const SECRET_BYTES: usize = 16;

/// What one replica knows of the paths.
#[derive(Default)]
pub struct Paths {
    secrets: Option<Secrets>,
    /// When each path was last seen in a webhook configuration.
    seen: HashMap<String, SystemTime>,
}

struct Secrets {
    current: String,
    /// The next hour's, which a replica whose clock is ahead already uses.
    next: String,
    since: SystemTime,
}

impl Paths {
    /// Notes the paths that the webhook configurations have now.
    pub fn see(&mut self, paths: impl IntoIterator<Item = String>, now: SystemTime) {
        self.seen.retain(|_, seen| now <= *seen + OVERLAP);
        self.seen.extend(paths.into_iter().map(|path| (path, now)));
    }

    /// Works out the secrets from the key that the replicas share.
    pub fn derive(&mut self, key: &[u8], now: SystemTime) {
        let current = secret(key, now);
        if self
            .secrets
            .as_ref()
            .is_none_or(|old| old.current != current)
        {
            self.secrets = Some(Secrets {
                current,
                next: secret(key, now + PERIOD),
                since: now,
            });
        }
    }

    /// The paths that the API server may be calling. A plain `/validate` is among them only if
    /// someone has put it in a webhook configuration.
    pub fn trusted(&self) -> HashSet<String> {
        let secrets = self
            .secrets
            .iter()
            .flat_map(|own| [&own.current, &own.next]);
        let derived = secrets.flat_map(|secret| Route::BOTH.map(|route| path(route, secret)));
        derived.chain(self.seen.keys().cloned()).collect()
    }

    /// The path to give a webhook that has the path `found`, if that has to change. One that we did
    /// not write stays, since whoever applied it would only put it back.
    pub fn correction(&self, route: Route, found: Option<&str>, now: SystemTime) -> Option<String> {
        let secrets = self.secrets.as_ref()?;
        let is_due = match found.map(secret_in) {
            None => true,
            Some(None) => false,
            Some(Some(old)) => {
                old != secrets.current && old != secrets.next && now >= secrets.since + SETTLE
            }
        };
        is_due.then(|| path(route, &secrets.current))
    }
}

fn secret(key: &[u8], time: SystemTime) -> String {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    let period = since_epoch.unwrap_or_default().as_secs() / PERIOD.as_secs();
    let digest = Sha256::new()
        .chain_update(key)
        .chain_update(period.to_be_bytes())
        .finalize();
    hex::encode(&digest[..SECRET_BYTES])
}

fn path(route: Route, secret: &str) -> String {
    format!("/{}/{secret}", route.as_str())
}

fn secret_in(path: &str) -> Option<&str> {
    let (_, last) = path.rsplit_once('/')?;
    let is_secret = hex::decode(last).is_ok_and(|bytes| bytes.len() == SECRET_BYTES);
    is_secret.then_some(last)
}
