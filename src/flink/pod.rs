//! The pods that Flink makes from a spec's templates, as far as admission cares about them.

use std::ptr;

use serde_json::{Value, json};

use super::{field, role::Role, size, spec::EffectiveSpec};
use crate::{
    json::Lenient,
    path::{FieldPath, Step},
};

pub const MAIN_CONTAINER: &str = "flink-main-container";
/// The label that tells Flink's pods, and its two values.
pub const TYPE_LABEL: &str = "type";
pub const NATIVE: &str = "flink-native-kubernetes";
pub const STANDALONE: &str = "flink-standalone-kubernetes";
pub const HOST_NETWORK: &str = "kubernetes.hostnetwork.enabled";
pub const CONFIG_VOLUME: &str = "flink-config-volume";

/// A role's pod, without the command, ports and environment that Flink adds.
pub struct Pod {
    pub role: Role,
    pub object: Value,
    /// How many there are, unless Flink starts them as jobs ask for them.
    pub replicas: Option<u64>,
    /// The image of Flink's container, unless Flink's default applies.
    pub image: Option<String>,
    /// For each container of the merged template that is in the pod, its position in that template.
    positions: Vec<usize>,
}

impl Pod {
    pub fn build(spec: &EffectiveSpec, role: Role) -> Self {
        let mut object = spec.merged_template(role, spec.merges_by_name());
        let positions = keep_last_main_container(&mut object);
        let image = image(spec, role, &object);
        *object.make("apiVersion") = "v1".into();
        *object.make("kind") = "Pod".into();
        complete_metadata(spec, role, object.make("metadata"));

        let pod = object.make("spec");
        if let Some((service_account, _)) = spec.service_account(role) {
            *pod.make("serviceAccountName") = service_account.into();
        }
        if !is_standalone_task_manager(spec, role) {
            pod.make_map().remove("hostNetwork");
            if spec.conf.is(&[HOST_NETWORK], "true") {
                *pod.make("hostNetwork") = true.into();
            }
        }
        let config_map = format!("flink-config-{}", spec.name);
        pod.make("volumes")
            .append(json!({"name": CONFIG_VOLUME, "configMap": {"name": config_map}}));
        let containers = pod.make("containers");
        if main_index(containers).is_none() {
            containers.append(json!({"name": MAIN_CONTAINER}));
        }
        if let Some(main) = main_index(containers).and_then(|index| containers.get_mut(index)) {
            *main.make("image") = image.as_deref().unwrap_or("apache/flink").into();
            complete_main_container(spec, role, main);
        }
        Self {
            role,
            object,
            replicas: replicas(spec, role),
            image,
            positions,
        }
    }

    pub fn main_container(&self) -> &Value {
        main_container(&self.object)
    }

    /// Every container and init container, with its path.
    pub fn containers(&self) -> impl Iterator<Item = (FieldPath, &Value)> {
        ["spec.initContainers", "spec.containers"]
            .into_iter()
            .flat_map(|list| {
                let items = self.object.at(list).items().iter().enumerate();
                items.map(move |(index, item)| (FieldPath::of(list).index(index), item))
            })
    }

    /// Where the user's manifest has a field of this pod.
    ///
    /// A field that is missing from something that the user wrote is placed within that. For
    /// anything else that no template has, the answer is the nearest field that one does have.
    pub fn origin(&self, spec: &EffectiveSpec, path: &FieldPath) -> FieldPath {
        if *path == FieldPath::of("spec.hostNetwork")
            && !is_standalone_task_manager(spec, self.role)
        {
            return spec.option_path(HOST_NETWORK);
        }
        let (common, own) = spec.templates(self.role);
        let in_common = self.follow(spec, path, common);
        let in_own = self.follow(spec, path, own);
        if !own.is_null() && in_own.depth >= in_common.depth {
            spec.path(field::pod_template(self.role)).join(in_own.steps)
        } else if !common.is_null() {
            spec.path(field::POD_TEMPLATE).join(in_common.steps)
        } else {
            spec.root()
        }
    }

    fn follow(&self, spec: &EffectiveSpec, path: &FieldPath, template: &Value) -> Trail {
        let mut steps = path.steps().to_vec();
        let (mut built, mut written, mut depth) = (&self.object, template, 0);
        for step in &mut steps {
            (built, written) = match step {
                Step::Key(key) => (&built[&**key], &written[&**key]),
                Step::Index(index) => {
                    let item = &built[*index];
                    if spec.merges_by_name() && !item.name().is_empty() {
                        let position = written
                            .items()
                            .iter()
                            .rposition(|own| own.name() == item.name());
                        *index = position.unwrap_or(usize::MAX);
                    } else if ptr::eq(built, self.object.at("spec.containers")) {
                        *index = self.positions.get(*index).copied().unwrap_or(usize::MAX);
                    }
                    (item, &written[*index])
                }
            };
            depth += usize::from(!written.is_null());
        }
        let leaves_the_template = steps[depth..]
            .iter()
            .any(|step| matches!(step, Step::Index(_)));
        if leaves_the_template {
            steps.truncate(depth);
        }
        Trail { depth, steps }
    }
}

