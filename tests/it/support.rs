//! The binary, run as a command or as a server, and the objects that tests start from.

mod server;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::server::{Answer, Server};

/// The binary, cut off from any cluster that the environment knows.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flink-admission"));
    command.env_clear();
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that stops early does not read it.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output {
        code: output.status.code().unwrap(),
        stdout,
        stderr,
    }
}

/// A temporary folder.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Writes a file whole, so that no reader sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (file, part) = (self.0.path().join(name), self.0.path().join(".part"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&part, content).unwrap();
        fs::rename(part, &file).unwrap();
        file
    }
}

/// A review from `examples/reviews`.
pub fn sample(name: &str) -> Value {
    serde_json::from_slice(
        &fs::read(harness::repository(&format!(
            "examples/reviews/{name}.json"
        )))
        .unwrap(),
    )
    .unwrap()
}

/// The valid FlinkDeployment `flink/orders`, with a merge patch in YAML applied to it.
pub fn deployment(changes: &str) -> Value {
    let mut object = sample("deployment-create")["request"]["object"].take();
    object["metadata"] = json!({"name": "orders", "namespace": "flink"});
    changed(object, changes)
}

/// `object` with a merge patch in YAML applied to it.
pub fn changed(mut object: Value, changes: &str) -> Value {
    for patch in harness::documents(changes) {
        json_patch::merge(&mut object, &patch);
    }
    object
}

/// The review of a create, or with a stored object, of an update.
pub fn review(object: &Value, stored: Option<&Value>) -> Value {
    let (group, version) = object["apiVersion"]
        .as_str()
        .unwrap()
        .split_once('/')
        .unwrap_or(("", "v1"));
    json!({
        "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
        "request": {
            "uid": "3c7e1f0a-5d52-4b8e-9a61-2f4d8c0b7e19",
            "kind": {"group": group, "version": version, "kind": object["kind"]},
            "operation": if stored.is_some() { "UPDATE" } else { "CREATE" },
            "namespace": object["metadata"]["namespace"],
            "userInfo": {"username": "ada"},
            "object": object, "oldObject": stored,
        },
    })
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
