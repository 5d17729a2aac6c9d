//! `check` reads what kubectl reads.

use serde_json::{Value, json};

use super::{FAULTY, check, findings};
use crate::support::{Folder, assert_contains, binary, review, run};

fn object() -> Value {
    harness::documents(FAULTY).remove(0)
}

#[track_caller]
fn faulty_lines(input: impl AsRef<[u8]>) -> Vec<u64> {
    let output = check(&["-o", "json"], input);
    assert_eq!(output.code, 1, "{output:?}");
    findings(&output)
        .iter()
        .inspect(|finding| assert_eq!(finding["rule"], "size/replicas"))
        .map(|finding| finding["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn any_encoding_and_line_ending_gives_the_same_line() {
    let windows = format!("\u{feff}{}", FAULTY.replace('\n', "\r\n"));
    assert_eq!(faulty_lines(&windows), [12]);
    assert_eq!(faulty_lines(FAULTY.replace('\n', "\r")), [12]);
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(
            faulty_lines(windows.encode_utf16().flat_map(unit).collect::<Vec<_>>()),
            [12]
        );
    }
}

#[test]
fn empty_documents_and_other_kinds_are_skipped() {
    let helm = format!(
        "---\n# Source: a.yaml\n---\nkind: ConfigMap\ndata:\n  a: |\n    ---\n--- # next\n{FAULTY}...\n---\n---\n{FAULTY}---"
    );
    assert_eq!(faulty_lines(helm), [20, 35]);
    assert_eq!(faulty_lines(format!("%YAML 1.1\n---\n{FAULTY}")), [14]);
}

#[test]
fn anchors_and_merge_keys_are_followed() {
    let text = FAULTY
        .replace("jobManager: {", "jobManager: &both {")
        .replace(
            "taskManager: {resource: {memory: 1g}}",
            "taskManager: {<<: *both}",
        );
    assert_eq!(faulty_lines(text), [12]);
}

#[test]
fn json_lists_streams_and_reviews_are_read() {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [object(), {"kind": "Service"}, object()]});
    let typed = json!({"apiVersion": object()["apiVersion"], "kind": "FlinkDeploymentList", "items": [{"metadata": {"name": "a"}, "spec": object()["spec"]}]});
    let mut in_review = review(&object(), None);
    in_review["request"]["namespace"] = "flink".into();
    let text = format!("{list:#}\n{typed:#}\n{in_review:#}\n");
    let expected: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains("parallelism"))
        .map(|(number, _)| number)
        .collect();
    assert_eq!(expected.len(), 4);
    assert_eq!(faulty_lines(&text), expected);
    assert_eq!(faulty_lines(text.replace("  ", "\t")), expected);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_the_rest_are_checked() {
    let folder = Folder::new();
    folder.write("a.yaml", format!("a: 1\n---\nb: 1\n c: 2\n---\n{FAULTY}"));
    folder.write("b.yaml", b"a: 1\nb: \xff\n");
    folder.write(
        "c.yaml",
        FAULTY.replace(
            "name: orders",
            "annotations: {flink-admission/harden: true}",
        ),
    );
    folder.write("deep/er/d.YML", FAULTY);
    folder.write("notes.txt", "a: [");
    folder.write(".git/e.yaml", "a: [");
    let output = run(
        binary()
            .current_dir(&folder.0)
            .args(["check", "-o", "json", ".", "absent.yaml"]),
        "",
    );
    assert_eq!(
        findings(&output)
            .iter()
            .map(|finding| &finding["file"])
            .collect::<Vec<_>>(),
        ["./a.yaml", "./deep/er/d.YML"]
    );
    assert_contains(
        &output.stderr,
        &[
            "error: ./a.yaml: line 4: ",
            "error: ./b.yaml: line 2: not valid UTF-8",
            "error: ./c.yaml: line 1: metadata.annotations.flink-admission/harden has the wrong shape: expected a string",
            "error: absent.yaml: No such file",
        ],
    );
    assert_eq!(
        (output.code, output.stderr.matches("error:").count()),
        (2, 4)
    );
}

#[test]
fn the_namespace_flag_is_for_objects_that_name_none() {
    assert_eq!(
        findings(&check(&["-o", "json", "--namespace", "etl"], FAULTY))[0]["namespace"],
        "etl"
    );
}

#[test]
fn a_misspelt_kind_is_not_skipped_in_silence() {
    for (right, wrong) in [
        ("FlinkDeployment", "Flinkdeployment"),
        ("flink.apache.org", "flink.apache.com"),
    ] {
        let output = check(&[], FAULTY.replace(right, wrong));
        assert_contains(
            &output.stderr,
            &["line 1: there is no kind", wrong, "write `FlinkDeployment`"],
        );
        assert_eq!(output.code, 2);
    }
    assert_eq!(
        check(&[], FAULTY.replace("flink.apache.org", "other.example.org")).code,
        0
    );
}
