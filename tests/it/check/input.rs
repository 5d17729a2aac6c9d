//! `check` reads what kubectl reads.

mod repository;
mod unjudged;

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
fn accents_and_tabs_in_comments_change_nothing() {
    for comment in [
        &b"#\tcaf\xc3\xa9\n"[..],
        b"# caf\xe9\n",
        "# a\u{2028}\n".as_bytes(),
    ] {
        assert_eq!(faulty_lines([comment, FAULTY.as_bytes()].concat()), [13]);
    }
}

#[test]
fn what_only_kubectls_dialect_allows_is_read() {
    let text = FAULTY
        .replace("name: orders", "{name: orders, labels: {commit: 7e91234}}")
        .replace("serviceAccount: flink", "serviceAccount: \"flink\"#c")
        .replace("job:", "job: # s3:, it\\'s")
        + "    args: [--input, -, s3:, \"it\\'s\"]\n";
    assert_eq!(faulty_lines(text), [12]);
    let merged = FAULTY.replace("parallelism: 0", "parallelism: 1\n    <<: {parallelism: 0}");
    assert_eq!(faulty_lines(merged), [13]);
}

#[test]
fn an_error_says_what_to_change() {
    let deep = format!("a: {}", "[".repeat(5000));
    let many = format!("a: [{}]", "0,".repeat(600_000));
    let long = format!("a: &a {}\nb: [{}]", "a".repeat(100_000), "*a,".repeat(700));
    for (text, message) in [
        ("a:\n\tb: 1", "line 3: YAML does not allow a tab here"),
        ("a:\u{a0}b\nc: 1", "holds a no-break space"),
        ("a: b: c", "line 2: a key cannot start here"),
        ("a: 1\nb:2\nc: 3", "line 3: expected `key: value`"),
        ("a: [b\nc: 1", "line 2: this `[` is not closed"),
        ("a: 'b\nc: 1", "line 2: this quote is not closed"),
        ("a: \"\\d\"", "line 2: this is not a valid escape"),
        ("a: *.jar", "line 2: a value that starts with one of"),
        ("a: [!b, c]", "line 2: a value that starts with `!`"),
        ("a: *b", "line 2: this alias follows no complete anchor"),
        ("a: .inf", "line 2: Kubernetes has no `.inf`"),
        ("--- a: 1", "line 2: only a comment may follow `---`"),
        ("a: \0", "UTF-16 without a byte order mark"),
        (&deep, "line 2: this document is nested too deeply"),
        (&many, "line 2: this document is too large"),
        (
            &long,
            "line 3: the aliases in this document repeat too much",
        ),
    ] {
        let output = check(&[], format!("kind: FlinkDeployment\n{text}"));
        assert_contains(&output.stderr, &[message]);
        assert_eq!(output.code, 2);
    }
}

#[test]
fn json_that_is_not_yaml_has_its_lines() {
    let text = format!("{:#}", object()).replace("orders.jar", "\\ud83d\\ude00.jar");
    let line = text.lines().position(|line| line.contains("parallelism"));
    assert_eq!(faulty_lines(&text), [line.unwrap() as u64 + 1]);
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
    folder.write("b.yaml", "kind: Role\nb: \u{1}\n");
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
            "error: ./b.yaml: line 2: this holds a control character",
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
        ("FlinkDeployment", "ＦｌｉｎｋDeployment"),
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
