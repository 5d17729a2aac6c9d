//! `explain`: one rule, or one option across releases.

use std::{fmt::Write as _, io::Write, process::ExitCode};

use super::{error::Error, output};
use crate::{
    engine::{finding::Rule, rules},
    flink::catalog::{
        self, Catalog, Release, Type,
        reads::{self, Reader},
    },
    text::{Quoted, listed, nearest},
};

/// Describe a rule, or an option of Flink or the operator across releases
#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, such as `config/value`, or an option's key, such as `state.backend`
    #[arg(value_name = "RULE|OPTION")]
    name: String,
}

pub fn run(Args { name }: Args) -> Result<ExitCode, Error> {
    let text = if let Some(rule) = rules::all().find(|rule| rule.id == name) {
        describe_rule(rule)
    } else if let Some(catalog) = catalog::of(&name) {
        describe_option(catalog, &name)
    } else {
        let rule = nearest(&name, rules::all().map(|rule| rule.id));
        let nearest = rule.or_else(|| catalog::meant(&name).first().copied());
        return Err(Error::NothingToExplain { name, nearest });
    };
    output::print(|out| out.write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

fn describe_rule(rule: &Rule) -> String {
    let Rule { id, cause, fix, .. } = rule;
    format!(
        "{id}\n\nDefault: {}\nCause:   {cause}\nFix:     {fix}\n",
        rule.severity.as_str()
    )
}

/// One paragraph for each run of releases in which the option is the same.
fn describe_option(catalog: &Catalog, name: &str) -> String {
    let states: Vec<_> = catalog
        .releases
        .iter()
        .map(|&release| (release, state(catalog, name, release)))
        .collect();
    let mut text = format!("{name}\n");
    for run in states.chunk_by(|(_, one), (_, other)| one == other) {
        let [(_, lines), ..] = run else { continue };
        let releases = listed(run.iter().map(|(release, _)| release), "and");
        let _ = write!(
            text,
            "\n{} {releases}\n  {}\n",
            catalog.program,
            lines.join("\n  ")
        );
    }
    text
}

fn state(catalog: &Catalog, name: &str, release: Release) -> Vec<String> {
    let Some(entry) = catalog.option(name, release) else {
        let instead = catalog
            .replacement(name, release)
            .map(|key| format!(" Write `{key}`."));
        return vec![format!("No such option.{}", instead.unwrap_or_default())];
    };
    if entry.kind == Type::Mentioned {
        return vec!["Not declared as an option, though the code has the key.".into()];
    }
    let mut lines = vec![format!("Takes {}.", entry.kind)];
    if entry.key != name {
        let keys = catalog
            .options(name, release)
            .map(|entry| Quoted(entry.key));
        lines.push(format!(
            "Read in place of {}, when that is not set.",
            listed(keys, "or")
        ));
    } else if !entry.other_names.is_empty() {
        let names = entry.other_names.iter().map(|name| Quoted(name));
        lines.push(format!("Falls back to {}.", listed(names, "and then")));
    }
    if catalog.is_flinks() {
        lines.extend(reads::of(name, release).iter().map(|read| {
            let reader = if read.reader == Reader::Operator {
                "the operator"
            } else {
                "Flink"
            };
            format!(
                "Read at start-up by {reader} ({}).",
                read.conditions.replace(' ', ", ")
            )
        }));
    }
    lines
}
