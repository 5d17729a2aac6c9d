//! Accepts connections, and bounds their number and how long they may stay silent.

use std::{
    io,
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Args, listen::listen};

/// What one connection may buffer before a request has been given room in the budget. It bounds
/// headers too.
const BUFFER: u32 = 16 * 1024;
/// An HTTP/2 stream's data is read as it arrives, so its window can be larger.
const WINDOW: u32 = 64 * 1024;
const MAX_STREAMS: u32 = 250;
/// The time that an idle connection has to close in order.
const GOODBYE: Duration = Duration::from_secs(1);

pub struct Port {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    tls: Option<TlsAcceptor>,
    service: TowerToHyperService<Router>,
    http: auto::Builder<TokioExecutor>,
    args: Args,
    open: TaskTracker,
    /// Notified when there is no room for another connection, so that idle ones leave.
    crowded: Notify,
    closing: CancellationToken,
}

impl Port {
    pub fn open(
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
        router: Router,
        limit: usize,
        args: Args,
    ) -> io::Result<Self> {
        let listener = listen(address)?;
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(BUFFER as usize);
        http.http2()
            .max_header_list_size(BUFFER)
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(4 * WINDOW)
            .max_concurrent_streams(MAX_STREAMS);
        let shared = Arc::new(Shared {
            tls,
            service: TowerToHyperService::new(router),
            http,
            args,
            open: TaskTracker::new(),
            crowded: Notify::new(),
            closing: CancellationToken::new(),
        });
        let address = listener.local_addr()?;
        tokio::spawn(
            shared
                .closing
                .clone()
                .run_until_cancelled_owned(Arc::clone(&shared).accept(listener, limit)),
        );
        Ok(Self { address, shared })
    }

    /// Stops accepting, and waits for the requests in flight.
    pub async fn close(self) {
        self.shared.closing.cancel();
        self.shared.open.close();
        self.shared.open.wait().await;
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener, limit: usize) {
        loop {
            let accepted = listener.accept().await;
            // An error is most likely a lack of file descriptors, which the same remedy cures.
            if accepted.is_err() || self.open.len() >= limit {
                self.crowded.notify_waiters();
                sleep(Duration::from_millis(50)).await;
            }
            if let Some((stream, _)) = accepted.ok().filter(|_| self.open.len() < limit) {
                self.open.spawn(Arc::clone(&self).greet(stream));
            }
        }
    }

    async fn greet(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else {
            return Box::pin(self.serve(stream)).await;
        };
        let stream = tokio::select! {
            handshake = timeout(self.args.read_timeout, tls.accept(stream)) => handshake.unwrap_or_else(|late| Err(late.into())),
            () = self.crowded.notified() => return,
        };
        match stream {
            Ok(stream) => Box::pin(self.serve(stream)).await,
            // A caller that distrusts the certificate says so in an alert. A port scan only hangs
            // up.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                tracing::warn!(%error, "TLS handshake failed");
            }
            Err(error) => tracing::debug!(%error, "TLS handshake abandoned"),
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        // Each request in flight holds a clone, so the reference count tells whether there is one.
        let started = Arc::new(AtomicUsize::new(0));
        let is_busy = || Arc::strong_count(&started) > 1;
        let service = service_fn(|request| {
            let (answer, in_flight) = (self.service.call(request), Arc::clone(&started));
            in_flight.fetch_add(1, Relaxed);
            async move {
                let answer = answer.await;
                drop(in_flight);
                answer
            }
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        loop {
            let before = started.load(Relaxed);
            tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                () = sleep(self.args.idle_timeout) => if !is_busy() && started.load(Relaxed) == before { break },
                () = self.crowded.notified() => if !is_busy() && started.load(Relaxed) == before { break },
                () = self.closing.cancelled() => break,
            }
        }
        connection.as_mut().graceful_shutdown();
        // A caller that stalls in its headers, or ignores the goodbye, is dropped.
        while timeout(GOODBYE, connection.as_mut()).await.is_err() && is_busy() {}
    }
}
