//! What the `restricted` level adds to `baseline`. A pod has to opt in to most of it.

use super::{
    Check, Version, Violation,
    baseline::{self, SECCOMP_TYPE},
    pod::{Pod, PodPart, items},
};

pub const CHECKS: &[Check] = &[
    volume_types,
    baseline::masked_proc,
    privilege_escalation,
    capabilities,
    non_root,
    root_user,
    seccomp,
];

/// A volume's source: none that reaches the node, or storage that no claim stands for.
///
/// The standard lists the allowed sources. These are the others, because the server drops a source
/// that it does not know and makes an emptyDir of a volume that has none.
fn volume_types(pod: &Pod<'_>, _: Version, found: &mut Vec<Violation>) {
    const FORBIDDEN: &[&str] = &[
        "awsElasticBlockStore",
        "azureDisk",
        "azureFile",
        "cephfs",
        "cinder",
        "fc",
        "flexVolume",
        "flocker",
        "gcePersistentDisk",
        "gitRepo",
        "glusterfs",
        "hostPath",
        "iscsi",
        "nfs",
        "photonPersistentDisk",
        "portworxVolume",
        "quobyte",
        "rbd",
        "scaleIO",
        "storageos",
        "vsphereVolume",
    ];
    baseline::volume_sources(pod, FORBIDDEN, found);
}

/// From v1.8, a container's `allowPrivilegeEscalation`: false.
fn privilege_escalation(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.allowPrivilegeEscalation";
    if !version.requires(8) || is_exempt_as_windows(pod, version) {
        return;
    }
    for container in &pod.containers {
        let predicate = match container.get(FIELD) {
            value if value.is_null() => "does not set allowPrivilegeEscalation: false",
            value if value == true => "sets allowPrivilegeEscalation: true",
            _ => continue,
        };
        let fix = "Set allowPrivilegeEscalation: false in the container's securityContext.";
        found.push(container.violation(FIELD, predicate, fix));
    }
}

/// From v1.22, a container's `capabilities`: `drop` holds `ALL`, and `add` nothing but
/// `NET_BIND_SERVICE`.
fn capabilities(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const DROP: &str = "securityContext.capabilities.drop";
    if !version.requires(22) {
        return baseline::capabilities(pod, version, found);
    }
    if is_exempt_as_windows(pod, version) {
        return;
    }
    for container in &pod.containers {
        if !items(container.get(DROP)).any(|(_, name)| name == "ALL") {
            let fix = "Set capabilities.drop: [ALL] in the container's securityContext.";
            found.push(container.violation(DROP, "does not drop all capabilities", fix));
        }
        baseline::added_capabilities(container, &["NET_BIND_SERVICE"], found);
    }
}

/// `runAsNonRoot`: true on the pod or on every container, and false nowhere. From v1.35, anything
/// in a user namespace.
fn non_root(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.runAsNonRoot";
    if pod.has_user_namespace() && version.exempts(35) {
        return;
    }
    for subject in pod
        .spec_and_containers()
        .filter(|subject| subject.get(FIELD) == false)
    {
        let fix = "Set runAsNonRoot: true, with a runAsUser other than 0.";
        found.push(subject.violation(FIELD, "sets runAsNonRoot: false", fix));
    }
    for container in left_unset(pod, |subject| !subject.get(FIELD).is_null()) {
        let fix = "Set runAsNonRoot: true in the pod's or the container's securityContext.";
        found.push(container.violation(FIELD, "does not set runAsNonRoot: true", fix));
    }
}

/// From v1.23, the pod's and each container's `runAsUser`: not 0. From v1.35, anything in a user
/// namespace.
fn root_user(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    const FIELD: &str = "securityContext.runAsUser";
    if !version.requires(23) || pod.has_user_namespace() && version.exempts(35) {
        return;
    }
    for subject in pod
        .spec_and_containers()
        .filter(|subject| subject.get(FIELD) == 0)
    {
        let fix = "Run as another user, such as Flink's 9999; fsGroup makes volumes writable without root.";
        found.push(subject.violation(FIELD, "sets runAsUser: 0", fix));
    }
}

/// As in `baseline`, and from v1.19 `seccompProfile.type` is set on the pod or on every container.
fn seccomp(pod: &Pod<'_>, version: Version, found: &mut Vec<Violation>) {
    if is_exempt_as_windows(pod, version) {
        return;
    }
    baseline::seccomp(pod, version, found);
    if !version.requires(19) {
        return;
    }
    let has_profile = |subject: &PodPart<'_>| {
        !subject.get(SECCOMP_TYPE).is_null()
            // An older server fills the field from the annotation.
            || !version.server_is_at_least(27) && pod.annotations[subject.seccomp_annotation()].is_string()
    };
    for container in left_unset(pod, has_profile) {
        let fix = "Set seccompProfile.type: RuntimeDefault in the pod's or the container's securityContext.";
        found.push(container.violation(SECCOMP_TYPE, "has no seccomp profile", fix));
    }
}

/// The containers that neither have a setting nor inherit it from the pod.
fn left_unset<'a>(
    pod: &'a Pod<'a>,
    is_set: impl Fn(&PodPart<'_>) -> bool,
) -> impl Iterator<Item = &'a PodPart<'a>> {
    let inherited = is_set(&pod.spec);
    pod.containers
        .iter()
        .filter(move |container| !inherited && !is_set(container))
}

/// From v1.25 a Windows pod is not asked for the fields that only Linux has.
fn is_exempt_as_windows(pod: &Pod<'_>, version: Version) -> bool {
    pod.is_windows() && version.exempts(25)
}
