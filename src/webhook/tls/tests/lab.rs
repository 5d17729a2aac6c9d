//! Replicas against a real API server, with the chart's own rights. The tests move the clock.

use std::{
    process::Command,
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use harness::{Api, ControlPlane, Release, eventually, repository};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{DAY, HOST, default_timing};
use crate::webhook::tls::{
    Keeper, Names, Slot,
    secret_path::{OVERLAP, SETTLE},
};

const NAME: &str = "flink-admission";
const SECRETS: &str = "/api/v1/namespaces/flink-operator/secrets";
const SECRET: &str = "/api/v1/namespaces/flink-operator/secrets/flink-admission";
const REGISTRATIONS: [&str; 3] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/zzzz-flink-admission",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/flink-admission",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/flink-admission",
];

struct Cluster {
    replicas: Vec<(Keeper, Arc<Slot>)>,
    account: Api,
    now: SystemTime,
    runtime: Runtime,
    plane: ControlPlane,
}

impl Cluster {
    /// The chart, installed, with three replicas that have done nothing yet.
    fn start(release: Release) -> Self {
        // 1.18 issues tokens only for audiences that it is told about.
        let plane =
            ControlPlane::start(release, &["--api-audiences=https://kubernetes.default.svc"]);
        helm(&plane, &["install", NAME, ".", "--create-namespace"]);
        let account = plane.api.as_account("flink-operator", NAME);
        eventually("the chart's rights", || {
            (account.get(SECRET).is_ok() && account.get(REGISTRATIONS[0]).is_ok()).then_some(())
        });
        let runtime = Runtime::new().unwrap();
        let mut cluster = Self {
            replicas: Vec::new(),
            account,
            now: SystemTime::now(),
            runtime,
            plane,
        };
        cluster.replicas = (0..3).map(|_| cluster.replica()).collect();
        cluster
    }

