//! Writes a development CA and a certificate for localhost into `certs/`, so that the demo needs no
//! openssl.

use std::{error::Error, fs, io::Write, os::unix::fs::OpenOptionsExt};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use time::{Duration, OffsetDateTime};

fn main() -> Result<(), Box<dyn Error>> {
    let for_a_year = |name: &str, hosts: &[String]| {
        let mut params = CertificateParams::new(hosts)?;
        params.distinguished_name.push(DnType::CommonName, name);
        params.not_before = OffsetDateTime::now_utc() - Duration::HOUR;
        params.not_after = params.not_before + Duration::days(365);
        Ok::<_, rcgen::Error>(params)
    };
    let mut ca = for_a_year("flink-admission development CA", &[])?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let (mut server, key) = (
        for_a_year("localhost", &["localhost".into(), "127.0.0.1".into()])?,
        KeyPair::generate()?,
    );
    server
        .extended_key_usages
        .push(ExtendedKeyUsagePurpose::ServerAuth);

    fs::write("certs/ca.crt", ca.pem())?;
    fs::write("certs/tls.crt", server.signed_by(&key, &ca)?.pem())?;
    let mut key_file = fs::File::options()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open("certs/tls.key")?;
    Ok(key_file.write_all(key.serialize_pem().as_bytes())?)
}
