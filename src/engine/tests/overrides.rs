//! Settings by namespace. Every case is in the namespace `flink`.

use super::{assert_finds, judge};
use crate::{engine::Config, yaml};

const FAULTY: &str = "spec: {job: {parallelism: 0}}";

fn is_denied(overrides: &str, labels: &str) -> bool {
    judge(&format!(
        "{FAULTY}, labels: {{{labels}}}, config: {{overrides: [{overrides}]}}"
    ))
    .denies()
}

#[test]
fn an_override_applies_by_name_and_by_label() {
    for (which, labels, applies) in [
        ("namespaces: [flink]", "", true),
        ("namespaces: [a, 'fl*']", "", true),
        ("namespaces: ['{flink,spark}']", "", true),
        ("namespaces: ['flin?-*', lin]", "", false),
        ("namespaces: []", "", false),
        (
            "namespaceSelector: {matchLabels: {team: a}}",
            "team: a",
            true,
        ),
        (
            "namespaceSelector: {matchLabels: {team: a}}",
            "team: b",
            false,
        ),
        (
            "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: flink}}",
            "",
            true,
        ),
        (
            "namespaceSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}",
            "",
            true,
        ),
        (
            "namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}",
            "team: a",
            false,
        ),
        (
            "namespaces: [flink], namespaceSelector: {matchLabels: {team: a}}",
            "team: b",
            false,
        ),
        ("rules: {}", "", true),
    ] {
        assert_eq!(
            is_denied(&format!("{{{which}, mode: warn}}"), labels),
            !applies,
            "{which}"
        );
    }
}

#[test]
fn only_the_first_match_counts() {
    assert!(is_denied("{namespaces: [flink]}, {mode: warn}", ""));
    assert!(!is_denied("{namespaces: [other]}, {mode: warn}", ""));
}

#[test]
fn its_rules_are_laid_over_the_general_ones() {
    let case = "spec: {job: {parallelism: 0}, serviceAccount: null, imagePullPolicy: x}, config: {\
                rules: {size/replicas: 'off', spec/service-account: warn}, \
                overrides: [{rules: {size/replicas: deny, spec/image-pull-policy: 'off'}}]}";
    let found = judge(case).findings;
    let found = found
        .iter()
        .map(|(severity, finding)| format!("{} {}", severity.as_str(), finding.rule.id));
    assert_eq!(
        found.collect::<Vec<_>>(),
        ["deny size/replicas", "warn spec/service-account"]
    );
}

#[test]
fn its_unignorable_rules_replace_the_general_ones() {
    let case = format!("{FAULTY}, annotations: {{flink-admission/ignore: size/replicas}}");
    assert!(
        !judge(&format!(
            "{case}, config: {{unignorable: ['*'], overrides: [{{unignorable: []}}]}}"
        ))
        .denies()
    );
    assert!(
        judge(&format!(
            "{case}, config: {{unignorable: ['*'], overrides: [{{mode: enforce}}]}}"
        ))
        .denies()
    );
}

#[test]
fn its_injection_keeps_the_keys_that_it_does_not_set() {
    let text = "{injection: {image: ours, sizeLimit: 1Gi}, overrides: [{namespaces: [a], injection: {runAsUser: 7}}]}";
    let config: Config = yaml::parse(text).unwrap();
    let settings = |namespace| config.within(namespace, None).injector.settings;
    assert_eq!((settings("a").user(), settings("b").user()), (7, 9999));
    assert!(settings("a").image == "ours" && settings("a").size_limit.is_some());

    let case = "level: restricted, config: {overrides: [{injection: {mode: requested}}]}";
    assert!(judge("level: restricted").findings.is_empty());
    assert_finds(case, "warn pod/security spec | another webhook");
}

#[test]
fn the_lists_of_namespaces_take_globs() {
    let config: Config =
        yaml::parse("namespaces: {include: ['def*', 'team-?'], exclude: ['*-x']}").unwrap();
    let included = ["default", "team-a", "team-x", "team-ab", "undef"]
        .map(|name| config.namespaces.contains(name));
    assert_eq!(included, [true, true, false, false, false]);
}

#[test]
fn a_mistake_in_an_override_is_an_error() {
    for (mistake, reason) in [
        ("namespaceSelector: {team: a}", "unknown field `team`"),
        (
            "namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}",
            "Invalid expression operator",
        ),
        ("namespaces: ['lab-[']", "unclosed character class"),
        (
            "rules: {size/replica: warn}",
            "the nearest is `size/replicas`",
        ),
        ("injection: {mod: auto}", "unknown field `mod`"),
    ] {
        let error = yaml::parse::<Config>(&format!("overrides: [{{{mistake}}}]")).unwrap_err();
        assert!(error.to_string().contains(reason), "{mistake}: {error}");
    }
}

#[test]
fn ignore_silences_a_warning_and_leaves_a_waived_denial_as_one() {
    let case = "spec: {job: {parallelism: 0}}, options: {heartbeat.timeuot: 1m}, \
                annotations: {flink-admission/ignore: 'size/replicas, config/misspelt-key'}";
    assert_eq!(judge(case).findings.len(), 1);
    assert_finds(case, "warn size/replicas spec.job.parallelism");
    assert_finds(
        &format!("{case}, config: {{unignorable: [config/misspelt-key]}}"),
        "warn config/misspelt-key spec.flinkConfiguration[heartbeat.timeuot]",
    );
}
