//! Which paths get an emptyDir, and where the plugins go.

use serde::Serialize;

use super::{
    pod::{Container, Mount, NAME_PREFIX, PodSpec, SPEC, free_name},
    request::{Annotations, segments},
    settings::Settings,
    target::Target,
};
use crate::{
    engine::{
        finding::{Basis, Finding, Rule, Severity},
        keys::{self, Keys},
    },
    json::{Additions, Patch},
    path::FieldPath,
    text::Quoted,
};

pub static READ_ONLY_PLUGINS: Rule = Rule {
    id: "plugins/read-only-mount",
    severity: Severity::Deny,
    basis: Basis::Pods,
    cause: "Plugins are asked for, and the plugin directory lies on a mount that an init container cannot write to.",
    fix: "Remove the mount, make it a writable emptyDir, or mount it on a directory of its own below the plugin directory.",
};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub struct Volumes<'a> {
    spec: &'a PodSpec<'a>,
    settings: &'a Settings,
    added: Vec<NewVolume<'a>>,
    /// The mounts for each of Flink's containers, by its index.
    mounts: Vec<(usize, Vec<Mount<'a>>)>,
    /// The volumes that start out empty, and would hide what the image has at their path.
    pub to_fill: Vec<Mount<'a>>,
    /// The mount on which the plugin directory lies, if plugins are asked for and can be written.
    pub for_plugins: Option<Mount<'a>>,
}

#[derive(Serialize)]
struct NewVolume<'a> {
    name: String,
    #[serde(flatten)]
    source: VolumeSource<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum VolumeSource<'a> {
    EmptyDir {
        #[serde(skip_serializing_if = "Option::is_none")]
        size_limit: Option<&'a str>,
    },
    Secret {
        secret_name: &'a str,
    },
}

impl<'a> Volumes<'a> {
    pub fn plan(
        spec: &'a PodSpec,
        targets: &[Target<'a>],
        request: &Annotations,
        settings: &'a Settings,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut volumes = Self {
            spec,
            settings,
            added: Vec::new(),
            mounts: Vec::new(),
            to_fill: Vec::new(),
            for_plugins: None,
        };
        for target in targets {
            let mut mounts: Vec<Mount> = Vec::new();
            for path in wanted_paths(target, request) {
                if covering(target.container, &path).is_none()
                    && !mounts.iter().any(|mount| *mount.path == path)
                {
                    mounts.push(volumes.empty_dir(path));
                }
            }
            volumes.mounts.push((target.index, mounts));
        }
        if let Some(first) = targets
            .first()
            .filter(|first| first.confined || !request.plugins.is_empty())
        {
            volumes.place_plugins(first, !request.plugins.is_empty(), findings);
        }
        volumes
    }

