//! What an account needs follows the resource's effective configuration.

use serde_json::Value;

use super::{
    MOUNTED, STOCK_ROLE, Setting,
    objects::{HA, NODE_PORT, account, operator_without},
};
use crate::support::{changed, deployment};

const NO_LEADER: (&str, &str) = (
    "deny rbac/jobmanager",
    "configmaps, so no JobManager would become leader",
);

/// The job's account may do all that it needs without HA.
fn without_config_maps(config: &str) -> Setting {
    let rules = ["* pods,deployments", "delete configmaps"];
    Setting::new(
        config,
        [account("flink/flink", &rules), operator_without(&[])],
    )
}

fn with_options(options: &str) -> Value {
    deployment(&format!("spec: {{flinkConfiguration: {{{options}}}}}"))
}

#[test]
fn kubernetes_ha_is_known_by_all_its_names() {
    let setting = without_config_maps("");
    for options in [
        "high-availability.type: kubernetes",
        "high-availability: KUBERNETES",
        "recovery.mode: Kubernetes",
        "high-availability: org.apache.flink.kubernetes.highavailability.KubernetesHaServicesFactory",
        "high-availability: {type: kubernetes}",
    ] {
        setting.check(&[with_options(options)]).are(&[NO_LEADER]);
    }
    for options in [
        "",
        "high-availability: zookeeper",
        "high-availability: kubernetes, high-availability.type: NONE",
    ] {
        setting.check(&[with_options(options)]).are(&[]);
    }
}

#[test]
fn the_operators_defaults_count_in_either_format() {
    for (file, content) in [
        (
            "flink-conf.yaml",
            "high-availability.type: none\nhigh-availability.type: kubernetes # the last wins",
        ),
        ("config.yaml", "high-availability:\n  type: 'kubernetes'"),
    ] {
        let setting = without_config_maps(MOUNTED).with_file(file, content);
        setting.check(&[deployment("")]).are(&[NO_LEADER]);
        setting
            .check(&[with_options("high-availability.type: none")])
            .are(&[]);
        // Layers override by literal key, and the new name wins after that.
        setting
            .check(&[with_options("high-availability: none")])
            .are(&[NO_LEADER]);
    }
}

#[test]
fn layers_apply_to_their_namespace_and_version_in_releases_that_have_them() {
    for (layer, release, applies) in [
        ("namespace.flink", "1.6.0", true),
        ("namespace.flink", "1.5.0", false),
        ("namespace.other", "1.15.0", false),
        ("flink-version.v1_20", "1.10.0", true),
        ("flink-version.v1_19", "1.15.0", false),
        ("flink-version.v1_19+", "1.11.0", true),
        ("flink-version.v1_19+", "1.10.0", false),
        ("flink-version.v2_0+", "1.15.0", false),
    ] {
        let line = format!(
            "kubernetes.operator.default-configuration.{layer}.high-availability.type: kubernetes"
        );
        let setting = without_config_maps(&MOUNTED.replace("1.15.0", release))
            .with_file("flink-conf.yaml", &line);
        setting
            .check(&[deployment("")])
            .are(applies.then_some(NO_LEADER).as_slice());
    }
}

#[test]
fn files_that_disagree_give_a_warning_until_one_is_named() {
    for (file, expected) in [
        ("null", Some(("warn rbac/jobmanager", "or `configFile`"))),
        ("config.yaml", Some(NO_LEADER)),
        ("flink-conf.yaml", None),
    ] {
        without_config_maps(&format!(
            "operators: [{{configDir: operator, configFile: {file}}}]"
        ))
        .with_file("flink-conf.yaml", "parallelism.default: 1")
        .with_file("config.yaml", "high-availability.type: kubernetes")
        .check(&[deployment("")])
        .are(expected.as_slice());
    }
}

#[test]
fn each_role_is_judged_by_its_own_account() {
    let state = [
        account("flink/boss", STOCK_ROLE),
        account("flink/worker", &[]),
        operator_without(&[]),
    ];
    let setting = Setting::new(MOUNTED, state).with_file(
        "flink-conf.yaml",
        "kubernetes.jobmanager.service-account: boss",
    );
    let with_worker =
        |name| with_options(&format!("kubernetes.taskmanager.service-account: '{name}'"));

    setting.check(&[with_worker("worker")]).are(&[]);
    setting
        .check(&[with_worker("typo")])
        .are(&[("deny rbac/service-account", "flink/typo does not exist")]);
    setting.check(&[changed(with_worker("worker"), HA)]).are(&[(
        "deny rbac/taskmanager",
        "flink/worker cannot list or watch configmaps",
    )]);
    setting
        .check(&[changed(with_worker(""), HA)])
        .are(&[("deny rbac/taskmanager", "flink/default cannot")]);
    let template = "spec: {podTemplate: {spec: {serviceAccountName: typo}}}";
    setting
        .check(&[changed(with_worker("worker"), template)])
        .are(&[]);
}

