//! The pods that Flink makes from a resource's templates, as far as admission cares about them.

use serde_json::{Value, json};

use super::{Resource, Role, size};
use crate::{
    json::Lenient,
    keys,
    path::{FieldPath, Step},
};

pub const MAIN_CONTAINER: &str = "flink-main-container";
pub const NATIVE: &str = "flink-native-kubernetes";
pub const STANDALONE: &str = "flink-standalone-kubernetes";
const CONFIG_VOLUME: &str = "flink-config-volume";

impl Resource<'_> {
    /// The role's pod, without the command, ports and environment that Flink adds.
    pub fn pod(&self, role: Role) -> Value {
        let component = role.choose("jobmanager", "taskmanager");
        let mut pod = self.template(role).clone();
        *pod.make("apiVersion") = "v1".into();
        *pod.make("kind") = "Pod".into();
        *pod.make("metadata.name") = format!("{}-{component}", self.name).into();
        *pod.make("metadata.namespace") = self.namespace.into();
        let pod_type = if self.is_native() { NATIVE } else { STANDALONE };
        for (label, value) in [(keys::FLINK_POD_TYPE, pod_type), ("component", component), ("app", self.name)]
        {
            *pod.make("metadata.labels").make(label) = value.into();
        }

        let spec = pod.make("spec");
        if let Some((account, _)) = self.account(role) {
            *spec.make("serviceAccountName") = account.into();
        }
        if self.has_host_network() {
            *spec.make("hostNetwork") = true.into();
        }
        let config_map = format!("flink-config-{}", self.name);
        spec.make("volumes").append(json!({"name": CONFIG_VOLUME, "configMap": {"name": config_map}}));
        let containers = spec.make("containers");
        if main_index(containers).is_none() {
            containers.append(json!({"name": MAIN_CONTAINER}));
        }
        if let Some(main) = main_index(containers).and_then(|index| containers.get_mut(index)) {
            self.complete_main_container(role, main);
        }
        pod
    }

    fn complete_main_container(&self, role: Role, main: &mut Value) {
        *main.make("image") = self.image(role).unwrap_or("apache/flink").into();
        let conf_dir = self.conf.value(&["kubernetes.flink.conf.dir"]).unwrap_or("/opt/flink/conf");
        main.make("volumeMounts").append(json!({"name": CONFIG_VOLUME, "mountPath": conf_dir}));
        let resource = &self.spec[role.field()]["resource"];
        let memory = resource["memory"].text().and_then(|text| size::resource_memory(&text));
        let amounts = [
            ("cpu", resource["cpu"].text().map(String::from)),
            ("memory", memory.map(|b| format!("{}Mi", b >> 20))),
            ("ephemeral-storage", resource["ephemeralStorage"].text().map(String::from)),
        ];
        for (name, amount) in amounts.into_iter().filter_map(|(name, amount)| Some((name, amount?))) {
            *main.make("resources.requests").make(name) = amount.as_str().into();
            *main.make("resources.limits").make(name) = amount.into();
        }
    }

    pub fn has_host_network(&self) -> bool {
        self.conf.is(&["kubernetes.hostnetwork.enabled"], "true")
    }

    /// The image of a role's Flink container, unless Flink's default applies.
    pub fn image(&self, role: Role) -> Option<&str> {
        let in_template = || main_container(self.template(role))["image"].as_str();
        let own = self.spec["image"].as_str().filter(|image| !image.trim().is_empty());
        let configured =
            || self.conf.value(&["kubernetes.container.image.ref", "kubernetes.container.image"]);
        own.or_else(configured).or_else(in_template)
    }

    /// Where a field of a role's pod was written, or would best be.
    pub fn source_of(&self, role: Role, path: &FieldPath) -> FieldPath {
        let (common, own) = self.sources(role);
        let (in_common, common_steps) = self.follow(role, path, common);
        let (in_own, own_steps) = self.follow(role, path, own);
        if !own.is_null() && in_own >= in_common {
            self.path(role.field()).field("podTemplate").join(own_steps)
        } else {
            self.path("podTemplate").join(common_steps)
        }
    }

    /// How far `path` leads into `source`, and its steps with that template's own indices.
    fn follow(&self, role: Role, path: &FieldPath, source: &Value) -> (usize, Vec<Step>) {
        let mut steps = path.steps().to_vec();
        let (mut merged, mut source, mut depth) = (self.template(role), source, 0);
        for step in &mut steps {
            (merged, source) = match step {
                Step::Key(key) => (&merged[&**key], &source[&**key]),
                Step::Index(index) => {
                    let item = &merged[*index];
                    if self.merges_by_name() && !item.name().is_empty() {
                        let Some(own) = source.items().iter().position(|own| own.name() == item.name())
                        else {
                            break;
                        };
                        *index = own;
                    }
                    (item, &source[*index])
                }
            };
            depth += usize::from(!source.is_null());
        }
        (depth, steps)
    }
}

/// Flink's container in a template; null if there is none.
pub fn main_container(template: &Value) -> &Value {
    let containers = template.at("spec.containers");
    main_index(containers).map_or(&Value::Null, |index| &containers[index])
}

fn main_index(containers: &Value) -> Option<usize> {
    containers.items().iter().position(|container| container.name() == MAIN_CONTAINER)
}

/// Every container and init container of a pod or template, with its path.
pub fn containers(pod: &Value) -> impl Iterator<Item = (FieldPath, &Value)> {
    ["spec.initContainers", "spec.containers"].into_iter().flat_map(move |list| {
        pod.at(list)
            .items()
            .iter()
            .enumerate()
            .map(move |(index, item)| (FieldPath::of(list).index(index), item))
    })
}
