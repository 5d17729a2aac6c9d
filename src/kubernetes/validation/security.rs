//! Security contexts, and the annotations that held their profiles before there were fields.

use std::ops::RangeInclusive;

use super::{
    field::Field,
    seen::Seen,
    syntax::{RELATIVE_PATH, SYSCTL_NAME},
};

const IDS: RangeInclusive<i64> = 0..=i32::MAX as i64;

const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Each host namespace, and how the names of the sysctls in it start.
const NAMESPACED_SYSCTLS: [(&str, &[&str]); 2] = [
    ("hostNetwork", &["net."]),
    (
        "hostIPC",
        &["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."],
    ),
];

pub fn check_pod(context: &Field<'_>, spec: &Field<'_>) {
    for (key, field) in context.fields() {
        match key {
            "fsGroup" => field.must_be_in(IDS),
            "supplementalGroups" => field.items().for_each(|group| group.must_be_in(IDS)),
            "fsGroupChangePolicy" => field.must_be_one_of(&["OnRootMismatch", "Always"]),
            "supplementalGroupsPolicy" => field
                .on_some_releases()
                .must_be_one_of(&["Merge", "Strict"]),
            "seLinuxChangePolicy" => field
                .on_some_releases()
                .must_be_one_of(&["Recursive", "MountOption"]),
            "sysctls" => check_sysctls(&field, spec),
            _ => check_shared(key, field),
        }
    }
}

pub fn check_container(context: &Field<'_>, spec: &Field<'_>) {
    for (key, field) in context.fields() {
        match key {
            "allowPrivilegeEscalation" if field.boolean() == Some(false) => {
                check_no_escalation(&field, context);
            }
            "procMount" => {
                let field = field.on_some_releases();
                field.must_be_one_of(&["Default", "Unmasked"]);
                if context.text_of(key) == "Unmasked"
                    && spec.get("hostUsers").boolean() != Some(false)
                {
                    field.refuse_value("needs a user namespace", "Set `hostUsers: false`.");
                }
            }
            _ => check_shared(key, field),
        }
    }
}

/// A field that a pod's and a container's context both have.
fn check_shared(key: &str, field: Field<'_>) {
    match key {
        "runAsUser" | "runAsGroup" => field.must_be_in(IDS),
        "seccompProfile" => {
            check_profile(&field);
            field.get("localhostProfile").must_be(&RELATIVE_PATH);
        }
        "appArmorProfile" => check_profile(&field.on_some_releases()),
        _ => {}
    }
}

fn check_profile(profile: &Field<'_>) {
    let kind = profile.get("type").required();
    kind.must_be_one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
    let file = profile.get("localhostProfile");
    match (&*profile.text_of("type"), file.is_set()) {
        ("Localhost", false) => drop(file.required()),
        ("RuntimeDefault" | "Unconfined", true) => file.refuse(
            "is set although the type is not `Localhost`",
            "Remove it, or set `type: Localhost`.",
        ),
        _ => {}
    }
}

fn check_no_escalation(escalation: &Field<'_>, context: &Field<'_>) {
    let refuse = |other: &Field<'_>, reason| {
        let message = format_args!("{escalation} is false although the container {reason}");
        escalation.clash(other, message, "Remove one of them.");
    };
    let privileged = context.get("privileged");
    if privileged.is_true() {
        refuse(&privileged, "is privileged");
    }
    // The API server looks for this spelling only, and lets the usual `SYS_ADMIN` pass.
    for capability in context.get("capabilities").get("add").items() {
        if capability.text().is_some_and(|c| c == "CAP_SYS_ADMIN") {
            refuse(&capability, "adds `CAP_SYS_ADMIN`");
        }
    }
}

