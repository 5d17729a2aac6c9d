//! Writes log lines from a thread of their own, so that a pipe that nobody reads cannot stop the
//! server.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use prometheus_client::metrics::counter::Counter;
use tokio::{sync::Semaphore, time::timeout};
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};

const MAX_WAITING_LINES: u16 = 4096;
/// After the drain, this still fits in the 30 s that the kubelet allows by default.
const LONGEST_FLUSH: Duration = Duration::from_secs(10);

/// Takes one whole line in each `write`, and never waits.
pub struct Log {
    queue: NonBlocking,
    backlog: Arc<Backlog>,
    _thread: WorkerGuard,
}

/// The queue's own guard waits one second at most, and not at all if the queue is full. So the
/// lines that wait are counted here.
struct Backlog {
    /// A permit for each free place in the queue.
    room: Semaphore,
    dropped: Counter,
}

struct Output<W> {
    out: W,
    backlog: Arc<Backlog>,
}

impl Log {
    /// `dropped` counts the lines that find the queue full, or that `out` refuses.
    pub fn start(out: impl Write + Send + 'static, dropped: Counter) -> Self {
        let room = Semaphore::new(MAX_WAITING_LINES.into());
        let backlog = Arc::new(Backlog { room, dropped });
        let (queue, thread) = NonBlockingBuilder::default()
            .buffered_lines_limit(MAX_WAITING_LINES.into())
            .finish(Output {
                out,
                backlog: Arc::clone(&backlog),
            });
        Self {
            queue,
            backlog,
            _thread: thread,
        }
    }

    /// Waits until the last line is written, unless nothing reads the log.
    pub async fn finish(&self) {
        let all = self.backlog.room.acquire_many(MAX_WAITING_LINES.into());
        let _ = timeout(LONGEST_FLUSH, all).await;
    }
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Ok(place) = self.backlog.room.try_acquire() else {
            self.backlog.dropped.inc();
            return Ok(line.len());
        };
        place.forget();
        self.queue.clone().write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.out.write_all(line).is_err() {
            self.backlog.dropped.inc();
        }
        self.backlog.room.add_permits(1);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
