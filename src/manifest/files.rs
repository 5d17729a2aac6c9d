//! The files behind the paths on a command line. They can be read more than once, and only pipes
//! stay in memory.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fmt, fs,
    io::{self, Read, Seek},
    iter,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use globset::Glob;
use walkdir::{DirEntry, WalkDir};

use super::{
    Document, Manifest, Problem, documents,
    encoding::decode,
    exclude::Excludes,
    kinds::{self, Holds},
    unrendered::{self, KUSTOMIZATIONS, Patches, Unrendered},
};

use crate::text::Quoted;

/// Above this many bytes, a file is held and a document is parsed only if it may matter.
const LARGE: usize = 256 << 10;

/// What a report calls it.
pub const STANDARD_INPUT: &str = "<stdin>";

pub struct Files {
    inputs: Vec<Input>,
    excludes: Excludes,
    patches: OnceLock<Patches>,
}

enum Input {
    Path(PathBuf),
    Pipe {
        name: String,
        text: io::Result<String>,
    },
}

pub struct File<'a> {
    pub name: String,
    text: Cow<'a, str>,
    is_pipe: bool,
}

/// A file that matters, but gives no manifests.
pub enum Skipped {
    Unreadable(Problem),
    Unrendered { name: String, what: Unrendered },
}

/// What to make of a file that is named, but holds nothing that we read.
#[derive(Clone, Copy, PartialEq)]
enum Named {
    /// It may be one of many that a shell or a Git hook names.
    MayBeUnrelated,
    MustParse,
}

impl Files {
    /// `-` is standard input.
    pub fn new(paths: &[PathBuf]) -> Self {
        let input = |path: &PathBuf| {
            if path == "-" {
                let mut bytes = Vec::new();
                Input::Pipe {
                    name: STANDARD_INPUT.into(),
                    text: io::stdin().read_to_end(&mut bytes).map(|_| decode(&bytes)),
                }
            } else if path.is_file() || path.is_dir() {
                Input::Path(path.clone())
            } else {
                Input::Pipe {
                    name: path.display().to_string(),
                    text: fs::read(path).map(|bytes| decode(&bytes)),
                }
            }
        };
        Self {
            inputs: paths.iter().map(input).collect(),
            excludes: Excludes::default(),
            patches: OnceLock::new(),
        }
    }

    /// Leaves out the files and directories that match, as a `.gitignore` would, even named ones.
    pub fn excluding(self, globs: &[Glob]) -> Self {
        Self {
            excludes: Excludes::new(globs),
            ..self
        }
    }

