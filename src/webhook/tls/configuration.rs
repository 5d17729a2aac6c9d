//! One of our webhook configurations, and the two fields of it that the server writes.

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
};
use serde_json::{Value, json};
use url::Url;

use super::keeper::{Error, FIELD_MANAGER, failed_to, won};
use crate::webhook::admit::Route;

/// A mutating or a validating one. The two kinds agree in all that matters here.
pub struct WebhookConfiguration {
    api: Api<DynamicObject>,
    pub object: DynamicObject,
    route: Route,
}

impl WebhookConfiguration {
    pub async fn get(client: &Client, route: Route, name: &str) -> Result<Option<Self>, Error> {
        let kind = match route {
            Route::Mutate => "MutatingWebhookConfiguration",
            Route::Validate => "ValidatingWebhookConfiguration",
        };
        let kind = GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", kind);
        let api = Api::all_with(client.clone(), &ApiResource::from_gvk(&kind));
        let object = api.get_opt(name).await;
        let object = object.map_err(failed_to("read a webhook configuration"))?;
        Ok(object.map(|object| Self { api, object, route }))
    }

    fn webhooks(&self) -> impl Iterator<Item = &Value> {
        let webhooks = self.object.data["webhooks"].as_array();
        webhooks.into_iter().flatten()
    }

    pub fn bundles(&self) -> impl Iterator<Item = Vec<u8>> {
        self.webhooks().map(bundle_of)
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.webhooks().filter_map(path_of)
    }

    /// Gives each webhook `bundle`, and the path that `correct` has for its present one. Every other
    /// field stays with whoever applied it. Returns whether there was anything to write.
    pub async fn publish(
        &self,
        bundle: Option<&[u8]>,
        correct: impl Fn(Route, Option<&str>) -> Option<String>,
    ) -> Result<bool, Error> {
        let mut changes = Vec::new();
        for webhook in self.webhooks() {
            let mut client = Value::Null;
            if let Some(bundle) = bundle.filter(|bundle| **bundle != bundle_of(webhook)) {
                client["caBundle"] = BASE64_STANDARD.encode(bundle).into();
            }
            if let Some(path) = correct(self.route, path_of(webhook).as_deref())
                && webhook["clientConfig"]["service"].is_object()
            {
                client["service"]["path"] = path.into();
            }
            if !client.is_null() {
                changes.push(json!({"name": webhook["name"], "clientConfig": client}));
            }
        }
        if changes.is_empty() {
            return Ok(false);
        }
        // Without this, the API server would call the patched webhooks ahead of the others.
        let order = self.webhooks().map(|hook| json!({"name": hook["name"]}));
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": self.object.resource_version()},
            "$setElementOrder/webhooks": order.collect::<Value>(),
            "webhooks": changes,
        }));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        let name = self.object.name_any();
        let result = self.api.patch(&name, &params, &patch).await;
        if won(result).map_err(failed_to("update a webhook configuration"))? {
            let webhook = self.route.as_str();
            tracing::info!(webhook, name, "set the caBundle or the secret path");
        }
        Ok(true)
    }

    /// Gives up the ownership of the fields that we published, and leaves their values. Returns
    /// whether we owned any.
    ///
    /// A server-side apply cannot change a field that another manager owns. Helm 4 would otherwise
    /// fail halfway through a switch to `tls.mode=secret`, with the new certificate served and not
    /// trusted.
    pub async fn disown(&self) -> Result<bool, Error> {
        let entries = self.object.managed_fields().iter().cloned();
        let (ours, mut others): (Vec<_>, Vec<_>) = entries.partition(is_ours);
        if ours.is_empty() {
            return Ok(false);
        }
        if others.is_empty() {
            // The API server ignores an empty list, and clears the field for one empty entry.
            others.push(ManagedFieldsEntry::default());
        }
        let metadata =
            json!({"resourceVersion": self.object.resource_version(), "managedFields": others});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        let name = self.object.name_any();
        let result = self.api.patch(&name, &PatchParams::default(), &patch).await;
        won(result).map_err(failed_to("give up the ownership of caBundle"))?;
        Ok(true)
    }
}

fn bundle_of(webhook: &Value) -> Vec<u8> {
    let encoded = webhook["clientConfig"]["caBundle"].as_str();
    BASE64_STANDARD
        .decode(encoded.unwrap_or_default())
        .unwrap_or_default()
}

fn path_of(webhook: &Value) -> Option<String> {
    let client = &webhook["clientConfig"];
    match client["url"].as_str() {
        Some(url) => Some(Url::parse(url).ok()?.path().into()),
        None => Some(client["service"]["path"].as_str()?.into()),
    }
}

/// A tool that applies the manifests may have taken the same name, but its operation is `Apply`.
fn is_ours(entry: &ManagedFieldsEntry) -> bool {
    entry.manager.as_deref() == Some(FIELD_MANAGER) && entry.operation.as_deref() == Some("Update")
}
