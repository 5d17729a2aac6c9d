//! Compares the state folders' schemes with the plugins that an official image loads, which are none of these.

use crate::{
    flink::Role,
    flink::image::OfficialTag,
    flink::pod::main_container,
    flink::uri,
    json::Lenient,
    keys,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/file-system",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "State goes to an object store, the image is an official one, and no file-system plugin is \
                asked for.",
        fix: "Annotate the deployment with `flink-admission/plugins`.",
    },
    kinds: CLUSTERS,
    run,
};

const ENABLE: &str = "ENABLE_BUILT_IN_PLUGINS";

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    let mut wanted =
        resource.conf.state_folders().filter_map(|(key, uri)| Some((key, plugin_for(&uri::scheme(uri)?)?)));
    let lacks =
        |role| resource.image(role).and_then(OfficialTag::of).is_some() && !may_get_plugins(case, role);
    if let Some((key, plugin)) = wanted.next().filter(|_| Role::BOTH.into_iter().any(lacks)) {
        report
            .at(
                resource.option_path(key),
                "The official image loads no plugin for this file system, so Flink could not write there.",
            )
            .fix(format!("Annotate the deployment with `{}: {plugin}`.", keys::PLUGINS));
    }
}

fn plugin_for(scheme: &str) -> Option<&'static str> {
    match scheme {
        "s3" | "s3p" => Some("s3-fs-presto"),
        "s3a" => Some("s3-fs-hadoop"),
        "gs" => Some("gs-fs-hadoop"),
        "oss" => Some("oss-fs-hadoop"),
        "abfs" | "abfss" | "wasb" | "wasbs" => Some("azure-fs-hadoop"),
        _ => None,
    }
}

fn may_get_plugins(case: &Case, role: Role) -> bool {
    let template = case.resource.template(role);
    let main = main_container(template);
    let is_for_jars = |path: &str| path.contains("/plugins") || path.contains("/lib");
    template["metadata"]["annotations"][keys::PLUGINS].is_string()
        || case.resource.uses_template_file()
        || case
            .resource
            .conf
            .get(&format!("containerized.{}.env.{ENABLE}", role.choose("master", "taskmanager")))
            .is_some()
        || main["env"].items().iter().any(|variable| matches!(variable.name(), ENABLE | "FLINK_PLUGINS_DIR"))
        || !main["envFrom"].is_null()
        || main["volumeMounts"]
            .items()
            .iter()
            .any(|mount| mount["mountPath"].as_str().is_some_and(is_for_jars))
}
