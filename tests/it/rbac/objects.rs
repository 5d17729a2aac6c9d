//! Accounts, roles and resources, in few words.

use serde_json::{Value, json};

use crate::support::{changed, deployment};

pub const OPERATOR: &str = "flink-operator/flink-operator";

pub const HA: &str = "spec: {flinkConfiguration: {high-availability.type: kubernetes, high-availability.storageDir: 'hdfs:///ha'}}";
pub const NODE_PORT: &str =
    "spec: {flinkConfiguration: {kubernetes.rest-service.exposed.type: NodePort}}";

/// Objects as one YAML stream.
pub fn stream(objects: &[Value]) -> String {
    objects
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join("\n---\n")
}

/// The ServiceAccount `namespace/name` with a Role in its namespace.
pub fn account(account: &str, rules: &[&str]) -> Vec<Value> {
    let (namespace, name) = account.split_once('/').unwrap();
    let metadata = json!({"name": name, "namespace": namespace});
    let object = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    [vec![object], grant(account, Some(namespace), rules)].concat()
}

/// A role and its binding, in a namespace or in the cluster's scope.
/// A rule is `VERBS RESOURCES [NAMES]`, each separated by commas, and holds in every API group.
pub fn grant(account: &str, scope: Option<&str>, rules: &[&str]) -> Vec<Value> {
    let (namespace, name) = account.split_once('/').unwrap();
    let rules = rules.iter().map(|rule| {
        let lists: Vec<Vec<_>> = rule.split(' ').map(|list| list.split(',').collect()).collect();
        json!({"apiGroups": ["*"], "verbs": lists[0], "resources": lists[1], "resourceNames": lists.get(2)})
    });
    let (kind, role) = (
        if scope.is_some() {
            "Role"
        } else {
            "ClusterRole"
        },
        format!("{namespace}.{name}"),
    );
    let (version, metadata) = (
        "rbac.authorization.k8s.io/v1",
        json!({"name": role, "namespace": scope}),
    );
    vec![
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules.collect::<Vec<_>>()}),
        json!({
            "apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }),
    ]
}

/// The operator's account, which in the whole cluster may do anything to all that it uses but
/// `missing`.
pub fn operator_without(missing: &[&str]) -> Vec<Value> {
    let resources = [
        "pods",
        "services",
        "events",
        "configmaps",
        "secrets",
        "nodes",
        "leases",
        "ingresses",
    ];
    let with_subresources = [
        "deployments",
        "flinkdeployments",
        "flinksessionjobs",
        "flinkstatesnapshots",
        "flinkbluegreendeployments",
    ]
    .into_iter()
    .flat_map(|resource| {
        ["", "/status", "/finalizers", "/scale"].map(|part| [resource, part].concat())
    });
    let all = resources
        .map(String::from)
        .into_iter()
        .chain(with_subresources);
    let kept: Vec<_> = all
        .filter(|resource| !missing.contains(&resource.as_str()))
        .collect();
    [
        account(OPERATOR, &[]),
        grant(OPERATOR, None, &[&format!("* {}", kept.join(","))]),
    ]
    .concat()
}

/// The objects of a rendered operator chart, such as `1.6.0-watch-flink`.
#[cfg(feature = "lab")]
pub fn chart(name: &str) -> Vec<Value> {
    harness::read(harness::upstream(&format!("charts/{name}.yaml")))
}

fn resource(kind: &str, name: &str, spec: &Value) -> Value {
    let metadata = json!({"name": name, "namespace": "flink"});
    json!({"apiVersion": "flink.apache.org/v1beta1", "kind": kind, "metadata": metadata, "spec": spec})
}

/// A job on the session cluster `orders`.
pub fn session_job() -> Value {
    let job = json!({"jarURI": "https://example.org/report.jar", "parallelism": 1, "upgradeMode": "stateless"});
    resource(
        "FlinkSessionJob",
        "report",
        &json!({"deploymentName": "orders", "job": job}),
    )
}

/// A checkpoint of `orders`.
pub fn snapshot() -> Value {
    let spec =
        json!({"checkpoint": {}, "jobReference": {"kind": "FlinkDeployment", "name": "orders"}});
    resource("FlinkStateSnapshot", "nightly", &spec)
}

/// `orders` with these changes, as a blue-green deployment.
pub fn blue_green(changes: &str) -> Value {
    resource(
        "FlinkBlueGreenDeployment",
        "orders",
        &json!({"template": {"spec": deployment(changes)["spec"]}}),
    )
}

/// `orders` with all that makes a native deployment need more.
pub fn demanding() -> Value {
    let more = "
        spec:
          ingress: {template: '{{name}}.example.org'}
          flinkConfiguration:
            kubernetes.hostnetwork.enabled: 'true'
            job.autoscaler.enabled: 'true'
            security.kerberos.login.keytab: /etc/keytab
            security.kerberos.login.principal: etl";
    changed(changed(deployment(HA), NODE_PORT), more)
}
