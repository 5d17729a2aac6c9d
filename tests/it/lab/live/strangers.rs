//! The server with a certificate and a secret path of its own, as the chart runs it.

use std::net::SocketAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{eventually, path_of, read};
use serde_json::{Value, json};

use super::stage::{REGISTRATIONS, Stage, TIMEOUT_SECONDS, job};
use crate::{
    rbac::objects::account,
    support::{Server, assert_contains, changed, review, sample},
};

const HOST: &str = "flink-admission.flink-operator.svc";

/// Returns a server that the API server reaches through the chart's Service name, and the chart's
/// webhook configurations as they were applied.
fn install(stage: &Stage, config: &str) -> (Server, Vec<Value>) {
    stage
        .api
        .apply(&[stage.manifest("rbac"), stage.manifest("secret")].concat());
    let on_this_host = changed(
        stage.manifest("service").remove(0),
        "spec: {type: ExternalName, externalName: localhost}",
    );
    stage.api.apply([&on_this_host]);
    let mut kubeconfig = read(stage.own_kubeconfig()).remove(0);
    kubeconfig["contexts"][0]["context"]["namespace"] = json!("flink-operator");
    let mut server = Server::spawn(config, |command, folder| {
        command
            .args([
                "--tls-secret",
                "flink-admission",
                "--pod-registration",
                "zzzz-flink-admission",
            ])
            .env(
                "KUBECONFIG",
                folder.write("kubeconfig", kubeconfig.to_string()),
            );
    });

    let address: SocketAddr = server.https.parse().unwrap();
    let mut configurations = REGISTRATIONS.map(|name| stage.manifest(name)).concat();
    for configuration in &mut configurations {
        for webhook in configuration["webhooks"].as_array_mut().unwrap() {
            webhook["clientConfig"]["service"]["port"] = address.port().into();
            webhook["timeoutSeconds"] = TIMEOUT_SECONDS.into();
        }
    }
    let applied = stage.kubectl("apply", &configurations);
    assert_eq!(applied.code, 0, "{applied:?}");
    eventually("readiness", || {
        (server.probe("/readyz").0 == 200).then_some(())
    });

    let secret = stage.api.get(&path_of(&stage.manifest("secret")[0])).ok();
    let ca = BASE64_STANDARD.decode(secret["data"]["ca.crt"].as_str().unwrap());
    server.client = harness::client(&ca.unwrap())
        .resolve(HOST, address)
        .build()
        .unwrap();
    server.https = format!("{HOST}:{}", address.port());
    (server, configurations)
}

pub fn only_the_api_server_is_told_of_other_objects(stage: &Stage) {
    let level = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    stage.api.create_namespace("payroll", &level);
    stage.api.apply(&account("payroll/flink", &[]));
    stage.api.apply([&json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"namespace": "payroll", "name": "hidden-bounds"},
        "spec": {"limits": [{"type": "Container", "max": {"memory": "100Mi"}}]},
    })]);
    let (server, configurations) = install(
        stage,
        "dryRun: enforce\noperators: [{watchNamespaces: [payroll]}]",
    );

    let job_in = |namespace: &str| job("orders", &format!("metadata: {{namespace: {namespace}}}"));
    let pod_in = |namespace: &str| {
        let pod = sample("pod-taskmanager")["request"]["object"].take();
        changed(pod, &format!("metadata: {{namespace: {namespace}}}"))
    };
    eventually("the API server to be told of the namespace", || {
        let message = stage.api.dry_run(&job_in("payroll")).body["message"].to_string();
        let is_whole = message.contains("[rbac/jobmanager]") && message.contains("hidden-bounds");
        is_whole.then_some(())
    });
    assert_eq!(server.metric("unknown_callers_total"), 0);

    for secret in ["", "/00112233445566778899aabbccddeeff"] {
        for route in ["mutate", "validate"] {
            let path = format!("/{route}{secret}");
            let null_argument =
                |namespace: &str| changed(job_in(namespace), "spec: {job: {args: [null]}}");
            for object_in in [&job_in as &dyn Fn(&str) -> Value, &pod_in, &null_argument] {
                let [real, absent] = ["payroll", "nowhere"].map(|namespace| {
                    let answer = server.ask(&path, &review(&object_in(namespace), None));
                    assert_contains(
                        &answer.warnings(),
                        &["[cluster/unavailable]", "posted object alone"],
                    );
                    answer.0.to_string().replace(namespace, "NAMESPACE")
                });
                assert_eq!(real, absent, "{path}");
            }
        }
    }
    let faulty = changed(job_in("payroll"), "spec: {job: {parallelism: 0}}");
    let answer = server.ask("/validate", &review(&faulty, None));
    assert_contains(answer.denial().unwrap(), &["[size/replicas]"]);
    assert_eq!(server.metric("unknown_callers_total"), 25);

    for flags in ["diff", "diff --server-side"] {
        let drift = stage.kubectl(flags, &configurations);
        assert_eq!((drift.code, drift.stdout.as_str()), (0, ""), "{flags}");
    }
}
