//! `serve` on loopback, with a certificate of its own.

use std::{
    fs::{self, File},
    path::Path,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{Process, eventually};
use reqwest::blocking::Client;
use serde_json::Value;

use super::{Folder, binary};

pub struct Server {
    pub process: Process,
    /// Holds `config.yaml`, `tls.crt`, `tls.key` and `log`.
    pub folder: Folder,
    /// The certificate, as PEM.
    pub ca: String,
    pub client: Client,
    /// The addresses of the two ports.
    pub https: String,
    pub health: String,
}

/// The `response` of a review.
#[derive(Debug)]
pub struct Answer(pub Value);

impl Server {
    /// A server whose cluster is the manifests in `state`.
    pub fn offline(config: &str, state: &str) -> Self {
        Self::start(config, |command, folder| {
            command
                .arg("--cluster-state")
                .arg(folder.write("state.yaml", state));
        })
    }

    pub fn live(config: &str, kubeconfig: &Path) -> Self {
        Self::start(config, |command, _| {
            command.env("KUBECONFIG", kubeconfig);
        })
    }

    /// Waits until the server is ready.
    pub fn start(config: &str, prepare: impl FnOnce(&mut Command, &Folder)) -> Self {
        let server = Self::spawn(config, prepare);
        eventually("the server to be ready", || {
            (server.probe("/readyz").0 == 200).then_some(())
        });
        server
    }

    /// Waits only until the server listens.
    pub fn spawn(config: &str, prepare: impl FnOnce(&mut Command, &Folder)) -> Self {
        let (folder, pair) = (
            Folder::new(),
            rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap(),
        );
        let (ca, log) = (pair.cert.pem(), folder.write("log", ""));
        let mut command = binary();
        command.args([
            "serve",
            "--listen=127.0.0.1:0",
            "--health-listen=127.0.0.1:0",
        ]);
        command
            .arg("--config")
            .arg(folder.write("config.yaml", config));
        prepare(command.stderr(File::create(&log).unwrap()), &folder);
        if !command.get_args().any(|flag| flag == "--tls-secret") {
            command.arg("--tls-cert").arg(folder.write("tls.crt", &ca));
            command
                .arg("--tls-key")
                .arg(folder.write("tls.key", pair.signing_key.serialize_pem()));
        }
        let mut process = Process(command.spawn().unwrap());
        let listening = eventually("the server to listen", || {
            assert!(
                process.0.try_wait().unwrap().is_none(),
                "{}",
                fs::read_to_string(&log).unwrap()
            );
            lines_of(&log)
                .into_iter()
                .find(|line| line["message"] == "listening")
        });
        let [https, health] =
            ["https", "health"].map(|port| listening[port].as_str().unwrap().to_owned());
        Self {
            process,
            folder,
            client: harness::client(ca.as_bytes()).build().unwrap(),
            ca,
            https,
            health,
        }
    }

    /// The status and body of a path on the health port.
    pub fn probe(&self, path: &str) -> (u16, String) {
        let response = self
            .client
            .get(format!("http://{}{path}", self.health))
            .send()
            .unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// The value of a series, written as `/metrics` has it less the prefix. One that is absent
    /// counts as 0.
    pub fn metric(&self, series: &str) -> u64 {
        let (_, text) = self.probe("/metrics");
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(&format!("flink_admission_{series} ")));
        value.map_or(0, |value| value.parse().unwrap())
    }

    pub fn log(&self) -> Vec<Value> {
        lines_of(&self.folder.0.path().join("log"))
    }

    /// The status and body of a POST.
    pub fn post(&self, path: &str, body: impl Into<reqwest::blocking::Body>) -> (u16, String) {
        let response = self
            .client
            .post(format!("https://{}{path}", self.https))
            .body(body)
            .send()
            .unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    #[track_caller]
    pub fn ask(&self, path: &str, review: &Value) -> Answer {
        let (status, body) = self.post(path, review.to_string());
        assert_eq!(status, 200, "{body}");
        let mut answer: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(answer["apiVersion"], review["apiVersion"]);
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        Answer(answer["response"].take())
    }

    /// The review's object after `/mutate` has admitted it.
    #[track_caller]
    pub fn mutated(&self, review: &Value) -> Value {
        let (answer, mut object) = (
            self.ask("/mutate", review),
            review["request"]["object"].clone(),
        );
        assert_eq!(answer.denial(), None);
        json_patch::patch(&mut object, &answer.patch()).unwrap();
        object
    }
}

impl Answer {
    /// The message, unless the object is admitted.
    pub fn denial(&self) -> Option<&str> {
        (self.0["allowed"] != true).then(|| self.0["status"]["message"].as_str().unwrap())
    }

    /// The warnings, one on each line.
    pub fn warnings(&self) -> String {
        self.0["warnings"]
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|line| [line.as_str().unwrap(), "\n"])
            .collect()
    }

    pub fn patch(&self) -> json_patch::Patch {
        let Some(encoded) = self.0["patch"].as_str() else {
            return json_patch::Patch::default();
        };
        assert_eq!(self.0["patchType"], "JSONPatch");
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
    }
}

fn lines_of(log: &Path) -> Vec<Value> {
    let text = fs::read_to_string(log).unwrap();
    text.split_inclusive('\n')
        .filter(|line| line.ends_with("}\n"))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
