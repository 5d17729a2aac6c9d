//! FLINK-40055: an operator that reads `config.yaml` writes lists in YAML, even into Flink 1's
//! `flink-conf.yaml`.

use crate::{
    engine::{finding::Doubt, operator::ConfigFile, rules::prelude::*},
    flink::release,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "operator/config-yaml",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "An operator from 1.11 to 1.15 reads `config.yaml`, and the application runs Flink 1, which \
                cannot read the jar's URI as that operator writes it (FLINK-40055).",
        fix: "Have the operator read `flink-conf.yaml`, or run Flink 2.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let behaviour = release::WRITES_LISTS_IN_ITS_OWN_SYNTAX;
    if workload.operator.file() == Some(ConfigFile::ConfigYaml)
        && workload.operator_may(behaviour)
        && spec.version.is_some_and(|version| version.0 < 2)
        && spec.has(field::JAR_URI)
    {
        let message = "The operator reads `config.yaml`, so it would write the jar's URI as a YAML list. Flink 1 \
                       cannot read that, and the JobManager would not start.";
        report
            .at(spec.path(field::FLINK_VERSION), message)
            .doubt(workload.doubt_about_release(behaviour))
            .doubt(
                (!spec.is_native())
                    .then_some(Doubt::Particular("this has been seen only in native mode")),
            );
    }
}
