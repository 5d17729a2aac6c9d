//! `render`: the pods that a manifest would give.

use std::{io::Write, path::PathBuf, process::ExitCode};

use super::{
    Error,
    inputs::Inputs,
    output::{print, say},
};
use crate::{
    check::judge::Judge,
    cluster::Cluster,
    engine::{Admission, finding::Severity, policy::Verdict, workload::Coverage},
    flink::pod::Pod,
    text::Quoted,
};

/// Print the JobManager and TaskManager pods of a manifest, merged and injected
///
/// The command, ports and environment that Flink adds are left out.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory, or - for standard input
    path: PathBuf,

    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(Args { path, inputs }: Args) -> Result<ExitCode, Error> {
    let config = inputs.config()?;
    let (resources, manifests) = inputs.resources(path)?;
    let cluster = Cluster {
        manifests,
        is_partial: inputs.cluster_state.is_empty(),
        ..Cluster::default()
    };
    let judge = Judge {
        config: &config,
        cluster: &cluster,
    };
    let mut documents = Vec::new();
    for resource in resources.iter().filter(|resource| resource.kind.has_pods()) {
        documents.extend(
            judge
                .resource(resource, Vec::new(), |admission, verdict| {
                    pods(admission, &verdict)
                })
                .await?,
        );
    }
    if documents.is_empty() {
        return Err(Error::NoPods);
    }
    print(|out| out.write_all(documents.join("---\n").as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

/// The pods under the first operator that may apply, each as a YAML document.
fn pods(admission: &Admission, verdict: &Verdict) -> Result<Vec<String>, Error> {
    let workload = &admission.workloads[0];
    let name = Quoted(workload.spec.name);
    for finding in verdict.of(Severity::Deny) {
        say(format_args!(
            "warning: {name} would be denied: [{}] {}",
            finding.rule.id, finding.message
        ));
    }
    if let Some(unreadable) = workload
        .pods
        .iter()
        .find(|pod| pod.coverage == Coverage::Unreadable)
    {
        return Err(Error::MistypedTemplate {
            role: unreadable.pod.role.name(),
            name: name.to_string(),
        });
    }
    workload.pods.iter().map(|pod| document(&pod.pod)).collect()
}

fn document(pod: &Pod) -> Result<String, Error> {
    let replicas = pod
        .replicas
        .map_or("as many as its jobs need".into(), |count| count.to_string());
    Ok(format!(
        "# {} pods: {replicas}\n{}",
        pod.role.name(),
        serde_saphyr::to_string(&pod.object)?
    ))
}
