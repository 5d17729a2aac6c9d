//! The files at a Git revision, written to a temporary directory. The repository's own index and
//! working tree are not touched.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::text::{Unmasked, one_line};

/// These say whether a file below them is a template or a patch.
const MARKERS: [&str; 3] = [
    ":(top,glob)**/Chart.yaml",
    ":(top,glob)**/kustomization.y*ml",
    ":(top,glob)**/Kustomization",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--base-ref cannot read {}: {cause}", Unmasked(&path.to_string_lossy()))]
    Path { path: PathBuf, cause: io::Error },
    #[error("--base-ref needs git on PATH: {0}")]
    NoGit(io::Error),
    #[error("--base-ref cannot be read; git says: {0}")]
    Git(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Each file lies at its absolute path, below a temporary root.
pub struct Checkout {
    scratch: TempDir,
    /// The copies of the paths that exist at the revision.
    pub paths: Vec<PathBuf>,
}

impl Checkout {
    pub fn of(revision: &str, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut checkout = Self {
            scratch: TempDir::new()?,
            paths: Vec::new(),
        };
        for path in paths {
            let absolute = path.canonicalize().map_err(|cause| Error::Path {
                path: path.clone(),
                cause,
            })?;
            checkout.write(revision, &absolute)?;
            let copy = checkout.copy_of(&absolute);
            checkout.paths.extend(copy.exists().then_some(copy));
        }
        Ok(checkout)
    }

    pub fn copy_of(&self, absolute: &Path) -> PathBuf {
        let root = self.scratch.path().join("files");
        root.join(absolute.strip_prefix("/").unwrap_or(absolute))
    }

    fn write(&self, revision: &str, path: &Path) -> Result<(), Error> {
        let directory = path.parent().filter(|_| !path.is_dir()).unwrap_or(path);
        let top = self.git(
            directory,
            &["rev-parse".as_ref(), "--show-toplevel".as_ref()],
            Stdio::null(),
        )?;
        let top = PathBuf::from(String::from_utf8_lossy(&top).trim_end_matches('\n'));
        let git = |words: &[&OsStr], input| self.git(&top, words, input);

        git(
            &[
                "read-tree",
                "--no-sparse-checkout",
                "--end-of-options",
                revision,
            ]
            .map(OsStr::new),
            Stdio::null(),
        )?;
        let mut wanted = OsString::from(":(literal)");
        wanted.push(path);
        let mut list = Vec::from(["ls-files", "-z", "--"].map(OsStr::new));
        list.extend(MARKERS.map(OsStr::new).into_iter().chain([&*wanted]));
        let names = self.scratch.path().join("names");
        fs::write(&names, git(&list, Stdio::null())?)?;

        let mut prefix = OsString::from("--prefix=");
        prefix.push(self.copy_of(&top).join(""));
        let mut write = Vec::from(["checkout-index", "--force", "-z", "--stdin"].map(OsStr::new));
        write.push(&prefix);
        git(&write, File::open(names)?.into()).map(drop)
    }

    fn git(&self, directory: &Path, words: &[&OsStr], input: Stdio) -> Result<Vec<u8>, Error> {
        let mut git = Command::new("git");
        git.current_dir(directory).args(words).stdin(input);
        let output = git
            .env("GIT_INDEX_FILE", self.scratch.path().join("index"))
            .output()
            .map_err(Error::NoGit)?;
        if !output.status.success() {
            return Err(Error::Git(one_line(
                String::from_utf8_lossy(&output.stderr).trim(),
                400,
            )));
        }
        Ok(output.stdout)
    }
}
