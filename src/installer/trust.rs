//! Whose certificates are trusted: the public roots, compiled in since the image has none, and the user's own.

use std::{env, fs, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::log;

/// Holds PEM text.
pub const BUNDLE_VARIABLE: &str = "FLINK_ADMISSION_CA_BUNDLE";

/// Names a PEM file.
const FILE_VARIABLE: &str = "SSL_CERT_FILE";

/// An unusable variable is only a warning: less trust is safe, and the downloads may not need it.
pub fn config() -> Result<ClientConfig, rustls::Error> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
    if let Some(pem) = variable(BUNDLE_VARIABLE) {
        add(&mut roots, BUNDLE_VARIABLE, pem.as_encoded_bytes());
    }
    match variable(FILE_VARIABLE).map(fs::read) {
        Some(Ok(pem)) => add(&mut roots, FILE_VARIABLE, &pem),
        Some(Err(error)) => log(format_args!("warning: {FILE_VARIABLE} is ignored: {error}")),
        None => {}
    }
    Ok(ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn add(roots: &mut RootCertStore, variable: &str, pem: &[u8]) {
    let (added, _) = roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    if added == 0 {
        log(format_args!("warning: {variable} is ignored: it holds no PEM certificate"));
    }
}

/// Why a certificate is refused, in a few words: rustls would list every name in it.
pub fn describe(error: &CertificateError) -> String {
    match error {
        CertificateError::UnknownIssuer => "its issuer is unknown".into(),
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => "it has expired".into(),
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "it is for another host".into()
        }
        other => other.to_string(),
    }
}
