//! Our two init containers. One fills the volumes from the pod's own image; the other downloads
//! plugins.
//!
//! Users' text reaches them only as arguments. Work that one of ours in the pod already does is not
//! added again, so a second pass adds only what another webhook has made necessary since.

use std::{collections::HashSet, sync::LazyLock};

use serde::Serialize;
use serde_json::Value;

use super::{
    Injector, mesh,
    pod::{Container, Mount, Named, PodSpec, Resources, SPEC, Variable, free_name},
    request::{Annotations, segments},
    security::Profile,
    target::Target,
    volumes::Volumes,
};
use crate::{
    engine::plugins::{self, item::Plugin},
    json::{Additions, Patch, Text},
};

const PREPARE: &str = "flink-admission-prepare";
const INSTALL: &str = "flink-admission-plugins";
const INSTALL_COMMAND: [&str; 2] = ["/flink-admission", "install-plugins"];
/// Where our containers mount volumes, clear of the image's own directories.
const STAGE: &str = "/.flink-admission";
const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

/// The script goes into every pod, so its comments and indentation stay behind.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("prepare.sh")
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
});

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InitContainer<'a> {
    name: String,
    image: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    image_pull_policy: Option<&'a str>,
    command: &'a [&'a str],
    #[serde(flatten)]
    work: Work<'a>,
    /// An init container that asks for no more than Flink's leaves the pod's QoS class and quota as
    /// they are.
    resources: &'a Resources,
    #[serde(skip_serializing_if = "Value::is_null")]
    security_context: &'a Value,
    /// So that `kubectl describe pod` shows why it failed.
    termination_message_policy: &'a str,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Work<'a> {
    args: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    env: Vec<Variable<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    env_from: Vec<Value>,
    volume_mounts: Vec<Mount<'a>>,
}

pub fn add<'a>(
    spec: &'a PodSpec,
    targets: &'a [Target],
    request: &Annotations<'a>,
    profile: &Profile,
    volumes: &mut Volumes<'a>,
    injector: Injector<'a>,
    patch: &mut Patch,
) {
    let Some(target) = targets.first() else {
        return;
    };
    let (prepare, install) = (
        prepare(spec, target, request, volumes),
        install(spec, target, request, volumes, injector.plugins),
    );
    let adds_container = !prepare.args.is_empty() || install.is_some();
    let no_token = adds_container.then(|| volumes.no_token());
    let security_context = if adds_container {
        profile.for_init_containers(target.container)
    } else {
        Value::Null
    };
    let container = |name, image, image_pull_policy, command, work: Work<'a>| InitContainer {
        name: free_name(
            name,
            spec.containers
                .iter()
                .chain(&spec.init_containers)
                .map(|other| &*other.name),
        ),
        image,
        image_pull_policy,
        command,
        work: work.with(no_token.clone()),
        resources: &target.container.resources,
        security_context: &security_context,
        termination_message_policy: "FallbackToLogsOnError",
    };
    let prepare_command = ["sh", "-c", &SCRIPT, PREPARE];
    let downloads = install.is_some() || spec.init_containers.iter().any(is_install);
    let mut added = Vec::new();
    if !prepare.args.is_empty() {
        let (own, command) = (target.container, prepare_command.as_slice());
        added.push(container(
            PREPARE,
            &own.image,
            own.image_pull_policy.as_deref(),
            command,
            prepare,
        ));
    }
    if let Some(install) = install {
        let settings = injector.settings;
        let policy = settings
            .image_pull_policy
            .map(super::settings::PullPolicy::as_str);
        added.push(container(
            INSTALL,
            &settings.image,
            policy,
            &INSTALL_COMMAND,
            install,
        ));
        let secrets = settings.image_pull_secrets.iter().map(|name| Named {
            name: name.as_str().into(),
        });
        let secrets: Vec<_> = secrets
            .filter(|new| {
                !spec
                    .image_pull_secrets
                    .iter()
                    .any(|old| old.name == new.name)
            })
            .collect();
        patch.append(
            SPEC,
            "imagePullSecrets",
            spec.image_pull_secrets.len(),
            &secrets,
        );
    }
    match mesh::redirection(spec) {
        Some(position) if downloads => {
            mesh::put_before(
                position,
                spec,
                |other| is_prepare(other) || is_install(other),
                &added,
                patch,
            );
        }
        _ => patch.append(SPEC, "initContainers", spec.init_containers.len(), &added),
    }
}

fn is_prepare(container: &Container) -> bool {
    container
        .command
        .last()
        .is_some_and(|word| &**word == PREPARE)
}

fn is_install(container: &Container) -> bool {
    container
        .command
        .iter()
        .map(|word| &**word)
        .eq(INSTALL_COMMAND)
}

/// The steps of `prepare.sh`.
fn prepare<'a>(
    spec: &PodSpec,
    target: &Target,
    request: &Annotations,
    volumes: &Volumes<'a>,
) -> Work<'a> {
    let earlier = spec
        .init_containers
        .iter()
        .filter(|other| is_prepare(other));
    let earlier: Vec<_> = earlier.flat_map(|ours| ours.args.chunks(3)).collect();
    let mut work = Work::default();
    let mut step = |action: &'static str, from: &str, mount: &Mount<'a>, to: String| {
        let step = [action.into(), literal(from), literal(&to)];
        if !earlier.contains(&step.as_slice()) {
            work.args.extend(step);
            work.mount(mount);
        }
    };
    for mount in &volumes.to_fill {
        step("copy", &mount.path, mount, staged(mount, &mount.path));
    }
    if let Some(mount) = &volumes.for_plugins {
        for plugin in request
            .plugins
            .iter()
            .filter(|plugin| matches!(plugin, Plugin::Bundled(_)))
        {
            let directory = format!("{}/{}", staged(mount, &target.plugins), plugin.name());
            step("enable", &format!("{}/opt", target.home), mount, directory);
        }
    }
    work
}

