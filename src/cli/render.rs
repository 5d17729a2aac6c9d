//! `render`: the pods that a manifest would give.

use std::{path::PathBuf, process::ExitCode};

use super::{
    Outcome,
    inputs::Inputs,
    output::{print_yaml, say},
};
use crate::{
    check::admit::{Admitter, Attempt},
    cluster::Cluster,
    finding::{Quoted, Severity},
    flink::{Resource, Role, Written},
    inject::inject_value,
};

/// Print the JobManager and TaskManager pods of a manifest, merged and injected
///
/// The command, ports and environment that Flink adds are left out.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, or - for standard input
    path: PathBuf,

    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(Args { path, inputs }: Args) -> Outcome {
    let (config, (resources, manifests)) = (inputs.config()?, inputs.resources(path)?);
    let cluster = Cluster { manifests, partial: inputs.cluster_state.is_empty(), ..<_>::default() };
    let mut pods = Vec::new();
    for manifest in &resources {
        let Some(kind) = manifest.kind().filter(|kind| kind.has_pods()) else { continue };
        let (namespace, name, mut object) =
            (manifest.namespace(inputs.namespace()), manifest.name(), manifest.object.clone());
        let findings = Admitter { config: &config, cluster: &cluster }
            .admit(Attempt::create(kind, namespace), &mut object)
            .await?;
        for (_, finding) in findings.iter().filter(|(severity, _)| *severity == Severity::Deny) {
            say(format_args!(
                "warning: {} would be denied: [{}] {}",
                Quoted(name),
                finding.rule.id,
                finding.message
            ));
        }
        let reading = config.readings(namespace)[0];
        let resource = Resource::new(
            Written { kind, namespace, name, spec: &object["spec"] },
            None,
            reading.defaults,
            reading.releases(),
        );
        for role in Role::BOTH {
            let mut pod = resource.pod(role);
            if config.namespaces.contains(namespace) {
                let injection =
                    inject_value(&pod, cluster.manifests.namespace(namespace).unwrap_or_default(), &config);
                let misshapen = || {
                    format!("a field of the {} template of {} has the wrong type", role.name(), Quoted(name))
                };
                injection.ok_or_else(misshapen)?.patch.apply(&mut pod)?;
            }
            pods.push(pod);
        }
    }
    if pods.is_empty() {
        return Err("the input holds no FlinkDeployment or FlinkBlueGreenDeployment".into());
    }
    print_yaml(&pods)?;
    Ok(ExitCode::SUCCESS)
}
