//! Fills in what the restricted profile needs and a container leaves unset.

use json_patch::jsonptr::Pointer;
use serde::{Serialize, Serializer};

use super::{
    SPEC, Settings,
    pod::{Container, PodSpec, SecurityContext},
    request::Request,
    target::Target,
};
use crate::{cluster::Namespace, json::Patch, pod_security::Level};

pub struct Profile<'a> {
    spec: &'a PodSpec<'a>,
    restricted: bool,
    harden: bool,
    /// The user for a container that has none. OpenShift assigns its own, and refuses any other.
    user: Option<i64>,
}

/// Fields to add to a security context.
#[derive(Default)]
pub struct Fields(Vec<(&'static str, Field)>);

#[derive(Serialize)]
#[serde(untagged)]
enum Field {
    Flag(bool),
    Id(i64),
    Capabilities { drop: [&'static str; 1] },
    Seccomp { r#type: &'static str },
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Fields {
    fn add_if(&mut self, wanted: bool, name: &'static str, value: Field) {
        if wanted {
            self.0.push((name, value));
        }
    }
}

impl<'a> Profile<'a> {
    pub fn new(spec: &'a PodSpec, namespace: Namespace, request: &Request, settings: &Settings) -> Self {
        Self {
            spec,
            restricted: request.harden || namespace.policy.level == Level::Restricted,
            harden: request.harden,
            user: (!namespace.openshift).then(|| settings.user()),
        }
    }

    /// Whether one of Flink's containers will be unable to write to its image's folders.
    pub fn confines(&self, container: &Container) -> bool {
        let read_only = container.security_context.as_ref().and_then(|own| own.read_only_root_filesystem);
        let foreign = |owner| self.user_of(container).is_some_and(|user| user != 0 && user != owner);
        read_only.unwrap_or(self.harden) || self.user.is_none_or(foreign)
    }

    pub fn fill(&self, targets: &[Target], patch: &mut Patch) {
        for (index, container) in self.spec.containers.iter().enumerate() {
            let is_flink = targets.iter().any(|target| target.index == index);
            self.fill_container("containers", index, container, is_flink, patch);
        }
        for (index, container) in self.spec.init_containers.iter().enumerate() {
            self.fill_container("initContainers", index, container, false, patch);
        }
    }

    /// The whole security context of our init containers, which write files for `target`.
    pub fn for_init_containers(&self, target: &Container) -> Fields {
        let mut fields = Self::missing(&SecurityContext::default(), &SecurityContext::default());
        // A profile that the pod names may be the only one that the cluster's policy allows.
        fields.0.retain(|(name, _)| {
            *name != "seccompProfile" || self.spec.security_context.seccomp_profile.is_none()
        });
        fields.0.push(("readOnlyRootFilesystem", Field::Flag(true)));
        if let Some(fallback) = self.user {
            let user = self.user_of(target).filter(|user| *user != 0).unwrap_or(fallback);
            let group = target.security_context.as_ref().and_then(|own| own.run_as_group);
            let group = group.or(self.spec.security_context.run_as_group).unwrap_or(user);
            fields.0.extend([("runAsUser", Field::Id(user)), ("runAsGroup", Field::Id(group))]);
        }
        fields
    }

    fn fill_container(
        &self,
        list: &str,
        index: usize,
        container: &Container,
        is_flink: bool,
        patch: &mut Patch,
    ) {
        let (pod, unset) = (&self.spec.security_context, SecurityContext::default());
        let own = container.security_context.as_ref().unwrap_or(&unset);
        let non_root = own.run_as_non_root.or(pod.run_as_non_root);
        let lacks_only_a_user = is_flink && non_root == Some(true) && self.confines(container);
        if !self.restricted && !lacks_only_a_user {
            return;
        }
        let mut fields = if self.restricted { Self::missing(own, pod) } else { Fields::default() };
        fields.add_if(
            self.harden && is_flink && own.read_only_root_filesystem.is_none(),
            "readOnlyRootFilesystem",
            Field::Flag(true),
        );
        // The kubelet enforces runAsNonRoot only with a numeric user, which Flink's images lack. A sidecar
        // whose owner set runAsNonRoot relies on its image's user, and another might break it.
        let needs_user = if is_flink { non_root != Some(false) } else { non_root.is_none() };
        if let Some(user) = self.user.filter(|_| needs_user && self.user_of(container).is_none()) {
            fields.0.push(("runAsUser", Field::Id(user)));
            fields.add_if(own.run_as_group.or(pod.run_as_group).is_none(), "runAsGroup", Field::Id(user));
        }
        let place = SPEC.with_trailing_token(list).with_trailing_token(index);
        match &container.security_context {
            None => patch.add(&place, "securityContext", fields),
            Some(own) => self.complete(&place.with_trailing_token("securityContext"), own, &fields, patch),
        }
    }

    fn complete(&self, place: &Pointer, own: &SecurityContext, fields: &Fields, patch: &mut Patch) {
        for (name, value) in &fields.0 {
            patch.add(place, name, value);
        }
        if let Some(capabilities) = &own.capabilities
            && self.restricted
            && !capabilities.drop.iter().any(|name| &**name == "ALL")
        {
            patch.append(
                &place.with_trailing_token("capabilities"),
                "drop",
                capabilities.drop.len(),
                &["ALL"],
            );
        }
    }

    /// The restricted profile's fields that are unset, less those that would contradict what is set.
    fn missing(own: &SecurityContext, pod: &SecurityContext) -> Fields {
        let mut added = own.capabilities.iter().flat_map(|capabilities| &capabilities.add);
        let escalates = own.privileged == Some(true) || added.any(|name| name.ends_with("SYS_ADMIN"));
        let is_root = own.run_as_user.or(pod.run_as_user) == Some(0);
        let mut fields = Fields(Vec::with_capacity(8));
        fields.add_if(
            own.allow_privilege_escalation.is_none() && !escalates,
            "allowPrivilegeEscalation",
            Field::Flag(false),
        );
        fields.add_if(own.capabilities.is_none(), "capabilities", Field::Capabilities { drop: ["ALL"] });
        fields.add_if(
            own.run_as_non_root.or(pod.run_as_non_root).is_none() && !is_root,
            "runAsNonRoot",
            Field::Flag(true),
        );
        let seccomp = Field::Seccomp { r#type: "RuntimeDefault" };
        fields.add_if(own.seccomp_profile.or(pod.seccomp_profile).is_none(), "seccompProfile", seccomp);
        fields
    }

    fn user_of(&self, container: &Container) -> Option<i64> {
        let own = container.security_context.as_ref().and_then(|own| own.run_as_user);
        own.or(self.spec.security_context.run_as_user)
    }
}
