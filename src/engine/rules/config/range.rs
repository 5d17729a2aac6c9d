//! Reads the number of slots and the limit factors, which have a minimum that their type does not
//! show.

use super::value::doubt_about_text;
use crate::{
    engine::{finding::Doubt, rules::prelude::*},
    flink::{Role, value},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/range",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A TaskManager has no slots, or a `limit-factor` is below 1.",
        fix: "Write 1 or more.",
    },
    kinds: CLUSTERS,
    run,
};

const SLOTS: &str = "taskmanager.numberOfTaskSlots";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    // Flink has long taken -1 for the default of one slot, though not in every place that reads it.
    if let Some(text) = spec.conf.get(SLOTS)
        && let Some(slots @ ..=0) = value::integer(text.trim())
    {
        let doubt =
            (slots == -1).then_some(Doubt::Particular("parts of Flink take -1 for one slot"));
        report
            .at(
                spec.option_path(SLOTS),
                "A TaskManager needs at least one slot, so no job could run.",
            )
            .doubt(doubt)
            .doubt(doubt_about_text(workload, SLOTS, text));
    }
    for role in Role::BOTH {
        let keys = role.choose(
            [
                "kubernetes.jobmanager.cpu.limit-factor",
                "kubernetes.jobmanager.memory.limit-factor",
            ],
            [
                "kubernetes.taskmanager.cpu.limit-factor",
                "kubernetes.taskmanager.memory.limit-factor",
            ],
        );
        for key in keys {
            if let Some(text) = spec.conf.get(key)
                && value::double(text).is_some_and(|factor| factor < 1.0)
            {
                let message = format!(
                    "A factor below 1 puts the limit under the request, so no {} pod would be created.",
                    role.name()
                );
                report
                    .at(spec.option_path(key), message)
                    .doubt(doubt_about_text(workload, key, text));
            }
        }
    }
}
