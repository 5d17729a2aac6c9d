//! The clients of the API server. The certificate's keeper has its own, so that no burst can delay
//! a renewal.

use std::sync::Arc;

use hyper::{
    Uri,
    rt::{Read, Write},
};
use hyper_util::client::{
    legacy::connect::{
        Connection, HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    proxy::matcher::Matcher,
};
use kube::{Client, Config, client::ConfigExt};
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};

use super::{
    error::{Error, root_cause},
    kubeconfig::own_config,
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

/// The server's clients.
pub async fn connect() -> Result<Clients, Error> {
    Clients::new(own_config()?).await
}

impl Clients {
    /// This may run a credential plugin, which may wait for its user.
    pub async fn new(config: Config) -> Result<Self, Error> {
        let built = tokio::task::spawn_blocking(move || Self::of(&config)).await;
        built.map_err(|error| Error::Credentials(error.to_string()))?
    }

    fn of(config: &Config) -> Result<Self, Error> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let proxy = config.proxy_url.as_ref().and_then(|url| {
            let always = Matcher::builder().all(url.to_string()).build();
            always.intercept(&config.cluster_url)
        });
        let Some(proxy) = proxy else {
            return Self::over(tcp, config);
        };

        // The matcher has taken the password out of it.
        let url = proxy.uri().clone();
        let failed = move |error: BoxError| format!("the proxy {url}: {}", root_cause(&*error));
        if matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
            let to_proxy = config.rustls_https_connector_with_connector(tcp)?;
            let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            Self::over(tunnel.map_err(move |error| failed(error.into())), config)
        } else {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            Self::over(socks.map_err(move |error| failed(error.into())), config)
        }
    }

    /// They never retry: every caller has a deadline, and a reason is worth more than fifteen
    /// attempts.
    fn over<T>(transport: T, config: &Config) -> Result<Self, Error>
    where
        T: Service<Uri> + Clone + Send + Sync + 'static,
        T::Response: Connection + Read + Write + Unpin + Send + 'static,
        T::Future: Send + 'static,
        T::Error: Into<BoxError>,
    {
        let connector = config.rustls_https_connector_with_connector(transport)?;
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
