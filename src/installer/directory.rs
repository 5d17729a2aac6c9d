//! Puts a plugin into the plugin directory whole, or not at all.
//!
//! Flink loads every directory there as a plugin and fails on one with no jar, but ignores files.
//! So a jar is staged as a file, and directories exist under staging names only for the few renames
//! of a commit. Every staging name starts with [`STAGING`], which lets the next run clear whatever
//! a kill leaves.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::installer::download::PluginName;

/// No plugin's name starts with a dot.
const STAGING: &str = ".install-plugins.";

/// Creates `dir` if need be, and removes all staging entries from it.
pub fn prepare(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(STAGING.as_bytes())
        {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// The paths of one plugin. Dropping it removes what is staged.
pub struct Slot {
    directory: PathBuf,
    jar_name: String,
    staged: PathBuf,
    incoming: PathBuf,
    outgoing: PathBuf,
}

impl Slot {
    pub fn new(dir: &Path, name: &PluginName) -> Self {
        let staging = |role| dir.join(format!("{STAGING}{name}.{role}"));
        Self {
            directory: dir.join(name.as_str()),
            jar_name: format!("{name}.jar"),
            staged: staging("part"),
            incoming: staging("new"),
            outgoing: staging("old"),
        }
    }

    /// The plugin's jar, if its directory holds that file and nothing else.
    pub fn installed(&self) -> Option<PathBuf> {
        let mut entries = fs::read_dir(&self.directory).ok()?;
        let first = entries.next()?.ok()?;
        let is_jar = first.file_name() == *self.jar_name && first.file_type().ok()?.is_file();
        (is_jar && entries.next().is_none()).then(|| first.path())
    }

    /// Opens a fresh staging file. A new inode keeps a write still in flight from an earlier try
    /// out of it.
    pub fn stage(&self) -> io::Result<File> {
        remove(&self.staged)?;
        File::create_new(&self.staged)
    }

    pub fn staged(&self) -> &Path {
        &self.staged
    }

    /// Replaces the plugin's directory with one that holds the staged jar.
    ///
    /// This is not `async`, so that no cancellation falls between the renames.
    pub fn commit(self) -> io::Result<()> {
        // Flink may run as another user, so the umask has no say.
        fs::set_permissions(&self.staged, Permissions::from_mode(0o644))?;
        fs::create_dir(&self.incoming)?;
        fs::set_permissions(&self.incoming, Permissions::from_mode(0o755))?;
        fs::rename(&self.staged, self.incoming.join(&self.jar_name))?;

        unless_missing(fs::rename(&self.directory, &self.outgoing))?;
        fs::rename(&self.incoming, &self.directory)?;
        remove(&self.outgoing)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Anything is left only after a failure, and then the next run clears it or says why it
        // cannot.
        let _ = remove(&self.staged);
        let _ = remove(&self.incoming);
    }
}

/// Removes whatever is at `path`, following no link.
fn remove(path: &Path) -> io::Result<()> {
    if !path
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
    {
        return unless_missing(fs::remove_file(path));
    }
    // A directory copied from an image may be read-only. If it stays so, the removal reports it.
    let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    for entry in fs::read_dir(path)? {
        remove(&entry?.path())?;
    }
    fs::remove_dir(path)
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
