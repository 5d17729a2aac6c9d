//! A resource as one operator reads it: its spec, with the configuration and the templates merged.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Configuration, Defaults, FlinkVersion, Kind, Releases, Role,
    configuration::flatten,
    merge::{self, merge},
};
use crate::{json::Lenient, path::FieldPath};

/// A resource as it was written.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
    pub name: &'a str,
    pub spec: &'a Value,
}

pub struct Resource<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
    pub name: &'a str,
    /// For a blue-green deployment, the spec of the deployments that it makes.
    pub spec: &'a Value,
    /// For a session job, that of its cluster.
    pub version: Option<FlinkVersion>,
    pub conf: Configuration<'a>,
    /// The operator's defaults, if they are known.
    pub defaults: Option<&'a Defaults>,
    pub releases: Releases,
    templates: [Cow<'a, Value>; 2],
}

impl<'a> Written<'a> {
    /// The spec that describes the job or cluster.
    pub fn inner_spec(self) -> &'a Value {
        if self.kind == Kind::BlueGreen { self.spec.at("template.spec") } else { self.spec }
    }

    pub fn is_suspended(self) -> bool {
        self.inner_spec().at("job.state") == "suspended"
    }

    /// The resource that a session job runs on, or that a snapshot is taken of.
    pub fn target(self) -> Option<(Kind, &'a str)> {
        match self.kind {
            Kind::SessionJob => Some((Kind::Deployment, self.spec["deploymentName"].as_str()?)),
            Kind::Snapshot => {
                let kind = Kind::named(self.spec.at("jobReference.kind").as_str()?)?;
                let name = self.spec.at("jobReference.name").as_str()?;
                matches!(kind, Kind::Deployment | Kind::SessionJob).then_some((kind, name))
            }
            Kind::Deployment | Kind::BlueGreen => None,
        }
    }
}

impl<'a> Resource<'a> {
    /// `target` is the spec of the resource's target, if that was found.
    pub fn new(
        written: Written<'a>,
        target: Option<&'a Value>,
        defaults: Option<&'a Defaults>,
        releases: Releases,
    ) -> Self {
        let Written { kind, namespace, name, .. } = written;
        let spec = written.inner_spec();
        let cluster = target.filter(|_| kind == Kind::SessionJob).unwrap_or(&Value::Null);
        let version =
            [spec, cluster].iter().find_map(|spec| FlinkVersion::parse(spec["flinkVersion"].as_str()?));
        let conf = Configuration {
            own: flatten(&spec["flinkConfiguration"]),
            cluster: flatten(&cluster["flinkConfiguration"]),
            defaults: defaults
                .map(|defaults| defaults.layers(namespace, version, releases))
                .unwrap_or_default(),
        };
        let mut resource = Self {
            kind,
            namespace,
            name,
            spec,
            version,
            conf,
            defaults,
            releases,
            templates: <_>::default(),
        };
        resource.templates = Role::BOTH.map(|role| resource.merge_templates(role, resource.merges_by_name()));
        resource
    }

    /// The path of fields within `self.spec`.
    pub fn path(&self, fields: &'static str) -> FieldPath {
        FieldPath::of(if self.kind == Kind::BlueGreen { "spec.template.spec" } else { "spec" }).field(fields)
    }

    pub fn option_path(&self, key: &str) -> FieldPath {
        self.path("flinkConfiguration").key(key)
    }

    pub fn job(&self) -> Option<&'a Value> {
        self.spec.get("job").filter(|job| job.is_object())
    }

    pub fn is_native(&self) -> bool {
        self.spec["mode"] != "standalone"
    }

    /// The ServiceAccount of a role's pods, and where it is named. A template's never counts.
    pub fn account(&self, role: Role) -> Option<(&str, FieldPath)> {
        let key =
            role.choose("kubernetes.jobmanager.service-account", "kubernetes.taskmanager.service-account");
        let (name, path) = match self.conf.get(key) {
            Some(name) => (name, self.option_path(key)),
            None => (self.spec["serviceAccount"].as_str()?, self.path("serviceAccount")),
        };
        Some((if name.is_empty() { "default" } else { name }, path))
    }

    /// A role's template merged over the common one; null if there is neither.
    pub fn template(&self, role: Role) -> &Value {
        role.choose(&self.templates[0], &self.templates[1])
    }

    /// The common template and the role's own.
    pub fn sources(&self, role: Role) -> (&'a Value, &'a Value) {
        (&self.spec["podTemplate"], &self.spec[role.field()]["podTemplate"])
    }

    /// Both roles, or only the first if neither has a template of its own to tell their pods apart.
    pub fn distinct_roles(&self) -> &'static [Role] {
        let differ = Role::BOTH.iter().any(|role| !self.sources(*role).1.is_null());
        if differ { &Role::BOTH } else { &[Role::JobManager] }
    }

    pub fn merges_by_name(&self) -> bool {
        self.releases.last >= 5 && self.conf.is(&[merge::BY_NAME], "true")
    }

    /// Whether defaults that are not known could give the role another template.
    pub fn merge_is_in_doubt(&self, role: Role) -> bool {
        self.defaults.is_none()
            && self.conf.get(merge::BY_NAME).is_none()
            && *self.merge_templates(role, true) != *self.template(role)
    }

    /// Whether pods come from a template file in the operator's image, which `spec.podTemplate` would displace.
    pub fn uses_template_file(&self) -> bool {
        const FILES: &[&str] = &[
            "kubernetes.pod-template-file",
            "kubernetes.pod-template-file.default",
            "kubernetes.pod-template-file.jobmanager",
            "kubernetes.pod-template-file.taskmanager",
        ];
        self.conf.value(FILES).is_some() && Role::BOTH.iter().any(|role| self.template(*role).is_null())
    }

    fn merge_templates(&self, role: Role, by_name: bool) -> Cow<'a, Value> {
        match self.sources(role) {
            (only, Value::Null) | (Value::Null, only) => Cow::Borrowed(only),
            (common, own) => {
                let mut merged = common.clone();
                merge(&mut merged, own, by_name);
                Cow::Owned(merged)
            }
        }
    }
}
