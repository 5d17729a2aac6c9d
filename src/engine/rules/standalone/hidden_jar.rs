//! Compares the path of a standalone application's jar with the JobManager's mounts.

use crate::{
    engine::{
        inject,
        rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    },
    flink::{Role, field, mount, uri},
    json::Lenient,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "standalone/hidden-jar",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A standalone application's jar is in `/opt/flink/usrlib`. The operator mounts an empty \
                       volume there, unless the pod template mounts something there itself.",
        fix: "Put the jar in another directory of the image, such as `/opt/flink/job`, and name that in \
                     `jarURI`.",
    },
    kinds: CLUSTERS,
    run,
};

const USER_LIB: &str = "/opt/flink/usrlib";
/// The operator's name for the empty volume, by which an init container can fill it.
const VOLUME: &str = "user-lib-dir";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let Some(pod) = workload.pod(Role::JobManager) else {
        return;
    };
    let path = spec
        .string(field::JAR_URI)
        .and_then(|jar| jar.strip_prefix("local://").or(uri::local_path(jar)));
    if spec.is_native()
        || spec.uses_template_file()
        || !path.is_some_and(|path| mount::is_within(path, USER_LIB))
    {
        return;
    }
    let mut own_mounts = pod.main_container()["volumeMounts"]
        .items()
        .iter()
        .filter(|own| !inject::is_ours(own.name()));
    let mut all_mounts = pod
        .containers()
        .flat_map(|(_, container)| container["volumeMounts"].items());
    if own_mounts.any(|own| mount::place(own).starts_with(USER_LIB))
        || all_mounts.any(|any| any.name() == VOLUME)
    {
        return;
    }
    let message = format!(
        "In standalone mode the operator mounts an empty volume on `{USER_LIB}`, so the JobManager would not find this jar."
    );
    report.at(spec.path(field::JAR_URI), message);
}
