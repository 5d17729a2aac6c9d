//! The plan as a comment on a pull request. A user's text is either in a code span or escaped, so it
//! can add no link, image, mention or markup.

use std::io::{self, Write};

use super::{Change, Plan, unchanged};
use crate::{
    check::{Entry, Located},
    engine::finding::Severity,
    text::one_line,
};

/// GitHub refuses a comment of more than 65,536 characters. The changes and the findings each get
/// this many.
const MAX_SECTION: usize = 30_000;

pub fn write(plan: &Plan, out: &mut impl Write) -> io::Result<()> {
    let (acting, others) = plan.split();
    writeln!(out, "### Flink plan\n")?;
    if !acting.is_empty() {
        writeln!(
            out,
            "| Resource | What would happen | Changed |\n|---|---|---|"
        )?;
        write_bounded(acting.iter().map(|change| row(change)).collect(), out)?;
    }
    if let Some(line) = unchanged(&others, |change| code(&change.place())) {
        writeln!(out, "{line}\n")?;
    }
    let mut findings: Vec<_> = plan.report.findings().collect();
    findings.sort_by_key(|(_, located)| located.severity);
    if !findings.is_empty() {
        write_bounded(findings.into_iter().map(item).collect(), out)?;
    }
    if !plan.report.problems.is_empty() {
        writeln!(
            out,
            "**Not everything could be read, so this plan is incomplete.**\n"
        )?;
    }
    writeln!(out, "{}", plan.report.summary())
}

fn write_bounded(lines: Vec<String>, out: &mut impl Write) -> io::Result<()> {
    let (mut length, mut left_out) = (0, 0);
    for line in lines {
        length += line.len() + 1;
        if length <= MAX_SECTION {
            writeln!(out, "{line}")?;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        writeln!(out, "\n{left_out} more are left out.")?;
    }
    writeln!(out)
}

fn row(change: &Change) -> String {
    let mut outcome = vec![format!("It {}.", change.outcome())];
    outcome.extend(change.remarks());
    let causes: Vec<_> = change.causes().iter().map(|cause| code(cause)).collect();
    let cells = [
        format!("{} {}", change.kind.name(), code(&change.place())),
        prose(&outcome.join(" ")),
        causes.join(", "),
    ];
    // A bar ends a cell even within a code span.
    format!(
        "| {} |",
        cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
    )
}

fn item((entry, located): (&Entry, &Located)) -> String {
    let finding = &located.finding;
    let label = if located.severity == Severity::Deny {
        "Denied"
    } else {
        "Warning"
    };
    let place = match entry.kind {
        "" => String::new(),
        _ => format!(
            " in {}",
            code(&format!("{}, {}", entry.title(), finding.path))
        ),
    };
    let (rule, message) = (code(finding.rule.id), prose(&finding.message));
    let item = format!("- **{label}** {rule}{place}: {message}\n\n  Fix:");
    if finding.grants.is_empty() {
        return format!("{item} {}", prose(&finding.fix));
    }
    // These are commands, whose every word is ours or a valid name.
    format!("{item}\n\n      {}", finding.fix.replace('\n', "\n      "))
}

fn code(text: &str) -> String {
    format!("`{}`", one_line(text, usize::MAX).replace('`', "'"))
}

/// A message, whose quotations are in backticks already.
fn prose(message: &str) -> String {
    let piece = |(index, text): (usize, &str)| {
        if index % 2 == 1 && !text.is_empty() {
            return code(text);
        }
        let mut escaped = String::new();
        for character in one_line(text, usize::MAX).chars() {
            if "\\*_[]<>#&~@".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    };
    message.split('`').enumerate().map(piece).collect()
}
