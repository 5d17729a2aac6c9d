//! `check --live`, on a cluster with the operator's 1.5.0 chart, two of the four CRDs and no
//! webhook.

use serde_json::{Value, json};

use super::stage::{Stage, job};
use crate::{
    rbac::{
        Findings,
        objects::{account, session_job, stream},
    },
    support::{Folder, Output, assert_contains, binary, changed, run},
};

const OPERATOR: &str = "operators: [{version: 1.5.0, watchNamespaces: [flink]}]";

fn check(stage: &Stage, config: &str, args: &[&str], input: &[Value]) -> Output {
    let (folder, mut command) = (Folder::new(), binary());
    command
        .env("KUBECONFIG", &stage.kubeconfig)
        .args(["check", "--live"])
        .args(args);
    run(
        command
            .arg("--config")
            .arg(folder.write("config.yaml", config)),
        stream(input),
    )
}

pub fn an_operator_is_judged_with_no_deployment(stage: &Stage) {
    let audit = |config, code| {
        let output = check(stage, config, &["--output=json"], &[]);
        assert_eq!(output.code, code, "{output:?}");
        Findings::of(&output)
    };
    audit(OPERATOR, 0).are(&[]);
    audit(
        "operators: [{version: 1.5.0, watchNamespaces: [flink], leaderElection: true}]",
        1,
    )
    .are(&[("deny rbac/leases", "in flink-operator")]);
    audit("operators: [{serviceAccount: typo}]", 0)
        .are(&[("warn operator/no-account", "flink-operator/typo")]);

    // The chart grants nothing across the cluster, which is a fault only if the operator watches
    // all of it.
    let degraded = ("warn rbac/operator", "across the cluster");
    audit("operators: [{defaults: none}]", 1)
        .are(&[("deny rbac/operator", "across the cluster"), degraded]);
    audit("operators: [{}]", 0).are(&[("warn rbac/operator", "may watch only some namespaces")]);
}

pub fn files_are_judged_against_the_cluster(stage: &Stage) {
    let judge = |input: &[Value]| check(stage, OPERATOR, &["--output=json", "-"], input);
    let clean = judge(&[job("orders", "")]);
    assert_eq!(clean.code, 0, "{clean:?}");
    Findings::of(&clean).are(&[]);

    let newcomer = job("orders", "spec: {serviceAccount: newcomer}");
    let denied = judge(std::slice::from_ref(&newcomer));
    assert_eq!(denied.code, 1);
    assert_contains(&denied.stdout, &["flink/newcomer does not exist"]);
    // What the inputs would add counts too.
    Findings::of(&judge(
        &[
            account("flink/newcomer", &["* pods,deployments"]),
            vec![newcomer],
        ]
        .concat(),
    ))
    .are(&[]);

    stage.api.create(&job("orders", "")).ok();
    // So does what they would take away, even from a job that stays as it is.
    let bindings = stage
        .api
        .get("/apis/rbac.authorization.k8s.io/v1/namespaces/flink/rolebindings")
        .ok();
    let mut stored = bindings["items"].as_array().unwrap().iter();
    let of_jobs = stored
        .find(|binding| binding["subjects"][0]["name"] == "flink")
        .unwrap();
    let emptied = changed(
        of_jobs.clone(),
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, subjects: []}",
    );
    let taken_away = judge(&[emptied, job("orders", "")]);
    assert_eq!(taken_away.code, 1, "{taken_away:?}");
    assert_contains(
        &taken_away.stdout,
        &["flink/flink cannot create, list or watch pods"],
    );
    assert_contains(
        &judge(&[session_job()]).stdout,
        &["session-job/target", "is an application"],
    );
}

/// `orders` is there already.
pub fn an_upgrade_is_judged_on_what_is_stored(stage: &Stage) {
    let too_new = check(
        stage,
        OPERATOR,
        &["--output=json", "--flink-version=2.2"],
        &[],
    );
    assert_eq!(too_new.code, 1, "{too_new:?}");
    assert_contains(&too_new.stdout, &["spec/invalid-value", "to 1.13 or later"]);
    let both = check(
        stage,
        OPERATOR,
        &[
            "--output=json",
            "--flink-version=2.2",
            "--operator-version=1.15",
        ],
        &[],
    );
    assert!(
        both.code < 2 && !both.stdout.contains("spec/invalid-value"),
        "{both:?}"
    );
}

/// `orders` is there already.
pub fn every_page_is_read(stage: &Stage) {
    for number in 0..200 {
        stage.api.create(&job(&format!("fine-{number}"), "")).ok();
    }
    stage.api.create_namespace("stray", &json!({}));
    for namespace in ["flink", "stray"] {
        let changes =
            format!("{{metadata: {{namespace: {namespace}}}, spec: {{serviceAccount: gone}}}}");
        stage.api.create(&job("zombie", &changes)).ok();
    }
    stage.api.create(&session_job()).ok();

    let output = check(stage, OPERATOR, &[], &[]);
    assert_eq!(output.code, 1, "{output:?}");
    assert_contains(
        &output.stderr,
        &[
            "200 checked; reading flinkdeployments",
            "204 checked; reading flinksessionjobs",
        ],
    );
    assert_contains(
        &output.stdout,
        &[
            "FlinkDeployment stray/zombie",
            "204 resources checked: 5 denials",
        ],
    );
    let (_, table) = output.stdout.split_once("\nRULE").unwrap();
    let rows: Vec<_> = table
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let expected = [
        "SEVERITY OBJECTS NAMESPACES",
        "rbac/jobmanager deny 2 2",
        "rbac/service-account deny 2 2",
        "session-job/target deny 1 1",
        "operator/unwatched warn 1 1",
        "rbac/jobmanager warn 2 2",
    ];
    assert_eq!(rows, expected);

    assert_contains(
        &check(stage, OPERATOR, &["--namespace=stray"], &[]).stdout,
        &["1 resource checked"],
    );
}
