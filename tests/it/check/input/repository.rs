//! `check` on a whole repository, where most files are not manifests.

use crate::{
    check::{FAULTY, check, findings},
    support::{Folder, Output, assert_contains, binary, deployment, run},
};

const ACCOUNT: &str =
    "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: flink, namespace: flink}\n";

pub fn check_in(folder: &Folder, arguments: &[&str]) -> Output {
    run(
        binary().current_dir(&folder.0).arg("check").args(arguments),
        "",
    )
}

pub fn with_a_healthy_job() -> Folder {
    let folder = Folder::new();
    folder.write("job.json", deployment("").to_string());
    folder
}

fn write_chart(folder: &Folder) {
    folder.write(
        "orders/Chart.yaml",
        "apiVersion: v2\nname: orders\nversion: 1.0.0",
    );
    folder.write("orders/values.yaml", "name: orders");
    folder.write(
        "orders/templates/a.yaml",
        FAULTY.replace("name: orders", "name: {{ .Values.name }}"),
    );
    folder.write(
        "orders/templates/more/b.yaml",
        FAULTY.replace("name: orders", "name: b-{{ .Values.name }}"),
    );
}

#[test]
fn what_only_mentions_flink_is_no_error() {
    let folder = with_a_healthy_job();
    let target = "{apiVersion: flink.apache.org/v1beta1, kind: FlinkDeployment, name: a}";
    let record = r#"{"kind": "Namespace", "uri": "/apis/flink.apache.org/v1beta1"},"#;
    for (name, content) in [
        (
            "scaler.yaml",
            format!(
                "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nspec: {{scaleTargetRef: {target}}}"
            ),
        ),
        ("targets.yaml", format!("- {target}")),
        (
            "lyft.yaml",
            "apiVersion: flink.k8s.io/v1beta1\nkind: FlinkApplication".into(),
        ),
        (
            "old.yaml",
            format!("a: [\n# {}", FAULTY.replace('\n', "\n# ")),
        ),
        (
            "merged.yaml",
            "a: &a {apiVersion: v1, kind: Role}\nb: {<<: *a, apiVersion: v2, kind: Pod}".into(),
        ),
        ("symbols.json", format!("[\n {}0]", record.repeat(200_000))),
    ] {
        folder.write(name, content);
    }
    let output = check_in(&folder, &["."]);
    assert_eq!(output.code, 0, "{output:?}");
    assert_eq!(output.stdout, check_in(&folder, &["job.json"]).stdout);
}

#[test]
fn templates_outside_a_chart_are_told_from_mistakes() {
    for line in [
        "    args: {{ .Values.args | toJson }}",
        "    {{- toYaml .Values.job | nindent 4 }}",
        "    {{ .Values.key }}: 1",
        "    entryClass: \"{{ include \"class\" . }}\"",
        "    entryClass: {{ package }}.{{name}}",
    ] {
        let folder = Folder::new();
        folder.write("a.yaml", format!("{FAULTY}{line}\n"));
        let output = check_in(&folder, &["."]);
        assert_contains(&output.stdout, &["because it is a Helm template"]);
        assert_eq!(output.code, 0, "{output:?}");
    }
}

#[test]
fn a_broken_file_that_we_would_read_is_an_error() {
    let padded = format!("{}{FAULTY}a: [", "#\n".repeat(200_000));
    let unmarked = FAULTY.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, message) in [
        (
            FAULTY.replace("kind", " kind").into_bytes(),
            "line 2: a key cannot start here",
        ),
        (
            format!("{ACCOUNT}a: [").into(),
            "line 4: a value is missing",
        ),
        (
            br#"{"kind": "FlinkSessionJob", "spec": {"a": 1"#.into(),
            "line 1: this `{` is not closed",
        ),
        (padded.into(), "line 200013: "),
        (unmarked, "this holds zero bytes"),
    ] {
        let folder = Folder::new();
        folder.write("a.yaml", content);
        let output = check_in(&folder, &["."]);
        assert_contains(&output.stderr, &[&format!("error: ./a.yaml: {message}")]);
        assert_eq!(output.code, 2);
    }
}

#[test]
fn helm_templates_get_one_hint() {
    let folder = with_a_healthy_job();
    write_chart(&folder);
    folder.write(
        "stray.yaml",
        format!("{{{{- if .Values.on }}}}\n{FAULTY}{{{{- end }}}}"),
    );
    let output = check_in(&folder, &["."]);
    assert_contains(
        &output.stdout,
        &[
            "`./orders/templates/a.yaml` and 2 more were not checked, because each is a Helm template",
            "helm template CHART | flink-admission check -",
            "1 resource checked",
        ],
    );
    assert_eq!(
        (
            output.code,
            output.stdout.matches("input/unrendered").count()
        ),
        (0, 1),
        "{output:?}"
    );
}