#[test]
fn a_standalone_job_needs_nothing_but_for_ha() {
    let setting = Setting::new("", [account("flink/flink", &["delete configmaps"])]);
    let standalone = deployment("spec: {mode: standalone}");
    setting
        .check(&[changed(standalone.clone(), HA)])
        .are(&[NO_LEADER]);
    setting.check(&[standalone]).are(&[]);
}

#[test]
fn the_host_network_needs_the_services() {
    let on_host = || with_options("kubernetes.hostnetwork.enabled: true");
    let refusal = ("deny rbac/jobmanager", "cannot get or update services");
    Setting::new("", [account("flink/flink", STOCK_ROLE)])
        .check(&[on_host()])
        .are(&[refusal]);

    // With HA there is no second, internal service.
    let rest_only = Setting::new(
        "",
        [account(
            "flink/flink",
            &[STOCK_ROLE[0], "get,update services orders-rest"],
        )],
    );
    rest_only.check(&[on_host()]).are(&[refusal]);
    rest_only.check(&[changed(on_host(), HA)]).are(&[]);
}

#[test]
fn a_job_that_may_act_as_another_identity_gets_warnings() {
    let setting = Setting::new("", [account("flink/flink", &["delete pods"])]);
    for changes in [
        "spec: {flinkConfiguration: {kubernetes.config.file: /etc/kubeconfig}}",
        "spec: {podTemplate: {spec: {automountServiceAccountToken: false}}}",
    ] {
        setting
            .check(&[deployment(changes)])
            .are(&[("warn rbac/jobmanager", "another identity")]);
    }
}

#[test]
fn the_operator_needs_more_only_for_a_spec_that_asks_for_it() {
    let missing = ["nodes", "ingresses", "secrets", "deployments/scale"];
    let setting = Setting::new(
        MOUNTED,
        [
            account("flink/flink", STOCK_ROLE),
            operator_without(&missing),
        ],
    )
    .with_file(
        "flink-conf.yaml",
        "kubernetes.operator.ingress.manage: false",
    );
    setting
        .check(&[
            deployment(""),
            deployment("spec: {ingress: {template: orders.example.org}}"),
        ])
        .are(&[]);
    for (object, expected) in [
        (
            deployment(NODE_PORT),
            ("warn rbac/nodes", "`rbac.nodesRule.create=true`"),
        ),
        (
            with_options("kubernetes.rest-service.exposed.type: LoadBalancer"),
            ("warn rbac/nodes", "cannot list nodes across the cluster"),
        ),
        (
            with_options("security.kerberos.login: {keytab: /etc/keytab, principal: etl}"),
            ("deny rbac/operator", "cannot create secrets"),
        ),
        (
            deployment(
                "spec: {mode: standalone, job: {jarURI: 'local:///a.jar'}, flinkConfiguration: {scheduler-mode: REACTIVE}}",
            ),
            (
                "deny rbac/operator",
                "cannot get or update deployments.apps/scale",
            ),
        ),
    ] {
        setting.check(&[object]).are(&[expected]);
    }
}

#[test]
fn a_role_can_name_a_jobs_config_map_only_if_its_id_is_known() {
    let rules = [
        "* pods,deployments",
        "create,delete configmaps",
        "* configmaps orders-cluster-config-map",
    ];
    let setting = Setting::new("", [account("flink/flink", &rules)]);
    setting
        .check(&[deployment(HA)])
        .are(&[("deny rbac/jobmanager", "cannot get or update configmaps")]);
    for changes in [
        "spec: {job: null}",
        "spec: {flinkConfiguration: {$internal.pipeline.job-id: a1}}",
    ] {
        setting
            .check(&[changed(deployment(HA), changes)])
            .are(&[("warn rbac/jobmanager", "only if a Role names its ConfigMap")]);
    }
}
