//! `flinkConfiguration` and `logConfiguration`.

use super::{Setting, stock};

#[test]
fn the_operators_own_keys_are_reserved() {
    stock().options("kubernetes: {cluster-id: a}", &["deny config/reserved-key spec.flinkConfiguration[kubernetes.cluster-id] | sets this option itself"]);
}

#[test]
fn rollback_needs_ha_and_the_health_check_needs_recovery() {
    let rollback = "kubernetes.operator.deployment.rollback.enabled";
    stock().options(
        &format!("{rollback}: true"),
        &[&format!(
            "deny config/rollback spec.flinkConfiguration[{rollback}] | high availability is off"
        )],
    );
    stock().options(
        &format!(
            "{rollback}: true, high-availability: zookeeper, high-availability.storageDir: 'hdfs:///ha'"
        ),
        &[],
    );

    let check = "kubernetes.operator.cluster.health-check.enabled";
    stock().options(&format!("{check}: true"), &[]);
    stock().options(
        &format!("{check}: true, kubernetes.operator.jm-deployment-recovery.enabled: false"),
        &[&format!(
            "deny config/health-check spec.flinkConfiguration[{check}] | recovery is off"
        )],
    );
}

#[test]
fn only_the_console_log_files_are_read() {
    stock().spec(
        "logConfiguration: {log4j-console.properties: appender.a.type = CONSOLE}",
        &[],
    );
    stock().spec(
        "logConfiguration: {log4j.properties: a}",
        &["deny config/log-files spec.logConfiguration[log4j.properties] | two console files"],
    );
}

#[test]
fn the_autoscalers_numbers_are_in_range() {
    let newest = Setting::release("1.15");
    let on = |rest: &str| format!("job.autoscaler: {{enabled: true, {rest}}}");
    let denied = |key: &str, words: &str| {
        format!("deny config/autoscaler spec.flinkConfiguration[job.autoscaler.{key}] | {words}")
    };
    newest.options(
        &on("utilization.target: 0.6, utilization.max: 0.9, scale-up.max-factor: 1.0d"),
        &[],
    );
    newest.options("job.autoscaler.utilization.target: 60", &[]);
    newest.options(
        &on("target.utilization: 60"),
        &[&denied("target.utilization", "from 0 to 1")],
    );
    Setting::release("1.10").options(
        "job.autoscaler.enabled: 'true', job.autoscaler.target.utilization: '60'",
        &[],
    );
    newest.options(
        &on("utilization.max: 0.5"),
        &[&denied("utilization.max", "from 0.7 to 1")],
    );
    newest.options(
        &on("scale-down.max-factor: half"),
        &[&denied("scale-down.max-factor", "of 0 or more")],
    );
    newest.options(
        &on("excluded.periods: ['9:30:00-10:30:00 && * * * ? * 2-6', '* * 14 * * ?']"),
        &[],
    );
    newest.options(
        &on("excluded.periods: '0 14 * * *'"),
        &[&denied("excluded.periods", "Quartz cron expression")],
    );
}

#[test]
fn a_field_under_flink_configuration_is_a_warning() {
    stock().options(
        "logConfiguration: {log4j-console.properties: a}",
        &["warn config/misplaced spec.flinkConfiguration.logConfiguration | no effect | Move it up"],
    );
}

#[test]
fn java_options_replace_the_add_opens_list_on_1_18() {
    let spec = |version: &str, image: &str| {
        format!(
            "flinkVersion: {version}, image: '{image}', flinkConfiguration: {{env.java.opts.all: -Dx=y}}"
        )
    };
    stock().spec(
        &spec("v1_18", "flink:1.18-java17"),
        &["warn config/java-options spec.flinkConfiguration[env.java.opts.all] | --add-opens"],
    );
    stock().spec(&spec("v1_18", "flink:1.18"), &[]);
    stock().spec(&spec("v1_19", "flink:1.19-java17"), &[]);
}

#[test]
fn a_secret_in_the_open_is_a_warning() {
    stock().options(
        "s3.secret-key: hunter2",
        &["warn config/secret spec.flinkConfiguration[s3.secret-key] | from a Secret"],
    );
    stock().options(
        "kubernetes.secrets: 'a:/a', security.delegation.tokens.enabled: true, s3.secret-key: '${KEY}'",
        &[],
    );
}
