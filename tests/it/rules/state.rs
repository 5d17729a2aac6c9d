//! State, high availability, and changes to what is deployed.

use super::{OLD_FLINK, Setting, stock, update, with_spec};
use crate::support::changed;

const FOLDERS: &str =
    "flinkConfiguration: {state.checkpoints.dir: 'hdfs:///c', state.savepoints.dir: 'hdfs:///s'}";

#[test]
fn a_stateful_upgrade_needs_a_checkpoint_folder() {
    let spec =
        "job: {upgradeMode: savepoint}, flinkConfiguration: {state.savepoints.dir: 'hdfs:///s'}";
    stock().spec(
        spec,
        &["deny state/checkpoint-dir spec.job.upgradeMode | without a checkpoint directory"],
    );
    Setting::unknown().spec(
        spec,
        &["warn state/checkpoint-dir spec.job.upgradeMode | operator's defaults"],
    );

    let newer_key = "job: {upgradeMode: last-state}, flinkConfiguration: {execution.checkpointing.dir: 'hdfs:///c'}";
    stock().spec(newer_key, &[]);
    Setting::release("1.10").spec(
        newer_key,
        &["deny state/checkpoint-dir spec.job.upgradeMode | `state.checkpoints.dir`"],
    );
}

#[test]
fn savepoints_need_a_folder() {
    let upgrade =
        "job: {upgradeMode: savepoint}, flinkConfiguration: {state.checkpoints.dir: 'hdfs:///c'}";
    stock().spec(
        upgrade,
        &["deny state/savepoint-dir spec.job.upgradeMode | `state.savepoints.dir`"],
    );
    stock().spec(
        "job: {savepointTriggerNonce: 0}",
        &["deny state/savepoint-dir spec.job.savepointTriggerNonce | trigger"],
    );
    for key in [
        "periodic.savepoint.interval",
        "job.upgrade.last-state.max.allowed.checkpoint.age",
    ] {
        let key = format!("kubernetes.operator.{key}");
        stock().options(
            &format!("{key}: 1h"),
            &[&format!(
                "deny state/savepoint-dir spec.flinkConfiguration[{key}] | sets none"
            )],
        );
    }
}

#[test]
fn last_state_needed_ha_up_to_1_9() {
    let spec = format!("{OLD_FLINK}, job: {{upgradeMode: last-state}}, {FOLDERS}");
    Setting::release("1.9").spec(
        &spec,
        &["deny state/last-state spec.job.upgradeMode | without high availability"],
    );
    Setting::release("1.10").spec(&spec, &[]);
}

#[test]
fn local_state_needs_a_persistent_volume() {
    let on = |mount: &str, source: &str| {
        format!(
            "flinkConfiguration: {{state.checkpoints.dir: 'file:///data/c'}}, podTemplate: {{spec: {{volumes: [{{name: v, {source}}}], \
             securityContext: {{fsGroup: 9999}}, \
             containers: [{{name: flink-main-container, volumeMounts: [{{name: v, mountPath: {mount}}}]}}]}}}}"
        )
    };
    let lost = [
        "warn state/ephemeral spec.flinkConfiguration[state.checkpoints.dir] | not on a persistent volume",
    ];
    stock().spec(&on("/data/", "persistentVolumeClaim: {claimName: c}"), &[]);
    stock().spec(&on("/dat", "persistentVolumeClaim: {claimName: c}"), &lost);
    stock().spec(&on("/data", "emptyDir: {}"), &lost);
}

#[test]
fn an_object_store_needs_a_plugin_on_an_official_image() {
    let s3 = with_spec("flinkConfiguration: {state.checkpoints.dir: 's3://b/c'}");
    stock().judge(&s3, &["warn state/file-system spec.flinkConfiguration[state.checkpoints.dir] | flink-admission/plugins: s3-fs-presto"]);
    for remedy in [
        "metadata: {annotations: {flink-admission/plugins: s3-fs-presto}}",
        "spec: {image: example.org/orders}",
        "spec: {podTemplate: {spec: {containers: [{name: flink-main-container, env: [{name: ENABLE_BUILT_IN_PLUGINS, value: a.jar}]}]}}}",
    ] {
        stock().judge(&changed(s3.clone(), remedy), &[]);
    }
}

#[test]
fn standbys_need_ha_and_ha_needs_storage() {
    stock().spec(
        "jobManager: {replicas: 2}",
        &["deny ha/standby spec.jobManager.replicas | high availability is off"],
    );
    stock().options(
        "high-availability: KUBERNETES",
        &["deny ha/storage-dir spec.flinkConfiguration[high-availability] | storageDir"],
    );
    stock().spec(
        "jobManager: {replicas: 2}, flinkConfiguration: {high-availability.type: org.example.Factory}",
        &[],
    );
}

#[test]
fn a_deployed_cluster_keeps_its_type() {
    let running = with_spec("");
    stock().judge(
        &update(&running, with_spec("job: null")),
        &["deny change/cluster-type spec.job | session cluster and an application"],
    );
    stock().judge(
        &update(
            &running,
            with_spec("mode: standalone, job: {jarURI: 'local:///a.jar'}"),
        ),
        &["deny change/cluster-type spec.mode | native and standalone"],
    );
    stock().judge(&update(&running, with_spec("mode: native")), &[]);
}

#[test]
fn a_last_state_suspend_pins_the_flink_version() {
    let suspended = with_spec(&format!(
        "image: custom, job: {{state: suspended, upgradeMode: last-state}}, {FOLDERS}"
    ));
    let upgraded = |mode: &str| {
        changed(
            suspended.clone(),
            &format!("spec: {{flinkVersion: v2_0, job: {{state: running, upgradeMode: {mode}}}}}"),
        )
    };
    stock().judge(
        &update(&suspended, upgraded("savepoint")),
        &["deny change/flink-version spec.flinkVersion | `last-state` suspend"],
    );
    stock().judge(
        &update(&suspended, upgraded("stateless")),
        &["warn change/state-loss spec.job.upgradeMode | this update loses its state"],
    );
}

#[test]
fn a_redeploy_names_its_savepoint() {
    let redeploy = |rest: &str| {
        update(
            &with_spec(""),
            with_spec(&format!("job: {{savepointRedeployNonce: 1, {rest}}}")),
        )
    };
    stock().judge(
        &redeploy(""),
        &["deny change/redeploy spec.job.savepointRedeployNonce | initialSavepointPath"],
    );
    stock().judge(&redeploy("initialSavepointPath: 'hdfs:///s'"), &[]);
}
