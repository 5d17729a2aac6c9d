//! The least that any webhook, and any checker of manifests, has to do: the product's libraries with none of its work.

use std::{
    error::Error,
    fs,
    hint::black_box,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{Router, body::Bytes, http::header::CONTENT_TYPE, response::IntoResponse, routing::post};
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
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Parser)]
enum Command {
    /// Serve /read, which only reads the body, and /allow, a webhook that admits everything
    Serve { address: SocketAddr, certificate: PathBuf, key: PathBuf },
    /// Only parse the YAML files below a folder, and print how many there were
    Parse { folder: PathBuf },
}

fn main() -> Outcome {
    match Command::parse() {
        Command::Serve { address, certificate, key } => serve(address, &certificate, &key),
        Command::Parse { folder } => parse(&folder),
    }
}

#[tokio::main]
async fn serve(address: SocketAddr, certificate: &Path, key: &Path) -> Outcome {
    let mut tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(certificate)?],
            PrivateKeyDer::from_pem_file(key)?,
        )?;
    tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let tls = TlsAcceptor::from(Arc::new(tls));
    let router = Router::new().route("/read", post(async |_: Bytes| "{}")).route("/allow", post(allow));
    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            auto::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await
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
    let answer =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(([(CONTENT_TYPE, "application/json")], answer.to_string()))
}

fn parse(folder: &Path) -> Outcome {
    let mut count = 0;
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            black_box(serde_saphyr::from_str::<Value>(&fs::read_to_string(entry.path())?)?);
            count += 1;
        }
    }
    println!("{count}");
    Ok(())
}
