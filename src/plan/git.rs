//! The files at a Git revision, written to a temporary directory. The repository's own index and
//! working tree are not touched.

use std::{
    ffi::OsString,
    fs::File,
    io,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::text::{Unmasked, one_line};

/// What a path may need besides its own files: a chart or a kustomization above it, and the targets
/// of its links.
const MANIFESTS: [&str; 3] = [
    ":(top,glob)**/*.y*ml",
    ":(top,glob)**/*.json",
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
    #[error("at --base-ref, {0}")]
    Unreadable(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Each file lies at its absolute path, below a temporary root.
pub struct Checkout {
    scratch: TempDir,
    /// The copies of the paths, and of the files that have since been moved into them.
    pub paths: Vec<PathBuf>,
    /// The paths of which the revision has nothing.
    pub absent: Vec<PathBuf>,
}

impl Checkout {
    pub fn of(revision: &str, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut checkout = Self {
            scratch: TempDir::new()?,
            paths: Vec::new(),
            absent: Vec::new(),
        };
        for path in paths {
            let absolute = path.canonicalize().map_err(|cause| Error::Path {
                path: path.clone(),
                cause,
            })?;
            let directory = absolute
                .parent()
                .filter(|_| !absolute.is_dir())
                .unwrap_or(&absolute);
            let top = output(git(directory).args(["rev-parse", "--show-toplevel"]))?;
            let top = Path::new(top.trim_end_matches('\n'));
            checkout.write(revision, top, &absolute)?;
            let mut sources = moved_into(revision, top, &absolute)?;
            sources.push(absolute);
            let copies: Vec<_> = sources
                .iter()
                .map(|source| checkout.copy_of(source))
                .filter(|copy| copy.exists())
                .collect();
            if copies.is_empty() {
                checkout.absent.push(path.clone());
            }
            checkout.paths.extend(copies);
        }
        Ok(checkout)
    }

    pub fn copy_of(&self, absolute: &Path) -> PathBuf {
        let root = self.scratch.path().join("files");
        root.join(absolute.strip_prefix("/").unwrap_or(absolute))
    }

    /// A message about the copies, with each file's own path in it.
    pub fn reworded(&self, message: &str) -> String {
        message.replace(&*self.copy_of(Path::new("/")).to_string_lossy(), "/")
    }

    fn write(&self, revision: &str, top: &Path, path: &Path) -> Result<(), Error> {
        let git = |words: &[&str]| {
            let mut git = git(top);
            git.env("GIT_INDEX_FILE", self.scratch.path().join("index"))
                .args(words);
            git
        };
        output(&mut git(&[
            "read-tree",
            "--no-sparse-checkout",
            "--end-of-options",
            revision,
        ]))?;
        let mut wanted = OsString::from(":(literal)");
        wanted.push(path);
        let names = self.scratch.path().join("names");
        output(
            git(&["ls-files", "-z", "--"])
                .args(MANIFESTS)
                .arg(wanted)
                .stdout(File::create(&names)?),
        )?;

        let mut prefix = OsString::from("--prefix=");
        prefix.push(self.copy_of(top).join(""));
        output(
            git(&["checkout-index", "--force", "-z", "--stdin"])
                .arg(prefix)
                .stdin(File::open(names)?),
        )
        .map(drop)
    }
}

/// Where the files were that Git has seen move to `path` from outside it.
fn moved_into(revision: &str, top: &Path, path: &Path) -> Result<Vec<PathBuf>, Error> {
    let words = [
        "diff-index",
        "--find-renames",
        "--diff-filter=R",
        "--name-status",
        "-z",
        "--end-of-options",
        revision,
        "--",
    ];
    let renames = output(git(top).args(words))?;
    let fields: Vec<_> = renames.split('\0').map(|field| top.join(field)).collect();
    let moves = fields.as_chunks().0.iter();
    let inward = moves.filter(|[_, from, to]| to.starts_with(path) && !from.starts_with(path));
    Ok(inward.map(|[_, from, _]| from.clone()).collect())
}

fn git(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory);
    git
}

fn output(git: &mut Command) -> Result<String, Error> {
    let output = git.output().map_err(Error::NoGit)?;
    if !output.status.success() {
        return Err(Error::Git(one_line(
            String::from_utf8_lossy(&output.stderr).trim(),
            400,
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
