//! The plan for scripts.

use std::io::{self, Write};

use serde::Serialize;

use super::Plan;
use crate::{
    check::json::{Row, rows, write_pretty},
    flink::upgrade::{Effect, State},
};

#[derive(Serialize)]
struct Document<'a> {
    changes: Vec<Item<'a>>,
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    effect: Effect,
    state: State,
    causes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remarks: Vec<String>,
}

pub fn write(plan: &Plan, out: &mut impl Write) -> io::Result<()> {
    let changes = plan.changes.iter().map(|change| Item {
        kind: change.kind.name(),
        namespace: &change.namespace,
        name: &change.name,
        effect: change.prediction.effect,
        state: change.prediction.state,
        causes: change.causes(),
        remarks: change.remarks(),
    });
    write_pretty(
        &Document {
            changes: changes.collect(),
            findings: rows(&plan.report),
        },
        out,
    )
}
