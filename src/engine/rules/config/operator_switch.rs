//! Reads the switches that the operator's validator reads, and on which it throws unless they are
//! true or false.

use crate::engine::rules::prelude::*;
use crate::flink::{
    configuration::{AUTOSCALER, HEALTH_CHECK, RECOVERY, ROLLBACK},
    release, value,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/operator-switch",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "The switch for the autoscaler, rollback, the health check or deployment recovery is neither true nor false.",
        fix: "Write \"true\" or \"false\", with no spaces.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let (spec, options) = (&workload.spec, workload.spec.validated_options());
    let mut switches = vec![(
        AUTOSCALER,
        super::autoscaler::checked_by(spec.kind, release::CHECKS_AUTOSCALER),
    )];
    if spec.kind.has_pods() {
        switches.extend([(ROLLBACK, release::ALL), (HEALTH_CHECK, release::ALL)]);
        switches.extend(
            options
                .is(HEALTH_CHECK, "true")
                .then_some((RECOVERY, release::ALL)),
        );
    }
    for (names, releases) in switches {
        if let Some((key, text)) = options.find(names)
            && value::boolean(text).is_none()
            && workload.operator_may(releases)
        {
            let message = "This is neither true nor false, so the operator would refuse it.";
            report
                .at(spec.option_path(key), message)
                .doubt(workload.doubt_about_release(releases));
        }
    }
}
