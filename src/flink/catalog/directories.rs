//! The options that name a local directory, to which Flink writes.

use std::sync::LazyLock;

use super::{Entry, FLINK, Type};

/// The other directories: those that are only read, those of other programs, and those for state
/// that must outlive the pod.
const OTHER_FAMILIES: [&str; 3] = ["historyserver.", "kubernetes.", "yarn."];
const OTHER_ENDINGS: [&str; 7] = [
    ".conf.dir",
    ".fs.dir",
    ".primary-dir",
    "checkpointing.dir",
    "checkpoints.dir",
    "savepoint-dir",
    "savepoints.dir",
];

pub static WRITTEN_DIRECTORIES: LazyLock<Vec<&Entry>> = LazyLock::new(|| {
    let is_written = |key: &str| {
        ["dir", "dirs", "directory"]
            .iter()
            .any(|ending| key.ends_with(ending))
            && !OTHER_FAMILIES.iter().any(|family| key.starts_with(family))
            && !OTHER_ENDINGS.iter().any(|ending| key.ends_with(ending))
    };
    let texts = FLINK
        .entries
        .iter()
        .filter(|entry| entry.kind == Type::Text);
    texts.filter(|entry| is_written(entry.key)).collect()
});

#[cfg(test)]
mod tests {
    use super::*;

    /// A directory that a new release brings shows up here, for someone to see what it is for.
    #[test]
    fn only_what_may_be_lost_with_the_pod_is_listed() {
        let mut keys: Vec<_> = WRITTEN_DIRECTORIES.iter().map(|entry| entry.key).collect();
        keys.dedup();
        let expected = [
            "blob.storage.directory",
            "env.log.dir",
            "env.pid.dir",
            "execution.checkpointing.local-backup.dirs",
            "io.tmp.dirs",
            "process.jobmanager.working-dir",
            "process.taskmanager.working-dir",
            "process.working-dir",
            "rest.profiling.dir",
            "state.backend.forst.cache.dir",
            "state.backend.forst.local-dir",
            "state.backend.forst.log.dir",
            "state.backend.rocksdb.localdir",
            "state.backend.rocksdb.log.dir",
            "table.resources.download-dir",
            "taskmanager.state.local.root-dirs",
            "user.artifacts.base-dir",
            "web.tmpdir",
            "web.upload.dir",
        ];
        assert_eq!(keys, expected);
    }
}
