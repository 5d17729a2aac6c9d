//! Writes log lines from a thread of their own, so that a pipe that nobody reads cannot stop the
//! server.

use std::{
    io::{self, Write},
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
    time::Duration,
};

use prometheus_client::metrics::counter::Counter;

const MAX_WAITING_LINES: usize = 4096;
const LINES_IN_A_WRITE: usize = 256;
/// Under load, lines gather for this long, which costs less than a wake-up and a write for each.
const PAUSE: Duration = Duration::from_millis(2);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Takes one whole line in each `write`, and never waits.
pub struct Log {
    queue: SyncSender<Message>,
    dropped: Counter,
}

enum Message {
    Line(Vec<u8>),
    /// Is answered once all before it have been written.
    Flush(mpsc::Sender<()>),
}

impl Log {
    /// `dropped` counts the lines that find the queue full, or that `out` refuses.
    pub fn start(out: impl Write + Send + 'static, dropped: Counter) -> io::Result<Self> {
        let (queue, messages) = mpsc::sync_channel(MAX_WAITING_LINES);
        let refused = dropped.clone();
        thread::Builder::new()
            .name("log".into())
            .spawn(move || write_lines(&messages, out, &refused))?;
        Ok(Self { queue, dropped })
    }

    /// Gives the last lines a moment to be written before the process ends.
    pub fn finish(&self) {
        let (done, is_done) = mpsc::channel();
        if self.queue.try_send(Message::Flush(done)).is_ok() {
            let _ = is_done.recv_timeout(FLUSH_TIMEOUT);
        }
    }
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.queue.try_send(Message::Line(line.to_vec())).is_err() {
            self.dropped.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_lines(messages: &Receiver<Message>, mut out: impl Write, refused: &Counter) {
    while let Ok(first) = messages.recv() {
        let (mut text, mut lines, mut flushes) = (Vec::new(), 0, Vec::new());
        for message in [first]
            .into_iter()
            .chain(messages.try_iter().take(LINES_IN_A_WRITE - 1))
        {
            match message {
                Message::Line(line) => {
                    text.extend(line);
                    lines += 1;
                }
                Message::Flush(done) => flushes.push(done),
            }
        }
        if out.write_all(&text).is_err() {
            refused.inc_by(lines);
        }
        for done in flushes {
            _ = done.send(());
        }
        thread::sleep(PAUSE);
    }
}
