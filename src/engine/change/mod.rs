//! What a create or an update is about to do to a job, which decides what may be patched and what
//! may be denied.
//!
//! Any change to a pod template restarts the job. So our keys in it are worked out anew only when
//! the job is certain to be redeployed anyway, and otherwise stay as the running job has them.

mod compare;

use std::{borrow::Cow, sync::Arc};

use serde_json::Value;

use super::{
    carry::{self, Carried},
    finding::Finding,
    keys,
    nulls::without_nulls,
    ownership::{self, Replaced},
    resource::Resource,
};
use crate::{
    flink::{Kind, Releases, Role, diff, field, upgrade::History},
    json::{Additions, Patch, patch},
    kubernetes::Name,
};

/// Why a resource is looked at.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    Create,
    Update {
        stored: &'a Resource,
    },
    /// It is judged as it is, and nothing is patched.
    Observe,
}

impl<'a> Intent<'a> {
    fn stored(self) -> Option<&'a Resource> {
        match self {
            Self::Update { stored } => Some(stored),
            Self::Create | Self::Observe => None,
        }
    }
}

/// In rising order of disturbance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The spec is the stored one, nulls and our own keys aside.
    None,
    /// The job is suspended, asked for a snapshot, or being deleted.
    Control,
    /// The operator may apply it without a restart.
    InPlace,
    /// The job is certain to be deployed, or deployed again.
    Redeploy,
}

/// Which keys of ours the pod template gets.
pub enum Carrying {
    Unchanged(Carried),
    /// Those that are requested, and those that the pods turn out to need.
    Anew {
        requested: Carried,
        /// None for format 1.
        format: Option<String>,
        /// Keys that the user's manifest has too. They are listed as ours only while we want the
        /// same value.
        shared: Carried,
    },
}

pub struct Change<'a> {
    pub resource: &'a Resource,
    pub intent: Intent<'a>,
    pub effect: Effect,
    pub carrying: Carrying,
    /// The keys in the template that was sent which are ours to replace.
    pub ours: Carried,
    /// The spec that the operator last acted on.
    pub last_reconciled: Option<Arc<Value>>,
    /// For an update of a resource that the operator has deployed, what it recorded.
    pub history: Option<History<'a>>,
    /// Names the nulls that are removed.
    pub removed_nulls: Option<Finding>,
    /// For an update that is judged, the stored resource, which shows the faults that the job has
    /// lived with.
    pub before: Option<Box<Change<'a>>>,
    /// The spec without its nulls.
    clean: Cow<'a, Value>,
    /// The same without our keys, if it has any.
    users_part: Option<Value>,
    replaced: Replaced,
}

impl<'a> Change<'a> {
    /// `releases` are those that the resource's operator may be.
    pub fn new(resource: &'a Resource, intent: Intent<'a>, releases: Releases) -> Self {
        let last_reconciled = resource
            .last_reconciled_spec()
            .or_else(|| intent.stored()?.last_reconciled_spec());
        Self::after(last_reconciled.map(Arc::new), resource, intent, releases)
    }

