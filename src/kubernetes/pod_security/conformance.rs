//! Compares verdicts and reasons with upstream's test pods, and with a real API server on seeded
//! random pods.

use std::collections::BTreeSet;

use fastrand::Rng;
use harness::{ControlPlane, Release};
use serde_json::json;

use super::*;

const PODS: usize = 2400;

/// Each version at which a rule changes, the one before it, and two that the server takes for its
/// own.
const VERSIONS: &str = "v1.0 v1.7 v1.8 v1.18 v1.19 v1.21 v1.22 v1.23 v1.24 v1.25 v1.26 v1.27 v1.28 v1.29 v1.30 \
                        v1.31 v1.32 v1.33 v1.34 v1.99 latest";

/// For each check: words in the server's refusal, and in the paths that we report.
const REASONS: &[(&[&str], &[&str])] = &[
    (&["host namespaces"], &["hostNetwork", "hostPID", "hostIPC"]),
    (&["hostPort ("], &[".ports["]),
    (&["probe or lifecycle host"], &["Probe.", ".lifecycle."]),
    (&["privileged ("], &[".privileged"]),
    (&["hostProcess ("], &[".hostProcess"]),
    (&["AppArmor"], &["appArmor", "apparmor"]),
    (&["seLinuxOptions ("], &["seLinuxOptions"]),
    (&["forbidden sysctls"], &["sysctls"]),
    (&["capabilities ("], &["capabilities"]),
    (
        &["hostPath volumes", "restricted volume types"],
        &["spec.volumes["],
    ),
    (&["procMount ("], &["procMount"]),
    (&["seccompProfile ("], &["seccomp"]),
    (
        &["allowPrivilegeEscalation !="],
        &["allowPrivilegeEscalation"],
    ),
    (&["runAsNonRoot !="], &["runAsNonRoot"]),
    (&["runAsUser=0 ("], &["runAsUser"]),
];

#[test]
fn upstreams_pods_pass_and_fail_as_they_are_filed() {
    let root = harness::upstream("pod-security");
    let mut judged = 0;
    for directory in harness::files_in(root) {
        let (level, version) = directory
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .split_once('-')
            .unwrap();
        let policy = Policy::from_labels(Some(level), Some(version));
        for (verdict, passes) in [("pass", true), ("fail", false)] {
            for file in harness::files_in(directory.join(verdict)) {
                let found = violations(policy, &harness::read(&file)[0]);
                assert_eq!(found.is_empty(), passes, "{}: {found:?}", file.display());
                judged += 1;
            }
        }
    }
    assert!(judged > 100, "{judged} pods");
}

#[test]
fn random_pods_are_refused_for_the_same_reasons_as_by_the_api_server() {
    let plane = ControlPlane::start(Release::Current, &[]);
    let minor = plane.api.get("/version").ok()["minor"]
        .as_str()
        .unwrap()
        .trim_end_matches('+')
        .parse()
        .unwrap();
    let mut namespaces = Vec::new();
    for level in ["baseline", "restricted"] {
        for version in VERSIONS.split(' ') {
            let name = format!("{level}-{}", version.replace('.', "-"));
            let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
            plane.api.create_namespace(&name, &labels);
            let metadata = json!({"name": "default", "namespace": name});
            plane.api.apply([
                &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            ]);
            namespaces.push((
                name,
                Policy::from_labels(Some(level), Some(version)).capped(minor),
            ));
        }
    }

    let mut dice = Dice(Rng::with_seed(1));
    let (mut admitted, mut seen) = (0, BTreeSet::<&[&str]>::new());
    for (namespace, policy) in namespaces.iter().cycle().take(PODS) {
        let pod = dice.pod(namespace);
        let reply = plane.api.dry_run(&pod);
        let refusal = if reply.is_ok() {
            String::new()
        } else {
            reply.refused(403)
        };
        let found = violations(*policy, &pod);
        let context = format!("{policy}: {pod}\nours: {found:?}\nthe server's: {refusal}");
        assert_eq!(found.is_empty(), refusal.is_empty(), "{context}");
        admitted += usize::from(found.is_empty());
        for &(theirs, ours) in REASONS {
            let reported = found.iter().any(|found| {
                ours.iter()
                    .any(|word| found.path.to_string().contains(word))
            });
            assert_eq!(
                reported,
                theirs.iter().any(|words| refusal.contains(words)),
                "{theirs:?} under {context}"
            );
            seen.extend(reported.then_some(theirs));
        }
    }
    assert!(
        (PODS / 4..PODS * 3 / 4).contains(&admitted),
        "{admitted} admitted"
    );
    assert_eq!(seen.len(), REASONS.len(), "{seen:?}");
    println!("{admitted} of {PODS} admitted");
}

/// Makes pods that pass the server's validation, each a few random steps from one that passes
/// `restricted`.
struct Dice(Rng);

impl Dice {
    fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.0.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    /// With this chance, sets `field` to an item of `choices`.
    fn vary(&mut self, percent: u8, field: &mut Value, choices: &Value) {
        if self.chance(percent) {
            field.clone_from(self.0.choice(choices.as_array().unwrap()).unwrap());
        }
    }

