//! The `baseline` level, which forbids known ways out of a container. A pod that sets nothing
//! passes.

use super::{
    Check, Version, Violation,
    pod::{Pod, PodPart, items},
};
use crate::{path::FieldPath, text::Quoted};

/// The checks that `restricted` shares.
pub const CHECKS: &[Check] = &[
    host_namespaces,
    host_ports,
    probe_hosts,
    privileged,
    host_process,
    app_armor,
    se_linux,
    sysctls,
];

/// The checks that `restricted` replaces with its own, so that no field is reported twice.
pub const TIGHTENED_BY_RESTRICTED: &[Check] = &[capabilities, host_paths, proc_mount, seccomp];

pub const SECCOMP_TYPE: &str = "securityContext.seccompProfile.type";

/// `hostNetwork`, `hostPID` and `hostIPC`: unset or false.
fn host_namespaces(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    for field in ["hostNetwork", "hostPID", "hostIPC"] {
        if pod.spec.get(field) == true {
            found.push(pod.spec.violation(
                field,
                &format!("sets {field}: true"),
                &format!("Remove {field}."),
            ));
        }
    }
}

/// A container's `ports[].hostPort`: unset or 0. Under `hostNetwork` it defaults to
/// `containerPort`.
fn host_ports(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    let on_host_network = pod.spec.get("hostNetwork") == true;
    for container in &pod.containers {
        for (index, port) in items(container.get("ports")) {
            let number = |field: &str| port[field].as_i64().filter(|&number| number != 0);
            let (field, predicate, fix) = match (number("hostPort"), number("containerPort")) {
                (Some(number), _) => (
                    "hostPort",
                    format!("sets hostPort: {number}"),
                    "Remove hostPort, and reach the port through a Service.",
                ),
                (None, Some(number)) if on_host_network => (
                    "containerPort",
                    format!("has port {number}, which hostNetwork makes a host port"),
                    "Remove hostNetwork.",
                ),
                _ => continue,
            };
            found.push(container.violation_at(
                container.path("ports").index(index).field(field),
                &predicate,
                fix,
            ));
        }
    }
}

/// From v1.34, the `host` of a container's probes and lifecycle hooks: unset or empty.
fn probe_hosts(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const HANDLERS: [&str; 5] = [
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
        "lifecycle.postStart",
        "lifecycle.preStop",
    ];
    if !version.requires(34) {
        return;
    }
    for container in &pod.containers {
        for handler in HANDLERS {
            for action in ["httpGet", "tcpSocket"] {
                let host = container.get(handler)[action]["host"].as_str();
                if let Some(host) = host.filter(|host| !host.is_empty()) {
                    found.push(container.violation_at(
                        container.path(handler).field(action).field("host"),
                        &format!("points {handler} at the host {}", Quoted(host)),
                        "Remove host, so that the pod's own address is used.",
                    ));
                }
            }
        }
    }
}

/// A container's `privileged`: unset or false.
fn privileged(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.privileged";
    for container in pod
        .containers
        .iter()
        .filter(|container| container.get(FIELD) == true)
    {
        found.push(container.violation(FIELD, "sets privileged: true", "Remove privileged."));
    }
}

/// The pod's and each container's `windowsOptions.hostProcess`: unset or false.
fn host_process(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.windowsOptions.hostProcess";
    for subject in pod
        .spec_and_containers()
        .filter(|subject| subject.get(FIELD) == true)
    {
        found.push(subject.violation(FIELD, "sets hostProcess: true", "Remove hostProcess."));
    }
}

