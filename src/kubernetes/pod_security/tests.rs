//! Messages, labels, odd input, and the versions that the server in `conformance` does not stand
//! for.

use serde_json::json;

use super::*;

fn policy(level: &str, version: &str) -> Policy {
    Policy::from_labels(Some(level), Some(version))
}

fn lines(policy: Policy, pod: &Value) -> Vec<String> {
    violations(policy, pod)
        .iter()
        .map(|found| format!("{}: {}", found.path, found.message))
        .collect()
}

/// A pod that passes `restricted`.
fn hardened() -> Value {
    json!({"spec": {
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "main",
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    }})
}

#[test]
fn bad_labels_fail_closed() {
    assert_eq!(Policy::from_labels(None, None), Policy::default());
    assert_eq!(Policy::default().to_string(), "privileged:latest");
    assert_eq!(policy("baseline", "v1.0").to_string(), "baseline:v1.0");
    assert_eq!(
        policy("restricted", "latest").capped(30).to_string(),
        "restricted:latest"
    );
    for version in [
        "",
        "1.30",
        "v1.030",
        "v1.+3",
        "v1.30.1",
        "v2.0",
        "v1.99999999999999999999",
    ] {
        assert_eq!(
            policy("Baseline", version).to_string(),
            "restricted:latest",
            "{version}"
        );
    }
}

#[test]
fn each_violation_has_its_field_and_names_its_subject() {
    let mut pod = hardened();
    pod["spec"]["initContainers"] = json!([{"name": "setup", "securityContext": {"runAsUser": 0, "capabilities": {"add": ["SYS_ADMIN"]}}}]);
    pod["spec"]["volumes"] =
        json!([{"name": "scratch"}, {"name": "logs", "hostPath": {"path": "/var/log"}}]);
    let setup = "spec.initContainers[0].securityContext";
    assert_eq!(
        lines(policy("restricted", "latest"), &pod),
        [
            "spec.volumes[1].hostPath: volume `logs` is of the type hostPath".into(),
            format!(
                "{setup}.allowPrivilegeEscalation: container `setup` does not set allowPrivilegeEscalation: false"
            ),
            format!("{setup}.capabilities.drop: container `setup` does not drop all capabilities"),
            format!(
                "{setup}.capabilities.add[0]: container `setup` adds the capability `SYS_ADMIN`"
            ),
            format!("{setup}.runAsUser: container `setup` sets runAsUser: 0"),
        ]
    );
    assert_eq!(violations(Policy::default(), &pod), []);
}

#[test]
fn the_host_network_makes_every_port_a_host_port() {
    let pod = json!({"spec": {"hostNetwork": true, "containers": [{"ports": [{"containerPort": 8081}]}]}});
    assert_eq!(
        lines(policy("baseline", "latest"), &pod),
        [
            "spec.hostNetwork: the pod sets hostNetwork: true",
            "spec.containers[0].ports[0].containerPort: \
             a container with no name has port 8081, which hostNetwork makes a host port",
        ]
    );
}

#[test]
fn latest_on_an_unknown_server_refuses_only_what_every_server_does() {
    let cases = [
        (
            "spec.containers.livenessProbe",
            json!({"tcpSocket": {"host": "db"}}),
            34..=40,
        ),
        (
            "spec.containers.securityContext.procMount",
            json!("Unmasked"),
            33..=40,
        ),
        (
            "spec.securityContext.appArmorProfile.type",
            json!("Unconfined"),
            30..=40,
        ),
        (
            "spec.securityContext.seLinuxOptions.type",
            json!("container_engine_t"),
            25..=30,
        ),
        (
            "spec.securityContext.sysctls",
            json!([{"name": "net.ipv4.tcp_notsent_lowat"}]),
            25..=36,
        ),
        ("spec.securityContext.runAsUser", json!(0), 25..=34),
        ("spec.securityContext.runAsNonRoot", json!(false), 25..=34),
        ("spec.securityContext.seccompProfile", Value::Null, 27..=40),
        ("spec.hostPID", json!(true), 25..=40),
    ];
    let latest = policy("restricted", "latest");
    for (fields, value, refusing) in cases {
        let mut pod = hardened();
        pod["spec"]["hostUsers"] = false.into();
        pod["metadata"]["annotations"]["seccomp.security.alpha.kubernetes.io/pod"] =
            "runtime/default".into();
        *fields
            .split('.')
            .fold(&mut pod, |parent, field| match field {
                "containers" => &mut parent[field][0],
                _ => &mut parent[field],
            }) = value;
        for server in 25..=40 {
            let found = violations(latest.capped(server), &pod);
            assert_eq!(
                found.len(),
                usize::from(refusing.contains(&server)),
                "{fields} on 1.{server}"
            );
        }
        assert_eq!(
            violations(latest, &pod).len(),
            usize::from(refusing == (25..=40)),
            "{fields}"
        );
    }
}

#[test]
fn baseline_lets_a_user_namespace_unmask_proc_from_v1_35() {
    let pod = json!({"spec": {"hostUsers": false, "containers": [{"name": "a", "securityContext": {"procMount": "Unmasked"}}]}});
    assert_eq!(violations(policy("baseline", "v1.35"), &pod), []);
    assert_eq!(
        lines(policy("baseline", "v1.35").capped(34), &pod),
        [
            "spec.containers[0].securityContext.procMount: container `a` sets procMount to `Unmasked`"
        ]
    );
}

#[test]
fn values_of_the_wrong_shape_are_no_violation() {
    for odd in [
        json!(null),
        json!(1.5),
        json!([]),
        json!([null, 7, []]),
        json!({}),
    ] {
        let container =
            json!({"name": odd, "ports": odd, "lifecycle": odd, "securityContext": odd});
        let spec = json!({"containers": [container], "initContainers": odd, "volumes": odd, "securityContext": odd});
        let pods = [
            odd.clone(),
            json!({"metadata": odd, "spec": odd}),
            json!({"metadata": {"annotations": odd}, "spec": spec}),
        ];
        for version in ["v1.0", "v1.34"] {
            assert!(
                pods.iter()
                    .all(|pod| violations(policy("baseline", version), pod).is_empty()),
                "{odd}"
            );
        }
    }
}

#[test]
fn a_name_is_kept_short_and_on_one_line() {
    let name = format!("\n{}", "é".repeat(100));
    let pod =
        json!({"spec": {"containers": [{"name": name, "securityContext": {"privileged": true}}]}});
    let found = violations(policy("baseline", "latest"), &pod);
    assert_eq!(
        found[0].message,
        format!("container ` {}...` sets privileged: true", "é".repeat(58))
    );
}
