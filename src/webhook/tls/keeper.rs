//! Carries out the [plan](super::plan) against the API server.
//!
//! There is no leader. Every replica reads the registrations and the Secret, and each write names
//! the `resourceVersion` that it was planned from. Of replicas that act together one wins, and the
//! rest read again.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams},
};
use serde_json::{Value, json};

use super::{
    Slot,
    material::{Material, NewerFormat},
    pair::Flaw,
    plan::{Change, Request, Situation, Timing, plan},
};

const ROTATE: &str = "flink-admission/rotate";
const FIELD_MANAGER: &str = "flink-admission";

/// Enough to go from no Secret to serving, with a lost race at each step.
/// The limit paces a fight with another writer.
const MOST_ROUNDS: usize = 10;

pub struct Names {
    pub secret: String,
    pub service: String,
    pub registration: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {cause}")]
    Api { action: &'static str, cause: String },
    #[error(
        "no webhook configuration is named {0}, so nothing calls this server; apply them, or correct --registration"
    )]
    Unregistered(String),
    #[error(
        "the Secret has type {0}, so it is not ours to overwrite; mount it and use --tls-cert and --tls-key"
    )]
    Foreign(String),
    #[error(
        "a later release wrote the Secret, in format {0}; run that release, or stop it and delete the Secret"
    )]
    NewerFormat(u32),
    #[error("the Secret's {ROTATE} annotation is ignored; set it to certificate or ca")]
    UnknownRequest,
    #[error(transparent)]
    Issue(#[from] Flaw),
}

fn failed_to(action: &'static str) -> impl Fn(kube::Error) -> Error {
    move |error| match error {
        kube::Error::Api(status) => Error::Api {
            action,
            cause: status.message,
        },
        other => Error::Api {
            action,
            cause: other.to_string(),
        },
    }
}

/// Whether a write took effect. Losing to another writer is no failure.
fn won<T>(result: kube::Result<T>) -> kube::Result<bool> {
    match result {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(false),
        Err(error) => Err(error),
    }
}

pub struct Keeper {
    client: Client,
    secrets: Api<Secret>,
    names: Names,
    host: String,
    timing: Timing,
    slot: Arc<Slot>,
    held: Option<Material>,
    last_seen: Option<(Trust, SystemTime)>,
}

/// The bundle that the Secret calls for, and those that the webhooks have.
type Trust = (Option<Vec<u8>>, Vec<Vec<u8>>);

impl Keeper {
    pub fn new(client: Client, names: Names, timing: Timing, slot: Arc<Slot>) -> Self {
        let host = format!("{}.{}.svc", names.service, client.default_namespace());
        let secrets = Api::default_namespaced(client.clone());
        Self {
            client,
            secrets,
            names,
            host,
            timing,
            slot,
            held: None,
            last_seen: None,
        }
    }

    /// Does everything that is due at `now`.
    pub async fn reconcile(&mut self, now: SystemTime) -> Result<(), Error> {
        for _ in 0..MOST_ROUNDS {
            if !self.round(now).await? {
                break;
            }
        }
        Ok(())
    }

