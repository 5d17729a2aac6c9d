//! The least that any webhook has to do: the product's libraries with none of its work. `/allow`
//! admits everything.

use std::{error::Error, net::SocketAddr, path::PathBuf, sync::Arc};

use axum::{
    Router, body::Bytes, http::header::CONTENT_TYPE, response::IntoResponse, routing::post,
};
use clap::Parser;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    address: SocketAddr,
    certificate: PathBuf,
    key: PathBuf,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let Args {
        address,
        certificate,
        key,
    } = Args::parse();
    let mut tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(certificate)?],
            PrivateKeyDer::from_pem_file(key)?,
        )?;
    tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let tls = TlsAcceptor::from(Arc::new(tls));
    let router = Router::new().route("/allow", post(allow));
    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            auto::Builder::new(TokioExecutor::new())
                .serve_connection(stream, service)
                .await
        });
    }
}

async fn allow(body: Bytes) -> Result<impl IntoResponse, String> {
    #[derive(Deserialize)]
    struct Review {
        request: Request,
    }
    #[derive(Deserialize)]
    struct Request {
        uid: String,
    }
    let Review { request } = serde_json::from_slice(&body).map_err(|error| error.to_string())?;
    let response = json!({"uid": request.uid, "allowed": true});
    let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(([(CONTENT_TYPE, "application/json")], answer.to_string()))
}
