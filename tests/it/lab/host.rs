//! What the server makes of its host: the limit on open files, the address families, and a log that
//! nobody reads.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{ChildStderr, Command, Stdio},
    thread,
    time::Duration,
};

use harness::{Process, eventually};
use reqwest::blocking::Client;
use serde_json::Value;

use crate::support::{Folder, sample};

/// A server whose log is a pipe, read only as far as the line with its addresses.
struct Piped {
    process: Process,
    log: BufReader<ChildStderr>,
    listening: Value,
    client: Client,
    _folder: Folder,
}

impl Piped {
    /// It starts with a soft limit of 256 open files.
    fn start(health_address: &str) -> Self {
        let (folder, pair) = (
            Folder::new(),
            rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap(),
        );
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"ulimit -Sn 256 && exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_flink-admission"),
        ]);
        command.args([
            "serve",
            "--listen=127.0.0.1:0",
            "--health-listen",
            health_address,
            "--drain-delay=0s",
        ]);
        command
            .arg("--tls-cert")
            .arg(folder.write("tls.crt", pair.cert.pem()));
        command
            .arg("--tls-key")
            .arg(folder.write("tls.key", pair.signing_key.serialize_pem()));
        command
            .arg("--cluster-state")
            .arg(folder.write("state.yaml", ""));
        let mut process = Process(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(process.0.stderr.take().unwrap());
        let listening = next_line(&mut log, "listening");
        let client = harness::client(pair.cert.pem().as_bytes()).build().unwrap();
        Self {
            process,
            log,
            listening,
            client,
            _folder: folder,
        }
    }

    fn address(&self, port: &str) -> &str {
        self.listening[port].as_str().unwrap()
    }

    fn get(&self, address: &str, path: &str) -> String {
        self.client
            .get(format!("http://{address}{path}"))
            .send()
            .unwrap()
            .text()
            .unwrap()
    }
}

fn next_line(log: &mut impl BufRead, message: &str) -> Value {
    let mut lines = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    lines.find(|line| line["message"] == message).unwrap()
}

#[test]
fn a_log_that_nobody_reads_loses_lines_and_stops_nothing() {
    let mut server = Piped::start("127.0.0.1:0");
    let (url, health) = (
        format!("https://{}/mutate", server.address("https")),
        server.address("health").to_owned(),
    );
    let post = |body: String| server.client.post(&url).body(body).send().unwrap().status();
    eventually("a line to be dropped", || {
        // Each of these is logged, and costs next to nothing.
        (0..1000).for_each(|_| assert_eq!(post(String::new()), 400));
        let metrics = server.get(&health, "/metrics");
        let dropped = metrics
            .lines()
            .find_map(|line| line.strip_prefix("flink_admission_dropped_log_lines_total "));
        (dropped.unwrap() != "0").then_some(())
    });
    assert_eq!(post(sample("pod-taskmanager-plugins").to_string()), 200);
    assert_eq!(server.get(&health, "/readyz"), "ok\n");

    // The lines that waited are whole, and the server can end while more of them wait.
    next_line(&mut server.log, "request rejected before its uid was read");
    server.process.signal("TERM");
    assert!(eventually("the server to end", || server.process.0.try_wait().unwrap()).success());
}

#[test]
fn lines_that_wait_at_sigterm_reach_a_slow_reader() {
    const REQUESTS: usize = 3000;
    let server = Piped::start("127.0.0.1:0");
    let url = format!("https://{}/mutate", server.address("https"));
    for _ in 0..REQUESTS {
        assert_eq!(server.client.post(&url).send().unwrap().status(), 400);
    }
    server.process.signal("TERM");
    thread::sleep(Duration::from_secs(3));
    let lines: Vec<_> = server.log.lines().map(Result::unwrap).collect();
    let count = |text| lines.iter().filter(|line| line.contains(text)).count();
    assert_eq!(
        (count("request rejected"), count("draining")),
        (REQUESTS, 1)
    );
}

#[test]
fn the_soft_limit_on_open_files_is_raised_to_the_hard_one() {
    let server = Piped::start("127.0.0.1:0");
    let limits = fs::read_to_string(format!("/proc/{}/limits", server.process.0.id()))
        .expect("this test needs Linux's /proc");
    let line = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max open files"))
        .unwrap();
    let soft_and_hard: Vec<_> = line.split_whitespace().take(2).collect();
    assert_eq!(soft_and_hard[0], soft_and_hard[1]);
}

#[test]
fn an_ipv6_socket_takes_both_families() {
    TcpListener::bind("[::1]:0").expect("this test needs IPv6 on loopback");
    // A socket that is for IPv6 only cannot be bound to the second, which is IPv4's loopback.
    for (listen, call) in [("[::1]:0", "[::1]"), ("[::ffff:127.0.0.1]:0", "127.0.0.1")] {
        let server = Piped::start(listen);
        let (_, port) = server.address("health").rsplit_once(':').unwrap();
        assert_eq!(server.get(&format!("{call}:{port}"), "/healthz"), "ok\n");
    }
}