    /// Reads, plans and acts once. Says whether it tried a write, after which there may be more to
    /// do.
    pub(super) async fn round(&mut self, now: SystemTime) -> Result<bool, Error> {
        // The registrations are read first. A bundle is then never older than the one that it
        // replaces.
        let registrations = self.registrations().await?;
        let secret = self
            .secrets
            .get_opt(&self.names.secret)
            .await
            .map_err(failed_to("read the Secret"))?;
        let Some(secret) = secret else {
            self.create_secret(registrations.first()).await?;
            return Ok(true);
        };
        let stored = stored_in(&secret)?;
        if stored.is_some() {
            self.held.clone_from(&stored);
        }
        let request = request_on(&secret);
        let bundles: Vec<_> = registrations
            .iter()
            .flat_map(Registration::bundles)
            .collect();
        let since = self.seen_since(
            (stored.as_ref().map(Material::bundle), bundles.clone()),
            now,
        );
        let situation = Situation {
            stored: stored.as_ref(),
            held: self.held.as_ref(),
            request: request.as_ref().ok().copied().flatten(),
            bundles: &bundles,
            unchanged_for: now.duration_since(since).unwrap_or_default(),
            now,
        };
        let plan = plan(&situation, &self.host, &self.timing);

        // Serving makes a replica ready, which has to mean that a registration trusts it.
        if let Some(pair) = plan.serve.filter(|_| !bundles.is_empty()) {
            self.slot.serve(pair);
        }
        let mut outcome = Ok(());
        if let Some(bundle) = &plan.publish {
            for registration in &registrations {
                outcome = outcome.and(registration.publish(bundle).await);
            }
        }
        // After a bundle is published, this waits for the next round, which has the new
        // `resourceVersion`.
        let owned: Vec<_> = registrations
            .iter()
            .filter(|one| plan.publish.is_none() && one.is_owned())
            .collect();
        for registration in &owned {
            outcome = outcome.and(registration.disown().await);
        }
        if let Some(change) = plan.change {
            outcome = outcome.and(self.change_secret(secret, change, &situation).await);
        }
        outcome?;
        if plan.publish.is_some() || plan.change.is_some() || !owned.is_empty() {
            Ok(true)
        } else if bundles.is_empty() {
            Err(Error::Unregistered(self.names.registration.clone()))
        } else {
            request.map(|_| false)
        }
    }

    fn seen_since(&mut self, trust: Trust, now: SystemTime) -> SystemTime {
        self.last_seen.take_if(|(last, _)| *last != trust);
        self.last_seen.get_or_insert((trust, now)).1
    }

    /// Those that exist. One may have been removed in an emergency.
    async fn registrations(&self) -> Result<Vec<Registration>, Error> {
        let mut found = Vec::new();
        for kind in [
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ] {
            let kind = GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", kind);
            let api = Api::all_with(self.client.clone(), &ApiResource::from_gvk(&kind));
            let object = api
                .get_opt(&self.names.registration)
                .await
                .map_err(failed_to("read a registration"))?;
            found.extend(object.map(|object| Registration { api, object }));
        }
        Ok(found)
    }

    /// Creates it empty, by server-side apply: RBAC can limit that to one name, and a POST it
    /// cannot.
    async fn create_secret(&self, sibling: Option<&Registration>) -> Result<(), Error> {
        // With Helm's marks it is still part of the release, to upgrade and to uninstall.
        let marks =
            |of: fn(&DynamicObject) -> &BTreeMap<String, String>, prefix| -> BTreeMap<_, _> {
                let all = sibling.into_iter().flat_map(|sibling| of(&sibling.object));
                all.filter(|(key, _)| key.starts_with(prefix)).collect()
            };
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {
            "name": self.names.secret,
            "labels": marks(ResourceExt::labels, "app.kubernetes.io/managed-by"),
            "annotations": marks(ResourceExt::annotations, "meta.helm.sh/"),
        }});
        let params = PatchParams::apply(FIELD_MANAGER);
        match self
            .secrets
            .patch(&self.names.secret, &params, &Patch::Apply(secret))
            .await
        {
            Ok(_) => tracing::info!(secret = self.names.secret, "created the missing Secret"),
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            Err(error) => return Err(failed_to("create the Secret")(error)),
        }
        Ok(())
    }

    async fn change_secret(
        &self,
        mut secret: Secret,
        change: Change<'_>,
        situation: &Situation<'_>,
    ) -> Result<(), Error> {
        change
            .apply(&self.host, &self.timing, situation.now)?
            .write(secret.data.get_or_insert_default());
        // In the same write, so that a request is carried out exactly once.
        if situation
            .request
            .is_some_and(|request| change.fulfils(request))
        {
            secret.annotations_mut().remove(ROTATE);
        }
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PostParams::default()
        };
        let result = self
            .secrets
            .replace(&self.names.secret, &params, &secret)
            .await;
        if won(result).map_err(failed_to("update the Secret"))? {
            tracing::info!(secret = self.names.secret, "{}", change.summary());
        }
        Ok(())
    }
}

