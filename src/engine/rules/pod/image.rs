//! Reads the `image` of each container in the merged templates.

use serde_json::Value;

use crate::{
    engine::rules::{
        Basis, CLUSTERS, Check, Report, Rule, Severity, Workload,
        pods::{self, Fault},
    },
    json::Lenient,
    text::Quoted,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "pod/image",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A container other than `flink-main-container` has no image. It was probably meant to be that \
                one.",
        fix: "Name it `flink-main-container` if it is Flink's. Otherwise give it an image.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    pods::report(workload, report, |pod| {
        let doubt = pods::doubt_about_other_injectors(pod);
        let bare = pod
            .own_containers()
            .filter(|(_, container)| container["image"].as_str().is_none_or(str::is_empty));
        let fault = |(path, container): (_, &Value)| {
            let clause = format!(
                "container {} has no image, so the API server would refuse it",
                Quoted(container.name())
            );
            Fault {
                path,
                clause,
                fix: None,
                doubt: doubt.clone(),
            }
        };
        bare.map(fault).collect()
    });
}
