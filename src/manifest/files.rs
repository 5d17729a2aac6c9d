//! The files behind the paths on a command line. They can be read more than once, and only pipes
//! stay in memory.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fmt, fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::{DirEntry, WalkDir};

use super::{Manifest, Problem, documents};
use crate::yaml;

pub struct Files(Vec<Input>);

enum Input {
    Path(PathBuf),
    Pipe {
        name: String,
        text: Result<String, Arc<io::Error>>,
    },
}

pub struct File<'a> {
    pub name: String,
    pub text: Result<Cow<'a, str>, Arc<io::Error>>,
}

impl Files {
    /// `-` is standard input.
    pub fn new(paths: &[PathBuf]) -> Self {
        let input = |path: &PathBuf| {
            if path == "-" {
                let mut bytes = Vec::new();
                Input::Pipe {
                    name: "<stdin>".into(),
                    text: decode(io::stdin().read_to_end(&mut bytes).map(|_| bytes)),
                }
            } else if path.is_file() || path.is_dir() {
                Input::Path(path.clone())
            } else {
                Input::Pipe {
                    name: path.display().to_string(),
                    text: decode(fs::read(path)),
                }
            }
        };
        Self(paths.iter().map(input).collect())
    }

    pub fn read(&self) -> impl Iterator<Item = File<'_>> {
        self.0
            .iter()
            .flat_map(|input| -> Box<dyn Iterator<Item = File>> {
                match input {
                    Input::Path(path) => Box::new(walk(path)),
                    Input::Pipe { name, text } => Box::new(
                        [File {
                            name: name.clone(),
                            text: text.as_deref().map(Cow::from).map_err(Clone::clone),
                        }]
                        .into_iter(),
                    ),
                }
            })
    }

    /// Gives every object to `take`, and stops at the first error, to which it adds the file and
    /// the line.
    pub fn try_each<E: fmt::Display>(
        &self,
        mut take: impl FnMut(Manifest) -> Result<(), E>,
    ) -> Result<(), Problem> {
        for File { name, text } in self.read() {
            for document in documents(&text.map_err(|error| Problem::new(&name, error))?) {
                for manifest in document
                    .manifests()
                    .map_err(|error| Problem::new(&name, error))?
                {
                    let path = manifest.path.clone();
                    take(manifest)
                        .map_err(|error| Problem::at_line(&name, document.line_of(&path), error))?;
                }
            }
        }
        Ok(())
    }
}

/// A directory's manifests at any depth, in order. Hidden entries, such as `.git` and the kubelet's
/// `..data`, are left out.
fn walk<'a>(root: &Path) -> impl Iterator<Item = File<'a>> {
    let is_wanted = |entry: &DirEntry| {
        let extension = entry
            .path()
            .extension()
            .and_then(OsStr::to_str)
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_manifest =
            entry.file_type().is_file() && matches!(&*extension, "yaml" | "yml" | "json");
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || (!is_hidden && (is_manifest || entry.file_type().is_dir()))
    };
    let entries = WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => Some(File {
            name: entry.path().display().to_string(),
            text: decode(fs::read(entry.path())).map(Cow::from),
        }),
        // A link back to a directory above holds nothing new.
        Err(error) => {
            let name = error.path().unwrap_or(root).display().to_string();
            error.into_io_error().map(|cause| File {
                name,
                text: Err(cause.into()),
            })
        }
    })
}

fn decode(bytes: io::Result<Vec<u8>>) -> Result<String, Arc<io::Error>> {
    let text = bytes.and_then(yaml::decode)?;
    Ok(if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    })
}
