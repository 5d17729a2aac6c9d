//! A control plane with the operator's CRDs, and the means to put the webhook before it.

use std::{env, iter, path::PathBuf, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{Api, ControlPlane, Release, documents, eventually, path_of, read, repository, tool};
use serde_json::{Value, json};

use crate::{
    rbac::objects::{account, chart, grant, stream},
    support::{Folder, Output, Server, changed, deployment, run},
};

pub const REGISTRATIONS: [&str; 3] = ["pod-webhook", "mutating-webhook", "validating-webhook"];
/// The longest that Kubernetes allows, so that a busy machine is not taken for a stall.
pub const TIMEOUT_SECONDS: u8 = 30;

pub struct Stage {
    pub plane: ControlPlane,
    /// The API as a cluster admin sees it.
    pub api: Api,
    /// That admin's.
    pub kubeconfig: PathBuf,
    pub release: Release,
    clients: PathBuf,
    home: Folder,
}

impl Stage {
    /// With the CRDs of this operator release, and the namespaces `flink` and `flink-operator`.
    pub fn start(release: Release, crds: &str, flags: &[&str]) -> Self {
        let clients = tool(&["clients"]).join("bin");
        let plane = ControlPlane::start(release, flags);
        plane.install_crds(crds);
        for namespace in ["flink", "flink-operator"] {
            plane.api.create_namespace(namespace, &json!({}));
        }
        let (api, kubeconfig) = (plane.api.clone(), plane.kubeconfig(&plane.api));
        Self {
            plane,
            api,
            kubeconfig,
            release,
            clients,
            home: Folder::new(),
        }
    }

    /// The accounts and RBAC of an operator release that watches `flink`.
    pub fn install_chart(&self, version: &str) {
        let objects = chart(&format!("{version}-watch-flink"));
        self.api.apply(
            objects
                .iter()
                .filter(|object| object["kind"] != "Deployment"),
        );
    }

    /// A file of `deploy/manifests`, or for the old release what the chart makes of it.
    pub fn manifest(&self, name: &str) -> Vec<Value> {
        if self.release == Release::Current {
            return read(repository(&format!("deploy/manifests/{name}.yaml")));
        }
        let mut helm = Command::new(self.clients.join("helm"));
        helm.args(["template", "flink-admission"])
            .arg(repository("deploy/chart"));
        helm.args(["--namespace=flink-operator", "--kube-version=1.18.8"]);
        let rendered = run(helm.arg(format!("--show-only=templates/{name}.yaml")), "");
        assert_eq!(rendered.code, 0, "{}", rendered.stderr);
        documents(&rendered.stdout)
    }

    /// The kubeconfig of the server's own ServiceAccount.
    pub fn own_kubeconfig(&self) -> PathBuf {
        self.plane
            .kubeconfig(&self.api.as_account("flink-operator", "flink-admission"))
    }

    /// Starts a server and registers it. What it cannot check in time is denied, so that a stall
    /// fails the test.
    pub fn serve(&self, config: &str) -> Server {
        self.api.apply(&self.manifest("rbac"));
        let server = Server::live(
            &format!("onClusterError: deny\n{config}"),
            &self.own_kubeconfig(),
        );
        for mut registration in REGISTRATIONS
            .into_iter()
            .flat_map(|name| self.manifest(name))
        {
            let is_mutating = registration["kind"] == "MutatingWebhookConfiguration";
            let path = if is_mutating { "/mutate" } else { "/validate" };
            for webhook in registration["webhooks"].as_array_mut().unwrap() {
                let url = format!("https://{}{path}", server.https);
                webhook["clientConfig"] =
                    json!({"url": url, "caBundle": BASE64_STANDARD.encode(&server.ca)});
                webhook["timeoutSeconds"] = TIMEOUT_SECONDS.into();
            }
            self.api.apply([&registration]);
        }
        eventually("the registrations", || {
            self.api.dry_run(&canary());
            let calls = |webhook| {
                server.metric(&format!(
                    "request_duration_seconds_count{{webhook=\"{webhook}\"}}"
                ))
            };
            (calls("mutate") > 0 && calls("validate") > 0).then_some(())
        });
        server
    }

    /// Starts a server that has the chart's rights less `rbac.watchRoles`. It is not registered.
    pub fn serve_without_watching_roles(&self, config: &str) -> Server {
        let name = "flink-operator/unwatching";
        let rights = [
            "get,list,watch namespaces,limitranges,resourcequotas,priorityclasses,runtimeclasses",
            "get serviceaccounts,flinkdeployments",
            "create subjectaccessreviews",
        ];
        self.api
            .apply(&[account(name, &[]), grant(name, None, &rights)].concat());
        let api = self.api.as_account("flink-operator", "unwatching");
        eventually("the rights", || {
            api.get("/api/v1/namespaces").is_ok().then_some(())
        });
        Server::live(config, &self.plane.kubeconfig(&api))
    }

    /// Removes the registrations of a server that has ended.
    pub fn unregister(&self) {
        for registration in REGISTRATIONS
            .into_iter()
            .flat_map(|name| self.manifest(name))
        {
            self.api.delete(&path_of(&registration));
        }
        eventually("the registrations to go", || {
            self.api.dry_run(&canary()).is_ok().then_some(())
        });
    }

    /// Runs a script as an admin would, with kubectl at hand.
    pub fn shell(&self, script: &str, input: &str) -> Output {
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths(iter::once(self.clients.clone()).chain(env::split_paths(&path)))
            .unwrap();
        let mut shell = Command::new("sh");
        shell
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.home.0.path())
            .env("KUBECONFIG", &self.kubeconfig);
        run(shell.args(["-ec", script]), input)
    }

    /// Runs `kubectl` with these arguments on some objects.
    pub fn kubectl(&self, arguments: &str, objects: &[Value]) -> Output {
        self.shell(&format!("kubectl {arguments} -f -"), &stream(objects))
    }
}

/// A valid FlinkDeployment that every CRD takes, with a merge patch in YAML applied to it.
pub fn job(name: &str, changes: &str) -> Value {
    let base = format!(
        "{{metadata: {{name: {name}}}, spec: {{flinkVersion: v1_17, image: 'flink:1.17'}}}}"
    );
    changed(deployment(&base), changes)
}

/// The server admits it without asking the cluster anything.
fn canary() -> Value {
    job(
        "canary",
        "metadata: {labels: {flink.apache.org/canary: 'true'}}",
    )
}
