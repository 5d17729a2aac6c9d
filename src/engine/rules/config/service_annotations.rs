//! Validates the annotations that options give to the JobManager's Services.

use serde_json::json;

use crate::{
    engine::rules::{list_options, prelude::*},
    flink::objects,
    kubernetes::validation::{self, Area},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/service-annotations",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "An option gives one of the JobManager's Services an annotation that is not valid.",
        fix: "Correct the annotation's key.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    for (path, key) in objects::service_annotations(spec) {
        let violations = validation::violations(&json!({"metadata": {"annotations": {key: ""}}}));
        for violation in violations
            .into_iter()
            .filter(|own| own.area == Area::Metadata && !own.depends_on_version)
        {
            let message = format!(
                "In the Service, {}, so the API server would refuse it.",
                list_options::discreet(spec, &path, &violation.message)
            );
            report.at(path.clone(), message).fix(violation.fix);
        }
    }
}
