//! The flags that say what a resource is judged against.

use std::{path::PathBuf, sync::Arc};

use super::output::say;
use crate::{
    cluster::{Objects, Overlay, Source, Unseen, WrongShape},
    config,
    engine::{Config, Resource, resource::Unreadable},
    kubernetes::Name,
    manifest::{Problem, files::Files},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Inputs {
    /// The server's configuration file. With no operator in it, the operator's defaults are the
    /// stock chart's. With no file, a command that asks a cluster finds the configuration there
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// A file or directory with the cluster's objects, such as its Namespaces, roles, quotas and Secrets
    #[arg(long, value_name = "PATH")]
    pub cluster_state: Vec<PathBuf>,

    /// The namespace of objects that name none [default: the context's if a cluster is asked, else
    /// default]
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<Name>,
}

impl Inputs {
    pub fn has_config(&self) -> bool {
        self.config.is_some()
    }

    pub fn config(&self) -> Result<Config, config::Error> {
        let mut config = config::load(self.config.as_deref())?.config;
        config.operators.assumes_stock_chart = true;
        Ok(for_command(config))
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_ref().map_or("default", Name::as_str)
    }

    /// The cluster as `--cluster-state` gives it.
    pub fn state(&self) -> Result<Arc<dyn Source>, Problem> {
        if self.cluster_state.is_empty() {
            return Ok(Arc::new(Unseen::default()));
        }
        Ok(Arc::new(read_state(&self.cluster_state, self.namespace())?))
    }

    /// The Flink resources at `path`, and the cluster's state with all that is at `path` laid over
    /// it.
    pub fn resources(&self, path: PathBuf) -> Result<(Vec<Resource>, Overlay), Problem> {
        let (mut resources, mut top) = (Vec::new(), Objects::default());
        let below = self.state()?;
        Files::new(&[path]).try_each(|manifest| -> Result<(), Unusable> {
            top.add(&manifest.object, self.namespace())?;
            if let Some(kind) = manifest.kind() {
                let namespace = manifest.namespace(self.namespace()).to_owned();
                resources.push(Resource::from_object(kind, &namespace, manifest.object)?);
            }
            Ok(())
        })?;
        Ok((resources, Overlay { top, below }))
    }
}

/// Says a configuration's warnings. The mode is always `enforce`, since the point is to learn what
/// that would deny.
pub fn for_command(mut config: Config) -> Config {
    for warning in config.warnings() {
        say(format_args!("warning: {warning}"));
    }
    config.enforce();
    config
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Unusable {
    State(#[from] WrongShape),
    Resource(#[from] Unreadable),
}

pub fn read_state(paths: &[PathBuf], namespace: &str) -> Result<Objects, Problem> {
    let mut state = Objects::default();
    Files::new(paths).try_each(|manifest| state.add(&manifest.object, namespace))?;
    Ok(state)
}
