//! What is added to a JobManager, TaskManager or operator pod, so that it starts.
//!
//! [`request`] reads the annotations, [`target`] finds Flink's containers and what they write, [`security`] fills
//! in the restricted profile, [`volumes`] makes paths writable, and [`containers`] writes the two init containers
//! that fill those volumes. [`carry`] gets a FlinkDeployment's annotations to its pods.

pub mod carry;
mod containers;
pub mod ownership;
mod pod;
pub mod request;
mod security;
mod settings;
mod target;
mod volumes;

use json_patch::jsonptr::Pointer;
use serde::Deserialize;
use serde_json::Value;

pub use self::{
    pod::PodSpec,
    security::{HARDENED_ROOT, VOLUME_OWNER},
    settings::Settings,
    target::configured_paths,
    volumes::READ_ONLY_PLUGINS,
};
use self::{request::Request, security::Profile, target::Target, volumes::Volumes};
use crate::{
    cluster::Namespace,
    config::Config,
    finding::Finding,
    json::{Lenient, Patch},
    keys::{self, Keys},
};

const SPEC: &Pointer = Pointer::from_static("/spec");

pub struct Pod<'a> {
    pub labels: &'a Keys,
    pub annotations: &'a Keys,
    pub spec: &'a PodSpec<'a>,
}

#[derive(Default)]
pub struct Injection {
    pub patch: Patch,
    /// Their paths start at the pod's root.
    pub findings: Vec<Finding>,
    /// Whether a container cannot write to its image's folders.
    pub confined: bool,
}

pub fn inject(pod: &Pod, namespace: Namespace, config: &Config) -> Injection {
    let mut injection = Injection::default();
    let containers = target::flink_containers(pod);
    let label = pod.labels.get(keys::INJECT);
    if containers.is_empty() || label == Some("false") {
        return injection;
    }
    let request = Request::read(pod.annotations, config, &mut injection.findings);
    if config.injection.mode == settings::Mode::Requested && label != Some("true") && request.is_empty() {
        return injection;
    }
    let profile = Profile::new(pod.spec, namespace, &request, &config.injection);
    let targets: Vec<_> = containers
        .into_iter()
        .map(|(index, program)| Target::new(pod.spec, index, program, &profile))
        .collect();
    injection.confined = targets.iter().any(|target| target.confined);

    profile.fill(&targets, &mut injection.patch, &mut injection.findings);
    let mut volumes = Volumes::plan(pod.spec, &targets, &request, &config.injection, &mut injection.findings);
    containers::add(pod.spec, &targets, &request, &profile, &mut volumes, config, &mut injection.patch);
    volumes.add(pod.annotations, &mut injection.patch);
    injection
}

/// Injects a pod that was made from templates. None if it has a shape that no API server would store.
pub fn inject_value(pod: &Value, namespace: Namespace, config: &Config) -> Option<Injection> {
    let keys = |fields| Keys::deserialize(pod.at(fields)).ok();
    let (labels, annotations) = (&keys("metadata.labels")?, &keys("metadata.annotations")?);
    Some(inject(
        &Pod { labels, annotations, spec: &PodSpec::deserialize(&pod["spec"]).ok()? },
        namespace,
        config,
    ))
}