/// The pod's and each container's `appArmorProfile.type`: unset, `RuntimeDefault` or `Localhost`.
/// A container's AppArmor annotation: empty, `runtime/default` or `localhost/*`.
fn app_armor(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    // An older server drops the field.
    if version.server_is_at_least(30) {
        profile_types(
            pod,
            "securityContext.appArmorProfile.type",
            "AppArmor",
            found,
        );
    }
    for (key, profile) in pod.annotations.as_object().into_iter().flatten() {
        if let Some(container) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/")
            && let Some(profile) = profile.as_str()
            && !(matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/"))
        {
            found.push(Violation {
                path: FieldPath::of("metadata.annotations").key(key),
                message: format!(
                    "container {} is given the AppArmor profile {}",
                    Quoted(container),
                    Quoted(profile)
                ),
                fix: "Remove the annotation, or set it to runtime/default.".into(),
            });
        }
    }
}

/// The pod's and each container's `seLinuxOptions`: no `user` or `role`, and no `type` but a
/// container's.
fn se_linux(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const TYPE: &str = "securityContext.seLinuxOptions.type";
    const USER: &str = "securityContext.seLinuxOptions.user";
    const ROLE: &str = "securityContext.seLinuxOptions.role";
    let allowed = |name: &str| {
        matches!(name, "container_t" | "container_init_t" | "container_kvm_t")
            || name == "container_engine_t" && version.exempts(31)
    };
    for subject in pod.spec_and_containers() {
        if let Some(name) = subject.text(TYPE).filter(|name| !allowed(name)) {
            let predicate = format!("sets the SELinux type {}", Quoted(name));
            found.push(subject.violation(
                TYPE,
                &predicate,
                "Remove the type, or set it to container_t.",
            ));
        }
        for (field, what) in [(USER, "user"), (ROLE, "role")] {
            if let Some(name) = subject.text(field) {
                let predicate = format!("sets the SELinux {what} {}", Quoted(name));
                found.push(subject.violation(field, &predicate, &format!("Remove the {what}.")));
            }
        }
    }
}

/// The pod's `sysctls[].name`: only those that cannot affect another pod.
fn sysctls(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.sysctls";
    for (index, sysctl) in items(pod.spec.get(FIELD)) {
        let Some(name) = sysctl["name"].as_str() else {
            continue;
        };
        let fix = match safe_since(name) {
            Some(minor) if version.exempts(minor) => continue,
            Some(minor) => {
                format!("Remove this sysctl, which is allowed only from policy version v1.{minor}.")
            }
            None => "Remove this sysctl.".into(),
        };
        let path = pod.spec.path(FIELD).index(index).field("name");
        found.push(
            pod.spec
                .violation_at(path, &format!("sets the sysctl {}", Quoted(name)), &fix),
        );
    }
}

/// The first policy version that allows a sysctl.
fn safe_since(sysctl: &str) -> Option<u32> {
    if sysctl == "kernel.shm_rmid_forced" {
        return Some(0);
    }
    match sysctl.strip_prefix("net.ipv4.")? {
        "ip_local_port_range"
        | "ip_unprivileged_port_start"
        | "ping_group_range"
        | "tcp_syncookies" => Some(0),
        "ip_local_reserved_ports" => Some(27),
        "tcp_fin_timeout"
        | "tcp_keepalive_intvl"
        | "tcp_keepalive_probes"
        | "tcp_keepalive_time" => Some(29),
        "tcp_rmem" | "tcp_wmem" => Some(32),
        "tcp_notsent_lowat" | "tcp_slow_start_after_idle" => Some(37),
        _ => None,
    }
}

/// A container's `capabilities.add`: only what a runtime grants anyway, less `NET_RAW`.
pub fn capabilities(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    const ALLOWED: &[&str] = &[
        "AUDIT_WRITE",
        "CHOWN",
        "DAC_OVERRIDE",
        "FOWNER",
        "FSETID",
        "KILL",
        "MKNOD",
        "NET_BIND_SERVICE",
        "SETFCAP",
        "SETGID",
        "SETPCAP",
        "SETUID",
        "SYS_CHROOT",
    ];
    for container in &pod.containers {
        added_capabilities(container, ALLOWED, found);
    }
}

pub fn added_capabilities(container: &PodPart<'_>, allowed: &[&str], found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.capabilities.add";
    for (index, name) in items(container.get(FIELD)) {
        if let Some(name) = name.as_str().filter(|name| !allowed.contains(name)) {
            found.push(container.violation_at(
                container.path(FIELD).index(index),
                &format!("adds the capability {}", Quoted(name)),
                "Remove it from capabilities.add.",
            ));
        }
    }
}

/// A volume's `hostPath`: unset.
fn host_paths(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    volume_sources(pod, &["hostPath"], found);
}

pub fn volume_sources(pod: &Pod<'_>, forbidden: &[&'static str], found: &mut Vec<Violation>) {
    for volume in pod.volumes() {
        for source in forbidden
            .iter()
            .filter(|source| volume.get(source).is_object())
        {
            let fix = "Use a persistentVolumeClaim, and copy any checkpoints and savepoints to it. An emptyDir or an \
                       ephemeral volume suits only scratch data, since it is lost with the pod.";
            found.push(volume.violation(source, &format!("is of the type {source}"), fix));
        }
    }
}

/// A container's `procMount`: unset or `Default`. From v1.35, anything in a user namespace.
fn proc_mount(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    if !(pod.has_user_namespace() && version.exempts(35)) {
        masked_proc(pod, version, found);
    }
}

/// A container's `procMount`: unset or `Default`.
pub fn masked_proc(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.procMount";
    // An older server resets the field, unless a feature gate is turned on.
    if !version.server_is_at_least(33) {
        return;
    }
    for container in &pod.containers {
        if let Some(mount) = container.text(FIELD).filter(|&mount| mount != "Default") {
            found.push(container.violation(
                FIELD,
                &format!("sets procMount to {}", Quoted(mount)),
                "Remove procMount.",
            ));
        }
    }
}

/// The pod's and each container's `seccompProfile.type`: unset, `RuntimeDefault` or `Localhost`.
/// Before v1.19, their annotations instead: unset, `runtime/default`, `docker/default` or
/// `localhost/*`.
pub fn seccomp(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    if version.requires(19) {
        return profile_types(pod, SECCOMP_TYPE, "seccomp", found);
    }
    for subject in pod.spec_and_containers() {
        let key = subject.seccomp_annotation();
        if let Some(profile) = pod.annotations[&key].as_str()
            && !(matches!(profile, "runtime/default" | "docker/default")
                || profile.starts_with("localhost/"))
        {
            found.push(subject.violation_at(
                FieldPath::of("metadata.annotations").key(&key),
                &format!("is given the seccomp profile {}", Quoted(profile)),
                "Remove the annotation, or set it to runtime/default.",
            ));
        }
    }
}

fn profile_types(pod: &Pod<'_>, field: &'static str, module: &str, found: &mut Vec<Violation>) {
    for subject in pod.spec_and_containers() {
        if let Some(name) = subject
            .text(field)
            .filter(|&name| !matches!(name, "RuntimeDefault" | "Localhost"))
        {
            let predicate = format!("sets the {module} profile type {}", Quoted(name));
            found.push(subject.violation(field, &predicate, "Set the type to RuntimeDefault."));
        }
    }
}
