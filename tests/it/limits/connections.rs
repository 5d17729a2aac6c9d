//! Callers that send too much, too slowly or nothing, and a server that is told to stop.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    sync::Arc,
    time::Duration,
};

use harness::eventually;
use reqwest::blocking::Body;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::support::{Server, assert_contains, sample};

const MAX_BODY: usize = 8 << 20;

type Tls = StreamOwned<ClientConnection, TcpStream>;

fn serve(flags: &[&str]) -> Server {
    Server::start("", |command, folder| {
        command
            .args(flags)
            .arg("--cluster-state")
            .arg(folder.write("state.yaml", ""));
    })
}

/// The time-out only keeps a broken test from hanging.
fn dial(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(&server.https).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_mins(1)))
        .unwrap();
    stream
}

fn send(server: &Server, text: &str) -> Tls {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(server.ca.as_bytes()).unwrap())
        .unwrap();
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let connection =
        ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(connection, dial(server));
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn headers(length: usize) -> String {
    format!(
        "POST /mutate HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {length}\r\n"
    )
}

/// Announces a body, and returns once the server has made room for it and waits.
fn announce(server: &Server, length: usize) -> Tls {
    let mut stream = send(
        server,
        &format!("{}Expect: 100-continue\r\n\r\n", headers(length)),
    );
    let mut interim = *b"HTTP/1.1 ??? ????????\r\n\r\n";
    stream.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
}

/// What the server says before it hangs up.
fn last_words(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
    String::from_utf8_lossy(&bytes).into()
}

fn padded_pod(length: usize) -> String {
    let text = sample("pod-taskmanager-plugins").to_string();
    " ".repeat(length - text.len()) + &text
}

#[test]
fn a_body_over_the_limit_is_refused_unread() {
    let server = serve(&[]);
    let refusal = last_words(send(&server, &format!("{}\r\n", headers(MAX_BODY + 1))));
    assert_contains(&refusal, &["HTTP/1.1 413", "larger than 8 MiB"]);

    // One of unknown length is read only as far as the limit. This one has no end.
    let endless = server
        .client
        .post(format!("https://{}/mutate", server.https))
        .body(Body::new(io::repeat(b' ')));
    assert!(
        endless
            .send()
            .ok()
            .is_none_or(|response| response.status() == 413)
    );
    assert_eq!(
        server.metric(r#"rejected_requests_total{reason="too_large"}"#),
        2
    );

    assert_contains(
        &server.post("/mutate", padded_pod(MAX_BODY)).1,
        &["JSONPatch"],
    );
}

#[test]
fn silent_callers_are_dropped() {
    let server = serve(&["--read-timeout=1s", "--idle-timeout=1s"]);
    let (no_handshake, half_of_headers, no_body) = (
        dial(&server),
        send(&server, "POST /mutate HTTP/1.1\r\n"),
        announce(&server, 100),
    );
    let idle = send(&server, "GET / HTTP/1.1\r\nHost: test\r\n\r\n");

    assert_eq!(last_words(no_handshake), "");
    assert_eq!(last_words(half_of_headers), "");
    assert_contains(
        &last_words(no_body),
        &["HTTP/1.1 408", "the body did not arrive in time"],
    );
    assert_contains(&last_words(idle), &["HTTP/1.1 404"]);
}

#[test]
fn large_bodies_are_shed_while_pods_and_probes_are_answered() {
    let server = serve(&["--read-timeout=10m"]);
    let hogs = [(); 2].map(|()| announce(&server, MAX_BODY));

    let refusal = last_words(send(&server, &format!("{}\r\n", headers(1 << 20))));
    assert_contains(
        &refusal,
        &["HTTP/1.1 503", "too many requests are in flight"],
    );
    assert_eq!(
        server.metric(r#"rejected_requests_total{reason="overloaded"}"#),
        1
    );
    assert!(
        !server
            .ask("/mutate", &sample("pod-taskmanager-plugins"))
            .patch()
            .is_empty()
    );
    assert_eq!(server.probe("/readyz").0, 200);

    drop(hogs);
    let gone = r#"rejected_requests_total{reason="bad_request"}"#;
    eventually("the room to be free", || {
        (server.metric(gone) == 2).then_some(())
    });
    assert_eq!(server.post("/mutate", padded_pod(1 << 20)).0, 200);
}

#[test]
fn sigterm_ends_readiness_but_not_service() {
    let server = serve(&["--drain-delay=10m"]);
    server.process.signal("TERM");
    eventually("readiness to end", || {
        (server.probe("/readyz").0 == 503).then_some(())
    });
    assert!(
        !server
            .ask("/mutate", &sample("pod-taskmanager-plugins"))
            .patch()
            .is_empty()
    );
}

#[test]
fn a_request_in_flight_is_answered_before_the_server_ends() {
    let mut server = serve(&["--drain-delay=0s", "--read-timeout=10m"]);
    let mut caller = announce(&server, 10_000);
    server.process.signal("TERM");
    eventually("the port to close", || {
        TcpStream::connect(&server.https).err()
    });

    caller.write_all(padded_pod(10_000).as_bytes()).unwrap();
    assert_contains(&last_words(caller), &["HTTP/1.1 200", "JSONPatch"]);
    assert!(server.process.0.wait().unwrap().success());
}
