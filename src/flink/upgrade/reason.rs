//! Why an update is stuck, or its outcome is unknown.

use std::fmt;

use super::restore::Mismatch;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The operator's validator refuses the step from the deployed spec to the new one.
    Refused,
    NeedsManualRestore,
    WaitsForJob,
    LosesHighAvailability,
    /// A session job is redeployed from a savepoint while it has no id.
    NoJobToCancel,
    /// A session job's cluster is redeployed without high availability.
    ClusterForgetsJob,
    Mismatch(Mismatch),
    /// The outcome depends on this, which is the end of a sentence.
    DependsOn(&'static str),
}

impl Reason {
    /// Whether the update is stuck, rather than of unknown outcome.
    pub fn is_certain(&self) -> bool {
        match self {
            Self::Mismatch(mismatch) => mismatch.doubt.is_none(),
            Self::DependsOn(_) => false,
            _ => true,
        }
    }
}

/// Whole sentences, with no text of the user's.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Refused => "The operator would refuse this update.",
            Self::NeedsManualRestore => {
                "The operator has lost track of this job's state, and applies no update until the job is restored \
                 manually."
            }
            Self::WaitsForJob => "The job is not running, and the operator would wait until it is.",
            Self::LosesHighAvailability => {
                "A `last-state` upgrade finds the job's state in its HA data, which the new spec no longer reads. The \
                 job would stop and not come back."
            }
            Self::NoJobToCancel => {
                "The operator cancels a session job before it redeploys it from a savepoint, and fails if the job is \
                 already suspended."
            }
            Self::ClusterForgetsJob => {
                "The job's session cluster would be redeployed without high availability, and the operator would not \
                 submit the job again."
            }
            Self::Mismatch(mismatch) => &mismatch.message,
            Self::DependsOn(unseen) => return write!(f, "The outcome depends on {unseen}."),
        })
    }
}
