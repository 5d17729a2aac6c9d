//! The report for people, in the manner of rustc's errors.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Entry, Located, Report};
use crate::{engine::finding::Severity, text::one_line};

/// Writes with colours, which `out` may strip.
pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for (entry, located) in report.findings() {
        writeln!(out, "{}\n", render(entry, located))?;
    }
    writeln!(out, "{}", report.summary())
}

fn render(
    entry: &Entry,
    Located {
        severity,
        finding,
        excerpt,
    }: &Located,
) -> String {
    let level = if *severity == Severity::Deny {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let message = one_line(&finding.message, usize::MAX);
    // A fix may be several commands.
    let fix: Vec<_> = finding
        .fix
        .lines()
        .map(|line| one_line(line, usize::MAX))
        .collect();
    let mut group = Group::with_title(level.primary_title(message).id(finding.rule.id));
    let place = one_line(&format!("{}, {}", entry.title(), finding.path), 400);
    group = match excerpt {
        Some(excerpt) => {
            let start = excerpt.text.len() - excerpt.text.trim_start_matches([' ', '-']).len();
            let mark = AnnotationKind::Primary
                .span(start..excerpt.text.len())
                .label(&place);
            let file = entry.file.as_deref().map(|file| one_line(file, 4096));
            group.element(
                Snippet::source(&excerpt.text)
                    .line_start(excerpt.line)
                    .path(file)
                    .annotation(mark),
            )
        }
        None if entry.kind.is_empty() => group,
        None => group.element(Level::NOTE.with_name("in").message(&place)),
    };
    Renderer::styled()
        .render(&[group.element(Level::HELP.with_name("fix").message(fix.join("\n")))])
}

/// For each rule, how many objects in how many namespaces it found fault with.
pub fn write_summary(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut rows: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (entry, located) in report.findings() {
        rows.entry((located.severity, located.finding.rule.id))
            .or_default()
            .insert((&entry.namespace, entry.kind, &entry.name));
    }
    if !rows.is_empty() {
        writeln!(
            out,
            "\n{:<28}{:<10}{:>7}{:>12}",
            "RULE", "SEVERITY", "OBJECTS", "NAMESPACES"
        )?;
    }
    for ((severity, rule), objects) in rows {
        let namespaces: BTreeSet<_> = objects.iter().map(|(namespace, ..)| namespace).collect();
        writeln!(
            out,
            "{rule:<28}{:<10}{:>7}{:>12}",
            severity.as_str(),
            objects.len(),
            namespaces.len()
        )?;
    }
    Ok(())
}
