//! Reads `env.java.opts.all` and the Java version in the image's tag.

use crate::{
    flink::FlinkVersion,
    flink::Role,
    flink::image::java_version,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "config/java-options",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "On Flink 1.18 with Java 17 or later, `env.java.opts.all` replaces the operator's default \
                `--add-opens` list, without which serializers fail.",
        fix: "Use `env.java.opts.jobmanager` and `env.java.opts.taskmanager`, or repeat the default list.",
    },
    kinds: CLUSTERS,
    run,
};

const OPTIONS: &str = "env.java.opts.all";

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    // From 1.19 the list has an option of its own, `env.java.default-opts.all`.
    if resource.version == Some(FlinkVersion(1, 18))
        && resource.conf.own.get(OPTIONS).is_some_and(|options| !options.contains("--add-opens"))
        && let Some(java @ 17..) = resource.image(Role::TaskManager).and_then(java_version)
    {
        let message =
            format!("This replaces the default `--add-opens` list, which Flink needs on Java {java}.");
        report.at(resource.option_path(OPTIONS), message);
    }
}
