//! When a fault is only a warning, where a finding points, and what must not be found at all.

use super::{assert_finds, judge};
use crate::engine::finding::Severity;

const NO_ACCOUNT: &str = "rbac/service-account spec.serviceAccount";
const TOO_SMALL: &str = "spec: {taskManager: {resource: {memory: 768m}}}";
const MEMORY: &str = "memory/fit spec.taskManager.resource.memory";

#[track_caller]
fn assert_nothing(case: &str) {
    let verdict = judge(case);
    assert!(verdict.findings.is_empty(), "{case}\n{verdict:#?}");
}

#[test]
fn a_missing_object_is_a_warning_where_it_may_follow() {
    const RESTORED: &str = "metadata: {labels: {velero.io/restore-name: nightly}}";
    for (case, expected) in [
        ("caller: [dryRun]", "warn | because this is a dry run"),
        (
            "caller: [dryRun], config: {dryRun: enforce}",
            "deny | does not exist",
        ),
        (
            "caller: [dryRun, serviceAccount], config: {dryRun: enforce}",
            "warn | because this is a dry run",
        ),
        (RESTORED, "warn | because Velero is restoring"),
        (
            &format!("{RESTORED}, config: {{unignorable: ['*']}}"),
            "deny | does not exist",
        ),
        (
            &format!("{RESTORED}, stored: {{}}, spec: {{restartNonce: 1}}"),
            "deny | does not exist",
        ),
        (
            "spec: {job: {state: suspended}}",
            "warn | once the job is resumed",
        ),
        ("caller: [operator]", "warn | the operator's own requests"),
        (
            "stored: {}, spec: {job: {upgradeMode: stateless}}",
            "warn | had this fault before",
        ),
    ] {
        assert_finds(
            &format!("lacks: [flink], {case}"),
            &expected.replacen(" |", &format!(" {NO_ACCOUNT} |"), 1),
        );
    }
    assert_finds(
        &format!("caller: [dryRun], {RESTORED}, {TOO_SMALL}"),
        &format!("deny {MEMORY}"),
    );
}

#[test]
fn a_later_fault_that_the_job_has_lived_with_traps_no_update() {
    const HA: &str =
        "options: {high-availability.type: kubernetes, high-availability.storageDir: 'file:///ha'}";
    const FINDING: &str = "rbac/jobmanager spec.serviceAccount";
    let case = |lacks: &str, stored: &str, edit: &str| {
        format!("lacks: [{lacks}], stored: {{{stored}}}, {HA}, {edit}")
    };
    let suspended = format!("{HA}, spec: {{job: {{state: suspended}}}}");
    for (stored, edit) in [
        (&*suspended, ""),
        (HA, "spec: {image: 'flink:1.20.1'}"),
        (HA, "spec: {job: {parallelism: 4}}"),
    ] {
        assert_finds(
            &case("flink configmaps patch", stored, edit),
            &format!("warn {FINDING} | cannot patch configmaps | had this fault before"),
        );
        // A fault that would keep the job from starting again is another matter.
        assert_finds(
            &case("flink configmaps patch, flink pods create", stored, edit),
            &format!("deny {FINDING} | cannot create pods"),
        );
    }
    assert_finds(
        &case("flink configmaps patch", "", ""),
        &format!("deny {FINDING} | cannot patch configmaps"),
    );
}

#[test]
fn an_update_that_ends_one_of_two_later_faults_is_not_denied_for_the_other() {
    assert_finds(
        "lacks: [flink-operator deployments/scale, flink-operator deployments delete], spec: {mode: standalone}, \
         stored: {spec: {mode: standalone}, options: {scheduler-mode: reactive}}",
        "warn rbac/operator metadata.namespace | cannot delete deployments | had this fault before",
    );
}

#[test]
fn an_upgrade_that_would_lose_its_savepoint_is_denied_and_a_resume_is_not() {
    let job = |state: &str, nonce: u8| {
        format!(
            "spec: {{mode: standalone, restartNonce: {nonce}, job: {{upgradeMode: savepoint, state: {state}}}}}, \
             options: {{state.savepoints.dir: 'file:///s', state.checkpoints.dir: 'file:///c'}}"
        )
    };
    for (state, severity) in [("running", "deny"), ("suspended", "warn")] {
        assert_finds(
            &format!(
                "lacks: [flink-operator flinkstatesnapshots create], stored: {{{}}}, {}",
                job(state, 1),
                job("running", 2)
            ),
            &format!(
                "{severity} rbac/operator metadata.namespace | lose the path of its savepoint"
            ),
        );
    }
}

#[test]
fn an_uncertain_finding_names_the_key_that_would_settle_it() {
    assert_finds(
        &format!("operator: {{defaults: null}}, {TOO_SMALL}"),
        &format!("warn {MEMORY} | With Flink's default settings | set `operators[].configDir`"),
    );
    assert_finds(
        "operator: {version: null}, spec: {flinkVersion: v1_13}",
        "warn spec/flink-version spec.flinkVersion | Operator 1.7 and later refuse Flink 1.13. | set `operators[].version`",
    );
    assert_finds(
        "config: {operators: [{version: 1.6.0}, {version: 1.15.0}]}, spec: {job: {state: suspended}}",
        "warn job/initial-state spec.job.state | which operator applies",
    );
}

