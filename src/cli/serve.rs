//! `serve`: loads what the server needs, and stops with the reason if any of it is unusable.

use std::{io, path::PathBuf, process::ExitCode, sync::Arc};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use super::{Error, inputs::read_state};
use crate::{
    cluster::{self, Clients, Watches},
    config,
    kubernetes::Name,
    webhook::{
        server::{self, App, Cluster, log::Log, metrics::Metrics},
        tls,
    },
};

/// Answer AdmissionReviews over HTTPS
#[derive(clap::Args)]
pub struct Args {
    /// The configuration file. Edits apply without a restart
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Read the cluster's objects from this file or directory, instead of from an API server
    #[arg(long, value_name = "PATH")]
    cluster_state: Vec<PathBuf>,

    /// The Lease in the server's namespace that chooses the replica that audits
    #[arg(long, value_name = "NAME", default_value = "flink-admission")]
    audit_lease: Name,

    /// error, warn, info, or debug, which also logs the reviews that change and find nothing
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    #[command(flatten)]
    server: server::Args,

    #[command(flatten)]
    tls: tls::Args,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let metrics = Metrics::new();
    let log = Arc::new(Log::start(io::stderr(), metrics.dropped_log_lines.clone()));
    start_logging(args.log_level, Arc::clone(&log))?;
    let outcome = serve(args, metrics).await;
    log.finish().await;
    outcome
}

async fn serve(args: Args, metrics: Metrics) -> Result<ExitCode, Error> {
    let loaded = config::load(args.config.as_deref())?;
    let (failures, stale) = (
        metrics.config_failures.clone(),
        metrics.config_stale.clone(),
    );
    let config = config::watch(args.config, loaded, move |usable| {
        failures.inc_by((!usable).into());
        stale.set((!usable).into());
    });

    let cluster = if args.cluster_state.is_empty() {
        let own = cluster::own_config().map_err(Error::NoCluster)?;
        let clients = Clients::new(own).await.map_err(Error::NoCluster)?;
        Cluster::Live(Watches::new(clients, metrics.access.clone()).into())
    } else {
        Cluster::Manifests(read_state(&args.cluster_state, "default")?.into())
    };

    let failures = metrics.certificate_failures.clone();
    let tls = tls::start(&args.tls, move || _ = failures.inc()).await?;
    App::new(args.server, config, cluster, tls, metrics)
        .serve(args.audit_lease)
        .await?;
    Ok(ExitCode::SUCCESS)
}

/// JSON lines on standard error. Libraries stay at `warn`, since below it they print whole objects.
fn start_logging(
    level: LevelFilter,
    log: Arc<Log>,
) -> Result<(), tracing_subscriber::util::TryInitError> {
    let levels = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(log);
    tracing_subscriber::registry()
        .with(levels)
        .with(lines)
        .try_init()
}
