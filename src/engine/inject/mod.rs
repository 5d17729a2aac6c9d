//! What is added to a JobManager, TaskManager or operator pod, so that it starts.
//!
//! [`request`] reads the annotations, [`target`] finds Flink's containers and what they write,
//! [`security`] fills in the restricted profile, [`volumes`] makes paths writable, and
//! [`containers`] writes the two init containers that fill those volumes. [`mesh`] keeps the
//! download ahead of a service mesh.

mod containers;
mod mesh;
mod pod;
pub mod request;
mod security;
mod settings;
mod target;
mod volumes;

use serde::Deserialize;
use serde_json::Value;

pub use self::{
    containers::is_own_container,
    pod::{NAME_PREFIX, Pod, PodSpec},
    security::{HARDENED_ROOT, VOLUME_OWNER},
    settings::{Changes, Settings},
    target::configured_paths,
    volumes::READ_ONLY_PLUGINS,
};
use self::{
    request::Annotations, security::Profile, settings::Mode, target::Target, volumes::Volumes,
};
use super::{
    finding::Finding,
    keys::{self, Keys},
    plugins,
};
use crate::{
    json::{Lenient, Patch},
    kubernetes::Namespace,
};

/// The parts of the configuration that injection reads.
#[derive(Clone, Copy)]
pub struct Injector<'a> {
    pub settings: &'a Settings,
    pub plugins: &'a plugins::Settings,
}

/// What was learnt about a pod.
#[derive(Default)]
pub struct Injection {
    /// Their paths start at the pod's root.
    pub findings: Vec<Finding>,
    /// Whether it is none of Flink's, is opted out, or has not opted in.
    pub is_left_out: bool,
    /// Whether a container cannot write to its image's directories.
    pub is_confined: bool,
    pub changes_pod: bool,
}

impl Injector<'_> {
    pub fn inject(self, pod: &Pod, namespace: &Namespace) -> (Patch, Injection) {
        let (mut patch, mut findings) = (Patch::default(), Vec::new());
        let (containers, label) = (target::flink_containers(pod), pod.labels.get(keys::INJECT));
        if containers.is_empty() || label == Some("false") {
            return (
                patch,
                Injection {
                    is_left_out: true,
                    ..Injection::default()
                },
            );
        }
        let request = Annotations::read(pod.annotations, self.plugins, &mut findings);
        if self.settings.mode == Mode::Requested && label != Some("true") && request.is_empty() {
            return (
                patch,
                Injection {
                    findings,
                    is_left_out: true,
                    ..Injection::default()
                },
            );
        }

        let profile = Profile::new(pod, namespace, &request, self.settings);
        let target = |(index, program)| {
            Target::new(pod.spec, index, program, |container| {
                profile.confines(container)
            })
        };
        let targets: Vec<_> = containers.into_iter().map(target).collect();
        profile.fill(&targets, &mut patch, &mut findings);
        let mut volumes = Volumes::plan(pod.spec, &targets, &request, self.settings, &mut findings);
        containers::add(
            pod.spec,
            &targets,
            &request,
            &profile,
            &mut volumes,
            self,
            &mut patch,
        );
        volumes.add(pod.annotations, &mut patch);

        let is_confined = targets.iter().any(|target| target.confined);
        let injection = Injection {
            findings,
            is_left_out: false,
            is_confined,
            changes_pod: !patch.is_empty(),
        };
        (patch, injection)
    }

    /// Injects a pod that was made from templates. None if it has a shape that no API server would
    /// store.
    pub fn inject_into(self, pod: &mut Value, namespace: &Namespace) -> Option<Injection> {
        let labels = Keys::deserialize(pod.at("metadata.labels")).ok()?;
        let annotations = Keys::deserialize(pod.at("metadata.annotations")).ok()?;
        let spec = PodSpec::deserialize(&pod["spec"]).ok()?;
        let (patch, injection) = self.inject(
            &Pod {
                labels: &labels,
                annotations: &annotations,
                spec: &spec,
            },
            namespace,
        );
        json_patch::patch_unsafe(pod, &patch).ok()?;
        Some(injection)
    }
}
