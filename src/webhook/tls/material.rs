//! What the replicas share, and how the Secret stores it.
//!
//! The layout is a stored format: old and new releases read it side by side during an upgrade.
//!
//! | Key | Holds |
//! |---|---|
//! | `format` | `1`. A release leaves a Secret with a higher number alone. |
//! | `ca.crt`, `ca.key` | The CA that signs. |
//! | `tls.crt`, `tls.key` | The serving certificate. |
//! | `next-ca.crt`, `next-ca.key` | Early in a rotation: a CA that is trusted and does not sign yet. |
//! | `previous-ca.crt` | Late in a rotation: CAs that no longer sign and are still trusted. |
//!
//! Certificates are PEM, and keys PKCS #8 in PEM. Other keys of the Secret are kept as they are.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;

use super::pair::{self, Pair};

pub type Data = BTreeMap<String, ByteString>;

const FORMAT: u32 = 1;

#[derive(Clone, PartialEq)]
pub struct Material {
    pub ca: Pair,
    pub serving: Pair,
    pub rotation: Rotation,
}

#[derive(Clone, PartialEq)]
pub enum Rotation {
    Idle,
    Next(Pair),
    Previous(Vec<u8>),
}

/// The Secret was written by a later release, in this format.
#[derive(Debug, PartialEq)]
pub struct NewerFormat(pub u32);

impl Material {
    /// `None` if the Secret is empty or corrupt.
    pub fn read(data: &Data) -> Result<Option<Self>, NewerFormat> {
        match get(data, "format").and_then(|text| str::from_utf8(text).ok()?.trim().parse().ok()) {
            Some(FORMAT) => Ok(Self::parse(data)),
            Some(format) if format > FORMAT => Err(NewerFormat(format)),
            _ => Ok(None),
        }
    }

    fn parse(data: &Data) -> Option<Self> {
        let pair = |certificate, key| Pair::parse(get(data, certificate)?, get(data, key)?).ok();
        let ca = |certificate, key| pair(certificate, key).filter(Pair::can_issue);
        let rotation = match (get(data, "next-ca.crt"), get(data, "previous-ca.crt")) {
            (None, None) => Rotation::Idle,
            (Some(_), None) => Rotation::Next(ca("next-ca.crt", "next-ca.key")?),
            (None, Some(pem)) if pair::certificates(pem).is_ok() => {
                Rotation::Previous(pem.to_vec())
            }
            _ => return None,
        };
        Some(Self {
            ca: ca("ca.crt", "ca.key")?,
            serving: pair("tls.crt", "tls.key")?,
            rotation,
        })
    }

    pub fn write(&self, data: &mut Data) {
        let (next, previous) = match &self.rotation {
            Rotation::Idle => (None, None),
            Rotation::Next(ca) => (Some(ca), None),
            Rotation::Previous(pem) => (None, Some(pem.as_slice())),
        };
        for (key, value) in [
            ("format", Some(FORMAT.to_string().as_bytes())),
            ("ca.crt", Some(self.ca.certificate_pem())),
            ("ca.key", Some(self.ca.key_pem())),
            ("tls.crt", Some(self.serving.certificate_pem())),
            ("tls.key", Some(self.serving.key_pem())),
            ("next-ca.crt", next.map(Pair::certificate_pem)),
            ("next-ca.key", next.map(Pair::key_pem)),
            ("previous-ca.crt", previous),
        ] {
            match value {
                Some(value) => data.insert(key.to_owned(), ByteString(value.to_vec())),
                None => data.remove(key),
            };
        }
    }

    /// What every webhook's `caBundle` should be.
    pub fn bundle(&self) -> Vec<u8> {
        let other = match &self.rotation {
            Rotation::Idle => &[],
            Rotation::Next(ca) => ca.certificate_pem(),
            Rotation::Previous(pem) => pem,
        };
        [self.ca.certificate_pem().trim_ascii_end(), b"\n", other].concat()
    }
}

fn get<'a>(data: &'a Data, key: &str) -> Option<&'a [u8]> {
    data.get(key).map(|value| value.0.as_slice())
}
