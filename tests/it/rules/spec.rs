//! Identity, sizes and memory.

use super::{OLD_FLINK, Setting, stock};
use crate::support::deployment;

#[test]
fn a_name_is_a_short_dns_label() {
    let named = |name: &str| deployment(&format!("metadata: {{name: '{name}'}}"));
    stock().judge(&named(&"a".repeat(45)), &[]);
    stock().judge(
        &named(&"a".repeat(46)),
        &["deny spec/name metadata.name | 46 characters"],
    );
    for name in ["1st", "a.b", "Orders"] {
        stock().judge(
            &named(name),
            &["deny spec/name metadata.name | not a DNS label"],
        );
    }
    stock().judge(
        &deployment("metadata: {name: null, generateName: orders-}"),
        &[],
    );
}

#[test]
fn an_account_is_named_validly() {
    stock().spec("serviceAccount: ''", &[]);
    stock().spec(
        "serviceAccount: 'a; rm'",
        &["deny spec/service-account spec.serviceAccount | `a; rm`"],
    );
}

#[test]
fn an_old_flink_is_denied_only_by_an_operator_that_refuses_it() {
    let old = "flinkVersion: v1_14, image: custom";
    Setting::release("1.6").spec(old, &[]);
    Setting::release("1.7").spec(
        old,
        &["deny spec/flink-version spec.flinkVersion | refuse Flink 1.14"],
    );
    stock().spec(
        old,
        &["warn spec/flink-version spec.flinkVersion | `operators[].version`"],
    );
    stock().spec(
        "flinkVersion: '1.20'",
        &["deny spec/flink-version spec.flinkVersion | Write `v1_20`"],
    );
}

#[test]
fn only_an_official_images_tag_is_compared() {
    stock().spec(
        "image: 'flink:2.1.1'",
        &["warn spec/image-version spec.flinkVersion | v1_20 | v2_1"],
    );
    stock().spec("image: 'example.org/orders:2.1.1'", &[]);
}

#[test]
fn a_pull_policy_is_one_of_three() {
    stock().spec("imagePullPolicy: Never", &[]);
    stock().spec(
        "imagePullPolicy: always",
        &["deny spec/image-pull-policy spec.imagePullPolicy | `always`"],
    );
}

#[test]
fn an_ingress_gives_a_url() {
    for template in [
        "/{{namespace}}/{{name}}(/|$)(.*)",
        "https://{{name}}.example.org:8443/a:b",
        "[::1]:80",
    ] {
        stock().spec(&format!("ingress: {{template: '{template}'}}"), &[]);
    }
    stock().spec(
        "ingress: {className: nginx}",
        &["deny spec/ingress spec.ingress.template | no template"],
    );
    stock().spec(
        "ingress: {template: 'example.org:port'}",
        &["deny spec/ingress spec.ingress.template | no URL"],
    );
}

#[test]
fn replicas_and_parallelism_start_at_one() {
    stock().spec(
        "jobManager: {replicas: 0}",
        &["deny size/replicas spec.jobManager.replicas | 0 replicas"],
    );
    stock().spec(
        "taskManager: {replicas: -1}",
        &["deny size/replicas spec.taskManager.replicas | -1 replicas"],
    );
    stock().spec(
        "job: {parallelism: null}",
        &["deny size/replicas spec.job.parallelism | unset or below 1"],
    );
    stock().spec("job: {parallelism: null}, taskManager: {replicas: 1}", &[]);
}

#[test]
fn ephemeral_storage_is_a_quantity() {
    stock().spec("jobManager: {resource: {ephemeralStorage: 1.5Gi}}", &[]);
    stock().spec(
        "jobManager: {resource: {ephemeralStorage: 2GB}}",
        &["deny size/ephemeral-storage spec.jobManager.resource.ephemeralStorage | `2GB`"],
    );
}

#[test]
fn memory_is_given_in_a_notation_that_the_operator_reads() {
    let memory = |size: &str| format!("taskManager: {{resource: {{memory: {size}}}}}");
    let head = |severity: &str, words: &str| {
        format!("{severity} memory/size spec.taskManager.resource.memory | {words}")
    };
    stock().spec(&memory("2Gi"), &[]);
    Setting::release("1.6").spec(
        &format!("{OLD_FLINK}, {}", memory("2Gi")),
        &[&head("deny", "`2Gi`")],
    );
    stock().spec(&memory("lots"), &[&head("deny", "`lots`")]);
    stock().spec(&memory("1.5Gi"), &[&head("deny", "`1536m`")]);
    stock().spec(&memory("null"), &[&head("deny", "no memory size")]);
    Setting::unknown().spec(&memory("null"), &[&head("warn", "operator's defaults")]);
    stock().spec(
        &format!(
            "{}, flinkConfiguration: {{taskmanager.memory.process.size: 2g}}",
            memory("null")
        ),
        &[],
    );
}

#[test]
fn memory_that_does_not_fit_shows_the_sum_and_the_least_size() {
    let small = "taskManager: {resource: {memory: 768m}}";
    stock().spec(
        small,
        &["deny memory/fit spec.taskManager.resource.memory | leaves 320m | = 448m | Write `1536m`"],
    );
    Setting::unknown().spec(
        small,
        &["warn memory/fit spec.taskManager.resource.memory | operator's defaults"],
    );
    stock().spec(
        "taskManager: {resource: {memory: 982m}}, jobManager: {resource: {memory: 577m}}",
        &[
            "warn memory/small-heap spec.jobManager.resource.memory | 1m of heap | Write `1024m`",
            "warn memory/small-heap spec.taskManager.resource.memory | of task heap | Write `1536m`",
        ],
    );
    stock().spec(
        "taskManager: {resource: {memory: 1024m}}, jobManager: {resource: {memory: 1024m}}",
        &[],
    );
    stock().spec(
        "jobManager: {resource: {memory: 576m}}",
        &["deny memory/fit spec.jobManager.resource.memory | Write `1024m`"],
    );
    stock().options(
        "taskmanager.memory.task.heap.size: 1800m",
        &["deny memory/fit spec.flinkConfiguration[taskmanager.memory.task.heap.size] | make the process's size `4352m`"],
    );
    stock().options(
        "taskmanager.memory.managed.size: 1.5g",
        &["deny memory/fit spec.flinkConfiguration[taskmanager.memory.managed.size] | cannot read"],
    );
}

#[test]
fn old_operators_want_a_job_to_start_running() {
    Setting::release("1.6").spec(
        &format!("{OLD_FLINK}, job: {{state: suspended}}"),
        &["deny job/initial-state spec.job.state | starts out suspended"],
    );
    stock().spec("job: {state: suspended}", &[]);
}

#[test]
fn a_remote_jar_needs_flink_1_19() {
    let remote = |rest: &str| format!("job: {{jarURI: 'https://example.org/a.jar'}}, {rest}");
    stock().spec(
        &remote("flinkVersion: v1_18, image: 'flink:1.18'"),
        &["deny job/remote-jar spec.job.jarURI | `local://`"],
    );
    stock().spec(
        &remote("flinkVersion: v1_18, image: vendor/flink"),
        &["warn job/remote-jar spec.job.jarURI | not an official one"],
    );
    stock().spec(
        &remote("flinkVersion: v1_18, image: 'flink:1.18', mode: standalone"),
        &[],
    );
    stock().spec(&remote("flinkVersion: v1_19, image: 'flink:1.19'"), &[]);
}