#[test]
fn under_a_newer_operator_only_what_cannot_have_changed_is_denied() {
    for version in ["1.17.0", "2.0.0"] {
        let operator = format!("operator: {{version: {version}}}");
        assert_finds(
            &format!("{operator}, spec: {{job: {{parallelism: 0}}}}"),
            "warn size/replicas spec.job.parallelism | newer than",
        );
        assert_finds(
            &format!("{operator}, lacks: [flink-operator services]"),
            "warn rbac/operator metadata.namespace | newer than",
        );
        assert_finds(
            &format!("{operator}, lacks: [flink]"),
            &format!("deny {NO_ACCOUNT}"),
        );
        assert_finds(
            &format!("{operator}, {TOO_SMALL}"),
            &format!("deny {MEMORY}"),
        );
    }
}

#[test]
fn resources_take_the_place_of_resource_from_1_16() {
    let with = |version: &str, role: &str| {
        format!("operator: {{version: {version}}}, spec: {{taskManager: {{{role}}}}}")
    };
    let only_new = "resource: null, resources: {limits: {memory: 2Gi}}";
    assert_nothing(&with("1.16.0", only_new));
    assert_nothing(&with("null", only_new));
    assert_nothing(&with(
        "1.16.0",
        "resource: {memory: 512m}, resources: {requests: {memory: 2Gi}}",
    ));
    assert_finds(
        &with("1.15.0", only_new),
        "deny memory/size spec.taskManager.resource.memory",
    );
    for (role, expected) in [
        (
            "resources: {requests: {memory: 512Mi}}",
            "deny memory/fit spec.taskManager.resources.requests.memory",
        ),
        (
            "resources: {requests: {cpu: 1}}",
            "deny memory/size spec.taskManager.resources | takes the place",
        ),
        (
            "resources: {limits: {memory: 1.5Gi}}",
            "deny size/resources spec.taskManager.resources.limits.memory | cannot read",
        ),
        (
            "resources: {limits: {memory: 2Gi, cpu: 0}}",
            "deny size/resources spec.taskManager.resources.limits.cpu | zero",
        ),
        (
            "resource: {memory: much}, resources: {limits: {memory: 2Gi}}",
            "deny memory/size spec.taskManager.resource.memory | `much`",
        ),
    ] {
        assert_finds(&with("null", role), expected);
    }
    let short_window = "options: {job.autoscaler: {enabled: true, metrics.window: 30s}}";
    assert_nothing(short_window);
    assert_finds(
        &format!("operator: {{version: 1.16.0}}, {short_window}"),
        "deny config/autoscaler spec.flinkConfiguration[job.autoscaler.metrics.window] | reconcile interval",
    );
}

#[test]
fn a_vendors_operator_fills_in_three_things_and_no_more() {
    let bare = "flinkVersion: null, serviceAccount: null, jobManager: {replicas: 2}";
    assert_nothing(&format!(
        "spec: {{{bare}, emrReleaseLabel: emr-7.2.0-flink-latest}}"
    ));
    assert_nothing(&format!(
        "spec: {{{bare}}}, options: {{license: {{use: a, accept: true}}}}"
    ));
    assert_nothing(&format!("spec: {{{bare}}}, operator: {{vendor: ibm}}"));
    assert_finds(
        &format!("spec: {{{bare}, emrReleaseLabel: a}}, operator: {{vendor: apache}}"),
        "deny ha/standby spec.jobManager.replicas",
    );
    assert_finds(
        "spec: {job: {parallelism: 0}}, operator: {vendor: amazon}",
        "deny size/replicas spec.job.parallelism",
    );
}

#[test]
fn pods_are_judged_as_flink_builds_them() {
    assert!(!judge("level: baseline, pod: {hostNetwork: true}").would_deny());
    assert_finds(
        "level: baseline, pod: {hostNetwork: true}, spec: {mode: standalone}",
        "deny pod/security spec.podTemplate.spec.hostNetwork | In the TaskManager pod,",
    );
    let twice = |first: &str, last: &str| {
        format!(
            "level: baseline, pod: {{containers: [{{name: flink-main-container, {first}}}, {{name: flink-main-container, {last}}}]}}"
        )
    };
    let privileged = "securityContext: {privileged: true}";
    assert_nothing(&twice(privileged, ""));
    assert_finds(
        &twice("", privileged),
        "deny pod/security spec.podTemplate.spec.containers[1].securityContext.privileged",
    );
}

