//! Reads the Deployments of ours and of the operators, and the ConfigMaps that they use.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::api::{apps::v1::Deployment, core::v1::ConfigMap};
use kube::{Api, Client, api::ListParams};
use tokio::time::Instant;

use super::{Survey, container::Container, operator};
use crate::{
    cluster::{Error, within},
    kubernetes::Name,
};

/// For each call.
const TIMEOUT: Duration = Duration::from_mins(1);
const PAGE_SIZE: u32 = 200;
/// No label is sure to be on an operator's Deployment, but those of Flink's clusters can be left out.
const NOT_FLINK: &str = "type notin (flink-native-kubernetes,flink-standalone-kubernetes)";

impl Survey {
    /// Looks across the cluster, or if the user may not, in `namespaces`.
    pub async fn take(client: &Client, namespaces: BTreeSet<Name>) -> Result<Self, Error> {
        let mut survey = Self::default();
        if !survey.list(client, Api::all(client.clone())).await? {
            for namespace in namespaces {
                let api = Api::namespaced(client.clone(), namespace.as_str());
                survey.list(client, api).await?;
            }
        }
        Ok(survey)
    }

    /// Returns whether the user may.
    async fn list(&mut self, client: &Client, api: Api<Deployment>) -> Result<bool, Error> {
        let mut parameters = ListParams::default().labels(NOT_FLINK).limit(PAGE_SIZE);
        loop {
            let Some(page) = self.if_allowed(api.list(&parameters)).await? else {
                return Ok(false);
            };
            for container in page.items.iter().flat_map(Container::all_of) {
                if is_server(&container) {
                    let server = self.with_config_maps(client, container).await?;
                    self.servers.push(server);
                } else if operator::is_one(&container) {
                    let operator = self.with_config_maps(client, container).await?;
                    self.operators.push(operator);
                }
            }
            match page.metadata.continue_ {
                Some(token) if !token.is_empty() => parameters.continue_token = Some(token),
                _ => return Ok(true),
            }
        }
    }

    async fn with_config_maps(
        &mut self,
        client: &Client,
        mut container: Container,
    ) -> Result<Container, Error> {
        for name in container.config_map_names() {
            if let Some(map) = self.config_map(client, &container.namespace, &name).await? {
                container.config_maps.insert(name.to_string(), map);
            }
        }
        Ok(container)
    }

    /// None if there is none, or the user may not read it.
    pub(super) async fn config_map(
        &mut self,
        client: &Client,
        namespace: &Name,
        name: &Name,
    ) -> Result<Option<ConfigMap>, Error> {
        let api = Api::namespaced(client.clone(), namespace.as_str());
        Ok(self.if_allowed(api.get_opt(name.as_str())).await?.flatten())
    }

    async fn if_allowed<T>(
        &mut self,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<Option<T>, Error> {
        match within(Instant::now() + TIMEOUT, async { Ok(call.await?) }).await {
            Err(refusal) if refusal.is_forbidden() => {
                self.refusal.get_or_insert(refusal);
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }
}

fn is_server(container: &Container) -> bool {
    container.label("app.kubernetes.io/name") == Some("flink-admission")
        && container.words().any(|word| word == "serve")
}
