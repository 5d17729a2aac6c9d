//! The files behind the paths on a command line. They can be read more than once, and only pipes
//! stay in memory.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fmt, fs,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use globset::Glob;
use walkdir::{DirEntry, WalkDir};

use super::{
    Document, Manifest, Problem, documents,
    encoding::decode,
    exclude::Excludes,
    kinds,
    unrendered::{self, KUSTOMIZATIONS, Patches, Unrendered},
};

use crate::text::Quoted;

/// Above this many bytes, a file is loaded only if it may hold an object.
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
    /// Whether it is known to hold manifests, so that any fault in it is an error.
    is_required: bool,
    holds_flink: OnceLock<bool>,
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
        self.excluding_from(globs, std::env::current_dir().unwrap_or_default())
    }

    /// The same, with another directory in place of the working one.
    pub fn excluding_from(self, globs: &[Glob], directory: PathBuf) -> Self {
        Self {
            excludes: Excludes::new(globs, directory),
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

    /// Every pipe, and the files that may hold manifests.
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
            Input::Pipe { name, text } => Box::new(
                match text {
                    Ok(text) => File {
                        name: name.clone(),
                        text: text.into(),
                        is_pipe: true,
                        is_required: true,
                        holds_flink: OnceLock::new(),
                    }
                    .usable(None),
                    Err(error) => Some(Err(unreadable(name, error))),
                }
                .into_iter(),
            ),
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
            is_required: must_parse,
            holds_flink: OnceLock::new(),
        };
        let by_place = if unrendered::is_in_chart(path) {
            Some(Unrendered::Template)
        } else {
            self.patches().contains(path).then_some(Unrendered::Patch)
        };
        file.usable(by_place)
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
        self.is_required || kinds::names(document.text, kinds::DECISIVE) || self.holds_flink()
    }

    fn holds_flink(&self) -> bool {
        *self
            .holds_flink
            .get_or_init(|| self.documents().any(Document::holds_flink))
    }

    /// `by_place` is what the file's path says that it is. None if the file gives no manifests, and
    /// is not worth a word either, as another application's chart is not.
    fn usable(self, by_place: Option<Unrendered>) -> Option<Result<Self, Skipped>> {
        if self.text.contains('\0') {
            let text = self.text.replace('\0', "");
            let matters =
                self.is_required || kinds::names_flink(&text) || kinds::names(&text, &kinds::STATE);
            let cause =
                "this holds zero bytes, as UTF-16 without a byte order mark does; save it as UTF-8";
            return matters.then(|| Err(Skipped::Unreadable(Problem::new(&self.name, cause))));
        }
        let by_text = || {
            let is_template =
                self.text.contains("{{") && self.documents().any(unrendered::is_template);
            is_template.then_some(Unrendered::Template)
        };
        let Some(what) = by_place.or_else(by_text) else {
            return Some(Ok(self));
        };
        let matters = self.is_required || self.holds_flink();
        let name = self.name;
        matters.then_some(Err(Skipped::Unrendered { name, what }))
    }

    fn try_each<E: fmt::Display>(
        &self,
        mut take: impl FnMut(Manifest) -> Result<(), E>,
    ) -> Result<(), Problem> {
        for document in self.documents() {
            let manifests = match document.manifests() {
                Ok(manifests) => manifests,
                Err(error)
                    if self.must_parse(document) || kinds::names(document.text, &kinds::STATE) =>
                {
                    return Err(Problem::new(&self.label(document), error));
                }
                Err(_) => continue,
            };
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

/// None for a large file that cannot hold an object.
fn load(path: &Path, must_parse: bool) -> io::Result<Option<String>> {
    let mut file = fs::File::open(path)?;
    if !must_parse && file.metadata()?.len() > LARGE as u64 {
        if !kinds::may_hold_objects(&file)? {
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
