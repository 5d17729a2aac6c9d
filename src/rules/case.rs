//! All that a rule may know, and the doubts about what it cannot.

use serde_json::{Value, value::RawValue};

use crate::{
    cluster::Facts,
    config::{Config, Reading},
    flink::{FlinkVersion, Kind, Resource, configuration::Names},
    keys::Keys,
};

/// Why a finding may be wrong; None if it is certain.
pub type Doubt = Option<&'static str>;

pub struct Case<'a> {
    pub resource: &'a Resource<'a>,
    pub annotations: &'a Keys,
    /// The spec that the operator last acted on, without its configuration, templates and roles.
    pub last_reconciled: Option<&'a Value>,
    pub status: Option<&'a RawValue>,
    pub facts: &'a Facts,
    pub reading: Reading<'a>,
    pub config: &'a Config,
}

impl Case<'_> {
    /// The job, if its configuration is known. A session job's is not, without its cluster.
    pub fn configured_job(&self) -> Option<&Value> {
        let is_known = self.resource.kind != Kind::SessionJob || self.facts.target.spec().is_some();
        self.resource.job().filter(|_| is_known)
    }

    /// A checkpoint or savepoint folder as the operator's validator sees it. It knows the first name from 1.11.
    pub fn folder(&self, names: Names) -> Option<&str> {
        self.resource.conf.value(&names[usize::from(self.until(10))..])
    }

    /// The doubt about a finding that a key in the operator's defaults would overturn.
    pub fn unless_in_defaults(&self) -> Doubt {
        let doubt = "The operator's defaults, which are not known here, may put that right.";
        self.resource.defaults.is_none().then_some(doubt)
    }

    /// Whether the operator may be release 1.`minor` or later, and if so the doubt about that.
    pub fn since(&self, minor: u32) -> Option<Doubt> {
        let Resource { releases, version, kind, .. } = self.resource;
        // An older operator's CRDs would not have taken the resource.
        let by_version = version.map_or(0, FlinkVersion::first_release);
        let oldest = releases.first.max(by_version).max(if *kind == Kind::BlueGreen { 13 } else { 0 });
        let doubt = "Only later operator releases do so; set the operator's `version` to be sure.";
        (releases.last >= minor).then_some((oldest < minor).then_some(doubt))
    }

    /// Whether the operator is known to be release 1.`minor` or earlier.
    pub fn until(&self, minor: u32) -> bool {
        self.resource.releases.last <= minor
    }
}
