//! The plan for a terminal.

use std::io::{self, Write};

use super::{Change, Plan, unchanged};
use crate::{check, text::listed};

pub fn write(plan: &Plan, out: &mut impl Write) -> io::Result<()> {
    let (acting, others) = plan.split();
    for change in acting {
        writeln!(out, "{} {}", change.title(), change.outcome())?;
        if !change.causes().is_empty() {
            writeln!(out, "  Changed: {}", listed(change.causes(), "and"))?;
        }
        for remark in change.remarks() {
            writeln!(out, "  {remark}")?;
        }
    }
    if let Some(line) = unchanged(&others, Change::place) {
        writeln!(out, "{line}")?;
    }
    if !plan.changes.is_empty() {
        writeln!(out)?;
    }
    check::text::write(&plan.report, out)
}
