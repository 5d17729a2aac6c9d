//! `install-plugins`: what the injected init container runs.
//!
//! The end of stderr becomes the container's termination message, so failures are held back and
//! printed last.

use std::{
    collections::BTreeSet,
    future,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use humantime::parse_duration;
use tokio::signal::unix::{SignalKind, signal};

use crate::installer::{
    Failure, Installer, Limits,
    download::{Download, PluginName},
    log,
};

/// Enough to overlap slow servers, and few enough for a mirror that all of a job's pods ask at
/// once.
const PARALLEL_DOWNLOADS: usize = 4;

/// Download plugins into Flink's plugin directory.
///
/// Besides the public roots, it trusts the PEM text in `FLINK_ADMISSION_CA_BUNDLE` and the file
/// that `SSL_CERT_FILE` names. It honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, in either
/// case.
#[derive(clap::Args)]
pub struct Args {
    /// The plugin directory. Each download becomes DIR/NAME/NAME.jar, and replaces DIR/NAME.
    #[arg(long)]
    dir: PathBuf,

    /// The largest jar to accept.
    #[arg(long, value_name = "N", default_value_t = 1 << 30)]
    max_bytes: u64,

    /// The time for all downloads together.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,

    /// The time to connect to a server.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    connect_timeout: Duration,

    /// The time that a server may send nothing.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    stall_timeout: Duration,

    /// How often to try a request whose failure may pass.
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u32).range(1..))]
    attempts: u32,

    /// A plugin's credentials: a mounted Secret with the key `token`, or `username` and `password`.
    #[arg(long, value_name = "NAME=SECRET_DIR", value_parser = parse_auth)]
    auth: Vec<(PluginName, PathBuf)>,

    /// `NAME=URL`, then optionally `#sha256=HEX`, or `#maven` to use the repository's checksum.
    // Not parsed by clap, whose errors quote the argument and any token in its URL.
    #[arg(value_name = "DOWNLOAD", required = true)]
    downloads: Vec<String>,
}

/// Exits with 0 if every plugin is installed, and otherwise with 1.
pub async fn run(args: Args) -> ExitCode {
    let errors = tokio::select! {
        biased;
        () = terminated() => vec!["stopped by SIGTERM before every plugin was installed.".to_owned()],
        errors = install_all(&args) => errors,
    };
    for error in &errors {
        log(format_args!("error: {error}"));
    }
    if errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Returns a line for each plugin that failed, in the order of the arguments.
async fn install_all(args: &Args) -> Vec<String> {
    let describe = |index: usize, text: &str, failure: &Failure| {
        format!("plugin {}: {failure}", label(index, text))
    };
    let texts = args.downloads.iter().enumerate();
    let installer = match Installer::new(args.dir.clone(), args.limits()) {
        Ok(installer) => installer,
        Err(failure) => {
            return texts
                .map(|(index, text)| describe(index, text, &failure))
                .collect();
        }
    };

    let mut names = BTreeSet::new();
    let installs = texts.map(|(index, text)| {
        let (installer, download) = (&installer, parse_download(text, &mut names));
        async move {
            let outcome = match download {
                Ok(download) => {
                    installer
                        .install(&download, args.secret(&download.name))
                        .await
                }
                Err(failure) => Err(failure),
            };
            outcome
                .err()
                .map(|failure| (index, describe(index, text, &failure)))
        }
    });
    let outcomes = stream::iter(installs).buffer_unordered(PARALLEL_DOWNLOADS);
    let errors: BTreeSet<_> = outcomes.filter_map(future::ready).collect().await;
    errors.into_iter().map(|(_, line)| line).collect()
}

/// Waits for SIGTERM. Without a handler, a container's first process ignores it and delays the
/// pod's deletion.
async fn terminated() {
    match signal(SignalKind::terminate()) {
        Ok(mut signal) => _ = signal.recv().await,
        Err(_) => future::pending().await,
    }
}

impl Args {
    fn limits(&self) -> Limits {
        Limits {
            max_bytes: self.max_bytes,
            attempts: self.attempts,
            connect: self.connect_timeout,
            stall: self.stall_timeout,
            total: self.timeout,
        }
    }

    fn secret(&self, plugin: &PluginName) -> Option<&Path> {
        self.auth
            .iter()
            .rfind(|(name, _)| name == plugin)
            .map(|(_, dir)| dir.as_path())
    }
}

fn parse_auth(text: &str) -> Result<(PluginName, PathBuf), String> {
    let (name, dir) = text
        .split_once('=')
        .filter(|(_, dir)| !dir.is_empty())
        .ok_or("it names no directory")?;
    Ok((
        name.parse::<PluginName>()
            .map_err(|error| error.to_string())?,
        dir.into(),
    ))
}

fn parse_download(text: &str, taken: &mut BTreeSet<PluginName>) -> Result<Download, Failure> {
    let download: Download = text.parse()?;
    if taken.insert(download.name.clone()) {
        Ok(download)
    } else {
        Err(Failure::Duplicate)
    }
}

/// A download's name, or its position if it has no name that is safe to print.
fn label(index: usize, text: &str) -> String {
    match text
        .split_once('=')
        .map(|(name, _)| name.parse::<PluginName>())
    {
        Some(Ok(name)) => name.to_string(),
        _ => format!("number {}", index + 1),
    }
}
