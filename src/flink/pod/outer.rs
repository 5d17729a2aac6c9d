//! What Flink sets outside its container: the metadata, the ServiceAccount, the network, and where
//! the pod may run.

use serde_json::{Map, Value};

use super::{
    HOST_NETWORK, NATIVE, STANDALONE, TYPE_LABEL,
    draft::{Draft, Place, Source, object},
    options::{Entries, Options},
    overwritten::What,
};
use crate::flink::{Role, field, size::java_trim, spec::service_account_option, value};

const LABELS: Place = Place::Metadata(&["labels"]);

pub fn complete(draft: &mut Draft, options: &Options) {
    metadata(draft, options);
    service_account(draft, options);
    if !options.is_standalone_task_manager() {
        network(draft, options);
    }
    if options.is_native_task_manager() {
        draft.set(Place::Spec(&["restartPolicy"]), "Never", Source::FLINK);
    }
    pull_secrets(draft, options);
    placement(draft, options);
}

/// The labels by which Flink finds a role's pods.
pub fn selector<'a>(options: &Options<'a>) -> [(&'static str, &'a str); 3] {
    let pod_type = if options.is_native {
        NATIVE
    } else {
        STANDALONE
    };
    [
        ("app", options.spec.name),
        (TYPE_LABEL, pod_type),
        ("component", component(options.role)),
    ]
}

fn component(role: Role) -> &'static str {
    role.choose("jobmanager", "taskmanager")
}

/// The labels that Flink gives a pod and its Deployment. Of two with one key the later wins.
pub fn own_labels<'a>(options: &Options<'a>, mut add: impl FnMut(&str, Value, Source<'a>)) {
    let selector = selector(options);
    for (key, value) in selector {
        add(key, value.into(), Source::FLINK);
    }
    // Here the option can break the Deployment's selector.
    let option_wins = !options.is_native && options.role == Role::JobManager;
    let option = options.role.choose(
        "kubernetes.jobmanager.labels.",
        "kubernetes.taskmanager.labels.",
    );
    for (key, (value, source)) in options.map(option) {
        if option_wins || selector.iter().all(|(own, _)| *own != key) {
            add(&key, value.into(), source);
        }
    }
}

fn metadata(draft: &mut Draft, options: &Options) {
    let (spec, role) = (options.spec, options.role);
    let name = [spec.name, component(role)].join("-");
    draft.set(Place::Metadata(&["name"]), name, Source::FLINK);
    draft.set(
        Place::Metadata(&["namespace"]),
        spec.namespace,
        Source::FLINK,
    );
    own_labels(options, |key, value, source| {
        let what = match source {
            Source::Flink { .. } => What::SelectorLabel,
            _ => What::Entry,
        };
        draft.insert(LABELS, key, value, source, what);
    });
    let annotations = Place::Metadata(&["annotations"]);
    for (key, (value, source)) in options.annotations() {
        draft.insert(annotations, &key, value.into(), source, What::Entry);
    }
}

fn service_account(draft: &mut Draft, options: &Options) {
    const NAME: Place = Place::Spec(&["serviceAccountName"]);
    const OLD_NAME: Place = Place::Spec(&["serviceAccount"]);
    let in_spec = || {
        let name = options.spec.string(field::SERVICE_ACCOUNT)?;
        Some((name, Source::Field(field::SERVICE_ACCOUNT)))
    };
    // The operator refuses a spec that names none, so a template's never counts.
    let (name, source) = options
        .text(&[service_account_option(options.role)])
        .or_else(in_spec)
        .unwrap_or(("", Source::FLINK));
    let name = if name.is_empty() { "default" } else { name };
    for place in [NAME, OLD_NAME] {
        draft.overwrite(place, name, source, What::ServiceAccount);
    }
}

fn network(draft: &mut Draft, options: &Options) {
    const ON_HOST: Place = Place::Spec(&["hostNetwork"]);
    const DNS_POLICY: Place = Place::Spec(&["dnsPolicy"]);
    let option = Source::Option(HOST_NETWORK);
    if options.is_on_host_network() {
        draft.overwrite(ON_HOST, true, option, What::HostNetwork);
        draft.overwrite(
            DNS_POLICY,
            "ClusterFirstWithHostNet",
            option,
            What::DnsPolicy,
        );
        return;
    }
    draft.overwrite(ON_HOST, false, option, What::HostNetwork);
    let policy = draft.get(DNS_POLICY);
    if policy.is_null() || policy.as_str().is_some_and(|text| text.trim().is_empty()) {
        draft.set(DNS_POLICY, "ClusterFirst", Source::FLINK);
    }
}

fn pull_secrets(draft: &mut Draft, options: &Options) {
    let (names, source) = options.list("kubernetes.container.image.pull-secrets");
    for name in names.iter().map(|name| java_trim(name)) {
        if !name.is_empty() {
            let reference = object([("name", name.into())]);
            draft.push(Place::Spec(&["imagePullSecrets"]), reference, source);
        }
    }
}

fn placement(draft: &mut Draft, options: &Options) {
    let (node_selector, tolerations) = options.role.choose(
        (
            "kubernetes.jobmanager.node-selector.",
            "kubernetes.jobmanager.tolerations",
        ),
        (
            "kubernetes.taskmanager.node-selector.",
            "kubernetes.taskmanager.tolerations",
        ),
    );
    for (key, (value, source)) in options.map(node_selector) {
        let place = Place::Spec(&["nodeSelector"]);
        draft.insert(place, &key, value.into(), source, What::Entry);
    }
    let (tolerations, source) = options.list_of_maps(tolerations);
    for entries in tolerations {
        draft.push(Place::Spec(&["tolerations"]), toleration(entries), source);
    }
}

/// Flink takes the fields in any letter case, and ignores any other.
fn toleration(entries: Entries) -> Value {
    let fields = entries.into_iter().filter_map(|(key, text)| {
        let key = key.to_lowercase();
        match key.as_str() {
            "effect" | "key" | "operator" | "value" => Some((key, text.into())),
            "tolerationseconds" => Some(("tolerationSeconds".into(), value::long(&text)?.into())),
            _ => None,
        }
    });
    fields.collect::<Map<_, _>>().into()
}
