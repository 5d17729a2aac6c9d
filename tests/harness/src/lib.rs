//! What the unit and integration tests share. A real API server, a JVM and upstream's data are
//! behind the feature `lab`, so that no test of `make test` can need them.

#[cfg(feature = "lab")]
mod api;
#[cfg(feature = "lab")]
mod control_plane;
#[cfg(feature = "lab")]
mod java;
pub mod secrets;

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

#[cfg(feature = "lab")]
pub use api::{Api, Reply, path_of};
#[cfg(feature = "lab")]
pub use control_plane::{ControlPlane, Release};
#[cfg(feature = "lab")]
pub use java::{Operator, ask_flink, ask_flink_jars};
use serde_json::Value;

/// A path below the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .join(path)
}

/// A path below the directory of upstream's CRDs, charts, examples and Pod Security cases.
#[cfg(feature = "lab")]
pub fn upstream(path: &str) -> PathBuf {
    let root = std::env::var_os("UPSTREAM_DATA").filter(|root| !root.is_empty());
    let root = root.expect("UPSTREAM_DATA is not set; docs/development.md says what it holds");
    let path = Path::new(&root).join(path);
    assert!(path.exists(), "UPSTREAM_DATA lacks {}", path.display());
    path
}

/// The prefix of a program that `tests/lab/tool` installs, such as `["flink", "1.20.3"]`.
#[cfg(feature = "lab")]
pub fn tool(name_and_version: &[&str]) -> PathBuf {
    let output = Command::new(repository("tests/lab/tool"))
        .args(name_and_version)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "cannot install {}: {}",
        name_and_version.join(" "),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// The entries of a directory, in order.
pub fn files_in(directory: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

/// The objects in a YAML text.
pub fn documents(yaml: &str) -> Vec<Value> {
    let all: Vec<Value> = serde_saphyr::from_multiple(yaml).unwrap();
    all.into_iter().filter(Value::is_object).collect()
}

/// The objects in a YAML or JSON file.
pub fn read(file: impl AsRef<Path>) -> Vec<Value> {
    let file = file.as_ref();
    documents(
        &fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display())),
    )
}

/// Polls until `probe` gives something. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < limit, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Loopback ports that were free a moment ago.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners
        .each_ref()
        .map(|listener| listener.local_addr().unwrap().port())
}

/// An HTTP client for loopback that trusts only the given PEM certificates.
pub fn client(roots: &[u8]) -> reqwest::blocking::ClientBuilder {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    reqwest::blocking::Client::builder()
        .no_proxy()
        .timeout(Duration::from_secs(120))
        .tls_certs_only(reqwest::Certificate::from_pem_bundle(roots).unwrap())
}

/// A process that a test has started, itself or through a script.
pub struct Pid(u32);

impl Pid {
    /// Sends a signal by its name, such as `TERM` or `STOP`.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("kill")
            .args(["-s", name, &self.0.to_string()])
            .status()
            .unwrap();
        assert!(sent.success());
    }
}

/// A child process that ends with its owner.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        Pid(self.0.id()).signal(name);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