    fn after(
        last_reconciled: Option<Arc<Value>>,
        resource: &'a Resource,
        intent: Intent<'a>,
        releases: Releases,
    ) -> Self {
        let stored = intent.stored();
        let history = stored
            .unwrap_or(resource)
            .metadata
            .annotations
            .get(keys::REPLACED);
        let replaced = Replaced::parse(history.unwrap_or_default());
        let requested = requested_by(resource);
        let mut ours = match intent {
            Intent::Observe => carry::listed(template(resource)),
            _ => ownership::ours(
                template(resource),
                stored.map_or(&Value::Null, template),
                &requested,
                &replaced,
            ),
        };

        let (effect, running) = match intent {
            Intent::Create => (Effect::Redeploy, ours.clone()),
            Intent::Observe => (Effect::InPlace, ours.clone()),
            Intent::Update { stored }
                if ends_canary(stored, resource) && last_reconciled.is_none() =>
            {
                (Effect::Redeploy, carry::listed(template(stored)))
            }
            Intent::Update { stored } => Update {
                resource,
                stored,
                ours: &ours,
                last_reconciled: last_reconciled.as_deref(),
                releases,
            }
            .classify(),
        };
        let carrying = if effect == Effect::Redeploy {
            let shared = ownership::take_shared(&mut ours, template(resource), &resource.metadata);
            Carrying::Anew {
                requested,
                format: carry::format_after(&running),
                shared,
            }
        } else {
            Carrying::Unchanged(running)
        };

        let nulls_to_keep = match intent {
            Intent::Observe => Some(&resource.spec),
            Intent::Update { stored } if effect != Effect::Redeploy => Some(&stored.spec),
            _ => None,
        };
        let (clean, removed_nulls) = without_nulls("spec", &resource.spec, nulls_to_keep);
        let users_part = (!ours.is_empty()).then(|| carry::without(&clean, &ours).into_owned());
        let mut change = Self {
            resource,
            intent,
            effect,
            carrying,
            ours,
            history: stored.and_then(|stored| {
                Some(History {
                    is_suspended: field::STATE.of(stored.kind.job_spec(&stored.spec))
                        == "suspended",
                    ..History::of(&stored.status, last_reconciled.clone())?
                })
            }),
            last_reconciled,
            removed_nulls,
            before: None,
            clean,
            users_part,
            replaced,
        };
        if let Some(stored) = stored
            && change.is_judged()
            && !ends_canary(stored, resource)
        {
            let before = Self::after(
                change.last_reconciled.clone(),
                stored,
                Intent::Observe,
                releases,
            );
            change.before = Some(Box::new(before));
        }
        change
    }

    /// The spec as the user means it: with no nulls, and with none of our keys.
    pub fn spec(&self) -> &Value {
        self.users_part.as_ref().unwrap_or(&self.clean)
    }

    /// Whether the rules apply. A job must stay free to be suspended, saved and deleted, whatever
    /// is wrong with it.
    pub fn is_judged(&self) -> bool {
        match self.intent {
            _ if self.resource.is_canary() => false,
            Intent::Update { .. } if self.resource.metadata.is_being_deleted() => false,
            Intent::Update { stored } if ends_canary(stored, self.resource) => true,
            Intent::Update { stored } => {
                self.effect > Effect::Control
                    || !self.resource.metadata.has_our_keys_of(&stored.metadata)
            }
            Intent::Create | Intent::Observe => true,
        }
    }

    /// The patch that removes the nulls, and gives the template the keys that are `wanted`.
    pub fn patch(&self, wanted: &Carried) -> Patch {
        let Resource {
            kind,
            metadata,
            spec: sent,
            ..
        } = self.resource;
        if sent.is_null() {
            return Patch::default();
        }
        let mut ours = self.ours.clone();
        if let Carrying::Anew { shared, .. } = &self.carrying {
            ours.extend(
                shared
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| wanted.contains_key(key)),
            );
        }
        let changes_keys = *kind == Kind::Deployment && ours != *wanted;
        let mut spec = Cow::Borrowed(&*self.clean);
        if let (Intent::Update { stored }, Effect::None) = (self.intent, self.effect) {
            spec = Cow::Borrowed(&stored.spec);
        } else if changes_keys {
            carry::replace(spec.to_mut(), &ours, wanted);
        }

        let mut patch = patch::between("spec", sent, &spec);
        if changes_keys
            && let Some(history) = self.replaced.after(&ours, wanted)
            && metadata.annotations.get(keys::REPLACED) != Some(&history)
        {
            patch.set_key(
                "annotations",
                metadata.annotations.exists,
                keys::REPLACED,
                &history,
            );
        }
        if let Some(cluster) = self.new_session_label() {
            patch.set_key(
                "labels",
                metadata.labels.exists,
                keys::TARGET_SESSION,
                cluster,
            );
        }
        patch
    }

    /// Upstream's webhook labels a session job with its cluster, and users select a cluster's jobs
    /// by that.
    fn new_session_label(&self) -> Option<&str> {
        let Resource {
            kind,
            metadata,
            spec,
            ..
        } = self.resource;
        let cluster = field::DEPLOYMENT_NAME.of(spec).as_str()?;
        let is_label_value = cluster.len() <= 63 && Name::new(cluster).is_some();
        let label = metadata.labels.get(keys::TARGET_SESSION);
        let had_it = matches!(self.intent, Intent::Update { stored } if stored.metadata.labels.get(keys::TARGET_SESSION).is_some());
        let is_due = self.effect == Effect::Redeploy || had_it || label.is_some();
        let is_wrong = label != Some(cluster) && !metadata.name().is_empty();
        (*kind == Kind::SessionJob && is_due && is_label_value && is_wrong).then_some(cluster)
    }
}

