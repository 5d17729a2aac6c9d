//! The rules on a resource's spec and pods: one file each, at the path of its id.
//!
//! A rule denies only what is known to fail. Where it rests on something unknown, such as the operator's release
//! or its defaults, its finding carries a doubt and becomes a warning.

mod annotations;
mod case;
mod pods;
mod report;
pub mod unknown_field;

mod change {
    pub mod cluster_type;
    pub mod deployment_name;
    pub mod flink_version;
    pub mod redeploy;
}
mod config {
    pub mod autoscaler;
    pub mod health_check;
    pub mod java_options;
    pub mod log_files;
    pub mod misplaced;
    pub mod reserved_key;
    pub mod rollback;
    pub mod secret;
}
mod ha {
    pub mod standby;
    pub mod storage_dir;
}
mod job {
    pub mod initial_state;
    pub mod remote_jar;
}
mod memory {
    pub mod fit;
    pub mod size;
}
mod operator {
    pub mod unwatched;
}
mod pod {
    pub mod image;
    pub mod merge;
    pub mod security;
    pub mod volume_mount;
}
mod session_job {
    pub mod jar_uri;
    pub mod no_job;
    pub mod target;
}
mod size {
    pub mod ephemeral_storage;
    pub mod replicas;
}
mod snapshot {
    pub mod form;
    pub mod target;
}
mod spec {
    pub mod flink_version;
    pub mod image_pull_policy;
    pub mod image_version;
    pub mod ingress;
    pub mod name;
    pub mod service_account;
}
mod state {
    pub mod checkpoint_dir;
    pub mod ephemeral;
    pub mod file_system;
    pub mod last_state;
    pub mod savepoint_dir;
}

pub use self::case::Case;
use self::report::Report;
use crate::{
    admission, cluster,
    finding::{Basis, Finding, Rule, Severity},
    flink::Kind,
    inject::{self, request},
    normalize, rbac,
};

struct Check {
    rule: Rule,
    kinds: &'static [Kind],
    run: fn(&Case, &mut Report),
}

/// The kinds that start a Flink cluster, and those that may run a job.
const CLUSTERS: &[Kind] = &[Kind::Deployment, Kind::BlueGreen];
const JOBS: &[Kind] = &[Kind::Deployment, Kind::BlueGreen, Kind::SessionJob];

static CHECKS: &[&Check] = &[
    &operator::unwatched::CHECK,
    &spec::name::CHECK,
    &spec::service_account::CHECK,
    &spec::flink_version::CHECK,
    &spec::image_version::CHECK,
    &spec::image_pull_policy::CHECK,
    &spec::ingress::CHECK,
    &config::reserved_key::CHECK,
    &config::rollback::CHECK,
    &config::health_check::CHECK,
    &config::log_files::CHECK,
    &config::autoscaler::CHECK,
    &config::misplaced::CHECK,
    &config::java_options::CHECK,
    &config::secret::CHECK,
    &job::initial_state::CHECK,
    &job::remote_jar::CHECK,
    &state::checkpoint_dir::CHECK,
    &state::savepoint_dir::CHECK,
    &state::last_state::CHECK,
    &state::ephemeral::CHECK,
    &state::file_system::CHECK,
    &ha::standby::CHECK,
    &ha::storage_dir::CHECK,
    &size::replicas::CHECK,
    &size::ephemeral_storage::CHECK,
    &memory::size::CHECK,
    &memory::fit::CHECK,
    &change::cluster_type::CHECK,
    &change::flink_version::CHECK,
    &change::redeploy::CHECK,
    &change::deployment_name::CHECK,
    &session_job::no_job::CHECK,
    &session_job::target::CHECK,
    &session_job::jar_uri::CHECK,
    &snapshot::form::CHECK,
    &snapshot::target::CHECK,
    &pod::merge::CHECK,
    &pod::image::CHECK,
    &pod::volume_mount::CHECK,
    &pod::security::CHECK,
];

/// The rules that belong to another step than these checks.
static OTHERS: &[&Rule] = &[
    &normalize::NULLS,
    &normalize::NULL_ARGUMENT,
    &unknown_field::RULE,
    &request::INVALID_ANNOTATION,
    &request::IDLE_ANNOTATION,
    &inject::carry::TAKEN_OFF,
    &request::INVALID_PLUGIN,
    &request::FORBIDDEN_PLUGIN,
    &inject::READ_ONLY_PLUGINS,
    &inject::HARDENED_ROOT,
    &inject::VOLUME_OWNER,
    &admission::MALFORMED,
    &admission::TOO_COMPLEX,
    &cluster::UNAVAILABLE,
];

/// Every rule of this program.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    rbac::RULES.into_iter().chain(CHECKS.iter().map(|check| &check.rule)).chain(OTHERS.iter().copied())
}

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = annotations::check(case);
    for check in CHECKS.iter().filter(|check| check.kinds.contains(&case.resource.kind)) {
        let mut report = Report::new(&check.rule);
        (check.run)(case, &mut report);
        findings.append(&mut report.finish());
    }
    findings
}
