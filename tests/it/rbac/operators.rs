//! Which operator a resource is judged against, and what that one needs for each kind.

use serde_json::Value;

use super::{
    MOUNTED, STOCK_ROLE, Setting,
    objects::{OPERATOR, account, blue_green, grant, operator_without, session_job, snapshot},
};
use crate::support::{changed, deployment};

fn lacking(missing: &[&str], config: &str) -> Setting {
    Setting::new(
        config,
        [
            account("flink/flink", STOCK_ROLE),
            operator_without(missing),
        ],
    )
}

fn session_cluster(changes: &str) -> Value {
    changed(deployment("spec: {job: null}"), changes)
}

#[test]
fn the_operator_that_watches_the_namespace_is_judged() {
    let config =
        "operators: [{watchNamespaces: [flink]}, {namespace: second, configDir: operator}]";
    let mut state = vec![operator_without(&[]), account("second/flink-operator", &[])];
    state.extend(["flink/flink", "etl/flink", "stray/flink"].map(|name| account(name, STOCK_ROLE)));
    let setting = Setting::new(config, state).with_file(
        "flink-conf.yaml",
        "kubernetes.operator.watched.namespaces: ml, etl",
    );
    let check_in =
        |namespace| setting.check(&[deployment(&format!("metadata: {{namespace: {namespace}}}"))]);

    check_in("flink").are(&[]);
    check_in("etl").are(&[
        (
            "deny rbac/operator",
            "sets up the namespaces in its `watchNamespaces`",
        ),
        ("warn rbac/operator", "second/flink-operator cannot"),
    ]);
    check_in("stray").are(&[("warn operator/unwatched", "nothing will reconcile")]);
}

#[test]
fn of_two_operators_that_may_watch_it_one_is_enough() {
    let state = [
        account("flink/flink", STOCK_ROLE),
        operator_without(&[]),
        account("second/flink-operator", &[]),
    ];
    Setting::new("operators: [{}, {namespace: second}]", state)
        .check(&[deployment("")])
        .are(&[
            ("warn rbac/operator", "depends on which operator"),
            ("warn rbac/operator", "no events"),
        ]);
}

#[test]
fn an_operator_whose_account_is_missing_denies_nothing() {
    lacking(
        &[],
        "operators: [{serviceAccount: typo, leaderElection: true}]",
    )
    .check(&[deployment("")])
    .are(&[(
        "warn operator/no-account",
        "flink-operator/typo does not exist",
    )]);
}

#[test]
fn with_no_version_only_what_every_release_needs_is_denied() {
    for (version, expected) in [
        ("null", None),
        ("1.13.0", None),
        (
            "1.14.0",
            Some((
                "deny rbac/operator",
                "cannot list or watch flinkbluegreendeployments",
            )),
        ),
    ] {
        lacking(
            &["flinkbluegreendeployments"],
            &format!("operators: [{{version: {version}}}]"),
        )
        .check(&[deployment("")])
        .are(expected.as_slice());
    }
}

#[test]
fn a_verb_that_changed_between_releases_follows_the_version() {
    for (verb, version, expected) in [
        ("patch", "null", None),
        ("update", "null", None),
        (
            "get",
            "null",
            Some("cannot patch or update flinkdeployments"),
        ),
        ("update", "1.12.0", None),
        ("update", "1.13.0", Some("cannot patch flinkdeployments")),
        ("patch", "1.12.0", Some("cannot update flinkdeployments")),
    ] {
        let mut setting = lacking(
            &["flinkdeployments"],
            &format!("operators: [{{version: {version}}}]"),
        );
        setting.state.extend(grant(
            OPERATOR,
            Some("flink"),
            &[&format!("get,list,watch,{verb} flinkdeployments")],
        ));
        setting
            .check(&[deployment("")])
            .are(expected.map(|part| ("deny rbac/operator", part)).as_slice());
    }
}