fn stored_in(secret: &Secret) -> Result<Option<Material>, Error> {
    if let Some(kind) = secret.type_.as_ref().filter(|kind| *kind != "Opaque") {
        return Err(Error::Foreign(kind.clone()));
    }
    let Some(data) = &secret.data else {
        return Ok(None);
    };
    Material::read(data).map_err(|NewerFormat(format)| Error::NewerFormat(format))
}

fn request_on(secret: &Secret) -> Result<Option<Request>, Error> {
    match secret.annotations().get(ROTATE).map(String::as_str) {
        None => Ok(None),
        Some("certificate") => Ok(Some(Request::Certificate)),
        Some("ca") => Ok(Some(Request::Ca)),
        Some(_) => Err(Error::UnknownRequest),
    }
}

/// A tool that applies the manifests may have taken the same name, but its operation is `Apply`.
fn is_ours(entry: &ManagedFieldsEntry) -> bool {
    entry.manager.as_deref() == Some(FIELD_MANAGER) && entry.operation.as_deref() == Some("Update")
}

/// A mutating or validating webhook configuration. The two agree in all that matters here.
struct Registration {
    api: Api<DynamicObject>,
    object: DynamicObject,
}

impl Registration {
    fn webhooks(&self) -> impl Iterator<Item = &Value> {
        self.object.data["webhooks"]
            .as_array()
            .into_iter()
            .flatten()
    }

    fn bundles(&self) -> impl Iterator<Item = Vec<u8>> {
        self.webhooks().map(|webhook| {
            let encoded = webhook["clientConfig"]["caBundle"]
                .as_str()
                .unwrap_or_default();
            BASE64_STANDARD.decode(encoded).unwrap_or_default()
        })
    }

    fn is_owned(&self) -> bool {
        self.object.managed_fields().iter().any(is_ours)
    }

    /// Gives up the ownership of `caBundle` that publishing it brings, and leaves its value.
    ///
    /// A server-side apply cannot change a field that another manager owns. Helm 4 would otherwise
    /// fail halfway through a switch to `tls.mode=secret`, with the new certificate served and not
    /// trusted.
    async fn disown(&self) -> Result<(), Error> {
        let mut others: Vec<_> = self
            .object
            .managed_fields()
            .iter()
            .filter(|entry| !is_ours(entry))
            .cloned()
            .collect();
        if others.is_empty() {
            // The API server ignores an empty list, and clears the field for one empty entry.
            others.push(ManagedFieldsEntry::default());
        }
        let metadata =
            json!({"resourceVersion": self.object.resource_version(), "managedFields": others});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        let result = self
            .api
            .patch(&self.object.name_any(), &PatchParams::default(), &patch)
            .await;
        won(result)
            .map(drop)
            .map_err(failed_to("give up the ownership of caBundle"))
    }

    /// Patches `caBundle` alone, so that every other field stays with whoever applied it.
    async fn publish(&self, bundle: &[u8]) -> Result<(), Error> {
        if self.bundles().all(|found| found == bundle) {
            return Ok(());
        }
        let client_config = json!({"caBundle": BASE64_STANDARD.encode(bundle)});
        let webhooks = self
            .webhooks()
            .map(|old| json!({"name": old["name"], "clientConfig": client_config}));
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": self.object.resource_version()},
            "webhooks": webhooks.collect::<Value>(),
        }));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        let name = self.object.name_any();
        if won(self.api.patch(&name, &params, &patch).await)
            .map_err(failed_to("set a registration's caBundle"))?
        {
            let kind = self.object.types.as_ref().map(|types| types.kind.as_str());
            tracing::info!(kind, name, "set the caBundle");
        }
        Ok(())
    }
}
