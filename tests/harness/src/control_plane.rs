//! A real etcd and kube-apiserver on loopback, with RBAC and Pod Security and no controllers.
//!
//! `tests/lab/control-plane` starts them, as it does for the benchmarks and the tests in real pods.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::{Api, Pid, client, eventually, files_in, path_of, read, repository, tool, upstream};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// 1.18.8, which refuses nulls instead of pruning them.
    Old,
    /// 1.34.3, or what `KUBEBUILDER_ASSETS` holds.
    Current,
}

pub struct ControlPlane {
    /// The API as a cluster admin sees it.
    pub api: Api,
    pub apiserver: Pid,
    ca: String,
    /// The launcher removes it.
    dir: PathBuf,
    _launcher: Launcher,
}

/// The script cleans up when its standard input closes, which also happens if the tests are killed.
struct Launcher(Child);

impl Launcher {
    /// Returns once the API server is ready, with the directory that holds its files.
    fn start(bin: &Path, flags: &[&str]) -> (Self, PathBuf) {
        let mut script = Command::new(repository("tests/lab/control-plane"));
        script
            .arg("-b")
            .arg(bin)
            .args(flags.iter().flat_map(|flag| ["-f", flag]));
        script.args(["--", "sh", "-c", r#"echo "$CONTROL_PLANE" && exec cat"#]);
        let mut child = script
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let Some(dir) = BufReader::new(child.stdout.take().unwrap()).lines().next() else {
            let log = child.wait_with_output().unwrap().stderr;
            panic!(
                "the control plane did not start: {}",
                String::from_utf8_lossy(&log)
            );
        };
        (Self(child), dir.unwrap().into())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

impl ControlPlane {
    /// The flag that gives OpenShift's treatment of owner references.
    pub const ENFORCE_OWNER_REFERENCES: &str =
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement";

    pub fn start(release: Release, flags: &[&str]) -> Self {
        let bin: PathBuf = match (release, env::var_os("KUBEBUILDER_ASSETS")) {
            (Release::Current, Some(assets)) => assets.into(),
            (Release::Current, None) => tool(&["kubernetes", "1.34.3"]).join("bin"),
            (Release::Old, _) => tool(&["kubernetes", "1.18.8"]).join("bin"),
        };
        let (launcher, dir) = Launcher::start(&bin, flags);
        let text = |name| fs::read_to_string(dir.join(name)).unwrap();
        let (ca, admin) = (
            text("apiserver.crt"),
            read(dir.join("kubeconfig")).remove(0),
        );
        let api = Api {
            client: client(ca.as_bytes()).build().unwrap(),
            url: admin["clusters"][0]["cluster"]["server"]
                .as_str()
                .unwrap()
                .into(),
            token: admin["users"][0]["user"]["token"].as_str().unwrap().into(),
        };
        let apiserver = Pid(text("apiserver.pid").trim().parse().unwrap());
        Self {
            api,
            apiserver,
            ca,
            dir,
            _launcher: launcher,
        }
    }

    /// Installs the CRDs of an operator release, from upstream's data.
    pub fn install_crds(&self, release: &str) {
        for crd in files_in(upstream("crds").join(release))
            .into_iter()
            .flat_map(read)
        {
            self.api.apply([&crd]);
            let plural = crd["spec"]["names"]["plural"].as_str().unwrap();
            eventually(&path_of(&crd), || {
                self.api
                    .get(&format!("/apis/flink.apache.org/v1beta1/{plural}"))
                    .is_ok()
                    .then_some(())
            });
        }
    }

    /// Writes a kubeconfig for the identity that `api` has.
    pub fn kubeconfig(&self, api: &Api) -> PathBuf {
        let cluster = json!({"server": api.url, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": api.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let (_, file) = tempfile::NamedTempFile::new_in(&self.dir)
            .unwrap()
            .keep()
            .unwrap();
        fs::write(&file, config.to_string()).unwrap();
        file
    }
}
