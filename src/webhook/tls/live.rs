//! The parts of a rustls configuration that can be replaced while it is in use.

use std::{collections::HashSet, sync::Arc};

use arc_swap::{ArcSwap, ArcSwapOption};
use rustls::{
    DigitallySignedStruct, DistinguishedName, RootCertStore, ServerConfig, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, UnixTime},
    server::{
        ClientHello, NoServerSessionStorage, ResolvesServerCert, WebPkiClientVerifier,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
};

use super::pair::{self, Flaw, Pair};

pub fn server_config(
    slot: Arc<Slot>,
    client_ca: Option<Arc<ClientCa>>,
) -> Result<ServerConfig, rustls::Error> {
    let builder = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?;
    let builder = match client_ca {
        Some(verifier) => builder.with_client_cert_verifier(verifier),
        None => builder.with_no_client_auth(),
    };
    let mut config = builder.with_cert_resolver(slot);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    // A resumed session would skip the check against a client CA that has changed since.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}

/// What is being served, and to whom.
#[derive(Default)]
pub struct Slot {
    /// While there is none, handshakes fail.
    pair: ArcSwapOption<Pair>,
    /// The paths that the API server calls. None if the certificate comes from files: the server
    /// then cannot read its webhook configurations, and trusts every caller.
    paths: ArcSwapOption<HashSet<String>>,
}

impl Slot {
    pub fn current(&self) -> Option<Arc<Pair>> {
        self.pair.load_full()
    }

    pub fn trust(&self, paths: HashSet<String>) {
        self.paths.store(Some(Arc::new(paths)));
    }

    pub fn trusts(&self, path: &str) -> bool {
        let paths = self.paths.load();
        paths.as_ref().is_none_or(|paths| paths.contains(path))
    }

    pub fn serve(&self, pair: &Pair) {
        if self.current().as_deref() != Some(pair) {
            self.pair.store(Some(Arc::new(pair.clone())));
            let expires = time::OffsetDateTime::from(pair.not_after());
            tracing::info!(%expires, "serving a new certificate");
        }
    }
}

impl std::fmt::Debug for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Slot").finish_non_exhaustive()
    }
}

impl ResolvesServerCert for Slot {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current().map(|pair| pair.certified())
    }
}

/// Requires a client certificate, and hands each check to rustls' verifier for the latest CAs.
#[derive(Debug)]
pub struct ClientCa(ArcSwap<Callers>);

#[derive(Debug)]
struct Callers {
    pem: Vec<u8>,
    verifier: Arc<dyn ClientCertVerifier>,
}

impl Callers {
    fn parse(pem: Vec<u8>) -> Result<Self, Flaw> {
        let mut roots = RootCertStore::empty();
        for certificate in pair::certificates(&pem)? {
            roots.add(certificate).map_err(|_| Flaw::Certificate)?;
        }
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider).build();
        Ok(Self {
            pem,
            verifier: verifier.map_err(|_| Flaw::Certificate)?,
        })
    }
}

impl ClientCa {
    pub fn new(pem: Vec<u8>) -> Result<Self, Flaw> {
        Ok(Self(ArcSwap::from_pointee(Callers::parse(pem)?)))
    }

    pub fn update(&self, pem: Vec<u8>) -> Result<(), Flaw> {
        if self.0.load().pem != pem {
            self.0.store(Arc::new(Callers::parse(pem)?));
            tracing::info!("checking callers against a new client CA");
        }
        Ok(())
    }
}

impl ClientCertVerifier for ClientCa {
    /// A borrowed list could not change. With none, a client sends the certificate that it has.
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.0
            .load()
            .verifier
            .verify_client_cert(end_entity, intermediates, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0
            .load()
            .verifier
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0
            .load()
            .verifier
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.load().verifier.supported_verify_schemes()
    }
}