    fn replica(&self) -> (Keeper, Arc<Slot>) {
        let file = Kubeconfig::read_from(self.plane.kubeconfig(&self.account)).unwrap();
        let client = self.runtime.block_on(async {
            let options = KubeConfigOptions::default();
            let mut config = kube::Config::from_custom_kubeconfig(file, &options)
                .await
                .unwrap();
            config.default_namespace = "flink-operator".into();
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        let names = Names {
            secret: NAME.into(),
            service: NAME.into(),
            registration: NAME.into(),
            pod_registration: Some(format!("zzzz-{NAME}")),
        };
        let slot = Arc::new(Slot::default());
        (
            Keeper::new(client, names, default_timing(), Arc::clone(&slot)),
            slot,
        )
    }

    /// Lets all replicas race, a round at a time, until none has anything left to do.
    fn race(&mut self, mut after_each_round: impl FnMut(&Self)) {
        for _ in 0..10 {
            let rounds = self
                .replicas
                .iter_mut()
                .map(|(keeper, _)| keeper.round(self.now));
            let wrote: Result<Vec<_>, _> = self
                .runtime
                .block_on(join_all(rounds))
                .into_iter()
                .collect();
            after_each_round(self);
            if !wrote.unwrap().contains(&true) {
                let served: Vec<_> = self
                    .replicas
                    .iter()
                    .map(|(_, slot)| slot.current())
                    .collect();
                assert!(
                    served
                        .iter()
                        .all(|pair| pair.is_some() && *pair == served[0])
                );
                return self.assert_trusted();
            }
        }
        panic!("the replicas keep writing");
    }

    /// Lets time pass, and checks after every round that no replica is untrusted.
    fn advance(&mut self, time: Duration) {
        self.now += time;
        self.race(Self::assert_trusted);
    }

    /// The API server trusts each replica that serves, and each of those the API server.
    fn assert_trusted(&self) {
        let (bundles, paths) = (self.bundles(), self.paths());
        for (_, slot) in &self.replicas {
            let Some(pair) = slot.current() else { continue };
            assert!(
                bundles
                    .iter()
                    .all(|bundle| pair.is_accepted(bundle, HOST, self.now))
            );
            assert!(paths.iter().all(|path| slot.trusts(path)), "{paths:?}");
        }
    }

    /// A field of each webhook, by its JSON pointer. It is empty if it is unset.
    fn fields(&self, pointer: &str) -> Vec<String> {
        let objects = REGISTRATIONS.map(|path| self.plane.api.get(path).ok());
        let webhooks = objects
            .iter()
            .flat_map(|object| object["webhooks"].as_array().unwrap());
        let field = |webhook: &Value| Some(webhook.pointer(pointer)?.as_str()?.to_owned());
        webhooks
            .map(|webhook| field(webhook).unwrap_or_default())
            .collect()
    }

    fn bundles(&self) -> Vec<Vec<u8>> {
        let encoded = self.fields("/clientConfig/caBundle").into_iter();
        encoded
            .map(|bundle| BASE64_STANDARD.decode(bundle).unwrap())
            .collect()
    }

    fn paths(&self) -> Vec<String> {
        self.fields("/clientConfig/service/path")
    }

    fn trusts(&self, path: &str) -> bool {
        self.replicas.iter().any(|(_, slot)| slot.trusts(path))
    }

    fn data(&self) -> Value {
        self.plane.api.get(SECRET).ok()["data"].take()
    }

    fn request(&self, what: &str) {
        let patch = json!({"metadata": {"annotations": {"flink-admission/rotate": what}}});
        self.plane.api.merge_patch(SECRET, &patch).ok();
    }

    fn failure(&mut self) -> String {
        self.runtime
            .block_on(self.replicas[0].0.reconcile(self.now))
            .unwrap_err()
            .to_string()
    }
}

fn helm(plane: &ControlPlane, args: &[&str]) {
    let mut helm = Command::new(harness::tool(&["clients"]).join("bin/helm"));
    helm.current_dir(repository("deploy/chart"))
        .env("KUBECONFIG", plane.kubeconfig(&plane.api));
    let output = helm
        .args(args)
        .arg("--namespace=flink-operator")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn replicas_agree_and_stay_trusted_through_renewal_and_rotation() {
    let mut cluster = Cluster::start(Release::Current);
    cluster.advance(Duration::ZERO);
    let first = cluster.data();

    cluster.advance(61 * DAY);
    let renewed = cluster.data();
    assert_ne!(renewed["tls.key"], first["tls.key"]);

    cluster.request("certificate");
    cluster.advance(Duration::ZERO);
    assert_ne!(cluster.data()["tls.key"], renewed["tls.key"]);

    cluster.request("ca");
    cluster.advance(Duration::ZERO);
    let announced = cluster.data();
    assert_eq!(announced["ca.crt"], first["ca.crt"]);

    cluster.advance(default_timing().ca_settle);
    assert_eq!(cluster.data()["ca.crt"], announced["next-ca.crt"]);
    assert_eq!(cluster.data()["previous-ca.crt"], first["ca.crt"]);

    cluster.advance(default_timing().ca_overlap);
    let only_the_new_ca = BASE64_STANDARD
        .decode(announced["next-ca.crt"].as_str().unwrap())
        .unwrap();
    assert_eq!(cluster.bundles(), vec![only_the_new_ca; 9]);
}

#[test]
fn the_path_is_secret_and_renewed_unless_it_is_the_users() {
    const HOUR: Duration = Duration::from_hours(1);
    let mut cluster = Cluster::start(Release::Current);
    let names = cluster.fields("/name");
    cluster.advance(Duration::ZERO);
    for guess in [
        "/mutate",
        "/validate",
        "/validate/00112233445566778899aabbccddeeff",
    ] {
        assert!(!cluster.trusts(guess), "{guess}");
    }

    for (cause, time) in [(None, HOUR), (Some("certificate"), Duration::ZERO)] {
        let old = cluster.paths();
        cause.inspect(|what| cluster.request(what));
        cluster.advance(time);
        cluster.advance(SETTLE);
        assert!(cluster.paths().iter().all(|path| !old.contains(path)));
        assert!(cluster.trusts(&old[0]));
        cluster.advance(OVERLAP + SETTLE);
        assert!(!old.iter().any(|path| cluster.trusts(path)));
    }

    let before = cluster.paths();
    helm(&cluster.plane, &["upgrade", NAME, ".", "--set=replicas=3"]);
    assert_eq!(cluster.paths(), before);

    // A rollback to a chart with plain paths does the same, while these replicas still run.
    helm(
        &cluster.plane,
        &["upgrade", NAME, ".", "--set=webhook.secretPath=false"],
    );
    cluster.advance(HOUR);
    cluster.advance(SETTLE);
    assert_eq!(
        cluster.paths(),
        [&["/mutate"; 6][..], &["/validate"; 3]].concat()
    );

    helm(&cluster.plane, &["upgrade", NAME, ".", "--reset-values"]);
    cluster.advance(OVERLAP + SETTLE);
    assert!(!cluster.trusts("/mutate") && !cluster.trusts("/validate"));
    assert_eq!(cluster.fields("/name"), names);
}

fn damage_heals(release: Release) {
    let mut cluster = Cluster::start(release);
    let api = cluster.plane.api.clone();
    cluster.advance(Duration::ZERO);
    let (data, bundles) = (cluster.data(), cluster.bundles());

    api.delete(SECRET).ok();
    cluster.replicas.insert(0, cluster.replica());
    cluster.advance(Duration::ZERO);
    assert_eq!(cluster.data(), data, "deleted, as a replica starts");

    api.merge_patch(SECRET, &json!({"data": {"ca.key": "AAAA"}}))
        .ok();
    cluster.advance(Duration::ZERO);
    assert_eq!(cluster.data(), data, "corrupt");

    for path in REGISTRATIONS {
        let mut registration = api.get(path).ok();
        registration["webhooks"][0]["clientConfig"]["caBundle"].take();
        api.put(path, &registration).ok();
    }
    cluster.race(|_| ());
    assert_eq!(cluster.bundles(), bundles, "blanked");

    helm(
        &cluster.plane,
        &["upgrade", NAME, ".", "--set=webhook.timeoutSeconds=7"],
    );
    assert_eq!(
        (cluster.data(), cluster.bundles()),
        (data, bundles),
        "upgraded"
    );
    helm(&cluster.plane, &["uninstall", NAME]);
    assert!(api.get(SECRET).refused(404).contains("not found"));
}

#[test]
fn damage_heals_on_a_current_server() {
    damage_heals(Release::Current);
}

#[test]
fn damage_heals_on_an_old_server() {
    damage_heals(Release::Old);
}

#[test]
fn helm_can_switch_to_a_secret_of_the_users_and_back() {
    const OWN: &str = "-----BEGIN CERTIFICATE-----";
    let mut cluster = Cluster::start(Release::Current);
    cluster.advance(Duration::ZERO);

    let values = format!("--set=tls.mode=secret,tls.secretName=own,tls.caBundle={OWN}");
    helm(&cluster.plane, &["upgrade", NAME, ".", &values]);
    assert_eq!(cluster.bundles(), vec![OWN.as_bytes(); 9]);

    helm(&cluster.plane, &["upgrade", NAME, ".", "--reset-values"]);
    eventually("the chart's rights", || {
        (cluster.account.get(SECRET).is_ok() && cluster.account.get(REGISTRATIONS[0]).is_ok())
            .then_some(())
    });
    cluster.replicas = vec![cluster.replica()];
    cluster.race(|_| ());
}

#[test]
fn what_is_not_ours_is_left_alone() {
    let mut cluster = Cluster::start(Release::Current);
    let api = cluster.plane.api.clone();
    let other = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}});
    assert!(
        cluster
            .account
            .post(SECRETS, &other)
            .refused(403)
            .contains("cannot create")
    );
    let path = format!("{SECRETS}/other?fieldManager=test");
    let applied = cluster.account.send(
        reqwest::Method::PATCH,
        &path,
        "application/apply-patch+yaml",
        &other,
    );
    assert!(applied.refused(403).contains("cannot patch"));

    for path in REGISTRATIONS {
        api.delete(path).ok();
    }
    assert!(
        cluster
            .failure()
            .contains("no webhook configuration is named flink-admission")
    );
    assert!(cluster.replicas[0].1.current().is_none());

    helm(&cluster.plane, &["upgrade", NAME, "."]);
    cluster.request("everything");
    assert!(cluster.failure().contains("set it to certificate or ca"));
    assert!(cluster.replicas[0].1.current().is_some());

    api.merge_patch(SECRET, &json!({"stringData": {"format": "2"}}))
        .ok();
    assert!(cluster.failure().contains("in format 2"));

    api.delete(SECRET).ok();
    let data = json!({"tls.crt": "AAAA", "tls.key": "AAAA"});
    api.post(
        SECRETS,
        &json!({"metadata": {"name": NAME}, "type": "kubernetes.io/tls", "data": data}),
    )
    .ok();
    assert!(cluster.failure().contains("has type kubernetes.io/tls"));
    assert_eq!(cluster.data(), data);
}
