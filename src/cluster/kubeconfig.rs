//! Which API server to ask, and as whom.

use std::{
    env,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use kube::{
    Config,
    config::{Cluster, ExecAuthCluster, Kubeconfig, KubeconfigError},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{
    error::{Error, root_cause},
    proxy,
};
use crate::text::{Unmasked, nearest};

/// The server's choice: the cluster that it runs in, or else the kubeconfig's.
pub fn own_config() -> Result<Config, Error> {
    Config::incluster().or_else(|_| user_config(None, None))
}

/// kubectl's choice: `file`, or the files in `KUBECONFIG`, or `~/.kube/config`, and only with none
/// of them the cluster that this runs in.
pub fn user_config(file: Option<&Path>, context: Option<&str>) -> Result<Config, Error> {
    let files = file.map_or_else(default_files, |file| vec![file.into()]);
    let mut merged = None::<Kubeconfig>;
    for path in &files {
        let mut next = match Kubeconfig::read_from(path) {
            Err(KubeconfigError::ReadConfig(cause, _))
                if cause.kind() == ErrorKind::NotFound && file.is_none() =>
            {
                continue;
            }
            read => read.map_err(|error| unreadable(path, &error))?,
        };
        // That is how kubectl writes that there is none.
        next.current_context.take_if(|name| name.is_empty());
        let both = merged.unwrap_or_default().merge(next);
        merged = Some(both.map_err(|error| unreadable(path, &error))?);
    }
    match (merged, context) {
        (Some(merged), _) => config_of(&merged, context).map_err(Error::Kubeconfig),
        (None, Some(context)) => Err(Error::Kubeconfig(format!(
            "there is none, so there is no context {}",
            Unmasked(context)
        ))),
        (None, None) => Config::incluster().map_err(|_| Error::NoKubeconfig(files)),
    }
}

fn default_files() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    }
}

fn unreadable(file: &Path, error: &KubeconfigError) -> Error {
    let cause = match error {
        // The parser's message quotes the lines around it, which may hold a token.
        KubeconfigError::Parse(error) => {
            let line = error.location().map_or(1, |at| at.line());
            format!("line {line} is not valid")
        }
        other => root_cause(other),
    };
    Error::Kubeconfig(format!("{}: {cause}", file.display()))
}

/// kube's own conversion also reads the proxy variables, and fails on some that kubectl takes, such
/// as a `NO_PROXY` that ends in a comma.
fn config_of(file: &Kubeconfig, context: Option<&str>) -> Result<Config, String> {
    let name = context
        .or(file.current_context.as_deref())
        .ok_or("it has no current context; give --context")?;
    let named = file.contexts.iter().find(|context| context.name == name);
    let Some(context) = named.and_then(|named| named.context.as_ref()) else {
        let known = file.contexts.iter().map(|context| context.name.as_str());
        let hint = nearest(name, known).map(|near| format!("; the nearest is {}", Unmasked(near)));
        let hint = hint.unwrap_or_default();
        return Err(format!("it has no context {}{hint}", Unmasked(name)));
    };
    let named = file.clusters.iter().find(|it| it.name == context.cluster);
    let cluster = named
        .and_then(|named| named.cluster.as_ref())
        .ok_or_else(|| format!("it has no cluster {}", Unmasked(&context.cluster)))?;
    let mut users = file.auth_infos.iter();
    let user = users.find(|user| context.user.as_ref() == Some(&user.name));

    let for_plugin = ExecAuthCluster::try_from(cluster).map_err(|error| error.to_string())?;
    let mut config = reaching(cluster, for_plugin.certificate_authority_data.as_deref())?;
    if let Some(namespace) = context.namespace.clone().filter(|name| !name.is_empty()) {
        config.default_namespace = namespace;
    }
    config.auth_info = user
        .and_then(|user| user.auth_info.clone())
        .unwrap_or_default();
    if let Some(plugin) = &mut config.auth_info.exec {
        plugin.cluster = plugin.provide_cluster_info.then_some(for_plugin);
    }
    Ok(config)
}

fn reaching(cluster: &Cluster, authorities: Option<&[u8]>) -> Result<Config, String> {
    let server = cluster.server.as_deref().unwrap_or_default().parse();
    let mut config = Config::new(server.map_err(|_| "the cluster's `server` is not a URL")?);
    config.root_cert = authorities
        .map(|pem| {
            CertificateDer::pem_slice_iter(pem)
                .map(|certificate| certificate.map(|der| der.to_vec()))
                .collect()
        })
        .transpose()
        .map_err(|_| "the cluster's certificate authority is not valid PEM")?;
    if config.root_cert.is_none() && rustls_native_certs::load_native_certs().certs.is_empty() {
        config.root_cert = Some(public_roots());
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref(), |name| {
        env::var(name).ok()
    })?;
    Ok(config)
}

/// The roots that are compiled in, for a system that has none of its own, such as our image.
fn public_roots() -> Vec<Vec<u8>> {
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter();
    roots.map(|root| root.to_vec()).collect()
}
