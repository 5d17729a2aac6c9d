//! The rules on options. Each case has every finding that it must give, so that noise and doubles
//! fail too.

use super::{assert_finds, judge};

/// A Flink release or `-` for 1.20, the options, more of the case, and the findings as
/// `SEVERITY RULE KEY | WORDS`.
type Case = (
    &'static str,
    &'static str,
    &'static str,
    &'static [&'static str],
);

#[track_caller]
fn check(cases: &[Case]) {
    let mut wrong = Vec::new();
    for (flink, options, more, expected) in cases {
        let flink = flink.replace('-', "1.20");
        let version = flink.replace('.', "_");
        let case = format!(
            "verbatim: {{image: 'flink:{flink}', flinkVersion: v{version}}}, options: {{{options}}}, {more}"
        );
        let mut verdict = judge(&case);
        // Some cases are of a Flink release that no CRD has yet.
        verdict
            .findings
            .retain(|(_, finding)| finding.rule.id != "spec/invalid-value");
        let in_full = |line: &&str| {
            let (head, words) = line.split_once(" | ").unwrap();
            let (verdict, key) = head.rsplit_once(' ').unwrap();
            (
                format!("{verdict} spec.flinkConfiguration[{key}]"),
                words.to_owned(),
            )
        };
        let expected: Vec<_> = expected.iter().map(in_full).collect();
        let is_right = verdict.findings.len() == expected.len()
            && verdict.findings.iter().zip(&expected).all(
                |((severity, finding), (head, words))| {
                    *head == format!("{} {} {}", severity.as_str(), finding.rule.id, finding.path)
                        && format!("{} {}", finding.message, finding.fix).contains(words)
                },
            );
        if !is_right {
            let found = verdict.findings.iter().map(|(severity, finding)| {
                (severity, finding.rule.id, &finding.message, &finding.fix)
            });
            wrong.push(format!("{case}\n{:?}", found.collect::<Vec<_>>()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

const SESSION: &str = "spec: {job: null}";

#[test]
#[rustfmt::skip]
fn an_unreadable_value_is_denied_only_where_it_is_certain_to_be_read() {
    check(&[
        ("-", "execution.checkpointing.interval: 10 secs.", "", &["deny config/value execution.checkpointing.interval | `90 s`"]),
        ("-", "execution.checkpointing.mode: exactly-once", "", &["deny config/value execution.checkpointing.mode | `EXACTLY_ONCE` or `AT_LEAST_ONCE`"]),
        ("-", "pipeline.object-reuse: 'yes'", "", &["deny config/value pipeline.object-reuse | `true` or `false`"]),
        ("-", "taskmanager.numberOfTaskSlots: two", "", &["deny config/value taskmanager.numberOfTaskSlots | whole number"]),
        ("-", "kubernetes.rest-service.exposed.type: Cluster-IP", "", &["deny config/value kubernetes.rest-service.exposed.type | `ClusterIP`"]),
        ("-", "kubernetes.taskmanager.labels: team=a", "", &["deny config/value kubernetes.taskmanager.labels | `a:1,b:2`"]),
        ("1.16", "kubernetes.jobmanager.labels: team=a", "", &["deny config/value kubernetes.jobmanager.labels | The operator cannot"]),
        ("-", "akka.ask.timeout: 1 m.", "", &["deny config/value akka.ask.timeout | Flink 1.20 cannot"]),
        ("1.19", "heartbeat.timeout: 1.5m", "", &["deny config/value heartbeat.timeout | Flink 1.19 cannot"]),
        ("1.18", "heartbeat.timeout: 50 s", "", &["deny config/value heartbeat.timeout | with no unit"]),
        ("1.16", "heartbeat.timeout: 50 s", "", &["warn config/value heartbeat.timeout | not certain to be read"]),
        ("2.9", "heartbeat.timeout: 1.5m", "", &["warn config/value heartbeat.timeout | are not known"]),
        ("-", "yarn.application-attempt-failures-validity-interval: x", "", &["warn config/value yarn.application-attempt-failures-validity-interval | not certain"]),
        ("-", "pipeline.object-reuse: 'yes'", SESSION, &["warn config/value pipeline.object-reuse | not certain"]),
        ("-", "state.backend.rocksdb.thread.num: x", "", &["warn config/value state.backend.rocksdb.thread.num | not certain"]),
        ("-", "state.backend: rocksdb, state.backend.incremental: 1", "", &["deny config/value state.backend.incremental | `true`"]),
        ("-", "restart-strategy: fixed-delay, restart-strategy.fixed-delay.delay: 1.5s", "", &["deny config/value restart-strategy.fixed-delay.delay | unit"]),
        ("-", "parallelism.default: x", "", &["warn config/value parallelism.default | not certain"]),
        ("-", "heartbeat.timeout: '${TIMEOUT}'", "", &["warn config/value heartbeat.timeout | may be replaced"]),
        ("-", "job.autoscaler.metrics.window: 1.5h", "", &["warn config/value job.autoscaler.metrics.window | The operator cannot"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_flink_reads_has_no_finding() {
    check(&[
        ("-", "execution.checkpointing.mode: at_least_once, pipeline.object-reuse: 'TRUE', heartbeat.timeout: 50000", "", &[]),
        ("-", "heartbeat.timeout: '1 min # long', pipeline.object-reuse: ' true ', heartbeat.interval: ''", "", &[]),
        ("2.2", "heartbeat.timeout: PT1M, pipeline.global-job-parameters: '{url: \"http://a\", b: c}'", "", &[]),
        ("-", "orders.kafka.topic: in, job.name: a, test.port: 1, s3.path.style.access: true, fs.s3a.endpoint: a", "", &[]),
        ("-", "metrics.reporter.log.interval: 30 SECONDS, containerized.master.env.TZ: UTC, kubernetes.jobmanager.labels.a: b", "", &[]),
        ("-", "state.backend: com.example.Backend, restart-strategy.type: FixedDelay, high-availability: NONE", "", &[]),
        ("-", "state.backend: rocksdb, state.backend.incremental: true", "", &[]),
        ("-", "akka.ask.timeout: 60 s, pekko.ask.timeout: 1 min, rest.port: 8081, rest.bind-port: 8082", "", &[]),
        ("1.16", "kubernetes.decorator.hadoop-conf-mount.enabled: false, state.backend: rocksdb, state.backend.type: rocksdb", "", &[]),
        ("2.2", "state.backend.incremental: true, kubernetes.operator.a: 1, kubernetes.operator.a.b: 2", "", &[]),
        ("2.9", "taskmanager.network.numberOfBuffers: 2048, state.backend.type: new", "", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn one_fault_gives_one_finding() {
    check(&[
        ("-", "taskmanager.memory.managed.size: 1Gi", "", &["deny memory/fit taskmanager.memory.managed.size | cannot read"]),
        ("-", "job.autoscaler.enabled: 'yes'", "", &["deny config/operator-switch job.autoscaler.enabled | neither"]),
        ("-", "job.autoscaler: {enabled: true, utilization.target: high}", "", &["deny config/autoscaler job.autoscaler.utilization.target | number"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn names_ranges_and_directories_are_values_too() {
    check(&[
        ("-", "state.backend.type: rockdb", "", &["warn config/choice state.backend.type | Write `rocksdb`"]),
        ("2.2", "state.backend.type: filesystem", "", &["deny config/choice state.backend.type | Write `hashmap`"]),
        ("2.2", "restart-strategy.type: fixed", "", &["deny config/choice restart-strategy.type | `fixed-delay`"]),
        ("2.2", "state.checkpoint-storage: s3", SESSION, &["warn config/choice state.checkpoint-storage | `filesystem` or `jobmanager`"]),
        ("-", "kubernetes.taskmanager.memory.limit-factor: 0.5", "", &["deny config/range kubernetes.taskmanager.memory.limit-factor | below 1"]),
        ("-", "state.savepoints.dir: /a, execution.checkpointing.interval: 1m", "", &["deny state/directory state.savepoints.dir | no scheme"]),
        ("-", "state.checkpoints.dir: /a", SESSION, &["warn state/directory state.checkpoints.dir | only a job"]),
        ("-", "state.checkpoints.dir: 'hdfs://a/', execution.checkpointing.interval: 1m", "", &["deny state/directory state.checkpoints.dir | root"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_key_that_has_no_effect_is_named_with_the_one_that_has() {
    check(&[
        ("-", "execution.checkpointing.intervall: 5s", "", &["warn config/misspelt-key execution.checkpointing.intervall | `execution.checkpointing.interval`"]),
        ("-", "taskmanager.numberOfTaskslots: 4", "", &["warn config/misspelt-key taskmanager.numberOfTaskslots | `taskmanager.numberOfTaskSlots`"]),
        ("-", "job.autoscaler.enable: true", "", &["warn config/misspelt-key job.autoscaler.enable | `job.autoscaler.enabled`"]),
        ("1.16", "state.backend.typ: rocksdb", "", &["warn config/misspelt-key state.backend.typ | `state.backend`"]),
        ("1.16", "high-availability.type: none", "", &["warn config/other-release high-availability.type | comes with 1.17. Write `high-availability`"]),
        ("2.2", "taskmanager.network.numberOfBuffers: 2048", "", &["warn config/other-release taskmanager.network.numberOfBuffers | removed after 1.20"]),
        ("2.2", "akka.ask.timeout: 60s", "", &["warn config/other-release akka.ask.timeout | `pekko.ask.timeout`"]),
        ("1.18", "job.autoscaler.memory.tuning.enabled: true", "operator: {version: 1.7.0}", &["warn config/other-release job.autoscaler.memory.tuning.enabled | Operator 1.7"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn on_flink_2_the_keys_that_the_operator_adds_count() {
    check(&[
        ("2.2", "kubernetes.jobmanager.cpu: 1", "", &["deny config/key-within-key kubernetes.jobmanager.cpu | (which the operator sets)"]),
        ("2.2", "high-availability: kubernetes, high-availability.storageDir: 'hdfs:///a'", "", &["deny config/key-within-key high-availability | `high-availability.type`"]),
        ("2.0", "my.orders: a, my.orders.topic: b", "operator: {version: 1.11.0}", &["warn config/key-within-key my.orders | operator 1.11"]),
    ]);
}

#[test]
fn only_flink_1_suffers_from_an_operator_that_reads_config_yaml() {
    let finds = |case: &str| {
        judge(case)
            .findings
            .iter()
            .any(|(_, finding)| finding.rule.id == "operator/config-yaml")
    };
    assert!(!finds("operator: {configFile: flink-conf.yaml}"));
    assert!(!finds(
        "operator: {configFile: config.yaml, version: 1.16.0}"
    ));
    assert!(!finds(
        "operator: {configFile: config.yaml}, spec: {job: null}"
    ));
    assert!(!finds(
        "operator: {configFile: config.yaml}, spec: {flinkVersion: v2_2}"
    ));
    assert_finds(
        "operator: {configFile: config.yaml, version: null}",
        "warn operator/config-yaml spec.flinkVersion | `operators[].version`",
    );
}

#[test]
fn no_value_is_repeated() {
    let options = "heartbeat.timeout: hunter2, high-availability: hunter2, state.checkpoints.dir: hunter2, \
                   state.backend: hunter2, state.backend.type: rocksdb";
    let verdict = judge(&format!("options: {{{options}}}"));
    assert!(verdict.findings.len() >= 4, "{verdict:#?}");
    assert!(!format!("{verdict:?}").contains("hunter2"), "{verdict:#?}");
}
