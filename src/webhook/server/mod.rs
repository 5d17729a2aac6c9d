//! The HTTPS server and its health port.
//!
//! [`listen`] opens the ports, [`connections`] accepts callers, [`body`] reads their requests
//! within a memory budget, [`lanes`] keeps large ones out of the way, and [`routes`] answers them.
//! [`health`] serves the probes and [`metrics`], and [`log`] writes the log without ever holding up
//! a request.

mod body;
mod connections;
mod health;
mod lanes;
mod listen;
pub mod log;
pub mod metrics;
mod routes;

use std::{io, net::SocketAddr, sync::Arc, thread, time::Duration};

use arc_swap::ArcSwap;
use humantime::parse_duration;
use tokio::{
    runtime::Handle,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::{body::Budget, connections::Port, lanes::Lanes, metrics::Metrics};
use crate::{
    audit::Auditor,
    cluster::{Objects, Watches},
    engine::Config,
    kubernetes::Name,
    webhook::tls::Tls,
};

/// Together they fit in the chart's memory limit. An API server keeps a few dozen open.
const MAX_CONNECTIONS: usize = 2560;
const MAX_HEALTH_CONNECTIONS: usize = 64;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The HTTPS address, for /mutate and /validate. The default takes IPv4 and IPv6, or IPv4 alone
    /// on a host without IPv6
    #[arg(long, value_name = "ADDR", default_value = "[::]:8443")]
    listen: SocketAddr,

    /// The plain HTTP address, for /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "[::]:8080")]
    health_listen: SocketAddr,

    /// The time that a caller has for the TLS handshake, and for a request's body
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    read_timeout: Duration,

    /// How long a connection may stay open with no request. The API server closes its own after 90s
    #[arg(long, value_name = "DURATION", default_value = "120s", value_parser = parse_duration)]
    idle_timeout: Duration,

    /// How long to go on serving after SIGTERM, until the Service no longer sends callers here
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    drain_delay: Duration,
}

/// Where the server's facts come from.
pub enum Cluster {
    Live(Arc<Watches>),
    Manifests(Arc<Objects>),
}

/// What every request shares.
pub struct App {
    args: Args,
    config: Arc<ArcSwap<Config>>,
    cluster: Cluster,
    tls: Tls,
    metrics: Metrics,
    budget: Budget,
    lanes: Lanes,
    /// Cancelled by SIGTERM.
    draining: CancellationToken,
}

impl App {
    pub fn new(
        args: Args,
        config: Arc<ArcSwap<Config>>,
        cluster: Cluster,
        tls: Tls,
        metrics: Metrics,
    ) -> Self {
        Self {
            args,
            config,
            cluster,
            tls,
            metrics,
            budget: Budget::default(),
            lanes: Lanes::default(),
            draining: CancellationToken::new(),
        }
    }

    fn watches(&self) -> Option<&Watches> {
        match &self.cluster {
            Cluster::Live(watches) => Some(watches),
            Cluster::Manifests(_) => None,
        }
    }

    /// Serves until SIGTERM or SIGINT, and then until the requests in flight are answered.
    pub async fn serve(self, audit_lease: Name) -> io::Result<()> {
        let (mut terminate, mut interrupt) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        );
        listen::raise_descriptor_limit();
        let (args, app) = (self.args, Arc::new(self));
        let tls = Some(Arc::clone(&app.tls.config).into());
        let webhook = Port::open(
            args.listen,
            tls,
            routes::router(Arc::clone(&app)),
            MAX_CONNECTIONS,
            args,
        )?;
        let health = Port::open(
            args.health_listen,
            None,
            health::router(Arc::clone(&app)),
            MAX_HEALTH_CONNECTIONS,
            args,
        )?;
        tracing::info!(https = %webhook.address, health = %health.address, version = env!("CARGO_PKG_VERSION"), "listening");

        let watcher = Arc::clone(&app);
        tokio::spawn(async move {
            if let Some(watches) = watcher.watches() {
                watches.run().await;
            }
        });

        let audit_ended = Arc::clone(&app).start_audit(audit_lease)?;

        let delay = tokio::select! {
            _ = terminate.recv() => args.drain_delay,
            _ = interrupt.recv() => Duration::ZERO,
        };
        tracing::info!("draining");
        app.draining.cancel();
        sleep(delay).await;
        if timeout(args.read_timeout, webhook.close()).await.is_err() {
            tracing::warn!("some connections did not close in time");
        }
        let _ = audit_ended.await;
        Ok(())
    }

    /// The audit has a thread of its own, so that judging a large resource never takes a worker
    /// from the requests. The channel closes when it has ended.
    fn start_audit(self: Arc<Self>, lease: Name) -> io::Result<oneshot::Receiver<()>> {
        let (runtime, (running, ended)) = (Handle::current(), oneshot::channel());
        thread::Builder::new().name("audit".into()).spawn(move || {
            if let Some(watches) = self.watches() {
                let auditor = Auditor {
                    config: &self.config,
                    watches,
                    metrics: &self.metrics.audit,
                    lease: &lease,
                };
                runtime.block_on(Box::pin(auditor.run(&self.draining)));
            }
            drop(running);
        })?;
        Ok(ended)
    }
}
