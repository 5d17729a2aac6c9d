//! What the server and `check` say about their configuration, and how a denial reads.

use serde_json::json;

use crate::{
    rbac::objects::{account, stream},
    support::{Folder, Output, Server, assert_contains, binary, deployment, review, run},
};

const HA: &str = "spec: {flinkConfiguration: {high-availability.type: zookeeper}}";

fn check(folder: &Folder, config: &str, input: &serde_json::Value) -> Output {
    let mut command = binary();
    command
        .args(["check", "-", "--config"])
        .arg(folder.write("config.yaml", config));
    run(&mut command, format!("{input}\n---\n{input}"))
}

#[test]
fn an_unquoted_version_that_lost_its_zero_is_refused() {
    let output = check(
        &Folder::new(),
        "operators: [{version: 1.10}]",
        &deployment(""),
    );
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, &["1.1", "quot"]);
    for version in ["'1.10'", "1.10.0", "1.15"] {
        let output = check(
            &Folder::new(),
            &format!("operators: [{{version: {version}}}]"),
            &deployment(""),
        );
        assert_eq!(output.code, 0, "{output:?}");
    }
}

#[test]
fn a_risky_configuration_is_pointed_out_once() {
    let config = "{operators: [{version: 1.99.0}], plugins: {mavenRepository: 'http://mirror.test/', mavenAuthSecret: maven}}";
    let printed = check(&Folder::new(), config, &deployment("")).stderr;
    let logged = json!(Server::offline(config, "").log()).to_string();
    for said in [printed, logged] {
        for warning in [
            "operator 1.99 is newer than",
            "its credentials are sent unencrypted",
        ] {
            assert_eq!(said.matches(warning).count(), 1, "{said}");
        }
    }
}

#[test]
fn a_later_configuration_directory_overrides_an_earlier_one() {
    let folder = Folder::new();
    folder.write("base/flink-conf.yaml", "taskmanager.numberOfTaskSlots: 1");
    folder.write(
        "override/flink-conf.yaml",
        "high-availability.storageDir: s3://bucket/ha",
    );
    let judge = |directories| {
        check(
            &folder,
            &format!("operators: [{{version: 1.15.0, configDir: {directories}}}]"),
            &deployment(HA),
        )
    };
    assert_contains(&judge("base").stdout, &["[ha/storage-dir]"]);
    let output = judge("[base, override]");
    assert!(
        output.code == 0 && !output.stdout.contains("[ha/storage-dir]"),
        "{output:?}"
    );
}

#[test]
fn a_missing_service_account_denies_only_a_real_request() {
    let state = stream(&account("flink/other", &[]));
    let real = review(&deployment(""), None);
    let mut dry = real.clone();
    dry["request"]["dryRun"] = true.into();
    let restored = review(
        &deployment("metadata: {labels: {velero.io/restore-name: nightly}}"),
        None,
    );

    let server = Server::offline("", &state);
    assert_contains(
        server.ask("/validate", &real).denial().unwrap(),
        &["[rbac/service-account]", "order"],
    );
    for review in [&dry, &restored] {
        let answer = server.ask("/validate", review);
        assert_eq!(answer.denial(), None);
        assert_contains(&answer.warnings(), &["[rbac/service-account]"]);
    }
    for (config, review) in [
        ("dryRun: enforce", &dry),
        ("unignorable: [rbac/service-account]", &restored),
    ] {
        let answer = Server::offline(config, &state).ask("/validate", review);
        assert_contains(answer.denial().unwrap(), &["[rbac/service-account]"]);
    }
}

#[test]
fn a_denial_of_a_mutation_judges_the_mutated_pods() {
    let server = crate::mutate::server("operators: [{version: 1.15.0, defaults: none}]");
    let object = deployment("{metadata: {namespace: restricted}, spec: {job: {args: [a, null]}}}");
    let answer = server.ask("/mutate", &review(&object, None));
    let denial = answer.denial().unwrap();
    assert_contains(denial, &["spec.job.args"]);
    assert!(!denial.contains("[pod/security]"), "{denial}");
}

#[test]
fn the_session_label_follows_the_deployment_name() {
    let job = deployment(
        "{kind: FlinkSessionJob, metadata: {labels: {target.session: stale}}, spec: {deploymentName: shared}}",
    );
    let mutated = Server::offline("", "").mutated(&review(&job, None));
    assert_eq!(
        mutated["metadata"]["labels"],
        json!({"target.session": "shared"})
    );
}
