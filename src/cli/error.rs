//! Why a command could not do its work.

use std::io;

use crate::{
    cluster, config, discovery, manifest::Problem, plan::git, text::Quoted, webhook::tls, why,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error(transparent)]
    Input(#[from] Problem),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("{0}; --cluster-state needs no cluster")]
    NoCluster(cluster::Error),
    #[error("this command needs a cluster")]
    NotConnected,
    #[error(transparent)]
    Git(#[from] git::Error),
    #[error("a pipe has no Git revision; render the old manifests too, and give them as --base")]
    PipeHasNoRevision,
    #[error(transparent)]
    NoJob(#[from] why::NotFound),
    #[error(transparent)]
    Discovery(#[from] discovery::Error),
    #[error("the context's namespace {} is not a valid name", Quoted(.0))]
    ContextNamespace(String),
    #[error("Helm values come from the cluster alone; give --live, and no --config")]
    NoSurvey,
    #[error("found no operator's Deployment, so there are no values to print")]
    NoOperator,
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Logging(#[from] tracing_subscriber::util::TryInitError),
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error("there is no rule or option {}{}", Quoted(name), nearest.map(|name| format!("; the nearest is `{name}`")).unwrap_or_default())]
    NothingToExplain {
        name: String,
        nearest: Option<&'static str>,
    },
    #[error("the input holds no Flink resource")]
    NoResource,
    #[error("the input holds no FlinkDeployment or FlinkBlueGreenDeployment")]
    NoPods,
    #[error("a field of the {role} template of {name} has the wrong type")]
    MistypedTemplate { role: &'static str, name: String },
    #[error("{0} needs a valid name and namespace, since the Roles name its objects")]
    InvalidName(String),
    #[error("{0} names no valid `serviceAccount`")]
    NoServiceAccount(String),
}
