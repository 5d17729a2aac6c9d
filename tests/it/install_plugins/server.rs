//! A scripted HTTP server on a loopback port, which can also speak TLS or act as a proxy.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivateKeyDer,
};

use super::jar;

pub struct Server {
    pub port: u16,
    /// The PEM of its private CA; empty without TLS.
    pub ca: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    /// How many requests came before it.
    pub number: usize,
    pub target: String,
    pub head: Vec<String>,
}

pub enum Reply {
    /// Sends the bytes and hangs up.
    Send(Vec<u8>),
    /// Sends the bytes, then nothing until the client hangs up.
    Stall(Vec<u8>),
    /// Answers a CONNECT with a tunnel to this loopback port.
    Tunnel(u16),
}

impl Reply {
    pub fn jar() -> Self {
        Self::ok(jar())
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        Self::Send(message(
            200,
            &[&format!("Content-Length: {}", body.len())],
            body,
        ))
    }

    /// A body that only the end of the connection delimits.
    pub fn without_length(body: &[u8]) -> Self {
        Self::Send(message(200, &[], body))
    }

    pub fn status(status: u16) -> Self {
        Self::Send(message(status, &[], b""))
    }

    pub fn redirect(location: &str) -> Self {
        Self::Send(message(302, &[&format!("Location: {location}")], b""))
    }
}

pub fn message(status: u16, headers: &[&str], body: &[u8]) -> Vec<u8> {
    let start = format!("HTTP/1.1 {status} Scripted");
    let head = [&[start.as_str(), "Connection: close"], headers, &["", ""]]
        .concat()
        .join("\r\n");
    [head.as_bytes(), body].concat()
}

/// An answer that promises the whole jar and holds its start.
pub fn partial_jar() -> Vec<u8> {
    message(
        200,
        &[&format!("Content-Length: {}", jar().len())],
        &jar()[..50_000],
    )
}

impl Server {
    pub fn http(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, String::new(), script)
    }

    pub fn https(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::https_for("127.0.0.1", script)
    }

    /// A server whose certificate names `host`.
    pub fn https_for(
        host: &str,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "test CA");
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new([host.to_owned()])
            .unwrap()
            .signed_by(&key, &ca)
            .unwrap();
        Self::with_certificate(&leaf, &key, ca.pem(), script)
    }

    /// A server with a self-signed certificate that is marked as a CA, as `openssl req -x509` makes
    /// it.
    pub fn self_signed(host: &str, edit: impl FnOnce(&mut CertificateParams)) -> Self {
        let mut params = CertificateParams::new([host.to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        edit(&mut params);
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        Self::with_certificate(&certificate, &key, certificate.pem(), |_| Reply::jar())
    }

    fn with_certificate(
        leaf: &Certificate,
        key: &KeyPair,
        ca: String,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![leaf.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )
            .unwrap();
        Self::start(Some(Arc::new(config)), ca, script)
    }

    fn start(
        tls: Option<Arc<ServerConfig>>,
        ca: String,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            ca,
            requests: Arc::default(),
        };
        let requests = Arc::clone(&server.requests);
        let answer = Arc::new(move |head: Vec<String>| {
            let target = head[0].split(' ').nth(1).unwrap().to_owned();
            let mut requests = requests.lock().unwrap();
            let request = Request {
                number: requests.len(),
                target,
                head,
            };
            requests.push(request.clone());
            drop(requests);
            script(&request)
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, answer) = (tls.clone(), Arc::clone(&answer));
                thread::spawn(move || match tls {
                    Some(tls) => {
                        let stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), &socket);
                        serve(stream, &socket, &*answer)
                    }
                    None => serve(&socket, &socket, &*answer),
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.ca.is_empty() { "http" } else { "https" };
        format!("{scheme}://127.0.0.1:{}{path}", self.port)
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .map(|request| request.target.clone())
            .collect()
    }

    /// The header `name` of each request, or `-` where there is none.
    pub fn headers(&self, name: &str) -> Vec<String> {
        let value = |request: &Request| {
            let mut headers = request.head.iter().filter_map(|line| line.split_once(": "));
            headers
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map_or("-", |(_, value)| value)
                .to_owned()
        };
        self.requests.lock().unwrap().iter().map(value).collect()
    }
}

fn serve(
    mut stream: impl Read + Write,
    socket: &TcpStream,
    answer: &impl Fn(Vec<String>) -> Reply,
) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    if head.is_empty() {
        return Ok(());
    }
    match answer(head) {
        Reply::Send(bytes) => stream.write_all(&bytes)?,
        Reply::Stall(bytes) => {
            stream.write_all(&bytes)?;
            io::copy(&mut stream, &mut io::sink())?;
        }
        Reply::Tunnel(port) => {
            let upstream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &*socket, &mut &upstream));
                io::copy(&mut &upstream, &mut stream)
            })?;
        }
    }
    stream.flush()
}
