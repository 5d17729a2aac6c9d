//! The operator's four kinds of resource.

use serde_json::Value;

use super::field;

pub const GROUP: &str = "flink.apache.org";
pub const API_VERSION: &str = "flink.apache.org/v1beta1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Deployment,
    SessionJob,
    Snapshot,
    BlueGreen,
}

impl Kind {
    pub const ALL: [Self; 4] = [
        Self::Deployment,
        Self::SessionJob,
        Self::Snapshot,
        Self::BlueGreen,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The kind of an object, if it is one of the operator's.
    pub fn of(object: &Value) -> Option<Self> {
        let (group, _) = object["apiVersion"].as_str()?.split_once('/')?;
        Self::named(object["kind"].as_str()?).filter(|_| group == GROUP)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Deployment => "FlinkDeployment",
            Self::SessionJob => "FlinkSessionJob",
            Self::Snapshot => "FlinkStateSnapshot",
            Self::BlueGreen => "FlinkBlueGreenDeployment",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Deployment => "flinkdeployments",
            Self::SessionJob => "flinksessionjobs",
            Self::Snapshot => "flinkstatesnapshots",
            Self::BlueGreen => "flinkbluegreendeployments",
        }
    }

    /// The part of a spec that describes the job or the cluster.
    pub fn job_spec(self, spec: &Value) -> &Value {
        if self == Self::BlueGreen {
            field::CHILD_SPEC.of(spec)
        } else {
            spec
        }
    }

    /// The resource that a session job runs on, or that a snapshot is taken of.
    pub fn target(self, spec: &Value) -> Option<(Self, &str)> {
        match self {
            Self::SessionJob => Some((Self::Deployment, field::DEPLOYMENT_NAME.of(spec).as_str()?)),
            Self::Snapshot => {
                let kind = Self::named(field::JOB_REFERENCE_KIND.of(spec).as_str()?)?;
                let name = field::JOB_REFERENCE_NAME.of(spec).as_str()?;
                matches!(kind, Self::Deployment | Self::SessionJob).then_some((kind, name))
            }
            Self::Deployment | Self::BlueGreen => None,
        }
    }

    /// Whether a resource of this kind starts a Flink cluster of its own.
    pub fn has_pods(self) -> bool {
        matches!(self, Self::Deployment | Self::BlueGreen)
    }
}
