//! `render`: the pods, Deployments and Services that a manifest would give.

use std::{io::Write, path::PathBuf, process::ExitCode};

use super::{
    Error,
    inputs::Inputs,
    output::{print, say},
};
use crate::{
    engine::{
        Admission, Intent, Request, Stage, finding::Severity, policy::Verdict, workload::Coverage,
    },
    flink::{EffectiveSpec, Role, objects, pod::Pod},
    judge,
    text::Quoted,
    yaml,
};

/// Print the JobManager and TaskManager pods of a manifest, merged and injected
///
/// The Deployments and Services that Flink creates for them follow. The JVM's arguments are left out.
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory, or - for standard input
    path: PathBuf,

    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(Args { path, inputs }: Args) -> Result<ExitCode, Error> {
    let config = inputs.config()?;
    let (resources, source) = inputs.resources(path)?;
    let mut documents = Vec::new();
    for resource in resources.iter().filter(|resource| resource.kind.has_pods()) {
        let request = Request::new(resource, Intent::Create, Stage::Both);
        let read = |admission: &Admission, verdict| render(admission, &verdict);
        documents.extend(judge::resource(&source, &config, request, read).await?);
    }
    if documents.is_empty() {
        return Err(Error::NoPods);
    }
    print(|out| out.write_all(documents.join("---\n").as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

/// The objects under the first operator that may apply, each as a YAML document.
fn render(admission: &Admission, verdict: &Verdict) -> Result<Vec<String>, Error> {
    let workload = &admission.workloads[0];
    let name = Quoted(workload.spec.name);
    for finding in verdict.of(Severity::Deny) {
        say(format_args!(
            "warning: {name} would be denied: [{}] {}",
            finding.rule.id, finding.message
        ));
    }
    if let Some(unreadable) = workload
        .pods()
        .iter()
        .find(|pod| pod.coverage == Coverage::Unreadable)
    {
        return Err(Error::MistypedTemplate {
            role: unreadable.pod.role.name(),
            name: name.to_string(),
        });
    }
    let spec = &workload.spec;
    let mut documents = Vec::new();
    for injected in workload.pods() {
        documents.push(document(spec, &injected.pod)?);
    }
    if let [Some(job_manager), Some(task_manager)] = Role::BOTH.map(|role| workload.pod(role)) {
        for object in objects::of(spec, &job_manager.object, &task_manager.object) {
            documents.push(yaml::write(&object)?);
        }
    }
    Ok(documents)
}

fn document(spec: &EffectiveSpec, pod: &Pod) -> Result<String, Error> {
    let grows_with_jobs = pod.role == Role::TaskManager && spec.is_native() && !spec.has_job();
    let replicas = match pod.replicas {
        Some(count) if grows_with_jobs => format!("at least {count}"),
        Some(count) => count.to_string(),
        None => "as many as its jobs need".into(),
    };
    Ok(format!(
        "# {} pods: {replicas}\n{}",
        pod.role.name(),
        yaml::write(&pod.object)?
    ))
}
