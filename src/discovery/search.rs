//! Reads the Deployments of ours and of the operators, and the ConfigMaps that they use.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::api::{apps::v1::Deployment, core::v1::ConfigMap};
use kube::{Api, Client};
use tokio::time::Instant;

use super::{Survey, container::Container, operator};
use crate::{
    cluster::{Error, Listing, within},
    kubernetes::Name,
};

/// For each call.
const TIMEOUT: Duration = Duration::from_mins(1);

impl Survey {
    /// Looks across the cluster, or if the user may not, in `namespaces`.
    pub async fn take(client: &Client, namespaces: BTreeSet<Name>) -> Result<Self, Error> {
        let mut survey = Self::default();
        if !survey.list(client, None).await? {
            for namespace in namespaces {
                survey.list(client, Some(&namespace)).await?;
            }
        }
        Ok(survey)
    }

    /// Returns whether the user may.
    async fn list(&mut self, client: &Client, namespace: Option<&Name>) -> Result<bool, Error> {
        let mut listing = Listing::of_other_deployments(namespace);
        while !listing.is_finished() {
            let Some(page) = self.if_allowed(listing.next::<Deployment>(client)).await? else {
                return Ok(false);
            };
            for container in page.iter().flatten().flat_map(Container::all_of) {
                if is_server(&container) {
                    let server = self.with_config_maps(client, container).await?;
                    self.servers.push(server);
                } else if operator::is_one(&container) {
                    let operator = self.with_config_maps(client, container).await?;
                    self.operators.push(operator);
                }
            }
        }
        Ok(true)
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

    async fn if_allowed<T, E: Into<Error>>(
        &mut self,
        call: impl Future<Output = Result<T, E>>,
    ) -> Result<Option<T>, Error> {
        match within(Instant::now() + TIMEOUT, async {
            call.await.map_err(Into::into)
        })
        .await
        {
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