    fn pod(&mut self, namespace: &str) -> Value {
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "namespace": namespace}});
        pod["spec"] = if self.chance(8) {
            self.windows_spec()
        } else {
            self.linux_spec()
        };
        // An annotation must agree with the field that replaces it.
        let spec = pod["spec"].to_string();
        let annotations = &mut pod["metadata"]["annotations"];
        if !spec.contains("appArmorProfile") && self.chance(8) {
            annotations["container.apparmor.security.beta.kubernetes.io/main"] =
                self.word("unconfined runtime/default localhost/a ").into();
        }
        if !spec.contains("seccompProfile") && self.chance(60) {
            let key = self.word("seccomp.security.alpha.kubernetes.io/pod container.seccomp.security.alpha.kubernetes.io/main \
                                 container.seccomp.security.alpha.kubernetes.io/absent");
            annotations[key] = self
                .word("unconfined unconfined runtime/default docker/default localhost/a")
                .into();
        }
        pod
    }

    fn windows_spec(&mut self) -> Value {
        let mut spec =
            json!({"os": {"name": "windows"}, "containers": [{"name": "main", "image": "i"}]});
        self.vary(
            80,
            &mut spec["securityContext"]["runAsNonRoot"],
            &json!([true]),
        );
        if self.chance(30) {
            spec["hostNetwork"] = true.into();
            let subject = if self.chance(50) {
                &mut spec
            } else {
                &mut spec["containers"][0]
            };
            subject["securityContext"]["windowsOptions"]["hostProcess"] = true.into();
        }
        spec
    }

    fn linux_spec(&mut self) -> Value {
        let mut spec = json!({"securityContext": {"runAsNonRoot": true}});
        self.vary(
            80,
            &mut spec["securityContext"]["seccompProfile"],
            &json!([{"type": "RuntimeDefault"}]),
        );
        self.vary_context(&mut spec["securityContext"]);
        if self.chance(20) {
            let name = self.word(
                "ip_local_port_range ip_unprivileged_port_start ping_group_range tcp_syncookies ip_local_reserved_ports \
                 tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes tcp_keepalive_time tcp_rmem tcp_wmem \
                 tcp_notsent_lowat tcp_slow_start_after_idle ip_forward",
            );
            let other = self
                .word("kernel.shm_rmid_forced kernel.shm_rmid_forced kernel.shm_rmid_forced kernel/msgmax");
            spec["securityContext"]["sysctls"] = json!([{"name": format!("net.ipv4.{name}"), "value": "1"}, {"name": other, "value": "1"}]);
        } else if self.chance(10) {
            spec[self.word("hostNetwork hostPID hostIPC")] = self.chance(70).into();
        } else {
            self.vary(15, &mut spec["hostUsers"], &json!([false, false, true]));
        }
        let user_namespace = spec["hostUsers"] == false;
        spec["containers"] = json!([self.container("main", 8081, user_namespace)]);
        if self.chance(40) {
            let mut sidecar = self.container("setup", 9249, user_namespace);
            sidecar["restartPolicy"] = "Always".into();
            spec["initContainers"] = json!([sidecar]);
        }
        let volumes = json!([
            [{"name": "v"}],
            [{"name": "v", "hostPath": null}],
            [{"name": "v", "futureSource": {}}],
            [{"name": "v", "emptyDir": {}}, {"name": "w", "hostPath": {"path": "/data"}}],
            [{"name": "v", "configMap": {"name": "c"}}, {"name": "w", "secret": {"secretName": "s"}}],
            [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}, {"name": "w", "csi": {"driver": "d"}}],
            [{"name": "v", "nfs": {"server": "s", "path": "/"}}],
        ]);
        self.vary(25, &mut spec["volumes"], &volumes);
        spec
    }

    fn container(&mut self, name: &str, port: u16, user_namespace: bool) -> Value {
        let mut context =
            json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        self.vary_context(&mut context);
        self.vary(
            5,
            &mut context["capabilities"]["drop"],
            &json!([null, [], ["all"], ["NET_RAW", "ALL"]]),
        );
        let added = json!([
            [],
            ["NET_BIND_SERVICE"],
            ["CHOWN", "KILL"],
            ["SETUID", "NET_RAW"],
            ["chown"]
        ]);
        self.vary(10, &mut context["capabilities"]["add"], &added);
        if self.chance(6) {
            context["allowPrivilegeEscalation"] = json!(self.chance(50).then_some(true));
            context["privileged"] = self.chance(50).into();
        }
        if user_namespace {
            self.vary(
                40,
                &mut context["procMount"],
                &json!(["Default", "Unmasked"]),
            );
        }
        let mut container = json!({"name": name, "image": "i", "securityContext": context});
        self.vary(3, &mut container["securityContext"], &json!([null, {}]));
        if self.chance(40) {
            container["ports"] = json!([{"containerPort": port}]);
            self.vary(
                10,
                &mut container["ports"][0]["hostPort"],
                &json!([0, port]),
            );
        }
        if self.chance(20) {
            let handler = json!({self.word("httpGet tcpSocket"): {"port": port, "host": self.word("db db ")}});
            match self.word("livenessProbe readinessProbe startupProbe postStart preStop") {
                hook @ ("postStart" | "preStop") => container["lifecycle"][hook] = handler,
                probe => container[probe] = handler,
            }
        }
        container
    }

    /// Varies the fields that a pod's and a container's `securityContext` share.
    fn vary_context(&mut self, context: &mut Value) {
        self.vary(8, &mut context["runAsNonRoot"], &json!([null, true, false]));
        self.vary(8, &mut context["runAsUser"], &json!([0, 9999]));
        let profiles = json!([{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "a"}]);
        self.vary(8, &mut context["seccompProfile"], &profiles);
        self.vary(4, &mut context["appArmorProfile"], &profiles);
        let options = json!([
            {"type": "container_t"}, {"type": "container_init_t"}, {"type": "container_kvm_t"},
            {"type": "container_engine_t"}, {"type": "spc_t"}, {"user": "u"}, {"role": "r"}, {"level": "s0", "user": ""},
        ]);
        self.vary(6, &mut context["seLinuxOptions"], &options);
        context
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
    }
}
