//! The manual's links and its size.

use std::{
    fs,
    path::{Path, PathBuf},
};

use harness::{files_in, repository};
use regex::Regex;

fn pages_in(directory: &str) -> Vec<PathBuf> {
    let mut files = files_in(repository(directory));
    files.retain(|file| file.extension().is_some_and(|it| it == "md"));
    files
}

/// A page without its code blocks.
fn prose(page: &Path) -> String {
    let text =
        fs::read_to_string(page).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
    text.split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let mut name = heading.trim_start_matches('#').trim().to_lowercase();
        name.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        name.replace(' ', "-")
    };
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() {
        page.to_owned()
    } else {
        page.parent().unwrap().join(path)
    };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_resolves() {
    let link = Regex::new(r"\]\(([^):\s]+)\)").unwrap();
    let mut broken = Vec::new();
    for page in ["", "docs", "docs/reference"]
        .into_iter()
        .flat_map(pages_in)
    {
        for found in link.captures_iter(&prose(&page)) {
            if !resolves(&page, &found[1]) {
                broken.push(format!("{}: {}", page.display(), &found[1]));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_manual_stays_short() {
    let pages = pages_in("docs");
    let words_in = |page| fs::read_to_string(page).unwrap().split_whitespace().count();
    let words: usize = pages.iter().map(words_in).sum();
    assert!(pages.len() <= 12, "{} pages", pages.len());
    assert!(words <= 12_000, "{words} words");
}
