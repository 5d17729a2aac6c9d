//! The flags that say what a resource is judged against.

use std::{error::Error, path::PathBuf};

use crate::{
    cluster::Manifests,
    config::{self, Config, Mode},
    manifest::{Manifest, files::Files},
    name::Name,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Inputs {
    /// The server's configuration file. With no operator in it, the operator's defaults are the stock chart's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// A file or folder with the cluster's Namespaces, ServiceAccounts, roles and bindings
    #[arg(long, value_name = "PATH")]
    pub cluster_state: Vec<PathBuf>,

    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<Name>,
}

impl Inputs {
    /// The mode is always `enforce`, since the point is to learn what that would deny.
    pub fn config(&self) -> Result<Config, Box<dyn Error>> {
        Ok(Config {
            mode: Mode::Enforce,
            assume_stock_operator: true,
            ..config::load(self.config.as_deref())?.config
        })
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_ref().map_or("default", Name::as_str)
    }

    pub fn state(&self) -> Result<Manifests, String> {
        read_state(&self.cluster_state, self.namespace())
    }

    /// The Flink resources at `path`, and the cluster's state with all that is at `path` laid over it.
    pub fn resources(&self, path: PathBuf) -> Result<(Vec<Manifest>, Manifests), String> {
        let (mut resources, mut state) = (Vec::new(), self.state()?);
        Files::new(&[path]).try_each(|manifest| {
            add(&mut state, &manifest, self.namespace())?;
            resources.extend(manifest.kind().map(|_| manifest));
            Ok(())
        })?;
        Ok((resources, state))
    }
}

pub fn read_state(paths: &[PathBuf], namespace: &str) -> Result<Manifests, String> {
    let mut state = Manifests::default();
    Files::new(paths).try_each(|manifest| add(&mut state, &manifest, namespace))?;
    Ok(state)
}

fn add(state: &mut Manifests, manifest: &Manifest, namespace: &str) -> Result<(), String> {
    if let Some(kind) = manifest.kind() {
        state.add_resource(kind, manifest.namespace(namespace), manifest.name(), &manifest.object["spec"]);
    }
    state.add(&manifest.object, namespace)
}