/// The arguments of `install-plugins`, if there is anything to download.
fn install<'a>(
    spec: &PodSpec,
    target: &'a Target,
    request: &Annotations<'a>,
    volumes: &mut Volumes<'a>,
    settings: &'a plugins::Settings,
) -> Option<Work<'a>> {
    let mount = volumes.for_plugins.clone()?;
    let earlier = || {
        spec.init_containers
            .iter()
            .filter(|other| is_install(other))
    };
    let mut work = Work::default();
    for plugin in &request.plugins {
        let Plugin::Fetched {
            download,
            auth_secret,
        } = plugin
        else {
            continue;
        };
        let argument = literal(&download.to_string());
        if earlier().any(|ours| ours.args.contains(&argument)) {
            continue;
        }
        if let Some(secret) = auth_secret {
            let name = volumes.secret(secret.as_str());
            let credentials = Mount {
                name: name.into(),
                read_only: Some(true),
                ..Mount::default()
            };
            work.args
                .push(format!("--auth={}={}", download.name, staged(&credentials, "")).into());
            work.mount(&credentials);
        }
        work.args.push(argument);
    }
    if work.args.is_empty() {
        return None;
    }
    work.mount(&mount);
    let flags = [
        Some(format!("--dir={}", staged(&mount, &target.plugins))),
        settings
            .max_size
            .as_ref()
            .map(|size| format!("--max-bytes={}", size.bytes)),
        settings
            .timeout
            .as_ref()
            .map(|time| format!("--timeout={}ms", time.0.as_millis())),
        settings
            .stall_timeout
            .as_ref()
            .map(|time| format!("--stall-timeout={}ms", time.0.as_millis())),
    ];
    work.args
        .splice(..0, flags.iter().flatten().map(|flag| literal(flag)));
    work.env = download_environment(target, settings);
    if settings.proxy.is_none() {
        // The server may not read ConfigMaps or Secrets, so it cannot tell which of them holds a
        // proxy setting.
        work.env_from.clone_from(&target.container.env_from);
    }
    Some(work)
}

/// The configured CA, and the configured proxy or else the one that Flink's container uses.
fn download_environment<'a>(
    target: &'a Target,
    settings: &'a plugins::Settings,
) -> Vec<Variable<'a>> {
    let variable = |name: &'a str, value: &str| Variable {
        name: name.into(),
        value: Some(literal(value)),
        value_from: None,
    };
    let mut env: Vec<_> = if let Some(proxy) = &settings.proxy {
        let values = [proxy.url.0.as_str(), proxy.url.0.as_str(), &proxy.no_proxy];
        PROXY_VARIABLES
            .into_iter()
            .zip(values)
            .map(|(name, value)| variable(name, value))
            .collect()
    } else {
        proxy_variables(target.container)
    };
    env.extend(
        settings
            .ca_bundle
            .as_deref()
            .map(|pem| variable("FLINK_ADMISSION_CA_BUNDLE", pem)),
    );
    env
}

/// A container's proxy variables, and those that they refer to. A reference reaches only earlier
/// variables.
fn proxy_variables<'a>(container: &Container<'a>) -> Vec<Variable<'a>> {
    let (mut kept, mut referenced) = (Vec::new(), HashSet::new());
    for variable in container.env.iter().rev() {
        let is_proxy = PROXY_VARIABLES
            .iter()
            .any(|name| variable.name.eq_ignore_ascii_case(name));
        if is_proxy || referenced.contains(&*variable.name) {
            referenced.extend(variable.references());
            kept.push(variable.clone());
        }
    }
    kept.reverse();
    kept
}

impl<'a> Work<'a> {
    fn with(mut self, mount: Option<Mount<'a>>) -> Self {
        self.volume_mounts.extend(mount);
        self
    }

    fn mount(&mut self, mount: &Mount<'a>) {
        if !self.volume_mounts.iter().any(|own| own.name == mount.name) {
            self.volume_mounts.push(Mount {
                path: staged(mount, "").into(),
                ..mount.clone()
            });
        }
    }
}

/// Where our containers find `path`, which lies on `mount` in Flink's.
fn staged(mount: &Mount, path: &str) -> String {
    let mut staged = [STAGE, "/", &mount.name].concat();
    staged.extend(
        segments(path)
            .skip(segments(&mount.path).count())
            .flat_map(|segment| ["/", segment]),
    );
    staged
}

/// Keeps the kubelet from expanding `$(NAME)` in an argument.
fn literal(text: &str) -> Text<'static> {
    text.replace('$', "$$").into()
}

/// Whether a container of a running pod has the name of one of our two, perhaps with a number.
pub fn is_own_container(name: &str) -> bool {
    let unnumbered = name
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches('-');
    [PREPARE, INSTALL].contains(&unnumbered)
}
