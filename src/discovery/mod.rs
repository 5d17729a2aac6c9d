//! Finds in a cluster what `--config` would say: our own installation, and the operators.
//!
//! [`search`] does the I/O. [`container`] sees files and variables as a Deployment's container does,
//! [`operator`] reads an operator from that, and [`values`] writes operators as Helm values.

mod container;
mod operator;
mod search;
mod values;

use std::{fmt::Write, path::Path};

use kube::Client;

pub use self::values::Values;
use self::{
    container::{Container, file_of},
    operator::describe,
};
use crate::{
    cluster, config,
    engine::{Config, operator::Operator},
    kubernetes::Name,
    text::listed,
};

/// Unless its values say otherwise, our chart mounts this ConfigMap at this directory.
const STOCK_CONFIG_MAP: &str = "flink-operator-config";
const STOCK_CONFIG_DIR: &str = "/etc/flink-operator";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("in {place}, {cause}; --config replaces what the cluster has")]
    Unusable { place: String, cause: config::Error },
}

/// What the user may see of the Deployments that matter.
#[derive(Default)]
pub struct Survey {
    servers: Vec<Container>,
    operators: Vec<Container>,
    /// The first refusal, after which there may be more than was found.
    refusal: Option<cluster::Error>,
}

/// A configuration, and a note on where it is from.
pub struct Found {
    pub config: Config,
    pub note: String,
}

impl Survey {
    /// The installed server's configuration, or else one with the operators as they are deployed.
    pub fn configuration(&self) -> Result<Found, Error> {
        let mut found = match self.installed()? {
            Some(installed) => installed,
            None => self.of_operators()?,
        };
        if let Some(refusal) = &self.refusal {
            let _ = write!(found.note, "; not all could be read: {refusal}");
        }
        Ok(found)
    }

    /// Nothing is added to it, since the verdict is to be the server's.
    fn installed(&self) -> Result<Option<Found>, Error> {
        let mut readable = self.servers.iter().filter_map(|server| {
            let file = Path::new(server.flag("--config")?);
            server.read(file).is_ok().then_some((server, file))
        });
        let Some((server, file)) = readable.next() else {
            return Ok(None);
        };
        let loaded = config::load_from(file, &|file| server.read(file));
        let config = loaded.map_err(|cause| unusable(server, cause))?.config;

        let mut note = format!("using the configuration of {server}");
        if self.servers.len() > 1 {
            let _ = write!(note, ", one of {} installations", self.servers.len());
        }
        for operator in &config.operators.list {
            let _ = write!(note, "; {}", describe(operator));
            let deployed = self.deployment_of(operator).and_then(operator::release);
            if let Some(release) =
                deployed.filter(|it| operator.version.is_none_or(|stated| !stated.any(*it)))
            {
                let _ = write!(note, ", but {release} is deployed, so set its `version`");
            }
        }
        Ok(Some(Found { config, note }))
    }

    fn of_operators(&self) -> Result<Found, Error> {
        let (mut config, mut clauses) = (Config::default(), Vec::new());
        for container in &self.operators {
            let operator = operator::of(container)?;
            clauses.push(format!("{container}: {}", describe(&operator)));
            config.operators.list.push(operator);
        }
        // An operator that is out of sight may have any defaults.
        config.operators.assumes_stock_chart = self.refusal.is_none();
        let note = if !clauses.is_empty() {
            format!("found {}", clauses.join("; and "))
        } else if self.refusal.is_none() {
            "found no operator, so its defaults are taken to be the stock chart's".into()
        } else {
            "found no operator, so what rests on its defaults is only a warning unless you give --config".into()
        };
        Ok(Found { config, note })
    }

    /// Reads the `configDir`s that this machine lacks, and returns a note on them. The operator's own
    /// mount comes first, then the installed server's, then the one that our chart would make.
    pub async fn complete(
        &mut self,
        client: &Client,
        config: &mut Config,
    ) -> Result<Option<String>, Error> {
        let mut clauses = Vec::new();
        for operator in &mut config.operators.list {
            if !operator.lacks_files() {
                continue;
            }
            let place = match self.complete_from_mounts(operator)? {
                Some(place) => Some(place),
                None => self.complete_from_chart(client, operator).await?,
            };
            clauses.extend(place.map(|place| format!("{place}: {}", describe(operator))));
        }
        Ok(match &self.refusal {
            _ if !clauses.is_empty() => Some(format!(
                "`configDir` is not on this machine, and was read from {}",
                listed(clauses, "and")
            )),
            Some(refusal) => Some(format!(
                "`configDir` is not on this machine, and was not found in the cluster: {refusal}"
            )),
            None => None,
        })
    }

    fn complete_from_mounts(&self, operator: &mut Operator) -> Result<Option<String>, Error> {
        if let Some(container) = self.deployment_of(operator) {
            let deployed = operator::of(container)?;
            if !deployed.files.is_empty() {
                operator.take_files_of(deployed);
                return Ok(Some(container.to_string()));
            }
        }
        for server in &self.servers {
            if fill(operator, &|file| server.read(file)).map_err(|it| unusable(server, it))? {
                return Ok(Some(server.to_string()));
            }
        }
        Ok(None)
    }

    async fn complete_from_chart(
        &mut self,
        client: &Client,
        operator: &mut Operator,
    ) -> Result<Option<String>, Error> {
        let name = Name::fixed(STOCK_CONFIG_MAP);
        let Some(map) = self.config_map(client, &operator.namespace, &name).await? else {
            return Ok(None);
        };
        let place = format!("ConfigMap {}/{name}", operator.namespace);
        let read = |file: &Path| {
            let key = file.strip_prefix(STOCK_CONFIG_DIR).ok();
            let bytes = key.and_then(|key| file_of(&map, key.to_str()?));
            Ok(bytes.ok_or(std::io::ErrorKind::NotFound)?.to_vec())
        };
        let is_filled = fill(operator, &read).map_err(|cause| unusable(&place, cause))?;
        Ok(is_filled.then_some(place))
    }

    /// None if there is no operator. The error is why there may be one all the same.
    pub fn helm_values(&self) -> Result<Option<Values>, Error> {
        let Some(first) = self.operators.first() else {
            return self.refusal.clone().map_or(Ok(None), |it| Err(it.into()));
        };
        let release = self.servers.first().unwrap_or(first);
        values::of(&self.operators, &release.namespace).map(Some)
    }

    fn deployment_of(&self, operator: &Operator) -> Option<&Container> {
        self.operators.iter().find(|container| {
            container.namespace == operator.namespace
                && container.service_account() == operator.service_account
        })
    }
}

/// Returns whether `read` has the operator's files. If not, the operator stays as it was.
fn fill(operator: &mut Operator, read: config::Read) -> Result<bool, config::Error> {
    let mut filled = operator.clone();
    config::read_defaults(&mut filled, read)?;
    let has_files = !filled.files.is_empty();
    if has_files {
        *operator = filled;
    }
    Ok(has_files)
}

fn unusable(place: &impl ToString, cause: config::Error) -> Error {
    Error::Unusable {
        place: place.to_string(),
        cause,
    }
}
