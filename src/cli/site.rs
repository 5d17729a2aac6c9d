//! The cluster and the configuration that a command judges against.

use std::time::Duration;

use tokio::time::Instant;

use super::{Error, inputs::Inputs, output::say};
use crate::{
    cluster::{self, Cluster, Counters, Live},
    engine::{Config, config::Enforcement},
    kubernetes::Name,
};

/// How long the lists of nodes and classes may take.
const INVENTORY_TIMEOUT: Duration = Duration::from_mins(1);

/// Which cluster to ask.
#[derive(clap::Args)]
#[group(skip)]
pub struct Connection {}

pub struct Site {
    pub config: Config,
    pub cluster: Cluster,
    /// For objects that name none.
    pub namespace: Name,
}

impl Site {
    pub fn offline(inputs: &Inputs) -> Result<Self, Error> {
        Ok(Self {
            config: inputs.config()?,
            cluster: Cluster {
                manifests: inputs.state()?,
                is_partial: inputs.cluster_state.is_empty(),
                ..Cluster::default()
            },
            namespace: inputs.namespace.clone().unwrap_or(Name::fixed("default")),
        })
    }

    pub async fn live(inputs: &Inputs, _: &Connection) -> Result<Self, Error> {
        let mut site = Self::offline(inputs)?;
        let live = Live::new(cluster::connect().await?, Counters::default());
        if !live.probe().await?.owner_references
            && site.config.owner_reference_enforcement == Enforcement::Auto
        {
            say(format_args!(
                "note: owner references seem not to be enforced, but an administrator is exempt and cannot tell; \
                 if they are, set `ownerReferenceEnforcement: true`"
            ));
        }
        live.inventory
            .load(Instant::now() + INVENTORY_TIMEOUT)
            .await;
        site.cluster.is_partial = false;
        site.cluster.live = Some(live);
        Ok(site)
    }

    pub fn note_what_was_skipped(&self) {
        if let Some(account) = self.cluster.skipped.get() {
            say(format_args!(
                "note: RBAC rules were skipped for ServiceAccounts that the inputs do not define, such as {account}; \
                 give --cluster-state or --live to check them"
            ));
        }
        if let Some(live) = &self.cluster.live {
            for (kind, error) in live.inventory.skipped().iter() {
                say(format_args!(
                    "note: the rules that need {kind} were skipped: {error}"
                ));
            }
        }
    }
}
