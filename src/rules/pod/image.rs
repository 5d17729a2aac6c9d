//! Reads the `image` of each container in the merged templates.

use crate::{
    finding::Quoted,
    flink::pod::{MAIN_CONTAINER, containers},
    json::Lenient,
    rules::{
        Basis, CLUSTERS, Case, Check, Report, Rule, Severity,
        pods::{self, Fault},
    },
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    pods::report(case, report, |role| {
        let others = containers(case.resource.template(role))
            .filter(|(_, container)| container.name() != MAIN_CONTAINER);
        let bare = others.filter(|(_, container)| container["image"].as_str().is_none_or(str::is_empty));
        let doubt = pods::unless_injected(case, role);
        let fault = |(path, container): (_, &serde_json::Value)| {
            let clause = format!(
                "container {} has no image, so the API server would refuse it",
                Quoted(container.name())
            );
            Fault { path, clause, fix: None, doubt }
        };
        bare.map(fault).collect()
    });
}
