//! A bounded set of connections to the API server, which are reused.
//!
//! kube's own client opens a connection whenever none is idle, and its pool has no upper bound.
//! Limiting the calls in flight does not give it one, since it also finishes the handshakes that it
//! turns out not to need.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use hyper::{
    Request, Response, Uri,
    body::Incoming,
    client::conn::http1::{self, SendRequest},
    header::{HOST, HeaderValue},
    rt::{Read, Write},
};
use kube::client::Body;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep, timeout},
};
use tower::{BoxError, Service, ServiceExt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server closes an idle connection after 90 seconds, and a load balancer may forget one
/// without a word.
const MAX_IDLE: Duration = Duration::from_mins(1);
/// How long a call goes on without its caller. Ending it closes its connection, and an API server
/// that is merely slow would then be given handshakes on top of its work.
const GRACE: Duration = Duration::from_secs(5);

pub struct Pool<C> {
    connector: C,
    /// One for each connection that may be open. Callers get them in the order in which they came.
    turns: Arc<Semaphore>,
    /// Each with the time of its last use, the latest last.
    idle: Mutex<Vec<(SendRequest<Body>, Instant)>>,
}

impl<C> Pool<C>
where
    C: Service<Uri, Error = BoxError> + Clone + Send + Sync + 'static,
    C::Response: Read + Write + Unpin + Send + 'static,
    C::Future: Send,
{
    pub fn new(connector: C, size: usize) -> Arc<Self> {
        Arc::new(Self {
            connector,
            turns: Arc::new(Semaphore::new(size)),
            idle: Mutex::default(),
        })
    }

    /// Waits for a turn. A caller that gives up before then has cost the API server nothing.
    pub async fn send(
        self: Arc<Self>,
        request: Request<Body>,
    ) -> Result<Response<Incoming>, BoxError> {
        let turn = Arc::clone(&self.turns).acquire_owned().await?;
        let (mut caller, response) = oneshot::channel();
        tokio::spawn(async move {
            let abandoned = async {
                caller.closed().await;
                sleep(GRACE).await;
            };
            tokio::select! {
                response = self.exchange(request, turn) => drop(caller.send(response)),
                () = abandoned => {}
            }
        });
        response.await?
    }

    async fn exchange(
        self: Arc<Self>,
        mut request: Request<Body>,
        turn: OwnedSemaphorePermit,
    ) -> Result<Response<Incoming>, BoxError> {
        let server = move_host_to_header(&mut request)?;
        while let Some(mut connection) = self.take_idle() {
            match connection.try_send_request(request).await {
                Ok(response) => {
                    self.give_back(connection, turn);
                    return Ok(response);
                }
                // The request comes back if the connection had closed before any of it was sent.
                Err(mut failure) => {
                    request = failure.take_message().ok_or_else(|| failure.into_error())?;
                }
            }
        }
        let stream = timeout(CONNECT_TIMEOUT, self.connector.clone().oneshot(server)).await??;
        let (mut connection, driver) = http1::handshake(stream).await?;
        tokio::spawn(driver);
        let response = connection.send_request(request).await?;
        self.give_back(connection, turn);
        Ok(response)
    }

    fn take_idle(&self) -> Option<SendRequest<Body>> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain(|(_, last_used)| last_used.elapsed() < MAX_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    /// The turn lasts until the response's body has been read, which for a watch takes minutes.
    fn give_back(self: Arc<Self>, mut connection: SendRequest<Body>, turn: OwnedSemaphorePermit) {
        tokio::spawn(async move {
            if connection.ready().await.is_ok() {
                self.idle
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push((connection, Instant::now()));
            }
            drop(turn);
        });
    }
}

/// Gives a request the form that HTTP/1.1 has on the wire, and returns the URL that it had.
fn move_host_to_header(request: &mut Request<Body>) -> Result<Uri, BoxError> {
    let url = request.uri().clone();
    if let Some(authority) = url.authority() {
        let host = authority.as_str().rsplit('@').next().unwrap_or_default();
        request
            .headers_mut()
            .insert(HOST, HeaderValue::from_str(host)?);
    }
    *request.uri_mut() = url
        .path_and_query()
        .cloned()
        .map(Uri::from)
        .unwrap_or_default();
    Ok(url)
}
