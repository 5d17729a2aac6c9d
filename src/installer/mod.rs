//! Downloads plugins into Flink's plugin directory: the work of the injected init container.
//!
//! Each jar is streamed to a staging file ([`http`], [`retry`]), checked ([`zip`], [`digest`]) and
//! only then moved into place ([`directory`]). The code assumes an empty image, any uid, and one
//! writable directory.

mod credentials;
mod digest;
mod directory;
pub mod download;
mod failure;
mod http;
mod redirect;
mod retry;
mod trust;
mod zip;

use std::{
    fmt,
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use reqwest::StatusCode;
use tokio::io::AsyncWriteExt;

use self::download::{Checksum, Download};
pub use self::failure::Failure;
use self::{
    digest::{Algorithm, Digest},
    directory::Slot,
    http::Fetcher,
    retry::Retry,
};
use crate::text::Shown;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Room for the longest digest and a long file name.
const MAX_CHECKSUM_BYTES: usize = 4096;

/// What bounds a run.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of one jar.
    pub max_bytes: u64,
    /// The tries of one request, the first included.
    pub attempts: u32,
    pub connect: Duration,
    /// The longest wait for a server's next byte.
    pub stall: Duration,
    /// The whole run, for all plugins together.
    pub total: Duration,
}

/// Installs plugins into one directory, which no other process writes meanwhile.
pub struct Installer {
    dir: PathBuf,
    client: reqwest::Client,
    max_bytes: u64,
    retry: Retry,
}

impl Installer {
    /// Starts the clock, and clears what a killed run left in `dir`.
    pub fn new(dir: PathBuf, limits: Limits) -> Result<Self, Failure> {
        directory::prepare(&dir)?;
        let retry = Retry::start(limits.attempts, limits.total);
        Ok(Self {
            dir,
            client: http::client(limits)?,
            max_bytes: limits.max_bytes,
            retry,
        })
    }

    /// Makes the jar the only file of its plugin's directory. `secret` is the mounted Secret to log
    /// in with.
    ///
    /// A download that fails, or whose future is dropped, leaves the directory as it was.
    pub async fn install(&self, download: &Download, secret: Option<&Path>) -> Result<(), Failure> {
        let Download {
            name,
            url,
            checksum,
        } = download;
        let slot = Slot::new(&self.dir, name);
        let pin = match checksum {
            Checksum::Sha256(pin) => Some(Digest::from(*pin)),
            Checksum::None | Checksum::Maven => None,
        };
        if let (Some(pin), Some(jar)) = (&pin, slot.installed())
            && Digest::of_file(pin.algorithm, jar)
                .await
                .is_ok_and(|actual| actual == *pin)
        {
            log(format_args!("{name}: already installed"));
            return Ok(());
        }

        let authorization = secret.map(credentials::read).transpose()?;
        let fetcher = Fetcher {
            client: &self.client,
            download,
            authorization,
        };
        let address = http::origin(url) + url.path();
        log(format_args!("{name}: downloading {}", Shown(&address)));
        let size = self
            .retry
            .run(name, || self.fetch_jar(&fetcher, &slot))
            .await?;

        // The jar comes first so that a wrong version or wrong credentials are not reported as a
        // missing checksum.
        let expected = match checksum {
            Checksum::Maven => Some(self.published_digest(&fetcher).await?),
            Checksum::None | Checksum::Sha256(_) => pin,
        };
        if let Some(expected) = &expected {
            let actual = Digest::of_file(expected.algorithm, slot.staged().to_owned()).await?;
            if actual != *expected {
                return Err(if *checksum == Checksum::Maven {
                    Failure::PublishedMismatch(actual.algorithm)
                } else {
                    Failure::PinMismatch(actual)
                });
            }
        }

        slot.commit()?;
        match expected {
            Some(Digest { algorithm, .. }) => {
                log(format_args!(
                    "{name}: installed {size} bytes, {algorithm} checked"
                ));
            }
            None => log(format_args!(
                "{name}: installed {size} bytes, with no checksum to check"
            )),
        }
        Ok(())
    }

    /// Streams the jar into the staging file, and returns its size.
    async fn fetch_jar(&self, fetcher: &Fetcher<'_>, slot: &Slot) -> Result<u64, Failure> {
        let Download { name, url, .. } = fetcher.download;
        let mut body = fetcher.get(url.clone()).await?;
        let length = body.length();
        if length.is_some_and(|length| length > self.max_bytes) {
            return Err(Failure::TooLarge(self.max_bytes));
        }

        let mut file = tokio::fs::File::from_std(slot.stage()?);
        let mut size = 0_u64;
        let mut reported = Instant::now();
        while let Some(chunk) = body.chunk().await? {
            size = size.saturating_add(chunk.len() as u64);
            if size > self.max_bytes {
                return Err(Failure::TooLarge(self.max_bytes));
            }
            file.write_all(&chunk).await?;
            if reported.elapsed() >= PROGRESS_INTERVAL {
                reported = Instant::now();
                match length {
                    Some(length) => log(format_args!("{name}: {size} of {length} bytes")),
                    None => log(format_args!("{name}: {size} bytes so far")),
                }
            }
        }
        // Only `flush` reports an error of the last write.
        file.flush().await?;
        file.sync_all().await?;

        match zip::inspect(&mut file.into_std().await)? {
            zip::Shape::Whole => Ok(size),
            zip::Shape::Other => Err(Failure::NotAJar),
            zip::Shape::Truncated => Err(Failure::Truncated {
                length_known: length.is_some(),
            }),
        }
    }

    /// The strongest digest that a Maven repository keeps beside the jar.
    async fn published_digest(&self, fetcher: &Fetcher<'_>) -> Result<Digest, Failure> {
        for algorithm in Algorithm::STRONGEST_FIRST {
            match self
                .retry
                .run(&fetcher.download.name, || fetch_digest(fetcher, algorithm))
                .await
            {
                // A repository on S3 answers 403 for a missing file.
                Err(Failure::Status {
                    status: StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::FORBIDDEN,
                    ..
                }) => {}
                outcome => return outcome,
            }
        }
        Err(Failure::NoChecksum)
    }
}

async fn fetch_digest(fetcher: &Fetcher<'_>, algorithm: Algorithm) -> Result<Digest, Failure> {
    let mut url = fetcher.download.url.clone();
    url.set_path(&format!("{}.{algorithm}", url.path()));
    let mut body = fetcher.get(url).await?;
    let mut text = Vec::new();
    while let Some(chunk) = body.chunk().await? {
        text.extend_from_slice(&chunk);
        if text.len() > MAX_CHECKSUM_BYTES {
            return Err(Failure::MalformedChecksum(algorithm));
        }
    }
    Digest::parse(algorithm, &text).ok_or(Failure::MalformedChecksum(algorithm))
}

/// Writes one plain line to stderr. Unlike `eprintln!`, it survives a closed stream.
pub fn log(line: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}
