//! What `rbac` prints is enough for our own verdict, and holds no verb to spare.

use harness::documents;
use serde_json::Value;

use super::{
    Setting,
    objects::{OPERATOR, account, blue_green, demanding, session_job, snapshot},
};
use crate::support::deployment;

/// The places of all verbs in `objects`: the index of the object, of the rule and of the verb.
fn verbs(objects: &[Value]) -> Vec<[usize; 3]> {
    let length = |list: &Value| list.as_array().map_or(0, Vec::len);
    let mut places = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        for rule in 0..length(&object["rules"]) {
            places.extend(
                (0..length(&object["rules"][rule]["verbs"])).map(|verb| [index, rule, verb]),
            );
        }
    }
    places
}

#[track_caller]
fn assert_enough_and_least(config: &str, args: &[&str], resource: Value) {
    let (input, config) = (
        [resource],
        format!("ownerReferenceEnforcement: true\n{config}"),
    );
    let mut setting = Setting::new(&config, []);
    let printed = setting.run(args, &input);
    assert_eq!(printed.code, 0, "{}", printed.stderr);
    let objects = [documents(&printed.stdout), account(OPERATOR, &[])].concat();
    setting.state.clone_from(&objects);
    setting.check(&input).are(&[]);

    let places = verbs(&objects);
    assert!(places.len() >= 5);
    for [index, rule, verb] in places {
        setting.state.clone_from(&objects);
        let rule = &mut setting.state[index]["rules"][rule];
        let removed = format!(
            "{} on {}",
            rule["verbs"].as_array_mut().unwrap().remove(verb),
            rule["resources"]
        );
        assert!(
            !setting.check(&input).0.is_empty(),
            "{removed} is not needed"
        );
    }
}

#[test]
fn the_jobs_role_is_enough_and_least() {
    let separate = "spec: {flinkConfiguration: {high-availability: kubernetes, \
                    kubernetes.taskmanager.service-account: worker}}";
    for resource in [
        deployment(""),
        deployment(separate),
        demanding(),
        blue_green(""),
    ] {
        assert_enough_and_least("", &["rbac"], resource);
    }
}

#[test]
fn the_operators_roles_are_enough_and_least() {
    let reactive =
        || deployment("spec: {mode: standalone, flinkConfiguration: {scheduler-mode: reactive}}");
    for (version, resource) in [
        ("1.15.0", demanding()),
        ("1.15.0", reactive()),
        ("1.15.0", blue_green("")),
        ("1.15.0", session_job()),
        ("1.12.0", snapshot()),
        ("1.5.0", reactive()),
    ] {
        let config =
            format!("operators: [{{version: {version}, leaderElection: true, leaseName: lead}}]");
        assert_enough_and_least(&config, &["rbac", "--operator"], resource);
    }
}

#[test]
fn with_no_version_they_serve_every_release() {
    let input = [demanding()];
    let printed = Setting::new("operators: [{leaderElection: true}]", [])
        .run(&["rbac", "--operator"], &input);
    for minor in 4..=15 {
        let config = format!(
            "ownerReferenceEnforcement: true\noperators: [{{version: 1.{minor}.0, leaderElection: true}}]"
        );
        Setting::new(
            &config,
            [documents(&printed.stdout), account(OPERATOR, &[])],
        )
        .check(&input)
        .are(&[]);
    }
}

#[test]
fn with_no_manifest_the_roles_serve_every_job_of_a_namespace() {
    let config =
        "{ownerReferenceEnforcement: true, operators: [{version: 1.15.0, defaults: none}]}";
    let mut setting = Setting::new(config, []);
    let mut command = crate::support::binary();
    command.current_dir(&setting.folder.0);
    let args = [
        "rbac",
        "--operator",
        "--namespace=flink",
        "--config=config.yaml",
    ];
    let printed = crate::support::run(command.args(args), "");
    assert!(
        printed.code == 0 && !printed.stdout.contains("resourceNames"),
        "{printed:?}"
    );
    setting.state = [documents(&printed.stdout), account(OPERATOR, &[])].concat();
    setting
        .check(&[deployment(""), session_job(), snapshot(), blue_green("")])
        .are(&[]);
}
