//! The server's TLS configuration, which stays current without a restart.
//!
//! The certificate comes from files that someone else renews ([`files`]), or from a Secret that the
//! replicas keep themselves ([`keeper`]). Either source puts it in a slot ([`live`]) that each
//! handshake reads. A source that fails leaves the slot as it was. The keeper also writes the
//! webhook configurations ([`configuration`]), and gives them a [`secret_path`].

mod configuration;
mod files;
mod keeper;
mod live;
mod material;
mod pair;
mod plan;
mod secret_path;
#[cfg(test)]
mod tests;

use std::{
    io,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use self::{
    files::Files,
    keeper::{Keeper, Names},
    live::{ClientCa, Slot},
    plan::Timing,
};
use crate::kubernetes::Name;

/// How often the files, or the Secret and the webhook configurations, are read.
const POLL: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The serving certificate and its chain, as PEM. It is reloaded when it changes
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_key",
        required_unless_present = "tls_secret"
    )]
    tls_cert: Option<PathBuf>,

    /// The key of --tls-cert, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Issue and renew the certificate, and share it through this Secret in the server's namespace
    #[arg(long, value_name = "NAME", conflicts_with_all = ["tls_cert", "tls_key"])]
    tls_secret: Option<Name>,

    /// Accept only callers with a certificate from a CA in this PEM file. It is reloaded when it
    /// changes
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,

    /// With --tls-secret: the Service that the certificate is for
    #[arg(long, value_name = "NAME", default_value = "flink-admission")]
    service_name: Name,

    /// With --tls-secret: the name of the mutating and the validating webhook configuration. The
    /// server writes their caBundle, and a secret path where they have no path
    #[arg(long, value_name = "NAME", default_value = "flink-admission")]
    registration: Name,

    /// With --tls-secret: the name of a further mutating webhook configuration, for pods
    #[arg(long, value_name = "NAME")]
    pod_registration: Option<Name>,

    #[command(flatten)]
    timing: Timing,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no certificate to serve; give --tls-cert and --tls-key, or --tls-secret")]
    NoSource,
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot serve {} with {}: {flaw}", certificate.display(), key.display())]
    Pair {
        certificate: PathBuf,
        key: PathBuf,
        flaw: pair::Flaw,
    },
    #[error("cannot check callers against {}: {flaw}", path.display())]
    ClientCa { path: PathBuf, flaw: pair::Flaw },
    #[error(
        "a CA could expire before its rotation ends; \
         make --ca-lifetime at least three times --ca-settle plus --ca-overlap"
    )]
    CaLifetime,
    #[error("--tls-secret needs a cluster; run in a pod or set KUBECONFIG: {0}")]
    NoCluster(String),
    #[error("cannot set up TLS: {0}")]
    Rustls(#[from] rustls::Error),
}

pub struct Tls {
    pub config: Arc<rustls::ServerConfig>,
    slot: Arc<Slot>,
}

impl Tls {
    /// When the certificate that is being served expires.
    ///
    /// `None` until there is one. With `--tls-secret` that is once the API server trusts it.
    pub fn expiry(&self) -> Option<SystemTime> {
        self.slot.current().map(|pair| pair.not_after())
    }

    /// Whether a request to `path` counts as the API server's.
    pub fn trusts(&self, path: &str) -> bool {
        self.slot.trusts(path)
    }
}

/// Loads the files that `args` names and keeps the configuration current from then on.
///
/// It does not wait for the cluster. `on_failure` is called for each poll that fails.
pub async fn start(
    args: &Args,
    on_failure: impl Fn() + Send + Sync + 'static,
) -> Result<Tls, Error> {
    let slot = Arc::new(Slot::default());
    let files = Files::load(args, Arc::clone(&slot)).await?;
    let keeper = match &args.tls_secret {
        Some(secret) => Some(keeper(args, secret, Arc::clone(&slot))?),
        None if slot.current().is_some() => None,
        None => return Err(Error::NoSource),
    };
    let config = live::server_config(Arc::clone(&slot), files.client_ca())?;

    // Two tasks, so that a slow API server does not hold up the files.
    let on_failure = Arc::new(on_failure);
    let mut outcomes = Outcomes::new(on_failure.clone());
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(POLL).await;
            outcomes.record(files.reload().await);
        }
    });
    if let Some(mut keeper) = keeper {
        let mut outcomes = Outcomes::new(on_failure);
        tokio::spawn(async move {
            loop {
                outcomes.record(keeper.reconcile(SystemTime::now()).await);
                tokio::time::sleep(POLL).await;
            }
        });
    }
    Ok(Tls {
        config: Arc::new(config),
        slot,
    })
}

fn keeper(args: &Args, secret: &Name, slot: Arc<Slot>) -> Result<Keeper, Error> {
    if !args.timing.leaves_time_to_rotate() {
        return Err(Error::CaLifetime);
    }
    let mut config =
        crate::cluster::own_config().map_err(|error| Error::NoCluster(error.to_string()))?;
    // The next poll is the retry, and it starts from what is true by then.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(5));
    config.read_timeout = Some(Duration::from_secs(10));
    let client =
        kube::Client::try_from(config).map_err(|error| Error::NoCluster(error.to_string()))?;
    let names = Names {
        secret: secret.to_string(),
        service: args.service_name.to_string(),
        registration: args.registration.to_string(),
        pod_registration: args.pod_registration.as_ref().map(Name::to_string),
    };
    Ok(Keeper::new(client, names, args.timing, slot))
}

/// Counts every failed poll, and logs only when the outcome changes.
struct Outcomes {
    on_failure: Arc<dyn Fn() + Send + Sync>,
    last: Option<String>,
}

impl Outcomes {
    fn new(on_failure: Arc<dyn Fn() + Send + Sync>) -> Self {
        Self {
            on_failure,
            last: None,
        }
    }

    fn record(&mut self, outcome: Result<(), impl std::error::Error>) {
        let failure = outcome.err().map(|error| error.to_string());
        match &failure {
            _ if failure == self.last => {}
            Some(error) => tracing::warn!(
                error,
                "certificates are not up to date; those in use stay in use"
            ),
            None => tracing::info!("certificates are up to date again"),
        }
        if failure.is_some() {
            (self.on_failure)();
        }
        self.last = failure;
    }
}
