//! Containers and init containers: their simple fields, and which file checks each of the others.

use super::{
    Area, env, field::Field, image, mounts, ports, probes, resources, security, seen::Seen,
    syntax::DNS_LABEL,
};

/// `volumes` and `claims` are the pod's, by name.
pub fn check(spec: &Field<'_>, volumes: &Seen<'_>, claims: &Seen<'_>) {
    let regular = spec.get("containers").within(Area::Container).required();
    let init = spec.get("initContainers").within(Area::Container);
    let mut names = Seen::new();
    for container in regular.items().chain(init.items()) {
        container.get("name").required().must_be(&DNS_LABEL);
        names.must_be_unique(container, "name", "containers");
        image::check(&container.get("image"));
        for (key, field) in container.fields() {
            check_field(spec, &container, key, field);
        }
        mounts::check(&container.within(Area::Mount), volumes);
        resources::check(&container.get("resources").within(Area::Resources), claims);
    }
    ports::check_host_ports(&regular, &init, &spec.get("hostNetwork"));
}

fn check_field(spec: &Field<'_>, container: &Field<'_>, key: &str, field: Field<'_>) {
    match key {
        "env" => env::check(&field.within(Area::Env)),
        "envFrom" => env::check_from(&field.within(Area::Env)),
        "imagePullPolicy" => image::check_pull_policy(&field),
        "lifecycle" | "livenessProbe" | "readinessProbe" | "startupProbe" => {
            probes::check(&field.within(Area::Probe), container, spec);
        }
        "ports" => ports::check(&field.within(Area::Port)),
        "resizePolicy" => check_resize_policy(&field.on_some_releases(), spec),
        "restartPolicy" => check_restart_policy(&field.on_some_releases(), container),
        "securityContext" => security::check_container(&field.within(Area::Spec), spec),
        "terminationMessagePolicy" => field
            .optional()
            .must_be_one_of(&["File", "FallbackToLogsOnError"]),
        _ => {}
    }
}

/// The releases that know the field take only an init container's `Always`, until 1.35.
fn check_restart_policy(policy: &Field<'_>, container: &Field<'_>) {
    match policy.text().as_deref() {
        Some("Always") if container.key() == "initContainers" => {}
        Some("Always" | "OnFailure" | "Never") => policy.needs_release(35),
        _ => policy.must_be_one_of(&["Always", "OnFailure", "Never"]),
    }
}

fn check_resize_policy(policies: &Field<'_>, spec: &Field<'_>) {
    let allowed: &[_] = match &*spec.text_of("restartPolicy") {
        "Never" => &["NotRequired"],
        _ => &["NotRequired", "RestartContainer"],
    };
    let mut resources = Seen::new();
    for policy in policies.items() {
        resources.must_be_unique(policy, "resourceName", "resize policies");
        let resource = policy.get("resourceName");
        resource.required().must_be_one_of(&["cpu", "memory"]);
        let restart = policy.get("restartPolicy");
        restart.required().must_be_one_of(allowed);
    }
}
