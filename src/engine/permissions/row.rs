//! The form of a row in the table of permissions.

use std::collections::BTreeSet;

use super::rules;
use crate::{
    engine::finding::Rule,
    flink::{Releases, release},
    kubernetes::rbac::grant::qualified_resource,
};

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub who: Who,
    pub rule: &'static Rule,
    /// All of these must hold.
    pub when: &'static [When],
    pub releases: Releases,
    /// Whether to warn when the operator's version is unset, and only some releases need this.
    pub warn_if_unsure: bool,
    pub group: &'static str,
    pub resource: &'static str,
    /// With none, the row asks that the ServiceAccount exists.
    pub verbs: &'static [&'static str],
    /// The releases that use these verbs, and the verb that earlier ones use instead.
    pub formerly: Option<(Releases, &'static str)>,
    pub object: NamedObject,
    pub scope: Scope,
    pub impact: Impact,
    /// Whether the job loses its state without it, when it is next stopped for an upgrade.
    pub loses_state: bool,
    /// What follows without it, as a clause.
    pub consequence: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    JobManager,
    TaskManager,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    Deployment,
    SessionJob,
    Snapshot,
    BlueGreen,
    Native,
    Standalone,
    Application,
    RandomJobId,
    KubernetesHa,
    NoHa,
    FlinkFrom1_18,
    HostNetwork,
    NodeAddress,
    Ingress,
    Reactive,
    Autoscaler,
    Kerberos,
    OwnerReferences,
    LeaderElection,
    ManagesIngresses,
    StopsOnInformerError,
    SnapshotResources,
    TakesSnapshots,
    CleansUpSnapshots,
    UpgradesBySavepoint,
    BlueGreenIngress,
}

pub type Conditions = BTreeSet<When>;

/// The object that the real request names, so that a Role with `resourceNames` is judged rightly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedObject {
    Any,
    /// `NAME` stands for the resource's name.
    Named(&'static str),
    Lease,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Resource,
    Operator,
    Cluster,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// The job never runs.
    Fatal,
    /// It runs, but cannot fail over, be upgraded or be deleted.
    Stuck,
    Degraded,
}

impl Who {
    pub const fn exists(self) -> Row {
        self.may(&[], ("", ""))
    }

    pub const fn may(
        self,
        verbs: &'static [&'static str],
        (group, resource): (&'static str, &'static str),
    ) -> Row {
        let rule = match self {
            Self::JobManager => &rules::JOBMANAGER,
            Self::TaskManager => &rules::TASKMANAGER,
            Self::Operator => &rules::OPERATOR,
        };
        Row {
            who: self,
            rule,
            when: &[],
            releases: release::ALL,
            warn_if_unsure: false,
            group,
            resource,
            verbs,
            formerly: None,
            object: NamedObject::Any,
            scope: Scope::Resource,
            impact: Impact::Fatal,
            loses_state: false,
            consequence: "",
        }
    }
}

impl Row {
    pub const fn when(self, when: &'static [When]) -> Self {
        Self { when, ..self }
    }

    pub const fn rule(self, rule: &'static Rule) -> Self {
        Self { rule, ..self }
    }

    pub const fn if_it(self, releases: Releases) -> Self {
        Self { releases, ..self }
    }

    pub const fn warn_if_unsure(self) -> Self {
        Self {
            warn_if_unsure: true,
            ..self
        }
    }

    pub const fn loses_state(self) -> Self {
        Self {
            loses_state: true,
            ..self
        }
    }

    pub const fn before(self, releases: Releases, verb: &'static str) -> Self {
        Self {
            formerly: Some((releases, verb)),
            ..self
        }
    }

    pub const fn named(self, pattern: &'static str) -> Self {
        Self {
            object: NamedObject::Named(pattern),
            ..self
        }
    }

    pub const fn on(self, object: NamedObject, scope: Scope) -> Self {
        Self {
            object,
            scope,
            ..self
        }
    }

    pub const fn fatal(self, consequence: &'static str) -> Self {
        Self {
            impact: Impact::Fatal,
            consequence,
            ..self
        }
    }

    pub const fn stuck(self, consequence: &'static str) -> Self {
        Self {
            impact: Impact::Stuck,
            consequence,
            ..self
        }
    }

    pub const fn degraded(self, consequence: &'static str) -> Self {
        Self {
            impact: Impact::Degraded,
            consequence,
            ..self
        }
    }

    pub fn qualified_resource(&self) -> String {
        qualified_resource(self.group, self.resource)
    }
}
