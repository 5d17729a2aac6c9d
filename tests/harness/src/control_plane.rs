//! A real etcd and kube-apiserver on loopback, with RBAC and Pod Security and no controllers.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use tempfile::TempDir;

use crate::{Api, Process, client, eventually, files_in, free_ports, path_of, read, tool, upstream};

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
    pub apiserver: Process,
    _etcd: Process,
    ca: String,
    dir: TempDir,
}

impl ControlPlane {
    /// The flag that gives OpenShift's treatment of owner references.
    pub const ENFORCE_OWNER_REFERENCES: &str =
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement";

    pub fn start(release: Release, flags: &[&str]) -> Option<Self> {
        let bin = match (release, env::var_os("KUBEBUILDER_ASSETS")) {
            (Release::Current, Some(assets)) => assets.into(),
            (Release::Current, None) => tool(&["kubernetes", "1.34.3"])?.join("bin"),
            (Release::Old, _) => tool(&["kubernetes", "1.18.8"])?.join("bin"),
        };
        let dir = TempDir::new().unwrap();
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let token = BASE64_STANDARD.encode(&serving.signing_key.serialize_der()[40..64]);
        fs::write(dir.path().join("tls.crt"), serving.cert.pem()).unwrap();
        fs::write(dir.path().join("tls.key"), serving.signing_key.serialize_pem()).unwrap();
        fs::write(dir.path().join("tokens.csv"), format!("{token},admin,admin,system:masters")).unwrap();

        let [port, etcd_port, peer_port] = free_ports();
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let etcd = command(&bin, "etcd", dir.path())
            .args(["--data-dir=etcd", &format!("--listen-peer-urls=http://127.0.0.1:{peer_port}")])
            .args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url])
            .spawn()
            .map(Process)
            .unwrap();
        let mut apiserver = command(&bin, "kube-apiserver", dir.path())
            .args(["--etcd-servers", &etcd_url, "--secure-port", &port.to_string()])
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            .args(["--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--cert-dir=."])
            .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged"])
            .args(["--service-account-key-file=tls.crt", "--service-account-signing-key-file=tls.key"])
            .args(["--service-account-issuer=https://kubernetes.default.svc"])
            .args(["--service-cluster-ip-range=10.78.0.0/24", "--endpoint-reconciler-type=none"])
            .args((release == Release::Old).then_some("--insecure-port=0"))
            .args(flags)
            .spawn()
            .map(Process)
            .unwrap();

        let ca = serving.cert.pem();
        let api = Api {
            client: client(ca.as_bytes()).build().unwrap(),
            url: format!("https://127.0.0.1:{port}"),
            token,
        };
        let answers = |path: &str| {
            let response = api.client.get(format!("{}{path}", api.url)).bearer_auth(&api.token).send();
            response.is_ok_and(|response| response.status().is_success())
        };
        eventually("the API server", || {
            let ended = apiserver.0.try_wait().unwrap().is_some();
            assert!(!ended, "{}", fs::read_to_string(dir.path().join("kube-apiserver.log")).unwrap());
            (answers("/readyz") && answers("/api/v1/namespaces/default")).then_some(())
        });
        Some(Self { api, apiserver, _etcd: etcd, ca, dir })
    }

    /// Installs the CRDs of an operator release, from upstream's data.
    pub fn install_crds(&self, release: &str) -> Option<()> {
        for crd in files_in(upstream("crds")?.join(release)).into_iter().flat_map(read) {
            self.api.apply([&crd]);
            let plural = crd["spec"]["names"]["plural"].as_str().unwrap();
            eventually(&path_of(&crd), || {
                self.api.get(&format!("/apis/flink.apache.org/v1beta1/{plural}")).is_ok().then_some(())
            });
        }
        Some(())
    }

    /// Writes a kubeconfig for the identity that `api` has.
    pub fn kubeconfig(&self, api: &Api) -> PathBuf {
        let cluster =
            json!({"server": api.url, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": api.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let (_, file) = tempfile::NamedTempFile::new_in(&self.dir).unwrap().keep().unwrap();
        fs::write(&file, config.to_string()).unwrap();
        file
    }
}

fn command(bin: &Path, program: &str, dir: &Path) -> Command {
    let log = File::create(dir.join(program).with_extension("log")).unwrap();
    let mut command = Command::new(bin.join(program));
    command.current_dir(dir).stdout(log.try_clone().unwrap()).stderr(log);
    command
}