/// A pod's path within one template.
struct Trail {
    /// How many of the steps the template has.
    depth: usize,
    /// The steps, with the template's own indices.
    steps: Vec<Step>,
}

/// Standalone TaskManagers are built by the operator's own code, which keeps the template's
/// `hostNetwork`, and ignores the option for it and the template's image.
fn is_standalone_task_manager(spec: &EffectiveSpec, role: Role) -> bool {
    !spec.is_native() && role == Role::TaskManager
}

/// Merging by position can give two main containers, and Flink keeps the last. Returns the
/// positions of those kept.
fn keep_last_main_container(template: &mut Value) -> Vec<usize> {
    let Some(containers) = template
        .pointer_mut("/spec/containers")
        .and_then(Value::as_array_mut)
    else {
        return Vec::new();
    };
    let last = containers
        .iter()
        .rposition(|container| container.name() == MAIN_CONTAINER);
    let all = std::mem::take(containers).into_iter().enumerate();
    let kept = all.filter(|(position, container)| {
        container.name() != MAIN_CONTAINER || Some(*position) == last
    });
    let positions;
    (positions, *containers) = kept.unzip();
    positions
}

fn image(spec: &EffectiveSpec, role: Role, template: &Value) -> Option<String> {
    let own = spec
        .string(field::IMAGE)
        .filter(|image| !image.trim().is_empty());
    let configured = spec.conf.value(&[
        "kubernetes.container.image.ref",
        "kubernetes.container.image",
    ]);
    let in_template = if is_standalone_task_manager(spec, role) {
        None
    } else {
        main_container(template)["image"].as_str()
    };
    own.or(configured).or(in_template).map(Into::into)
}

fn replicas(spec: &EffectiveSpec, role: Role) -> Option<u64> {
    let stated = spec.get(field::replicas(role)).as_u64();
    if role == Role::JobManager {
        return stated.or(Some(1));
    }
    if !spec.has_job() {
        return if spec.is_native() {
            None
        } else {
            stated.or(Some(1))
        };
    }
    let slots = spec
        .conf
        .value(&["taskmanager.numberOfTaskSlots"])
        .map_or(Some(1), |slots| slots.parse().ok());
    stated.or_else(|| {
        Some(
            spec.get(field::PARALLELISM)
                .as_u64()?
                .div_ceil(slots.filter(|slots| *slots > 0)?),
        )
    })
}

fn complete_metadata(spec: &EffectiveSpec, role: Role, metadata: &mut Value) {
    let component = role.choose("jobmanager", "taskmanager");
    *metadata.make("name") = format!("{}-{component}", spec.name).into();
    *metadata.make("namespace") = spec.namespace.into();
    let pod_type = if spec.is_native() { NATIVE } else { STANDALONE };
    let labels = metadata.make("labels").make_map();
    for (label, value) in [
        (TYPE_LABEL, pod_type),
        ("component", component),
        ("app", spec.name),
    ] {
        labels.insert(label.into(), value.into());
    }
}

fn complete_main_container(spec: &EffectiveSpec, role: Role, main: &mut Value) {
    let conf_dir = spec
        .conf
        .value(&["kubernetes.flink.conf.dir"])
        .unwrap_or("/opt/flink/conf");
    main.make("volumeMounts")
        .append(json!({"name": CONFIG_VOLUME, "mountPath": conf_dir}));
    if let Some(resources) = spec.resources(role) {
        // Each of the two falls back to the other, and then takes its own values.
        for (bound, other) in [("requests", "limits"), ("limits", "requests")] {
            let fallbacks = resources[other]
                .entries()
                .filter(|(name, _)| matches!(*name, "cpu" | "memory"));
            for (name, amount) in fallbacks.chain(resources[bound].entries()) {
                main.make("resources")
                    .make(bound)
                    .make_map()
                    .insert(name.into(), amount.clone());
            }
        }
        return;
    }
    let memory = spec
        .get(field::memory(role))
        .text()
        .and_then(|text| size::resource_memory(&text));
    let amounts = [
        ("cpu", spec.get(field::cpu(role)).text()),
        (
            "memory",
            memory.map(|bytes| format!("{}Mi", bytes / size::MIB).into()),
        ),
        (
            "ephemeral-storage",
            spec.get(field::ephemeral_storage(role)).text(),
        ),
    ];
    for (name, amount) in amounts {
        let Some(amount) = amount else { continue };
        *main.make("resources.requests").make(name) = (*amount).into();
        *main.make("resources.limits").make(name) = amount.into();
    }
}

/// Flink's container in a pod or a template; null if there is none.
fn main_container(pod: &Value) -> &Value {
    let containers = pod.at("spec.containers");
    main_index(containers).map_or(&Value::Null, |index| &containers[index])
}

fn main_index(containers: &Value) -> Option<usize> {
    containers
        .items()
        .iter()
        .position(|container| container.name() == MAIN_CONTAINER)
}
