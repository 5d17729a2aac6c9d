//! The operator's four kinds of resource.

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
    pub const ALL: [Self; 4] = [Self::Deployment, Self::SessionJob, Self::Snapshot, Self::BlueGreen];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The kind of an object, if it is one of the operator's.
    pub fn of(object: &serde_json::Value) -> Option<Self> {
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

    /// Whether a resource of this kind starts a Flink cluster of its own.
    pub fn has_pods(self) -> bool {
        matches!(self, Self::Deployment | Self::BlueGreen)
    }
}
