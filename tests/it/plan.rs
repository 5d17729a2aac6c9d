//! `plan` over files. `lab/cases.rs` has the effect and the state of each kind of edit.

use serde_json::{Value, json};

use crate::{
    rbac::objects::{session_job, stream},
    support::{Folder, Output, assert_contains, binary, changed, deployment, run},
};

const STATEFUL: &str = "spec: {job: {upgradeMode: savepoint}, flinkConfiguration: \
    {state.checkpoints.dir: 'file:///state/c', state.savepoints.dir: 'file:///state/s'}, podTemplate: {spec: {\
    containers: [{name: flink-main-container, volumeMounts: [{name: state, mountPath: /state}]}], \
    volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]}}}";
const NEW_IMAGE: &str = "spec: {image: 'registry.test/orders:2'}";
const NO_MODE: &str = "spec: {job: {upgradeMode: null}}";

fn job(name: &str, changes: &[&str]) -> Value {
    let mut job = deployment(&[&[STATEFUL], changes].concat().join("\n---\n"));
    job["metadata"]["name"] = name.into();
    job
}

/// The new manifests are piped in.
fn plan(form: &str, old: &[Value], new: &[Value]) -> Output {
    let folder = Folder::new();
    let base = folder.write("old.yaml", stream(old));
    run(
        binary()
            .args(["plan", "-", "--output", form, "--base"])
            .arg(base),
        stream(new),
    )
}

/// Each change as `NAME EFFECT STATE`.
#[track_caller]
fn changes(output: &Output) -> Vec<String> {
    assert!(output.code < 2, "{output:?}");
    let plan: Value = serde_json::from_str(&output.stdout).unwrap();
    let line = |change: &Value| {
        ["name", "effect", "state"]
            .map(|key| change[key].as_str().unwrap())
            .join(" ")
    };
    plan["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn what_loses_state_comes_first_and_unchanged_jobs_share_a_line() {
    let old = ["a", "b", "c", "d"].map(|name| job(name, &[]));
    let new = [
        job("a", &[]),
        job("b", &[NEW_IMAGE]),
        job("c", &[]),
        job("d", &[NEW_IMAGE, NO_MODE]),
    ];
    assert_eq!(
        changes(&plan("json", &old, &new)),
        [
            "d restart empty",
            "b restart savepoint",
            "a none kept",
            "c none kept"
        ]
    );
    let text = plan("text", &old, &new);
    assert_eq!(text.code, 1);
    assert!(
        text.stdout
            .starts_with("FlinkDeployment flink/d restarts with no state\n  Changed: spec.image\n"),
        "{text:?}"
    );
    assert_contains(
        &text.stdout,
        &["2 unchanged: flink/a and flink/c", "change/mode-dropped"],
    );
}

#[test]
fn our_own_patch_changes_nothing_the_second_time() {
    let patched = [job(
        "a",
        &[
            "metadata: {annotations: {flink-admission/plugins: s3-fs-presto, flink-admission/harden: 'true'}}",
        ],
    )];
    assert_eq!(changes(&plan("json", &patched, &patched)), ["a none kept"]);
    let redeployed = [changed(patched[0].clone(), NEW_IMAGE)];
    let json: Value = serde_json::from_str(&plan("json", &patched, &redeployed).stdout).unwrap();
    assert_eq!(json["changes"][0]["causes"], json!(["spec.image"]));
}

#[test]
fn a_rename_is_a_deletion_and_a_create_with_no_state() {
    let (old, new) = ([job("old", &[])], [job("new", &[])]);
    assert_eq!(
        changes(&plan("json", &old, &new)),
        ["old delete empty", "new create empty"]
    );
    let text = plan("text", &old, &new);
    assert_eq!(text.code, 0);
    assert_contains(
        &text.stdout,
        &["looks like a rename of `flink/old`", "change/deletion"],
    );
}

#[test]
fn a_resource_in_a_broken_file_is_not_taken_as_deleted() {
    let folder = Folder::new();
    let base = folder.write("old.yaml", stream(&[job("a", &[])]));
    let broken = "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nspec: [";
    let output = run(binary().args(["plan", "-", "--base"]).arg(base), broken);
    assert_eq!(output.code, 2);
    assert!(!output.stdout.contains("deleted"), "{output:?}");
    assert_contains(&output.stderr, &["<stdin>", "line 3"]);
}

#[test]
fn a_session_job_shares_the_fate_of_its_cluster() {
    let cluster = job("session", &["spec: {job: null}"]);
    let on_it = changed(
        session_job(),
        "{metadata: {name: sums}, spec: {deploymentName: session, job: {upgradeMode: savepoint}}}",
    );
    let new = [changed(cluster.clone(), NEW_IMAGE), on_it.clone()];
    let output = plan("json", &[cluster, on_it], &new);
    assert_eq!(
        changes(&output),
        ["session restart empty", "sums stuck unknown"]
    );
    assert_contains(&output.stdout, &["it would lose `sums`"]);
}

#[test]
fn markdown_holds_no_value_and_no_markup_of_the_users() {
    let hostile =
        "spec: {flinkConfiguration: {s3.secret-key: qzjqzj, 'a|b`<img src=x>@team': '1'}}";
    let output = plan("markdown", &[job("a", &[])], &[job("a", &[hostile])]);
    let row = output
        .stdout
        .lines()
        .find(|line| line.contains("`flink/a` |"))
        .unwrap();
    assert_contains(
        row,
        &[
            "restarts with the state of a savepoint",
            "`spec.flinkConfiguration[s3.secret-key]`",
        ],
    );
    assert_eq!(row.replace("\\|", "").matches('|').count(), 4, "{row}");
    let prose: String = output.stdout.split('`').step_by(2).collect();
    assert!(
        !prose.contains(['<', '@']) && !output.stdout.contains("qzj"),
        "{output:?}"
    );
}

#[test]
fn the_readme_shows_what_its_plan_prints() {
    let readme = std::fs::read_to_string(harness::repository("README.md")).unwrap();
    let (_, session) = readme.split_once("$ cargo run -q -- ").unwrap();
    let (words, shown) = session.split_once('\n').unwrap();
    let output = run(
        binary()
            .args(words.split(' '))
            .current_dir(harness::repository("")),
        "",
    );
    assert_eq!(shown.split_once("```").unwrap().0, output.stdout);
}

#[test]
fn a_plan_needs_one_base() {
    for (words, cause) in [
        (&["plan", "-"][..], "--live|--base"),
        (
            &["plan", "-", "--live", "--base", "."],
            "cannot be used with",
        ),
        (
            &["plan", "-", "--base-ref", "HEAD"],
            "a pipe has no Git revision",
        ),
    ] {
        let output = run(binary().args(words), "");
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &[cause]);
    }
}

