//! `rbac`: the minimal permissions for a manifest, or for every job of a namespace, as manifests.

use std::{error::Error, path::PathBuf, process::ExitCode};

use serde_json::Value;

use super::{
    Outcome,
    inputs::Inputs,
    output::{print_yaml, say},
};
use crate::{
    cluster::Account,
    config::{Config, Enforcement, Operator},
    finding::Quoted,
    flink::{Resource, Written},
    name::Name,
    rbac::{
        Need, cluster_needs,
        grant::{self, Owner},
        namespace_needs, possible_needs,
        row::Who,
    },
};

/// Print the ServiceAccount, Roles and bindings that a manifest needs, or that serve every job of a namespace
///
/// They include `finalizers`, unless the configuration says `ownerReferenceEnforcement: false`.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory, or - for standard input. Without one, the Roles serve every job of --namespace
    path: Option<PathBuf>,

    /// Also print what the operator needs. With none configured, that is flink-operator/flink-operator
    #[arg(long)]
    operator: bool,

    /// The jobs' ServiceAccount, when no manifest names it
    #[arg(long, value_name = "NAME", default_value = "flink", conflicts_with = "path")]
    service_account: Name,

    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(args: &Args) -> Outcome {
    let mut config = args.inputs.config()?;
    if config.operators.is_empty() {
        config.operators.push(Operator::default());
    }
    let objects = match &args.path {
        Some(path) => args.for_manifests(path.clone(), &config)?,
        None => args.for_namespace(&config)?,
    };
    print_yaml(&objects)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn for_namespace(&self, config: &Config) -> Result<Vec<Value>, Box<dyn Error>> {
        let namespace = self.inputs.namespace();
        let account = Account { namespace: namespace.parse()?, name: self.service_account.clone() };
        let readings = config.readings(namespace).into_iter();
        let needs = readings.flat_map(|reading| namespace_needs(&account, reading, owner_references(config)));
        Ok(self.manifests(needs.collect(), Owner { namespace, resource: None }, config))
    }

    fn for_manifests(&self, path: PathBuf, config: &Config) -> Result<Vec<Value>, Box<dyn Error>> {
        let (resources, state) = self.inputs.resources(path)?;
        if resources.is_empty() {
            return Err("the input holds no Flink resource".into());
        }
        let mut objects = Vec::new();
        for (kind, manifest) in resources.iter().filter_map(|manifest| Some((manifest.kind()?, manifest))) {
            let (namespace, name) = (manifest.namespace(self.inputs.namespace()), manifest.name());
            let owner = format!("{} {}", kind.name(), Quoted(&format!("{namespace}/{name}")));
            if Name::new(namespace).and(Name::new(name)).is_none() {
                return Err(format!(
                    "{owner} needs a valid name and namespace, since the Roles name its objects"
                )
                .into());
            }
            let written = Written { kind, namespace, name, spec: &manifest.object["spec"] };
            let target = written.target().and_then(|(kind, name)| state.resource(kind, namespace, name));
            let mut needs = Vec::new();
            for reading in config.readings(namespace) {
                let resource = Resource::new(written, target, reading.defaults, reading.releases());
                needs.extend(possible_needs(&resource, reading, owner_references(config)));
            }
            if kind.has_pods() && !needs.iter().any(|need| need.row.who == Who::JobManager) {
                return Err(format!("{owner} names no valid `serviceAccount`").into());
            }
            for object in self.manifests(needs, Owner { namespace, resource: Some((kind, name)) }, config) {
                // Deployments may share a ServiceAccount.
                if !objects.contains(&object) {
                    objects.push(object);
                }
            }
        }
        Ok(objects)
    }

    fn manifests(&self, mut needs: Vec<Need>, owner: Owner, config: &Config) -> Vec<Value> {
        let readings = config.readings(owner.namespace);
        if !self.operator {
            needs.retain(|need| need.row.who != Who::Operator);
        } else if readings.iter().all(|reading| reading.operator.is_none()) {
            say(format_args!(
                "warning: no configured operator watches {}, so none gets a Role",
                Quoted(owner.namespace)
            ));
        } else {
            needs.extend(readings.into_iter().flat_map(cluster_needs));
        }
        grant::manifests(&needs, owner)
    }
}

fn owner_references(config: &Config) -> bool {
    config.owner_reference_enforcement != Enforcement::False
}
