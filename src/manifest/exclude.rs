//! Patterns for paths to leave out, which work as the lines of a `.gitignore` do.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher};

#[derive(Default)]
pub struct Excludes {
    patterns: Vec<Pattern>,
    working_directory: PathBuf,
}

struct Pattern {
    matcher: GlobMatcher,
    is_for_directories: bool,
}

impl Excludes {
    pub fn new(globs: &[Glob], working_directory: PathBuf) -> Self {
        Self {
            patterns: globs.iter().map(Pattern::new).collect(),
            working_directory,
        }
    }

    /// Whether `path` or a directory above it is left out. A pattern with a slash starts at the
    /// working directory, or at `root`, the argument under which the path was found.
    pub fn cover(&self, root: &Path, path: &Path, is_directory: bool) -> bool {
        let from_here = path.strip_prefix(&self.working_directory).unwrap_or(path);
        let from_root = path.strip_prefix(root).unwrap_or(path);
        self.patterns.iter().any(|pattern| {
            pattern.covers(from_here, is_directory) || pattern.covers(from_root, is_directory)
        })
    }
}

impl Pattern {
    fn new(glob: &Glob) -> Self {
        let text = glob.glob().trim_end_matches('/');
        let whole = if text.contains('/') {
            text.trim_start_matches("./").trim_start_matches('/').into()
        } else {
            format!("**/{text}")
        };
        let rebuilt = GlobBuilder::new(&whole).literal_separator(true).build();
        Self {
            matcher: rebuilt.as_ref().unwrap_or(glob).compile_matcher(),
            is_for_directories: glob.glob().ends_with('/'),
        }
    }

    fn covers(&self, path: &Path, is_directory: bool) -> bool {
        let is_step =
            |part: &Component| matches!(part, Component::Normal(_) | Component::ParentDir);
        let path: PathBuf = path.components().filter(is_step).collect();
        let is_ruled_out_itself = self.is_for_directories && !is_directory;
        path.ancestors()
            .skip(is_ruled_out_itself.into())
            .any(|part| part.file_name().is_some() && self.matcher.is_match(part))
    }
}
