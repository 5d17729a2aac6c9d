//! Whose certificates are trusted: the public roots, compiled in since the image has none, and the
//! user's own.

use std::{env, fs, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use x509_parser::parse_x509_certificate;

use super::log;

/// Holds PEM text.
pub const BUNDLE_VARIABLE: &str = "FLINK_ADMISSION_CA_BUNDLE";

/// Names a PEM file.
const FILE_VARIABLE: &str = "SSL_CERT_FILE";

pub fn config() -> Result<ClientConfig, rustls::Error> {
    let (own, provider) = (own_certificates(), Arc::new(aws_lc_rs::default_provider()));
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        webpki_root_certs::TLS_SERVER_ROOT_CERTS
            .iter()
            .chain(&own)
            .cloned(),
    );
    let chains =
        WebPkiServerVerifier::builder_with_provider(Arc::new(roots), Arc::clone(&provider))
            .build()
            .map_err(|error| rustls::Error::General(error.to_string()))?;
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { own, chains }))
        .with_no_client_auth())
}

/// An unusable variable is only a warning: less trust is safe, and the downloads may not need it.
fn own_certificates() -> Vec<CertificateDer<'static>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let mut own = Vec::new();
    if let Some(pem) = variable(BUNDLE_VARIABLE) {
        own.extend(parse(BUNDLE_VARIABLE, pem.as_encoded_bytes()));
    }
    match variable(FILE_VARIABLE).map(fs::read) {
        Some(Ok(pem)) => own.extend(parse(FILE_VARIABLE, &pem)),
        Some(Err(error)) => log(format_args!("warning: {FILE_VARIABLE} is ignored: {error}")),
        None => {}
    }
    own
}

fn parse(variable: &str, pem: &[u8]) -> Vec<CertificateDer<'static>> {
    let blocks = CertificateDer::pem_slice_iter(pem).flatten();
    let certificates: Vec<_> = blocks
        .filter(|der| RootCertStore::empty().add(der.clone()).is_ok())
        .collect();
    if certificates.is_empty() {
        log(format_args!(
            "warning: {variable} is ignored: it holds no PEM certificate"
        ));
    }
    certificates
}

/// Accepts a chain to a trusted CA, or a server certificate that is itself one of the user's.
///
/// `openssl req -x509` marks a self-signed certificate as a CA, and rustls alone never accepts a CA
/// as a server.
#[derive(Debug)]
struct Verifier {
    own: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.own.contains(certificate) {
            check_dates(certificate, now)?;
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        match self
            .chains
            .verify_server_cert(certificate, intermediates, name, ocsp, now)
        {
            // rustls would say `CaUsedAsEndEntity`, which does not lead anyone to the remedy.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if is_self_issued(certificate) =>
            {
                Err(CertificateError::UnknownIssuer.into())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

fn check_dates(certificate: &CertificateDer, now: UnixTime) -> Result<(), CertificateError> {
    let (_, parsed) =
        parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now < parsed.validity().not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > parsed.validity().not_after.timestamp() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

fn is_self_issued(certificate: &CertificateDer) -> bool {
    parse_x509_certificate(certificate).is_ok_and(|(_, parsed)| parsed.subject() == parsed.issuer())
}

/// Why a certificate is refused, in a few words: rustls would list every name in it.
pub fn describe(error: &CertificateError) -> String {
    match error {
        CertificateError::UnknownIssuer => "its issuer is unknown".into(),
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "it has expired".into()
        }
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            "it is not valid yet".into()
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "it is for another host".into()
        }
        other => other.to_string(),
    }
}
