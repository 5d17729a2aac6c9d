//! Reads the savepoint directory of a blue-green deployment in `last-state` mode. For `savepoint`
//! mode, `state/savepoint-dir` does.

use crate::engine::rules::prelude::*;
use crate::flink::configuration::SAVEPOINT_DIR;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "blue-green/savepoint-dir",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A blue-green deployment in `last-state` mode has no savepoint directory. The operator takes \
                       a savepoint for every switch all the same, so each one fails.",
        fix: "Set `state.savepoints.dir`. A deployment that already runs cannot switch to that, and a new one \
              loses the state unless you take a savepoint and name it in `job.initialSavepointPath`.",
    },
    kinds: &[Kind::BlueGreen],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.get(field::UPGRADE_MODE) == "last-state" && spec.conf.value(SAVEPOINT_DIR).is_none() {
        let message = "A blue-green switch takes a savepoint in `last-state` mode too, and no savepoint directory is \
                       set. Every switch would fail, even the one that sets it.";
        report
            .at(spec.path(field::UPGRADE_MODE), message)
            .doubt(workload.doubt_about_defaults())
            .strikes_later = true;
    }
}