#[test]
fn braces_in_a_string_make_no_template() {
    let text = format!("{FAULTY}    args: ['{{{{ ds }}}}']\n");
    assert_eq!(
        findings(&check(&["-o", "json"], &text))[0]["rule"],
        "size/replicas"
    );
    assert_contains(
        &check(&[], text + " a: 1").stderr,
        &["line 14: this does not line up"],
    );
}

#[test]
fn kustomize_patches_are_neither_judged_nor_state() {
    let folder = with_a_healthy_job();
    folder.write(
        "prod/kustomization.yaml",
        "resources: [../job.json]\npatches: [{path: patches/a.yaml}, {patch: inline}]\n\
         patchesStrategicMerge: [./b.yaml, account.yaml]\npatchesJson6902: [{path: ../shared/c.yaml}]",
    );
    for name in ["prod/patches/a.yaml", "prod/b.yaml", "shared/c.yaml"] {
        folder.write(name, FAULTY);
    }
    folder.write("prod/account.yaml", ACCOUNT);
    for (arguments, hint) in [
        (&["."][..], "`./prod/b.yaml` and 2 more were not checked"),
        (
            &["job.json", "prod/patches"],
            "`prod/patches/a.yaml` was not checked",
        ),
        (
            &["job.json", "prod/account.yaml", "prod/b.yaml"],
            "`prod/b.yaml` was not checked",
        ),
    ] {
        let output = check_in(&folder, arguments);
        assert_contains(&output.stderr, &["RBAC rules were skipped"]);
        assert_eq!(output.code, 0, "{output:?}");
        assert_contains(
            &output.stdout,
            &["1 resource checked", hint, "Kustomize patch"],
        );
    }
    let as_state = check_in(&folder, &["job.json", "--cluster-state", "prod"]);
    assert_contains(&as_state.stdout, &["flink/flink does not exist"]);
    let rendered = run(
        binary()
            .current_dir(&folder.0)
            .args(["render", "prod/b.yaml"]),
        "",
    );
    assert_contains(
        &rendered.stderr,
        &["prod/b.yaml: this is a Kustomize patch"],
    );
}

#[cfg(feature = "lab")]
mod lab {
    use std::process::Command;

    use serde_json::Value;

    use super::*;

    #[test]
    fn findings_in_piped_helm_output_point_at_the_template() {
        let clients = harness::tool(&["clients"]);
        let folder = Folder::new();
        write_chart(&folder);
        let mut helm = Command::new(clients.join("bin/helm"));
        let rendered = run(helm.current_dir(&folder.0).args(["template", "orders"]), "").stdout;
        let places = |output: Output| -> Vec<_> {
            let place = |finding: &Value| {
                format!("{}:{}", finding["file"].as_str().unwrap(), finding["line"])
            };
            findings(&output).iter().map(place).collect()
        };
        assert_eq!(
            places(check(&["-o", "json"], &rendered)),
            [
                "orders/templates/a.yaml:1",
                "orders/templates/more/b.yaml:1"
            ]
        );
        assert_contains(
            &check(&[], rendered.replace("b-orders", "b: c")).stderr,
            &["<stdin> (from `orders/templates/more/b.yaml`): line "],
        );

        // Saved output is a file with lines of its own.
        folder.write("saved.yaml", rendered);
        assert_eq!(
            places(check_in(&folder, &["-o", "json", "saved.yaml"]))[0],
            "saved.yaml:14"
        );
    }

    #[test]
    fn an_unrelated_file_never_fails_a_run() {
        let folder = with_a_healthy_job();
        let crd = format!(
            "kind: CustomResourceDefinition\nnames:\n  kind: FlinkDeployment\nb: [{}]",
            "0,".repeat(700_000)
        );
        let files: [(_, &[u8]); 8] = [
            (
                "large.json",
                &[b"[", &b"1,".repeat(700_000)[..], b"1]"].concat(),
            ),
            ("crd.yaml", crd.as_bytes()),
            ("binary.yaml", b"\x1f\x8b\x08\0\xff\xfe\x01"),
            ("latin1.yml", b"a: caf\xe9"),
            ("tsconfig.json", b"{ // comment\n\"a\": [1,,]"),
            ("values.yaml", b"job:\n  kind: FlinkDeployment\n name: ["),
            ("service.yaml", b"apiVersion: v1\nkind: Service\n\ta: 1"),
            ("playbook.yml", b"- name: {{ item }}"),
        ];
        for (name, content) in files {
            folder.write(name, content);
        }
        std::os::unix::fs::symlink("absent", folder.0.path().join("bazel-out")).unwrap();
        let clean = check_in(&folder, &["job.json"]);
        assert_contains(&clean.stdout, &["1 resource checked"]);
        let named = [&files.map(|(name, _)| name)[..], &["job.json"]].concat();
        for arguments in [&["."][..], &named] {
            let output = check_in(&folder, arguments);
            assert_eq!(
                (output.code, &output.stdout, &output.stderr),
                (0, &clean.stdout, &clean.stderr)
            );
        }
    }
}
