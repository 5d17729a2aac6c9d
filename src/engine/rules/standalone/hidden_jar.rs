//! Compares the path of a standalone application's jar with the JobManager's mounts.

use serde_json::Value;

use crate::{
    engine::rules::prelude::*,
    flink::{Role, mount, pod::USER_LIB_VOLUME, uri},
    json::Lenient,
};

pub static CHECK: Check = Check {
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
    let has_volume = |container: &Value| {
        let mut mounts = container["volumeMounts"].items().iter();
        mounts.any(|own| own.name() == USER_LIB_VOLUME)
    };
    // An init container can fill it, by mounting the operator's name for it.
    let mut fillers = pod.object.at("spec.initContainers").items().iter();
    if !has_volume(pod.main_container()) || fillers.any(has_volume) {
        return;
    }
    let message = format!(
        "In standalone mode the operator mounts an empty volume on `{USER_LIB}`, so the JobManager would not find this jar."
    );
    report.at(spec.path(field::JAR_URI), message);
}