#[test]
fn a_field_of_the_wrong_type_hides_no_privileged_container() {
    for odd in [
        "env: [{name: A, value: 1}]",
        "env: [{name: A, value: [b]}]",
        "args: a",
    ] {
        assert_finds(
            &format!(
                "level: restricted, pod: {{containers: [{{name: flink-main-container, {odd}, securityContext: {{privileged: true}}}}]}}"
            ),
            "deny pod/security spec.podTemplate.spec.containers[0].securityContext.privileged",
        );
    }
}

#[test]
fn a_finding_points_at_what_the_user_wrote() {
    assert_finds(
        "level: baseline, options: {kubernetes.hostnetwork.enabled: true}",
        "deny pod/security spec.flinkConfiguration[kubernetes.hostnetwork.enabled]",
    );
    let opted_out = "level: restricted, metadata: {labels: {flink-admission/inject: 'false'}}";
    assert_finds(opted_out, "warn pod/security spec | another webhook");
    assert_finds(
        &format!("{opted_out}, pod: {{priority: 1}}"),
        "warn pod/security spec.podTemplate.spec",
    );
}

#[test]
fn an_injector_that_is_turned_off_excuses_nothing() {
    let mounting = |value| {
        format!(
            "spec: {{podTemplate: {{metadata: {{annotations: {{linkerd.io/inject: {value}}}}}}}}}, \
             pod: {{containers: [{{name: flink-main-container, volumeMounts: [{{name: a, mountPath: /a}}]}}]}}"
        )
    };
    let finding = "pod/volume-mount spec.podTemplate.spec.containers[0].volumeMounts[0]";
    assert_finds(&mounting("disabled"), &format!("deny {finding}"));
    assert_finds(
        &mounting("enabled"),
        &format!("warn {finding} | another webhook"),
    );
}

#[test]
fn an_update_is_judged_whatever_it_does_to_finalizers_and_canaries() {
    assert_finds(
        &format!("stored: {{metadata: {{finalizers: [a]}}}}, {TOO_SMALL}"),
        &format!("deny {MEMORY}"),
    );
    let canary = "metadata: {labels: {flink.apache.org/canary: 'true'}}";
    assert_finds(
        &format!("stored: {{{canary}, {TOO_SMALL}}}, {TOO_SMALL}"),
        &format!("deny {MEMORY}"),
    );
}

#[test]
fn an_annotation_that_changed_unseen_waits_for_the_next_redeploy() {
    let template = "podTemplate: {metadata: {annotations: {flink-admission/plugins: s3-fs-presto, flink-admission/carried: flink-admission/plugins}}}";
    let job =
        format!("annotations: {{flink-admission/plugins: gs-fs-hadoop}}, spec: {{{template}}}");
    assert_finds(
        &format!("stored: {{{job}}}, {job}, options: {{job.autoscaler.enabled: false}}"),
        "warn annotations/no-effect metadata.annotations[flink-admission/plugins] | waits for the next redeploy",
    );
}

#[test]
fn a_denial_is_summed_up_by_its_cause() {
    for (case, summary) in [
        (TOO_SMALL, "would not start"),
        (
            "spec: {job: {parallelism: 0}}",
            "would be refused by the operator",
        ),
        (
            "annotations: {flink-admission/harden: 'yes'}",
            "is not valid",
        ),
        (
            "spec: {mode: standalone}, options: {scheduler-mode: reactive}, lacks: [flink-operator deployments/scale]",
            "would get stuck later",
        ),
        (
            "config: {rules: {config/secret: deny}}, options: {s3.secret-key: a}",
            "breaks a rule that this cluster enforces",
        ),
        (
            "config: {onClusterError: deny}, outage: true",
            "could not be checked",
        ),
    ] {
        assert_eq!(judge(case).summary(), summary, "{case}");
    }
}

#[test]
fn a_name_like_ours_hides_no_fault() {
    assert_finds(
        "pod: {initContainers: [{name: flink-admission-prepare}]}, annotations: {flink-admission/harden: 'true'}",
        "deny pod/image spec.podTemplate.spec.initContainers[0]",
    );
    assert_finds(
        "level: baseline, pod: {containers: [{name: flink-admission-own, image: a, securityContext: {privileged: true}}]}",
        "deny pod/security spec.podTemplate.spec.containers[0].securityContext.privileged",
    );
}

#[test]
fn an_own_image_that_is_named_flink_is_official_to_no_rule() {
    let faults = "options: {high-availability.type: etcd, high-availability.storageDir: 's3://bucket/ha', state.checkpoints.dir: 's3://bucket/a'}";
    let official = judge(&format!("spec: {{image: 'flink:1.20.1'}}, {faults}"));
    assert_eq!(official.rules(Severity::Deny), "config/choice");
    assert_eq!(official.rules(Severity::Warn), "state/file-system");
    let own = judge(&format!(
        "spec: {{image: 'registry/team/flink:1.20.1'}}, {faults}"
    ));
    assert_eq!(
        [Severity::Deny, Severity::Warn].map(|severity| own.rules(severity)),
        ["", "config/choice"]
    );
}
