//! A pod's `spec`: its simple fields, and which file checks each of the others.

use super::{
    Area, containers, dns,
    field::Field,
    metadata, os, resources, scheduling, security,
    syntax::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME},
    volumes,
};

pub fn check(spec: &Field<'_>) {
    let list = spec.get("volumes").within(Area::Volume);
    let volumes = volumes::check(&list);
    let list = spec.get("resourceClaims").within(Area::Resources);
    let list = list.on_some_releases();
    let claims = resources::check_pod_claims(&list);
    containers::check(spec, &volumes, &claims);
    for (key, field) in spec.fields() {
        check_field(spec, key, field);
    }
}

fn check_field(spec: &Field<'_>, key: &str, field: Field<'_>) {
    let scheduling = field.within(Area::Scheduling);
    match key {
        "activeDeadlineSeconds" => field.must_be_in(1..=i32::MAX.into()),
        "affinity" => scheduling::check_affinity(&scheduling),
        "dnsConfig" => dns::check_config(&field),
        "dnsPolicy" => dns::check_policy(&field, spec),
        "ephemeralContainers" => field.refuse(
            "is set, which only `kubectl debug` may do to a running pod",
            "Move them to `containers`.",
        ),
        "hostAliases" => dns::check_host_aliases(&field),
        "hostname" | "subdomain" => field.optional().must_be(&DNS_LABEL),
        "hostUsers" => security::check_host_users(&field, spec),
        "nodeName" => scheduling.optional().must_be(&DNS_SUBDOMAIN),
        "nodeSelector" => metadata::check_labels(&scheduling),
        "os" => os::check(&field, spec),
        "overhead" => {
            for (_, amount) in field.within(Area::Resources).fields() {
                amount.must_be_amount();
            }
        }
        "preemptionPolicy" => field.must_be_one_of(&["PreemptLowerPriority", "Never"]),
        "priorityClassName" | "serviceAccountName" => field.optional().must_be(&DNS_SUBDOMAIN),
        "readinessGates" => {
            for gate in field.items() {
                let condition = gate.get("conditionType");
                condition.required().must_be(&QUALIFIED_NAME);
            }
        }
        "resources" => {
            resources::check_pod(&field.within(Area::Resources).on_some_releases(), spec);
        }
        "restartPolicy" => field
            .optional()
            .must_be_one_of(&["Always", "OnFailure", "Never"]),
        "runtimeClassName" => field.must_be(&DNS_SUBDOMAIN),
        "schedulingGates" => scheduling::check_gates(&scheduling.on_some_releases(), spec),
        "securityContext" => security::check_pod(&field, spec),
        // The old spelling counts only in the absence of the new one.
        "serviceAccount" if spec.text_of("serviceAccountName").is_empty() => {
            field.optional().must_be(&DNS_SUBDOMAIN);
        }
        "shareProcessNamespace" if field.is_true() && spec.get("hostPID").is_true() => {
            field.excluded_by(&spec.get("hostPID"));
        }
        "tolerations" => scheduling::check_tolerations(&scheduling),
        "topologySpreadConstraints" => scheduling::check_spread(&scheduling),
        _ => {}
    }
}

pub fn check_in_deployment(spec: &Field<'_>) {
    if matches!(&*spec.text_of("restartPolicy"), "OnFailure" | "Never") {
        spec.get("restartPolicy").refuse_value(
            "a Deployment does not support",
            "Remove it, or use `Always`.",
        );
    }
    let deadline = spec.get("activeDeadlineSeconds");
    if deadline.integer().is_some() {
        deadline.refuse("is set, which a Deployment does not support", "Remove it.");
    }
}
