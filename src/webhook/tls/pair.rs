//! A certificate with the key that matches it: reading one from PEM, and issuing one.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{
    RootCertStore,
    client::{verify_server_cert_signed_by_trust_anchor, verify_server_name},
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::CertifiedKey,
};
use time::OffsetDateTime;

/// How far `notBefore` lies in the past, so that an API server with a slow clock accepts a new
/// certificate.
const BACKDATE: Duration = Duration::from_hours(1);

/// Why PEM text cannot be used. No message quotes the text, which may be a key.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("the certificate is not an X.509 certificate in PEM")]
    Certificate,
    #[error("the key is not an unencrypted RSA, ECDSA or Ed25519 key in PEM")]
    Key,
    #[error("the key belongs to another certificate")]
    Mismatch,
    #[error("the certificate cannot be issued: {0}")]
    Issue(#[from] rcgen::Error),
}

/// The certificates in PEM text, of which there is at least one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Flaw> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or(Flaw::Certificate)
}

#[derive(Clone)]
pub struct Pair {
    certificate_pem: Vec<u8>,
    key_pem: Vec<u8>,
    der: CertificateDer<'static>,
    certified: Arc<CertifiedKey>,
    not_before: SystemTime,
    not_after: SystemTime,
}

impl PartialEq for Pair {
    fn eq(&self, other: &Self) -> bool {
        self.certificate_pem == other.certificate_pem
    }
}

impl Pair {
    pub fn parse(certificate_pem: &[u8], key_pem: &[u8]) -> Result<Self, Flaw> {
        let chain = certificates(certificate_pem)?;
        let der = chain.first().cloned().ok_or(Flaw::Certificate)?;
        let (_, parsed) =
            x509_parser::parse_x509_certificate(&der).map_err(|_| Flaw::Certificate)?;
        let not_before = parsed.validity().not_before.to_datetime().into();
        let not_after = parsed.validity().not_after.to_datetime().into();

        let key = PrivateKeyDer::from_pem_slice(key_pem).map_err(|_| Flaw::Key)?;
        let certified = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider())
            .map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => Flaw::Mismatch,
                rustls::Error::InvalidCertificate(_) => Flaw::Certificate,
                _ => Flaw::Key,
            })?;
        Ok(Self {
            certificate_pem: certificate_pem.to_vec(),
            key_pem: key_pem.to_vec(),
            der,
            certified: Arc::new(certified),
            not_before,
            not_after,
        })
    }

    pub fn new_ca(now: SystemTime, lifetime: Duration) -> Result<Self, Flaw> {
        let name = format!(
            "flink-admission CA {}",
            OffsetDateTime::from(now).unix_timestamp()
        );
        let mut params = params(Vec::new(), &name, now, lifetime)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate()?;
        Self::parse(
            params.self_signed(&key)?.pem().as_bytes(),
            key.serialize_pem().as_bytes(),
        )
    }

    /// A serving certificate for `host`, signed by this CA.
    pub fn issue(&self, host: &str, now: SystemTime, lifetime: Duration) -> Result<Self, Flaw> {
        let mut params = params(vec![host.to_owned()], "flink-admission", now, lifetime)?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer()?)?;
        Self::parse(certificate.pem().as_bytes(), key.serialize_pem().as_bytes())
    }

    pub fn issuer(&self) -> Result<Issuer<'static, KeyPair>, Flaw> {
        let key = KeyPair::from_pem(&String::from_utf8_lossy(&self.key_pem))?;
        Ok(Issuer::from_ca_cert_der(&self.der, key)?)
    }

    /// Whether this is a CA that [`Self::issue`] can sign with.
    pub fn can_issue(&self) -> bool {
        x509_parser::parse_x509_certificate(&self.der).is_ok_and(|(_, parsed)| parsed.is_ca())
            && self.issuer().is_ok()
    }

    /// Whether a caller who trusts the CAs in `bundle` accepts this certificate from `host`.
    pub fn is_accepted(&self, bundle: &[u8], host: &str, now: SystemTime) -> bool {
        let (Ok(parsed), Ok(host)) = (
            ParsedCertificate::try_from(&self.der),
            ServerName::try_from(host),
        ) else {
            return false;
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(bundle).unwrap_or_default());
        let now = UnixTime::since_unix_epoch(
            now.duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default(),
        );
        let algorithms = aws_lc_rs::default_provider()
            .signature_verification_algorithms
            .all;
        verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], now, algorithms).is_ok()
            && verify_server_name(&parsed, &host).is_ok()
    }

    /// Whether a third of its life or less is left.
    ///
    /// That is its own life and not the configured one, so replicas with different flags agree.
    pub fn is_due(&self, now: SystemTime) -> bool {
        let until_expiry = |from| self.not_after.duration_since(from).unwrap_or_default();
        until_expiry(now) <= until_expiry(self.not_before).saturating_sub(BACKDATE) / 3
    }

    pub fn not_after(&self) -> SystemTime {
        self.not_after
    }

    pub fn certificate_pem(&self) -> &[u8] {
        &self.certificate_pem
    }

    pub fn key_pem(&self) -> &[u8] {
        &self.key_pem
    }

    pub fn certified(&self) -> Arc<CertifiedKey> {
        Arc::clone(&self.certified)
    }
}

fn params(
    hosts: Vec<String>,
    name: &str,
    now: SystemTime,
    lifetime: Duration,
) -> Result<CertificateParams, rcgen::Error> {
    let now = OffsetDateTime::from(now);
    let span = |duration| time::Duration::try_from(duration).map_err(|_| rcgen::Error::Time);
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = now.checked_sub(span(BACKDATE)?).ok_or(rcgen::Error::Time)?;
    params.not_after = now.checked_add(span(lifetime)?).ok_or(rcgen::Error::Time)?;
    Ok(params)
}
