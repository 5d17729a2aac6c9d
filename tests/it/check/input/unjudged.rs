//! In a directory, a Flink resource gets its verdict or an error. It never passes unread.

use serde_json::json;

use super::{
    object,
    repository::{check_in, with_a_healthy_job},
};
use crate::{
    check::FAULTY,
    support::{Output, assert_contains},
};

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: ui\n";

/// Beside a healthy job, so that the run is not empty.
fn check_file(text: &str) -> Output {
    let folder = with_a_healthy_job();
    folder.write("a.yaml", text);
    check_in(&folder, &["."])
}

/// A document as a list's item. `dash` is all that comes before its first key.
fn item(dash: &str, document: &str) -> String {
    let indent = format!("\n{}", " ".repeat(dash.len()));
    format!("{dash}{}\n", document.trim_end().replace('\n', &indent))
}

#[test]
fn a_resource_is_judged_however_it_is_wrapped_or_spelt() {
    let (service, job) = (item("- ", SERVICE), item("- ", FAULTY));
    let escaped = FAULTY
        .replace("FlinkDeployment", r#""\x46linkDeployment""#)
        .replace(
            "flink.apache.org/v1beta1",
            r#""\x66link.apache.org/v1beta1""#,
        );
    for text in [
        format!("kind: List\nitems:\n{service}{}", item("-   ", FAULTY)),
        format!("kind: List\nitems:\n{}", item("  ", FAULTY)),
        format!("kind: List\nitem:\n{job}"),
        format!("kind: list\nitems:\n{job}"),
        format!("items:\n{job}"),
        format!("{service}{job}"),
        json!([object()]).to_string(),
        format!("[]\n{}", json!([[object()]])),
        format!("{}{FAULTY}", "#\n".repeat(200_000)),
        escaped,
    ] {
        let output = check_file(&text);
        assert_contains(&output.stdout, &["size/replicas", "2 resources checked"]);
        assert_eq!(output.code, 1, "{output:?}");
    }
}

#[test]
fn a_resource_that_cannot_be_judged_is_an_error_with_its_cause() {
    const SECOND: &str = "a second object starts here";
    const IGNORED: &str = "kubectl ignores the Flink resource that follows";
    const NO_KIND: &str = "line 1: there is no kind";
    let (service, job) = (item("- ", SERVICE), item("- ", FAULTY));
    let with_version = |version| FAULTY.replace("flink.apache.org/v1beta1", version);
    let with_ingress = |template| format!("{FAULTY}  ingress:\n    template: {template}\n");
    let joined = json!([object(), {"apiVersion": "v1", "kind": "Service"}]).to_string();
    for (text, cause) in [
        (with_ingress("{{name}}.example.org"), "line 14: "),
        (
            with_ingress("{{namespace}}"),
            "quote a value that starts with `{{`",
        ),
        (
            with_ingress("\"{{name}}.example.org"),
            "line 14: this quote is not closed",
        ),
        (
            format!("{FAULTY}    args: ['{{{{ ds }}}}'"),
            "line 13: this `[` is not closed",
        ),
        (
            format!("kind: List\nitems:\n{service}{}", item(" - ", FAULTY)),
            "line 7: this does not line up",
        ),
        (with_version("v1beta1"), NO_KIND),
        (with_version("apps/v1"), NO_KIND),
        (with_version("org.apache.flink/v1beta1"), NO_KIND),
        (FAULTY.replace("FlinkDeployment", "Deployment"), NO_KIND),
        (
            FAULTY.replace("apiV", "ApiV").replace("kind", "Kind"),
            NO_KIND,
        ),
        (
            format!("{FAULTY}{SERVICE}"),
            "line 13: a second object starts here",
        ),
        (format!("{FAULTY}{FAULTY}"), SECOND),
        (
            format!("kind: List\nitems:\n{job}{}", item("  ", SERVICE)),
            SECOND,
        ),
        (
            format!("apiVersion: v1\nkind: List\nitems:\n{job}").repeat(2),
            SECOND,
        ),
        (joined.replace("},{", ","), SECOND),
        (format!("{SERVICE}...\n{FAULTY}"), IGNORED),
        (format!("{}{FAULTY}", item("  ", SERVICE)), IGNORED),
    ] {
        let output = check_file(&text);
        assert_contains(&output.stderr, &["error: ./a.yaml: ", cause]);
        assert_eq!(output.code, 2, "{text}");
    }
}

#[test]
fn json_has_the_bounds_of_yaml() {
    let with = |extra: &str| {
        let text = object().to_string();
        check_file(&text.replacen('{', &format!(r#"{{"extra": {extra},"#), 1))
    };
    for (extra, cause) in [
        (
            format!("[{}0]", "{},".repeat(300_000)),
            "too large; split it",
        ),
        ("[".repeat(200) + &"]".repeat(200), "nested too deeply"),
    ] {
        let output = with(&extra);
        assert_contains(&output.stderr, &["error: ./a.yaml: line 1: ", cause]);
        assert_eq!(output.code, 2);
    }
}
