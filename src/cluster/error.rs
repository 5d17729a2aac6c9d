//! Why the API server gave no answer.

use std::iter;

use tokio::time::{Instant, timeout_at};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("not in a cluster, and no usable KUBECONFIG: {0}")]
    NoKubeconfig(String),
    #[error(
        "the API server cannot be reached through a proxy; unset HTTPS_PROXY, and the kubeconfig's proxy-url"
    )]
    Proxy,
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("the API server answered {code}: {message}")]
    Refused { code: u16, message: String },
    #[error("an authorizer failed: {0}")]
    Authorizer(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused {
                code: status.code,
                message: status.message,
            },
            other => Self::Unreachable(root_cause(&other)),
        }
    }
}

/// The deepest cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    iter::successors(Some(error), |error| (*error).source())
        .last()
        .unwrap_or(error)
        .to_string()
}

pub async fn within<T>(
    deadline: Instant,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    // A call's future is large, and every request would carry it even when nothing is asked.
    timeout_at(deadline, Box::pin(call))
        .await
        .unwrap_or(Err(Error::Timeout))
}
