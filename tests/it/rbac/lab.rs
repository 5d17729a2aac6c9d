//! The operator's stock charts, against upstream's examples.

use harness::{files_in, read, upstream};
use serde_json::Value;

use super::{Setting, objects::chart};
use crate::support::deployment;

/// What asks the most of a chart.
const STRICT: &str = "ownerReferenceEnforcement: true\noperators:\n  - leaderElection: true\n";

fn examples(namespace: &str) -> Vec<Value> {
    let mut examples: Vec<_> = files_in(upstream("examples"))
        .into_iter()
        .flat_map(read)
        .collect();
    examples.retain(|object| {
        object["kind"] == "FlinkDeployment" || object["kind"] == "FlinkSessionJob"
    });
    for example in &mut examples {
        example["metadata"]["namespace"] = namespace.into();
    }
    assert!(examples.len() > 25);
    examples
}

/// The chart as the cluster's state, with its ConfigMap's files at hand.
fn installed(chart: &[Value], config: &str) -> Setting {
    let config_map = chart
        .iter()
        .find(|object| object["kind"] == "ConfigMap")
        .unwrap();
    let files = config_map["data"].as_object().unwrap().iter();
    files.fold(
        Setting::new(config, [chart.to_vec()]),
        |setting, (name, content)| setting.with_file(name, content.as_str().unwrap()),
    )
}

#[test]
fn no_chart_from_1_6_gives_a_denial_on_any_example() {
    let folder = upstream("charts");
    let mut judged = 0;
    for file in files_in(folder) {
        let (version, scope) = file
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .split_once('-')
            .unwrap();
        if version.split('.').nth(1).unwrap().parse::<u32>().unwrap() < 6 {
            continue;
        }
        // The chart makes the job's account in the watched namespaces, or with none in its own.
        let examples = examples(if scope == "cluster-wide" {
            "flink-operator"
        } else {
            "flink"
        });
        let mounted = format!("{STRICT}    configDir: operator\n");
        for config in [
            "",
            STRICT,
            &mounted,
            &format!("{mounted}    version: {version}\n"),
        ] {
            println!("{version}-{scope} with:\n{config}");
            installed(&read(&file), config)
                .check(&examples)
                .denials()
                .are(&[]);
        }
        judged += 1;
    }
    assert!(judged >= 5);
}

#[test]
fn an_old_chart_is_denied_for_what_its_release_needs() {
    let leases = (
        "deny rbac/leases",
        "leases.coordination.k8s.io in flink-operator",
    );
    let finalizers = "cannot update flinkdeployments.flink.apache.org/finalizers";
    let (denied, doubted) = (
        ("deny rbac/owner-references", finalizers),
        ("warn rbac/owner-references", "set `operators[].version`"),
    );
    let ingress = "spec: {ingress: {template: orders.example.org}}";
    for (release, version, changes, expected) in [
        ("1.5.0", "1.5.0", "", &[leases, denied][..]),
        ("1.5.0", "null", "", &[leases, doubted]),
        ("1.5.0", "null", ingress, &[leases, denied]),
        ("1.4.0", "1.4.0", "", &[leases]),
        ("1.4.0", "1.4.0", ingress, &[leases, denied]),
    ] {
        let chart = chart(&format!("{release}-watch-flink"));
        installed(&chart, &format!("{STRICT}    version: {version}"))
            .check(&[deployment(changes)])
            .are(expected);
    }
}
