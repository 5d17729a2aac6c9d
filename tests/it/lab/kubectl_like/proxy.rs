//! Reaching the API server through a proxy.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::json;

use super::{
    assert_fails,
    connection::{admin, port},
    live,
};
use crate::{
    lab::live::stage::Stage,
    support::{Folder, Server, assert_contains, run},
};

/// An HTTP or SOCKS5 proxy that takes every caller to the API server, whichever host it asks for.
struct Proxy {
    address: String,
    requests: Receiver<String>,
}

impl Proxy {
    fn start(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (seen, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let seen = seen.clone();
                thread::spawn(move || {
                    let _ = seen.send(handshake(&mut caller)?);
                    let server = TcpStream::connect(("127.0.0.1", port))?;
                    let (back, forth) = (caller.try_clone()?, server.try_clone()?);
                    thread::spawn(move || relay(caller, forth));
                    relay(server, back)
                });
            }
        });
        Self { address, requests }
    }

    /// The handshakes since the last call.
    fn seen(&self) -> String {
        self.requests.try_iter().collect()
    }
}

fn relay(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    io::copy(&mut from, &mut to)?;
    to.shutdown(Shutdown::Write)
}

/// Returns what the caller asked for.
fn handshake(caller: &mut TcpStream) -> io::Result<String> {
    let mut reader = BufReader::new(caller.try_clone()?);
    if reader.fill_buf()?.first() == Some(&5) {
        reader.read_exact(&mut [0; 3])?;
        caller.write_all(&[5, 0])?;
        // The version, the command, a reserved byte, an IPv4 address with its type, and a port.
        reader.read_exact(&mut [0; 10])?;
        caller.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        return Ok("SOCKS5".into());
    }
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(head)
}

/// `0.0.0.0` leads to this machine's API server too, but does not count as loopback.
fn kubeconfig(stage: &Stage, host: &str, proxy_url: Option<&str>) -> String {
    let mut kubeconfig = admin(stage);
    let server = format!("https://{host}:{}", port(stage));
    json_patch::merge(
        &mut kubeconfig["clusters"][0]["cluster"],
        &json!({"server": server, "tls-server-name": "kubernetes", "proxy-url": proxy_url}),
    );
    kubeconfig.to_string()
}

pub fn the_variables_and_the_kubeconfig_choose_it(stage: &Stage) {
    let (proxy, folder) = (Proxy::start(port(stage)), Folder::new());
    let attempt = |host, proxy_url: Option<&str>, variables: &[(&str, &str)]| {
        let file = folder.write("kubeconfig", kubeconfig(stage, host, proxy_url));
        let mut command = live();
        command.env("KUBECONFIG", file);
        run(command.envs(variables.iter().copied()), "")
    };
    let seen = |host, proxy_url: Option<&str>, variables: &[(&str, &str)]| {
        let output = attempt(host, proxy_url, variables);
        assert_eq!(output.code, 0, "{output:?}");
        proxy.seen()
    };
    let url = format!("http://ada:p%40ss@{}", proxy.address);
    let set = ("HTTPS_PROXY", url.as_str());

    assert_contains(
        &seen("0.0.0.0", None, &[set, ("NO_PROXY", "other.test,")]),
        &["CONNECT 0.0.0.0:", "Basic YWRhOnBAc3M="],
    );
    let bare = ("https_proxy", proxy.address.as_str());
    assert_contains(&seen("0.0.0.0", None, &[bare]), &["CONNECT"]);
    assert_eq!(seen("0.0.0.0", None, &[set, ("no_proxy", "0.0.0.0/8")]), "");
    assert_eq!(seen("127.0.0.1", None, &[set]), "");
    for (scheme, handshake) in [("http", "CONNECT 127.0.0.1:"), ("socks5", "SOCKS5")] {
        let stated = format!("{scheme}://{}", proxy.address);
        assert_contains(
            &seen("127.0.0.1", Some(&stated), &[("NO_PROXY", "*")]),
            &[handshake],
        );
    }

    // The API server is no proxy.
    let wrong = format!("http://ada:hunter2@127.0.0.1:{}", port(stage));
    for (url, reason) in [
        (&*wrong, "the proxy http://127.0.0.1:"),
        (
            "ftp://ada:hunter2@127.0.0.1",
            "not an http, https or socks5 URL",
        ),
    ] {
        let output = attempt("0.0.0.0", None, &[("HTTPS_PROXY", url)]);
        assert_fails(&output, reason);
        assert!(!output.stderr.contains("hunter2"));
    }
}

pub fn the_server_starts_whatever_they_say(stage: &Stage) {
    let proxy = Proxy::start(port(stage));
    for (host, is_proxied) in [("127.0.0.1", false), ("0.0.0.0", true)] {
        let _ready = Server::start("", |command, folder| {
            let file = folder.write("kubeconfig", kubeconfig(stage, host, None));
            command.env("KUBECONFIG", file);
            command.envs([("HTTPS_PROXY", &*proxy.address), ("NO_PROXY", "a.test,")]);
        });
        assert_eq!(proxy.seen().contains("CONNECT"), is_proxied);
    }
}
