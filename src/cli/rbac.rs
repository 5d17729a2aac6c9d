//! `rbac`: the minimal permissions for a manifest, or for every job of a namespace, as manifests.

use std::{path::PathBuf, process::ExitCode};

use serde_json::Value;

use super::{
    Error,
    inputs::Inputs,
    output::{print_yaml, say},
};
use crate::{
    engine::{
        Admission, Config, Intent, Request, Stage,
        config::Enforcement,
        operator::Operator,
        permissions::{
            Need, cluster_needs,
            minimal::{self, Owner},
            namespace_needs, possible_needs,
            row::Who,
        },
    },
    judge,
    kubernetes::{Name, rbac::ServiceAccount},
    text::Quoted,
};

/// Print the ServiceAccount, Roles and bindings that a manifest needs, or that serve every job of a
/// namespace
///
/// They include `finalizers`, unless the configuration says `ownerReferenceEnforcement: false`.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory, or - for standard input. Without one, the Roles serve every job of
    /// --namespace
    path: Option<PathBuf>,

    /// Also print what the operator needs. With none configured, that is
    /// flink-operator/flink-operator
    #[arg(long)]
    operator: bool,

    /// The jobs' ServiceAccount, when no manifest names it
    #[arg(
        long,
        value_name = "NAME",
        default_value = "flink",
        conflicts_with = "path"
    )]
    service_account: Name,

    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let mut config = args.inputs.config()?;
    if config.operators.list.is_empty() {
        config.operators.list.push(Operator::default());
    }
    let objects = match &args.path {
        Some(path) => args.for_manifests(path.clone(), &config).await?,
        None => args.for_namespace(&config),
    };
    print_yaml(&objects)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn for_namespace(&self, config: &Config) -> Vec<Value> {
        let namespace = self
            .inputs
            .namespace
            .clone()
            .unwrap_or(Name::fixed("default"));
        let jobs = ServiceAccount {
            namespace: namespace.clone(),
            name: self.service_account.clone(),
        };
        let candidates = config.operators.candidates(namespace.as_str()).into_iter();
        let needs = candidates
            .flat_map(|operator| namespace_needs(&jobs, operator, owner_references(config)));
        self.manifests(
            needs.collect(),
            Owner {
                namespace: namespace.as_str(),
                resource: None,
            },
            config,
        )
    }

    async fn for_manifests(&self, path: PathBuf, config: &Config) -> Result<Vec<Value>, Error> {
        let (resources, source) = self.inputs.resources(path)?;
        if resources.is_empty() {
            return Err(Error::NoResource);
        }
        let mut objects = Vec::new();
        for resource in &resources {
            let (kind, namespace, name) =
                (resource.kind, &resource.namespace, resource.metadata.name());
            let described =
                || format!("{} {}", kind.name(), Quoted(&format!("{namespace}/{name}")));
            if Name::new(namespace).is_none() || Name::new(name).is_none() {
                return Err(Error::InvalidName(described()));
            }
            let request = Request::new(resource, Intent::Create, Stage::Both);
            let needs = judge::resource(&source, config, request, |admission, _| {
                needs(admission, config)
            })
            .await;
            if kind.has_pods() && !needs.iter().any(|need| need.row.who == Who::JobManager) {
                return Err(Error::NoServiceAccount(described()));
            }
            for object in self.manifests(
                needs,
                Owner {
                    namespace,
                    resource: Some((kind, name)),
                },
                config,
            ) {
                // Deployments may share a ServiceAccount.
                if !objects.contains(&object) {
                    objects.push(object);
                }
            }
        }
        Ok(objects)
    }

    fn manifests(&self, mut needs: Vec<Need>, owner: Owner, config: &Config) -> Vec<Value> {
        let candidates = config.operators.candidates(owner.namespace);
        if !self.operator {
            needs.retain(|need| need.row.who != Who::Operator);
        } else if candidates.iter().any(|candidate| candidate.is_unwatched) {
            say(format_args!(
                "warning: no configured operator watches {}, so none gets a Role",
                Quoted(owner.namespace)
            ));
        } else {
            needs.extend(candidates.into_iter().flat_map(cluster_needs));
        }
        minimal::manifests(&needs, owner)
    }
}

fn needs(admission: &Admission, config: &Config) -> Vec<Need> {
    let workloads = admission.workloads.iter();
    workloads
        .flat_map(|workload| {
            possible_needs(&workload.spec, workload.operator, owner_references(config))
        })
        .collect()
}

fn owner_references(config: &Config) -> bool {
    config.owner_reference_enforcement != Enforcement::False
}