fn check_sysctls(sysctls: &Field<'_>, spec: &Field<'_>) {
    let mut names = Seen::new();
    for sysctl in sysctls.items() {
        let (name, text) = (sysctl.get("name").required(), sysctl.text_of("name"));
        name.must_be(&SYSCTL_NAME);
        names.must_be_unique(sysctl, "name", "sysctls");
        if text.contains('/') {
            name.needs_release(23);
        }
        for (namespace, prefixes) in NAMESPACED_SYSCTLS {
            let host = spec.get(namespace);
            if host.is_true() && prefixes.iter().any(|prefix| text.starts_with(prefix)) {
                sysctl.on_some_releases().excluded_by(&host);
            }
        }
    }
}

pub fn check_host_users(host_users: &Field<'_>, spec: &Field<'_>) {
    for namespace in ["hostNetwork", "hostPID", "hostIPC"] {
        let host = spec.get(namespace);
        if host_users.boolean() == Some(false) && host.is_true() {
            host_users.on_some_releases().excluded_by(&host);
        }
    }
}

pub fn check_annotations(annotations: &Field<'_>, spec: &Field<'_>) {
    let mut profiles = annotations.fields().filter(|(key, _)| {
        *key == POD_SECCOMP
            || key.starts_with(CONTAINER_SECCOMP)
            || key.starts_with(CONTAINER_APP_ARMOR)
    });
    let Some(first) = profiles.next() else { return };
    let (regular, init) = (spec.get("containers"), spec.get("initContainers"));
    let mut containers = Seen::new();
    for container in regular.items().chain(init.items()) {
        containers.insert(container.text_of("name"), container);
    }
    for (key, annotation) in [first].into_iter().chain(profiles) {
        if let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) {
            check_app_armor_annotation(&annotation, containers.get(name));
        } else if let Some(name) = key.strip_prefix(CONTAINER_SECCOMP) {
            check_seccomp_annotation(&annotation, containers.get(name));
        } else {
            check_seccomp_annotation(&annotation, Some(*spec));
        }
    }
}

fn check_seccomp_annotation(annotation: &Field<'_>, subject: Option<Field<'_>>) {
    let Some(text) = annotation.text() else {
        return;
    };
    match (profile_of(&text), subject) {
        (Some((_, file)), _) if !RELATIVE_PATH.accepts(file) => {
            annotation.refuse("has an invalid path", RELATIVE_PATH.fix);
        }
        (Some(profile), Some(subject)) => {
            check_agreement(annotation, profile, &subject, "seccompProfile");
        }
        (Some(_), None) => {}
        (None, _) => refuse_profile(annotation),
    }
}

fn check_app_armor_annotation(annotation: &Field<'_>, container: Option<Field<'_>>) {
    let Some(container) = container else {
        return annotation.refuse("names no container", "Correct the name, or remove it.");
    };
    let text = annotation.text().unwrap_or_default();
    match profile_of(&text) {
        _ if text.is_empty() => {}
        Some(profile) if text != "docker/default" => {
            let annotation = annotation.on_some_releases();
            check_agreement(&annotation, profile, &container, "appArmorProfile");
        }
        _ => refuse_profile(annotation),
    }
}

/// The `type` and `localhostProfile` that an annotation's value stands for.
fn profile_of(annotation: &str) -> Option<(&'static str, &str)> {
    match annotation {
        "runtime/default" | "docker/default" => Some(("RuntimeDefault", "")),
        "unconfined" => Some(("Unconfined", "")),
        _ => Some(("Localhost", annotation.strip_prefix("localhost/")?)),
    }
}

fn refuse_profile(annotation: &Field<'_>) {
    annotation.refuse(
        "names no profile",
        "Use `runtime/default`, `unconfined` or `localhost/<profile>`.",
    );
}

fn check_agreement(annotation: &Field<'_>, profile: (&str, &str), subject: &Field<'_>, key: &str) {
    if let Some(field) = subject.get("securityContext").object(key)
        && profile != (&field.text_of("type"), &field.text_of("localhostProfile"))
    {
        annotation.clash(
            &field,
            format_args!("{annotation} differs from {field}"),
            "Remove the annotation.",
        );
    }
}
