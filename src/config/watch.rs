//! Picks up edits by polling and comparing contents. inotify would miss the kubelet's symlink swap.

use std::{path::PathBuf, sync::Arc, thread};

use arc_swap::ArcSwap;

use super::load::{Loaded, reload};
use crate::engine::Config;

/// Keeps the returned configuration current. `on_poll` learns each time whether the file was
/// usable.
pub fn watch(
    file: Option<PathBuf>,
    first: Loaded,
    on_poll: impl Fn(bool) + Send + 'static,
) -> Arc<ArcSwap<Config>> {
    let Loaded { config, mut texts } = first;
    log_warnings(&config);
    let current = Arc::new(ArcSwap::from_pointee(config));
    let Some(file) = file else { return current };
    let shared = Arc::clone(&current);
    thread::spawn(move || {
        let mut last_error = None;
        loop {
            let interval = shared.load().reload_interval.0;
            thread::sleep(interval);
            let outcome = reload(&file, &texts).map_err(|error| error.to_string());
            on_poll(outcome.is_ok());
            match outcome {
                Ok(loaded) if last_error.take().is_some() || loaded.texts != texts => {
                    texts = loaded.texts;
                    log_warnings(&loaded.config);
                    shared.store(Arc::new(loaded.config));
                    tracing::info!("configuration reloaded");
                }
                Err(error) if last_error.as_ref() != Some(&error) => {
                    tracing::error!(%error, "configuration refused; the last good one stays in force");
                    last_error = Some(error);
                }
                _ => {}
            }
        }
    });
    current
}

fn log_warnings(config: &Config) {
    for warning in config.warnings() {
        tracing::warn!("{warning}");
    }
}
