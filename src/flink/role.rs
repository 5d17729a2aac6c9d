//! The two kinds of process in a Flink cluster.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    JobManager,
    TaskManager,
}
