//! Compares the state directories' schemes with the plugins that an official image loads, which are none of these.

use serde_json::Value;

use crate::{
    engine::{
        inject, keys,
        rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    },
    flink::{EffectiveSpec, image::OfficialTag, pod::Pod, uri},
    json::Lenient,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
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

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let mut wanted =
        spec.conf.state_directories().filter_map(|(key, uri)| Some((key, plugin_for(&uri::scheme(uri)?)?)));
    let lacks =
        |pod: &Pod| pod.image.as_deref().and_then(OfficialTag::of).is_some() && !may_get_plugins(spec, pod);
    if let Some((key, plugin)) = wanted.next()
        && workload.pods.iter().any(|injected| lacks(&injected.pod))
    {
        report
            .at(
                spec.option_path(key),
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

fn may_get_plugins(spec: &EffectiveSpec, pod: &Pod) -> bool {
    let main = pod.main_container();
    let may_hold_jars = |mount: &Value| {
        let path = mount["mountPath"].as_str().unwrap_or_default();
        !inject::is_ours(mount.name()) && (path.contains("/plugins") || path.contains("/lib"))
    };
    let by_option = format!("containerized.{}.env.{ENABLE}", pod.role.choose("master", "taskmanager"));
    pod.object["metadata"]["annotations"][keys::PLUGINS].is_string()
        || spec.uses_template_file()
        || spec.conf.get(&by_option).is_some()
        || main["env"].items().iter().any(|variable| matches!(variable.name(), ENABLE | "FLINK_PLUGINS_DIR"))
        || !main["envFrom"].is_null()
        || main["volumeMounts"].items().iter().any(may_hold_jars)
}
