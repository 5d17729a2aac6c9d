//! Certificates from files, as a client sees them in a handshake.

use std::{
    fs,
    sync::Arc,
    time::{Duration, SystemTime},
};

use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs, sign::SingleCertAndKey};
use tempfile::TempDir;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::{DAY, HOST, parse};
use crate::webhook::tls::{
    Args, Tls,
    pair::{Pair, certificates},
    start,
};

struct Volume {
    dir: TempDir,
    ca: Pair,
}

impl Volume {
    fn new() -> Self {
        let volume = Self {
            dir: TempDir::new().unwrap(),
            ca: Pair::new_ca(SystemTime::now(), DAY).unwrap(),
        };
        let pair = volume.issue(DAY);
        volume.write("tls-cert", pair.certificate_pem());
        volume.write("tls-key", pair.key_pem());
        volume
    }

    fn issue(&self, lifetime: Duration) -> Pair {
        self.ca.issue(HOST, SystemTime::now(), lifetime).unwrap()
    }

    fn write(&self, flag: &str, content: &[u8]) {
        fs::write(self.dir.path().join(flag), content).unwrap();
    }

    /// Each file is named after its flag.
    fn args(&self, flags: &[&str]) -> Args {
        let flags: Vec<_> = flags
            .iter()
            .map(|flag| format!("--{flag}={}", self.dir.path().join(flag).display()))
            .collect();
        parse(&flags.iter().map(String::as_str).collect::<Vec<_>>()).unwrap()
    }

    /// The protocol that was agreed, or the server's reason to refuse.
    async fn handshake(&self, tls: &Tls, caller: Option<&Pair>) -> Result<Vec<u8>, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(self.ca.certificate_pem()).unwrap());
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let mut config = match caller {
            Some(pair) => builder
                .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair.certified()))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        let (near, far) = tokio::io::duplex(1 << 16);
        let (_client, server) = tokio::join!(
            TlsConnector::from(Arc::new(config)).connect(HOST.try_into().unwrap(), near),
            TlsAcceptor::from(Arc::clone(&tls.config)).accept(far),
        );
        Ok(server
            .map_err(|error| error.to_string())?
            .get_ref()
            .1
            .alpn_protocol()
            .unwrap()
            .to_vec())
    }
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(3), wait)
        .await
        .unwrap();
}

/// A CA, and a client certificate from it.
fn caller(age: u32) -> (Pair, Pair) {
    let ca = Pair::new_ca(SystemTime::now() - age * DAY, 9 * DAY).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::default()
        .signed_by(&key, &ca.issuer().unwrap())
        .unwrap();
    (
        ca,
        Pair::parse(certificate.pem().as_bytes(), key.serialize_pem().as_bytes()).unwrap(),
    )
}

#[tokio::test]
async fn bad_files_fail_at_once() {
    let other = Volume::new().issue(DAY);
    for (flag, content, reason) in [
        ("tls-cert", &b""[..], "not an X.509 certificate"),
        ("tls-key", b"", "not an unencrypted"),
        ("tls-key", other.key_pem(), "belongs to another certificate"),
        ("client-ca", b"text", "cannot check callers"),
        ("unrelated", b"", "cannot read"),
    ] {
        let volume = Volume::new();
        volume.write(flag, content);
        let error = start(&volume.args(&["tls-cert", "tls-key", "client-ca"]), || ())
            .await
            .err()
            .unwrap();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[tokio::test]
async fn the_old_pair_is_served_until_the_new_one_is_whole() {
    let volume = Volume::new();
    let failed = Arc::new(tokio::sync::Notify::new());
    let notify = Arc::clone(&failed);
    let tls = start(&volume.args(&["tls-cert", "tls-key"]), move || {
        notify.notify_one();
    })
    .await
    .unwrap();
    let (old, new) = (tls.expiry(), volume.issue(2 * DAY));

    volume.write("tls-cert", new.certificate_pem());
    tokio::time::timeout(Duration::from_mins(3), failed.notified())
        .await
        .unwrap();
    assert_eq!(tls.expiry(), old);
    assert_eq!(volume.handshake(&tls, None).await.unwrap(), b"h2");

    volume.write("tls-key", new.key_pem());
    eventually(async || tls.expiry() == Some(new.not_after())).await;
    assert_eq!(volume.handshake(&tls, None).await.unwrap(), b"h2");
}

#[tokio::test]
async fn callers_are_checked_against_the_latest_client_ca() {
    let volume = Volume::new();
    let ((old_ca, old), (new_ca, new)) = (caller(1), caller(0));
    volume.write("client-ca", old_ca.certificate_pem());
    let tls = start(&volume.args(&["tls-cert", "tls-key", "client-ca"]), || ())
        .await
        .unwrap();
    assert_eq!(volume.handshake(&tls, Some(&old)).await.unwrap(), b"h2");
    assert!(
        volume
            .handshake(&tls, None)
            .await
            .unwrap_err()
            .contains("no certificates")
    );
    assert!(
        volume
            .handshake(&tls, Some(&new))
            .await
            .unwrap_err()
            .contains("UnknownIssuer")
    );

    volume.write("client-ca", new_ca.certificate_pem());
    eventually(async || volume.handshake(&tls, Some(&new)).await.is_ok()).await;
    assert!(
        volume
            .handshake(&tls, Some(&old))
            .await
            .unwrap_err()
            .contains("UnknownIssuer")
    );
}
