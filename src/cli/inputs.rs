//! The flags that say what a resource is judged against.

use std::path::PathBuf;

use super::output::say;
use crate::{
    cluster::{Manifests, WrongShape},
    config,
    engine::{Config, Resource, resource::Unreadable},
    kubernetes::Name,
    manifest::{Manifest, Problem, files::Files},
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

    pub fn state(&self) -> Result<Manifests, Problem> {
        read_state(&self.cluster_state, self.namespace())
    }

    /// The Flink resources at `path`, and the cluster's state with all that is at `path` laid over
    /// it.
    pub fn resources(&self, path: PathBuf) -> Result<(Vec<Resource>, Manifests), Problem> {
        let (mut resources, mut state) = (Vec::new(), self.state()?);
        Files::new(&[path]).try_each(|manifest| -> Result<(), Unusable> {
            add(&mut state, &manifest, self.namespace())?;
            if let Some(kind) = manifest.kind() {
                let namespace = manifest.namespace(self.namespace()).to_owned();
                resources.push(Resource::from_object(kind, &namespace, manifest.object)?);
            }
            Ok(())
        })?;
        Ok((resources, state))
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

pub fn read_state(paths: &[PathBuf], namespace: &str) -> Result<Manifests, Problem> {
    let mut state = Manifests::default();
    Files::new(paths).try_each(|manifest| add(&mut state, &manifest, namespace))?;
    state.end_state();
    Ok(state)
}

fn add(state: &mut Manifests, manifest: &Manifest, namespace: &str) -> Result<(), WrongShape> {
    if let Some(kind) = manifest.kind() {
        state.add_resource(
            kind,
            manifest.namespace(namespace),
            manifest.name(),
            &manifest.object["spec"],
        );
    }
    state.add(&manifest.object, namespace)
}
