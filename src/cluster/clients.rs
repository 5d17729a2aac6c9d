//! The clients of the API server. The certificate's keeper has its own, so that no burst can delay
//! a renewal.

use std::sync::Arc;

use hyper_util::client::legacy::connect::HttpConnector;
use kube::{Client, Config, client::ConfigExt};
use tower::{BoxError, ServiceBuilder};

use super::{
    error::{Error, root_cause},
    pool::Pool,
};

/// With the certificate's, a replica has at most 32 connections.
const ACCESS_CONNECTIONS: usize = 20;
const GENERAL_CONNECTIONS: usize = 5;
/// Namespaces, LimitRanges, ResourceQuotas, PriorityClasses and RuntimeClasses.
const WATCHES: usize = 5;

pub struct Clients {
    /// For the questions about ServiceAccounts, which come by the thousand in a burst.
    pub(super) access: Client,
    /// For all else, so that a pod whose namespace is not cached yet does not queue behind those
    /// questions.
    pub(super) general: Client,
    /// A watch holds its connection for minutes.
    pub(super) watches: Client,
}

/// The clients of the cluster that this runs in, or else of the one in `KUBECONFIG`.
pub async fn connect() -> Result<Clients, Error> {
    let config = match Config::incluster() {
        Ok(config) => config,
        Err(_) => Config::from_kubeconfig(&<_>::default())
            .await
            .map_err(|error| Error::NoKubeconfig(root_cause(&error)))?,
    };
    Clients::new(&config)
}

impl Clients {
    /// They never retry: every caller has a deadline, and a reason is worth more than fifteen
    /// attempts.
    fn new(config: &Config) -> Result<Self, Error> {
        if config.proxy_url.is_some() {
            return Err(Error::Proxy);
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = config.rustls_https_connector_with_connector(tcp)?;
        let (credentials, headers) = (config.auth_layer()?, config.extra_headers_layer()?);
        let client = |connections| {
            let pool = Pool::new(connector.clone(), connections);
            let service = ServiceBuilder::new()
                .map_err(BoxError::from)
                .layer(config.base_uri_layer())
                .option_layer(credentials.as_ref())
                .layer(&headers)
                .service_fn(move |request| Arc::clone(&pool).send(request));
            Client::new(service, &config.default_namespace)
        };
        Ok(Self {
            access: client(ACCESS_CONNECTIONS),
            general: client(GENERAL_CONNECTIONS),
            watches: client(WATCHES),
        })
    }
}
