//! Carries out the [plan](super::plan) against the API server.
//!
//! There is no leader. Every replica reads the webhook configurations and the Secret, and each write names
//! the `resourceVersion` that it was planned from. Of replicas that act together one wins, and the
//! rest read again.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, Patch, PatchParams, PostParams},
};
use serde_json::json;

use super::{
    Slot,
    configuration::WebhookConfiguration,
    material::{Material, NewerFormat},
    pair::Flaw,
    plan::{Change, Request, Situation, Timing, plan},
    secret_path::Paths,
};
use crate::webhook::admit::Route;

const ROTATE: &str = "flink-admission/rotate";
pub const FIELD_MANAGER: &str = "flink-admission";

/// Enough to go from no Secret to serving, with a lost race at each step.
/// The limit paces a fight with another writer.
const MOST_ROUNDS: usize = 10;

pub struct Names {
    pub secret: String,
    pub service: String,
    /// The mutating and the validating webhook configuration have this name.
    pub registration: String,
    /// The mutating one for pods, if it is apart.
    pub pod_registration: Option<String>,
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

pub fn failed_to(action: &'static str) -> impl Fn(kube::Error) -> Error {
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
pub fn won<T>(result: kube::Result<T>) -> kube::Result<bool> {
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
    paths: Paths,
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
            paths: Paths::default(),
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
        // These are read first. A bundle is then never older than the one that it replaces.
        let configurations = self.configurations(now).await?;
        let secret = self
            .secrets
            .get_opt(&self.names.secret)
            .await
            .map_err(failed_to("read the Secret"))?;
        let Some(secret) = secret else {
            self.create_secret(configurations.first()).await?;
            return Ok(true);
        };
        let stored = stored_in(&secret)?;
        if let Some(material) = &stored {
            self.held.clone_from(&stored);
            self.paths.derive(material.serving.key_pem(), now);
            self.slot.trust(self.paths.trusted());
        }
        let request = request_on(&secret);
        let bundles: Vec<_> = configurations
            .iter()
            .flat_map(WebhookConfiguration::bundles)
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

        // Serving makes a replica ready, which has to mean that the API server trusts it.
        if let Some(pair) = plan.serve.filter(|_| !bundles.is_empty()) {
            self.slot.serve(pair);
        }
        // One write that keeps failing must not hold up the others.
        let mut writes = Vec::new();
        for configuration in &configurations {
            let correct = |route, found: Option<&str>| self.paths.correction(route, found, now);
            writes.push(
                match configuration
                    .publish(plan.publish.as_deref(), correct)
                    .await
                {
                    // After a write, this waits for the next round and its `resourceVersion`.
                    Ok(false) => configuration.disown().await,
                    published => published,
                },
            );
        }
        if let Some(change) = plan.change {
            let changed = self.change_secret(secret, change, &situation).await;
            writes.push(changed.map(|()| true));
        }
        let writes: Vec<_> = writes.into_iter().collect::<Result<_, _>>()?;
        if writes.contains(&true) {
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

    /// Those that exist, since one may have been removed in an emergency. The paths of those that
    /// can be read are trusted even if another cannot.
    async fn configurations(
        &mut self,
        now: SystemTime,
    ) -> Result<Vec<WebhookConfiguration>, Error> {
        let both = Route::BOTH.map(|route| (route, &self.names.registration));
        let for_pods = self.names.pod_registration.iter();
        let mut found = Vec::new();
        for (route, name) in both
            .into_iter()
            .chain(for_pods.map(|name| (Route::Mutate, name)))
        {
            if let Some(configuration) =
                WebhookConfiguration::get(&self.client, route, name).await?
            {
                self.paths.see(configuration.paths(), now);
                self.slot.trust(self.paths.trusted());
                found.push(configuration);
            }
        }
        Ok(found)
    }

    /// Creates it empty, by server-side apply: RBAC can limit that to one name, and a POST it
    /// cannot.
    async fn create_secret(&self, sibling: Option<&WebhookConfiguration>) -> Result<(), Error> {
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