    /// A mount of the one emptyDir for `path`, which the operator's two containers share.
    fn empty_dir(&mut self, path: String) -> Mount<'a> {
        if let Some(shared) = self.to_fill.iter().find(|mount| *mount.path == path) {
            return shared.clone();
        }
        let limit = self
            .settings
            .size_limits
            .get(&path)
            .or(self.settings.size_limit.as_ref());
        let source = VolumeSource::EmptyDir {
            size_limit: limit.map(|limit| limit.text.as_str()),
        };
        let letters = path
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .chars()
            .filter(char::is_ascii_alphanumeric);
        let name = self.add_volume(
            &letters.take(32).collect::<String>().to_ascii_lowercase(),
            source,
        );
        let mount = Mount {
            name: name.into(),
            path: path.into(),
            ..Mount::default()
        };
        self.to_fill.push(mount.clone());
        mount
    }

    /// Adds a volume for a Secret, and returns its name.
    pub fn secret(&mut self, secret_name: &'a str) -> String {
        self.add_volume("login", VolumeSource::Secret { secret_name })
    }

    /// An empty mount where the ServiceAccount's token would be, for containers that need none.
    ///
    /// The API server gives the token to each container that has nothing at that path, and then
    /// calls the webhooks again.
    pub fn no_token(&mut self) -> Mount<'a> {
        let size_limit = self
            .settings
            .size_limit
            .as_ref()
            .map(|limit| limit.text.as_str());
        let name = self.add_volume("no-token", VolumeSource::EmptyDir { size_limit });
        Mount {
            name: name.into(),
            path: TOKEN_PATH.into(),
            read_only: Some(true),
            ..Mount::default()
        }
    }

    fn add_volume(&mut self, suffix: &str, source: VolumeSource<'a>) -> String {
        let wanted = format!("{NAME_PREFIX}{suffix}");
        let existing = self.spec.volumes.iter().map(|volume| &*volume.name);
        let name = free_name(
            wanted.trim_end_matches('-'),
            existing.chain(self.added.iter().map(|volume| &*volume.name)),
        );
        self.added.push(NewVolume {
            name: name.clone(),
            source,
        });
        name
    }

    fn place_plugins(&mut self, target: &Target<'a>, asked: bool, findings: &mut Vec<Finding>) {
        let Some((position, mount)) = covering(target.container, &target.plugins) else {
            self.for_plugins = self
                .to_fill
                .iter()
                .find(|mount| asked && *mount.path == target.plugins)
                .cloned();
            return;
        };
        let volume = self
            .spec
            .volumes
            .iter()
            .find(|volume| volume.name == mount.name);
        let obstacle = if volume.is_some_and(super::pod::Volume::is_read_only) {
            "whose volume is read-only"
        } else if mount.read_only == Some(true) {
            "which is `readOnly`"
        } else if mount.sub_path_expr.is_some() {
            "whose `subPathExpr` an init container cannot follow"
        } else {
            let is_exact = segments(&mount.path).eq(segments(&target.plugins));
            if is_exact && volume.is_some_and(|volume| volume.empty_dir.is_some()) {
                self.to_fill.push(mount.clone());
            }
            self.for_plugins = asked.then(|| mount.clone());
            return;
        };
        if asked {
            let path = FieldPath::of("spec.containers")
                .index(target.index)
                .field("volumeMounts")
                .index(position);
            let (directory, name) = (Quoted(&target.plugins), Quoted(&mount.name));
            let message = format!(
                "No plugin could be installed: {directory} lies on the mount {name}, {obstacle}."
            );
            findings.push(READ_ONLY_PLUGINS.at(path, message));
        }
    }

    pub fn add(self, annotations: &Keys, patch: &mut Patch) {
        // The cluster autoscaler never evicts a pod with an emptyDir, unless that is listed as safe
        // to lose.
        let empty_dirs = self
            .added
            .iter()
            .filter(|volume| matches!(volume.source, VolumeSource::EmptyDir { .. }));
        let mut safe: Vec<_> = empty_dirs.map(|volume| volume.name.as_str()).collect();
        if !safe.is_empty() {
            safe.splice(
                ..0,
                annotations
                    .get(keys::SAFE_TO_EVICT)
                    .filter(|own| !own.is_empty()),
            );
            patch.set_key(
                "annotations",
                annotations.exists,
                keys::SAFE_TO_EVICT,
                &safe.join(","),
            );
        }
        patch.append(SPEC, "volumes", self.spec.volumes.len(), &self.added);
        for (index, mounts) in self
            .mounts
            .into_iter()
            .filter(|(_, mounts)| !mounts.is_empty())
        {
            let container = SPEC
                .with_trailing_token("containers")
                .with_trailing_token(index);
            patch.append(
                &container,
                "volumeMounts",
                self.spec.containers[index].volume_mounts.len(),
                &mounts,
            );
        }
    }
}

fn wanted_paths(target: &Target, request: &Annotations) -> Vec<String> {
    let mut paths = Vec::new();
    if target.confined {
        paths = target.written_directories();
        paths.extend_from_slice(&request.configured_paths);
    } else if !request.plugins.is_empty() {
        paths.push(target.plugins.clone());
    }
    paths.extend_from_slice(&request.writable_paths);
    paths
}

/// The container's own mount on which `path` lies, with its position.
fn covering<'a>(container: &'a Container<'a>, path: &str) -> Option<(usize, &'a Mount<'a>)> {
    let covers = |mount: &Mount| {
        let mut rest = segments(path);
        segments(&mount.path).all(|segment| rest.next() == Some(segment))
    };
    let candidates = container
        .volume_mounts
        .iter()
        .enumerate()
        .filter(|(_, mount)| covers(mount));
    candidates.max_by_key(|(_, mount)| segments(&mount.path).count())
}