#[test]
fn leases_are_needed_in_the_operators_namespace_under_leader_election() {
    let electing = "kubernetes.operator.leader-election.enabled: true\n\
                    kubernetes.operator.leader-election.lease-name: lead";
    let refusal = (
        "deny rbac/leases",
        "leases.coordination.k8s.io in flink-operator",
    );
    for (file, scope, lease, expected) in [
        ("", "flink", "lead", None),
        (electing, "flink", "lead", Some(refusal)),
        (electing, "flink-operator", "other", Some(refusal)),
        (electing, "flink-operator", "lead", None),
    ] {
        let mut setting = lacking(&["leases"], MOUNTED).with_file("flink-conf.yaml", file);
        setting.state.extend(grant(
            OPERATOR,
            Some(scope),
            &["create leases", &format!("* leases {lease}")],
        ));
        setting.check(&[deployment("")]).are(expected.as_slice());
    }
}

#[test]
fn finalizers_are_reported_only_under_enforcement() {
    let refusals = [
        (
            "deny rbac/owner-references",
            "flink/flink cannot update deployments.apps/finalizers",
        ),
        (
            "deny rbac/owner-references",
            "cannot update flinkdeployments.flink.apache.org/finalizers",
        ),
    ];
    let openshift = "{apiVersion: v1, kind: Namespace, \
                     metadata: {name: flink, annotations: {openshift.io/sa.scc.uid-range: 1000680000/10000}}}";
    for (enforcement, namespace, expected) in [
        ("auto", "", &[][..]),
        ("true", "", &refusals),
        ("auto", openshift, &refusals),
        ("false", openshift, &[]),
    ] {
        let state = [
            account("flink/flink", &["* pods,deployments"]),
            operator_without(&["flinkdeployments/finalizers"]),
            harness::documents(namespace),
        ];
        Setting::new(
            &format!("{MOUNTED}\nownerReferenceEnforcement: {enforcement}"),
            state,
        )
        .check(&[deployment("")])
        .are(expected);
    }
}

#[test]
fn each_kind_needs_its_own_status() {
    for (plural, object) in [
        ("flinksessionjobs", session_job()),
        ("flinkstatesnapshots", snapshot()),
        ("flinkbluegreendeployments", blue_green("")),
    ] {
        let input = [session_cluster(""), object];
        lacking(&[], MOUNTED).check(&input).are(&[]);
        let refusal = format!("{plural}.flink.apache.org/status");
        let findings = lacking(&[&format!("{plural}/status")], MOUNTED)
            .check(&input)
            .denials();
        findings.are(&[("deny rbac/operator", &refusal)]);
    }
}

#[test]
fn a_session_job_is_judged_with_its_clusters_configuration() {
    let warning = (
        "warn rbac/operator",
        "the autoscaler could not keep its state",
    );
    for (key, expected) in [
        ("job.autoscaler.enabled", Some(warning)),
        ("kubernetes.operator.job.autoscaler.enabled", Some(warning)),
        (
            "unrelated",
            Some((
                "warn rbac/operator",
                "cannot get configmaps in flink, so it would get repeated",
            )),
        ),
    ] {
        let mut setting = lacking(&["configmaps"], MOUNTED);
        setting.state.push(session_cluster(&format!(
            "spec: {{flinkConfiguration: {{{key}: 'true'}}}}"
        )));
        setting.check(&[session_job()]).are(expected.as_slice());
    }
}

#[test]
fn a_blue_green_deployment_is_judged_by_the_two_that_it_makes() {
    for (names, expected) in [
        ("orders-blue,orders-green", None),
        (
            "orders,orders-blue",
            Some(("deny rbac/jobmanager", "cannot get deployments.apps")),
        ),
    ] {
        let job = account(
            "flink/flink",
            &["* pods", &format!("get deployments {names}")],
        );
        Setting::new(MOUNTED, [job, operator_without(&[])])
            .check(&[blue_green("")])
            .are(expected.as_slice());
    }
}
