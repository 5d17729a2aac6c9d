//! `rbac`: the least permissions that a manifest needs, as manifests.

use std::{path::PathBuf, process::ExitCode};

use super::{Outcome, inputs::Inputs, output::print_yaml};
use crate::{
    config::{Enforcement, Operator},
    finding::Quoted,
    flink::{Resource, Written},
    name::Name,
    rbac::{grant, possible_needs, row::Who},
};

/// Print the least ServiceAccount, Roles and bindings that a manifest needs
///
/// They include `finalizers`, unless the configuration says `ownerReferenceEnforcement: false`.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, or - for standard input
    path: PathBuf,

    /// Also print what the operator needs for it. With none configured, that is flink-operator/flink-operator
    #[arg(long)]
    operator: bool,

    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(Args { path, operator, inputs }: &Args) -> Outcome {
    let (mut config, (resources, state)) = (inputs.config()?, inputs.resources(path.clone())?);
    if resources.is_empty() {
        return Err("the input holds no Flink resource".into());
    }
    if config.operators.is_empty() {
        config.operators.push(Operator::default());
    }
    let owner_references = config.owner_reference_enforcement != Enforcement::False;
    let mut objects = Vec::new();
    for (kind, manifest) in resources.iter().filter_map(|manifest| Some((manifest.kind()?, manifest))) {
        let (namespace, name) = (manifest.namespace(inputs.namespace()), manifest.name());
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
            needs.extend(possible_needs(
                &Resource::new(written, target, reading.defaults, reading.releases()),
                reading,
                owner_references,
            ));
        }
        if kind.has_pods() && !needs.iter().any(|need| need.row.who == Who::JobManager) {
            return Err(format!("{owner} names no valid `serviceAccount`").into());
        }
        needs.retain(|need| *operator || need.row.who != Who::Operator);
        for object in grant::manifests(&needs, written) {
            // Deployments may share an account.
            if !objects.contains(&object) {
                objects.push(object);
            }
        }
    }
    print_yaml(&objects)?;
    Ok(ExitCode::SUCCESS)
}
