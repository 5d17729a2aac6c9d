//! The two kinds of process in a Flink cluster.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    JobManager,
    TaskManager,
}

impl Role {
    pub const BOTH: [Self; 2] = [Self::JobManager, Self::TaskManager];

    pub fn choose<T>(self, job_manager: T, task_manager: T) -> T {
        match self {
            Self::JobManager => job_manager,
            Self::TaskManager => task_manager,
        }
    }

    pub fn name(self) -> &'static str {
        self.choose("JobManager", "TaskManager")
    }
}