#[cfg(feature = "lab")]
mod lab {
    use std::{env, fs, process::Command};

    use super::*;

    #[test]
    fn the_base_may_be_a_git_revision_in_which_a_moved_file_changes_nothing() {
        let folder = Folder::new();
        let root = folder.0.path();
        let git = |words: &str| {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=a", "-c", "user.email=a@a.test"])
                .args(words.split(' '));
            let output = run(git.current_dir(root), "");
            assert_eq!(output.code, 0, "{output:?}");
            output.stdout
        };
        for name in ["moved", "edited", "gone", "skipped"] {
            folder.write(&format!("my jobs/{name}.yaml"), stream(&[job(name, &[])]));
        }
        folder.write("elsewhere.yaml", stream(&[job("elsewhere", &[])]));
        for words in ["init", "add .", "commit -m first"] {
            git(words);
        }
        let jobs = root.join("my jobs");
        fs::rename(jobs.join("moved.yaml"), jobs.join("there.yaml")).unwrap();
        fs::remove_file(jobs.join("gone.yaml")).unwrap();
        folder.write(
            "my jobs/edited.yaml",
            stream(&[job("edited", &[NEW_IMAGE])]),
        );
        let before = git("status --porcelain");

        let plan = |revision: &str| {
            let mut command = binary();
            command
                .env("PATH", env::var_os("PATH").unwrap())
                .current_dir(root);
            command.args([
                "plan",
                "my jobs",
                "--output=json",
                "--exclude=my jobs/skipped.yaml",
            ]);
            run(command.arg(format!("--base-ref={revision}")), "")
        };
        assert_eq!(
            changes(&plan("HEAD")),
            [
                "gone delete empty",
                "edited restart savepoint",
                "moved none kept"
            ]
        );
        assert_eq!(git("status --porcelain"), before);
        for revision in ["no-such-branch", "--empty"] {
            let output = plan(revision);
            assert_eq!(output.code, 2);
            assert_contains(&output.stderr, &["--base-ref cannot be read", revision]);
        }
    }
}