    /// The names of the pipes that gave nothing but white space.
    pub fn empty_pipes(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Pipe {
                name,
                text: Ok(text),
            } if text.trim().is_empty() => Some(name.as_str()),
            _ => None,
        })
    }

    /// Every pipe, and the files that hold a Flink resource or a cluster's state.
    pub fn read(&self) -> impl Iterator<Item = Result<File<'_>, Skipped>> {
        self.inputs
            .iter()
            .flat_map(|input| self.read_input(input, Named::MayBeUnrelated))
    }

    /// Gives every object to `take`, and stops at the first error, to which it adds the file and
    /// the line.
    pub fn try_each<E: fmt::Display>(
        &self,
        mut take: impl FnMut(Manifest) -> Result<(), E>,
    ) -> Result<(), Problem> {
        for input in &self.inputs {
            let is_directory = matches!(input, Input::Path(path) if path.is_dir());
            for file in self.read_input(input, Named::MustParse) {
                match file {
                    Ok(file) => file.try_each(&mut take)?,
                    Err(Skipped::Unreadable(problem)) => return Err(problem),
                    Err(Skipped::Unrendered { .. }) if is_directory => {}
                    Err(Skipped::Unrendered { name, what }) => {
                        let cause =
                            format!("this is a {what}; render it with `{}`", what.command());
                        return Err(Problem::new(&name, cause));
                    }
                }
            }
        }
        Ok(())
    }

    fn read_input<'a>(
        &'a self,
        input: &'a Input,
        named: Named,
    ) -> Box<dyn Iterator<Item = Result<File<'a>, Skipped>> + 'a> {
        match input {
            Input::Pipe { name, text } => Box::new(iter::once(match text {
                Ok(text) => File {
                    name: name.clone(),
                    text: text.into(),
                    is_pipe: true,
                }
                .usable(None),
                Err(error) => Err(unreadable(name, error)),
            })),
            Input::Path(root) => Box::new(self.walk(root).filter_map(move |entry| match entry {
                Ok(entry) if entry.depth() == 0 || has_manifest_extension(entry.path()) => {
                    let must_parse = entry.depth() == 0 && named == Named::MustParse;
                    let is_excluded = self.excludes.cover(root, entry.path(), false);
                    (!is_excluded).then(|| self.open(entry.path(), must_parse))?
                }
                Ok(_) => None,
                Err(error) => self.failed_walk(root, &error).map(Err),
            })),
        }
    }

    /// None if the file is nothing to us.
    fn open<'a>(&self, path: &Path, must_parse: bool) -> Option<Result<File<'a>, Skipped>> {
        let name = path.display().to_string();
        let text = match load(path, must_parse).transpose()? {
            Ok(text) => text,
            Err(error) => return Some(Err(unreadable(&name, &error))),
        };
        let file = File {
            name,
            text: text.into(),
            is_pipe: false,
        };
        let holds = file.holds();
        if holds == Holds::Nothing && !must_parse {
            return None;
        }
        let by_place = if unrendered::is_in_chart(path) {
            Some(Unrendered::Template)
        } else {
            self.patches().contains(path).then_some(Unrendered::Patch)
        };
        match file.usable(by_place) {
            // Another application's chart is not worth a word.
            Err(Skipped::Unrendered { .. }) if holds != Holds::Flink && !must_parse => None,
            file => Some(file),
        }
    }

    /// The files at any depth, in order. Hidden entries, such as `.git` and the kubelet's `..data`,
    /// are left out, and excluded directories are not entered.
    fn walk<'a>(
        &'a self,
        root: &'a Path,
    ) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
        let is_wanted = |entry: &DirEntry| {
            let is_excluded =
                entry.file_type().is_dir() && self.excludes.cover(root, entry.path(), true);
            !is_excluded && (entry.depth() == 0 || !is_hidden(entry.path()))
        };
        let entries = WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        entries.filter_entry(is_wanted).filter(|entry| {
            entry
                .as_ref()
                .map_or(true, |entry| entry.file_type().is_file())
        })
    }

    /// None if no manifest can have been missed.
    fn failed_walk(&self, root: &Path, error: &walkdir::Error) -> Option<Skipped> {
        // The other error is a link back to a directory above, which holds nothing new.
        let cause = error.io_error()?;
        let path = error.path().unwrap_or(root);
        let is_directory = path.is_dir();
        let is_candidate = !is_hidden(path) && (is_directory || has_manifest_extension(path));
        let matters =
            (path == root || is_candidate) && !self.excludes.cover(root, path, is_directory);
        matters.then(|| unreadable(&path.display().to_string(), cause))
    }

    fn patches(&self) -> &Patches {
        self.patches.get_or_init(|| {
            let mut patches = Patches::default();
            for input in &self.inputs {
                let Input::Path(root) = input else { continue };
                patches.add_above(root);
                for entry in self.walk(root).flatten() {
                    if KUSTOMIZATIONS.iter().any(|name| entry.file_name() == *name) {
                        patches.add(entry.path());
                    }
                }
            }
            patches
        })
    }
}