/// A canary was never judged, so the update that makes it a real job is judged as a create.
fn ends_canary(stored: &Resource, resource: &Resource) -> bool {
    stored.is_canary() && !resource.is_canary() && !resource.metadata.is_being_deleted()
}

/// The template that we carry keys to. Only a FlinkDeployment has one.
fn template(resource: &Resource) -> &Value {
    if resource.kind == Kind::Deployment {
        field::POD_TEMPLATE.of(&resource.spec)
    } else {
        &Value::Null
    }
}

fn requested_by(resource: &Resource) -> Carried {
    if resource.kind == Kind::Deployment {
        carry::requested(&resource.metadata)
    } else {
        Carried::new()
    }
}

struct Update<'a> {
    resource: &'a Resource,
    stored: &'a Resource,
    ours: &'a Carried,
    last_reconciled: Option<&'a Value>,
    releases: Releases,
}

impl Update<'_> {
    /// The effect, and our keys in the template of the job that runs.
    fn classify(&self) -> (Effect, Carried) {
        let kind = self.resource.kind;
        let stored_keys = carry::listed(template(self.stored));
        let old = carry::without(&self.stored.spec, &stored_keys);
        let new = carry::without(&self.resource.spec, self.ours);
        let effect = if compare::is_same(&old, &new) {
            Effect::None
        } else if self.resource.metadata.is_being_deleted()
            || compare::only_controls(kind, &old, &new)
        {
            Effect::Control
        } else {
            Effect::InPlace
        };
        if self.resource.metadata.is_being_deleted() {
            return (effect, stored_keys);
        }
        if self.asks_for_something_else(&stored_keys, &new) {
            return (Effect::Redeploy, stored_keys);
        }
        if effect < Effect::InPlace
            || !diff::redeploys(kind.job_spec(&old), kind.job_spec(&new), self.releases)
        {
            return (effect, stored_keys);
        }
        match self.keys_if_back_to_last_reconciled(&stored_keys, &new) {
            Some(running) => (Effect::InPlace, running),
            None => (Effect::Redeploy, stored_keys),
        }
    }

    /// Whether our annotations now ask for something that they did not, and that the running pods
    /// do not have.
    fn asks_for_something_else(&self, running: &Carried, users_spec: &Value) -> bool {
        let (before, now) = (requested_by(self.stored), requested_by(self.resource));
        let common = field::POD_TEMPLATE.of(users_spec);
        let templates = Role::BOTH.map(|role| field::pod_template(role).of(users_spec));
        let asks_for_injection = carry::COPIED.into_iter().any(|key| {
            now.contains_key(key)
                || templates
                    .into_iter()
                    .chain([common])
                    .any(|own| carry::get(own, key).is_some())
        });
        carry::CARRIABLE.into_iter().any(|key| {
            let is_the_users = carry::get(common, key).is_some();
            if is_the_users {
                return running.contains_key(key);
            }
            let [before, now, running] = [&before, &now, running]
                .map(|keys| keys.get(key).map(|value| carry::meaning(key, value)));
            let matters = key != keys::IGNORE || asks_for_injection;
            matters && now != before && now.unwrap_or_default() != running.unwrap_or_default()
        })
    }

    /// The operator compares a new spec with the one that it last acted on, and an update may go
    /// back to that one.
    fn keys_if_back_to_last_reconciled(
        &self,
        stored_keys: &Carried,
        users_spec: &Value,
    ) -> Option<Carried> {
        let last = self
            .last_reconciled
            .filter(|_| self.resource.kind != Kind::BlueGreen)?;
        let keys = carry::listed(field::POD_TEMPLATE.of(last));
        let asks_the_same = carry::COPIED
            .iter()
            .all(|key| keys.get(key) == stored_keys.get(key));
        (asks_the_same && !diff::redeploys(&carry::without(last, &keys), users_spec, self.releases))
            .then_some(keys)
    }
}
