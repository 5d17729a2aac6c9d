//! A container's probes and lifecycle hooks.

use super::{
    field::Field,
    ports,
    syntax::{HEADER_NAME, PORT_NAME},
};

const PROBE_HANDLERS: &[&str] = &["httpGet", "tcpSocket", "exec", "grpc"];
const HOOK_HANDLERS: &[&str] = &["exec", "httpGet", "tcpSocket"];
const DEFAULT_GRACE_PERIOD: i64 = 30;

/// `field` is one of the three probes, or `lifecycle`.
pub fn check(field: &Field<'_>, container: &Field<'_>, spec: &Field<'_>) {
    if !field.is_object() {
        return;
    }
    if container.key() == "initContainers" {
        if container.text_of("restartPolicy") != "Always" {
            return field.refuse(
                "is set, which an init container allows only if it is a sidecar",
                "Remove it, or make the container a sidecar with `restartPolicy: Always`.",
            );
        }
        field.needs_release(29);
    }
    if field.key() == "lifecycle" {
        for hook in ["postStart", "preStop"] {
            check_hook(&field.get(hook), spec);
        }
    } else {
        check_probe(field);
    }
}

fn check_probe(probe: &Field<'_>) {
    check_handler(probe, PROBE_HANDLERS);
    let is_readiness = probe.key() == "readinessProbe";
    for (key, field) in probe.fields() {
        match key {
            "successThreshold" if !is_readiness && field.integer() > Some(1) => {
                field.refuse_value("only a readiness probe allows", "Remove it, or use 1.");
            }
            // Zero stands for the default.
            "initialDelaySeconds"
            | "timeoutSeconds"
            | "periodSeconds"
            | "successThreshold"
            | "failureThreshold" => field.must_be_at_least(0),
            "terminationGracePeriodSeconds" if is_readiness && field.integer().is_some() => {
                field.refuse(
                    "is set, which a readiness probe does not allow",
                    "Remove it.",
                );
            }
            "terminationGracePeriodSeconds" => field.must_be_at_least(1),
            _ => {}
        }
    }
}

fn check_hook(hook: &Field<'_>, spec: &Field<'_>) {
    let Some(sleep) = hook.object("sleep") else {
        return check_handler(hook, HOOK_HANDLERS);
    };
    // A release that does not know `sleep` sees only the other handler, or none.
    if let Some((kind, other)) = hook.at_most_one_of(HOOK_HANDLERS) {
        check_action(kind, &other);
        return sleep.on_some_releases().excluded_by(&other);
    }
    let grace_period = spec.get("terminationGracePeriodSeconds").optional();
    let grace_period = match grace_period.integer() {
        None if grace_period.text().is_some() => i64::MAX,
        None => DEFAULT_GRACE_PERIOD,
        // The API server replaces a negative period.
        Some(..0) => 1,
        Some(seconds) => seconds,
    };
    let seconds = sleep.get("seconds");
    match seconds.integer().unwrap_or(0) {
        ..0 => seconds.must_be_at_least(0),
        0 => sleep.needs_release(33),
        n if n <= grace_period => sleep.needs_release(30),
        _ => seconds.refuse_value(
            format_args!("is more than the pod's grace period of {grace_period} seconds"),
            "Sleep less, or raise `terminationGracePeriodSeconds`.",
        ),
    }
}

fn check_handler(owner: &Field<'_>, kinds: &[&str]) {
    if let Some((kind, action)) = owner.exactly_one_of(kinds) {
        check_action(kind, &action);
    }
}

fn check_action(kind: &str, action: &Field<'_>) {
    match kind {
        "exec" => drop(action.get("command").required()),
        "httpGet" => {
            check_port(&action.get("port").required());
            let scheme = action.get("scheme").optional();
            scheme.must_be_one_of(&["HTTP", "HTTPS"]);
            for header in action.get("httpHeaders").items() {
                header.get("name").required().must_be(&HEADER_NAME);
            }
        }
        "tcpSocket" => check_port(&action.get("port").required()),
        _ => {
            action.get("port").required().must_be_in(ports::NUMBERS);
            if action.is_object() {
                action.needs_release(24);
            }
        }
    }
}

/// A number or a name. The operator keeps the type here, so `"8081"` is a name.
fn check_port(port: &Field<'_>) {
    if !port.is_string() {
        port.must_be_in(ports::NUMBERS);
    } else if port.integer().is_some() {
        port.refuse_value(
            "is a string and so counts as a port's name",
            "Write the number without quotes.",
        );
    } else {
        port.must_be(&PORT_NAME);
    }
}