impl File<'_> {
    pub fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        documents(&self.text)
            .filter(|document| document.text.len() <= LARGE || document.holds() != Holds::Nothing)
    }

    /// The Helm template behind a document that has no file of its own.
    pub fn template_of<'d>(&self, document: Document<'d>) -> Option<&'d str> {
        document.helm_source().filter(|_| self.is_pipe)
    }

    /// What an error calls the file. Its line is the file's, even if a template is named too.
    pub fn label(&self, document: Document) -> String {
        match self.template_of(document) {
            Some(template) => format!("{} (from {})", self.name, Quoted(template)),
            None => self.name.clone(),
        }
    }

    /// Whether a document that does not parse should fail the run. Another application's broken
    /// ConfigMap should not.
    pub fn must_parse(&self, document: Document) -> bool {
        self.is_pipe || document.may_hold(kinds::DECISIVE) || self.holds() == Holds::Flink
    }

    fn holds(&self) -> Holds {
        if self.text.contains('\0') {
            return kinds::mentioned(&self.text.replace('\0', ""));
        }
        documents(&self.text)
            .map(Document::holds)
            .max()
            .unwrap_or_default()
    }

    /// `by_place` is what the file's path says that it is.
    fn usable(self, by_place: Option<Unrendered>) -> Result<Self, Skipped> {
        let by_text = || {
            self.documents()
                .any(unrendered::is_template)
                .then_some(Unrendered::Template)
        };
        if let Some(what) = by_place.or_else(by_text) {
            Err(Skipped::Unrendered {
                name: self.name,
                what,
            })
        } else if self.text.contains('\0') {
            let cause =
                "this holds zero bytes, as UTF-16 without a byte order mark does; save it as UTF-8";
            Err(Skipped::Unreadable(Problem::new(&self.name, cause)))
        } else {
            Ok(self)
        }
    }

    fn try_each<E: fmt::Display>(
        &self,
        mut take: impl FnMut(Manifest) -> Result<(), E>,
    ) -> Result<(), Problem> {
        for document in self.documents() {
            let manifests = document
                .manifests()
                .map_err(|error| Problem::new(&self.label(document), error))?;
            for manifest in manifests {
                let path = manifest.path.clone();
                take(manifest).map_err(|error| {
                    Problem::at_line(
                        &self.label(document),
                        document.lines().find(&path).line,
                        error,
                    )
                })?;
            }
        }
        Ok(())
    }
}

/// None for a large file that names nothing that we read.
fn load(path: &Path, must_parse: bool) -> io::Result<Option<String>> {
    let mut file = fs::File::open(path)?;
    if !must_parse && file.metadata()?.len() > LARGE as u64 {
        if !kinds::is_mentioned_in(&file)? {
            return Ok(None);
        }
        file.rewind()?;
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(decode(&bytes)))
}

fn unreadable(name: &str, cause: &io::Error) -> Skipped {
    Skipped::Unreadable(Problem::new(name, cause))
}

fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .map(OsStr::as_encoded_bytes)
        .is_some_and(|name| name.starts_with(b"."))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 5] = [
        "a.tmpl.yaml",
        "apps/charts/b.yaml",
        "apps/vendor/c.tmpl.yaml",
        "charts/x/d.yaml",
        "vendor/e.yaml",
    ];

    /// The first letters of the files that are read.
    fn read(arguments: &[&str], pattern: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        for file in NAMES.map(|name| root.path().join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "kind: Role").unwrap();
        }
        // Reading this, or entering its directory, would be an error.
        std::os::unix::fs::symlink("absent", root.path().join("vendor/gone.yaml")).unwrap();
        let paths: Vec<_> = arguments
            .iter()
            .map(|name| root.path().join(name))
            .collect();
        let files = Files::new(&paths).excluding(&[Glob::new(pattern).unwrap()]);
        let letter = |file: Result<File, _>| {
            file.map_or("!".into(), |file| {
                file.name.rsplit('/').next().unwrap()[..1].to_owned()
            })
        };
        files.read().map(letter).collect()
    }

    #[test]
    fn patterns_exclude_as_in_a_gitignore() {
        for (pattern, left) in [
            ("other", "abcd!e"),
            ("vendor", "abd"),
            ("vendor/", "abd"),
            ("/vendor", "abcd"),
            ("./vendor", "abcd"),
            ("charts/**", "abc!e"),
            ("**/charts/**", "ac!e"),
            ("*.tmpl.yaml", "bd!e"),
            ("*.tmpl.yaml/", "abcd!e"),
            ("apps/*.yaml", "abcd!e"),
            ("apps/*/*.yaml", "ad!e"),
            ("gone.yaml", "abcde"),
        ] {
            assert_eq!(read(&[""], pattern), left, "{pattern}");
        }
    }

    #[test]
    fn a_named_file_or_directory_is_excluded_too() {
        assert_eq!(read(&NAMES, "vendor"), "abd");
        assert_eq!(read(&NAMES, "*.tmpl.yaml"), "bde");
        assert_eq!(read(&["vendor", "charts"], "vendor"), "d");
    }
}
