//! Repeats a request while that may help, within the run's deadline.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};

use super::{Failure, log};
use crate::installer::download::PluginName;

const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// Caps `Retry-After` too: beyond this, the kubelet's restart is the better retry, as it shows the
/// cause.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pub struct Retry {
    attempts: u32,
    started: Instant,
    total: Duration,
}

impl Retry {
    pub fn start(attempts: u32, total: Duration) -> Self {
        Self {
            attempts,
            started: Instant::now(),
            total,
        }
    }

    pub async fn run<T, F>(&self, name: &PluginName, request: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let timed_request = || async {
            let outcome = tokio::time::timeout(self.remaining(), request()).await;
            outcome.unwrap_or(Err(Failure::TimedOut(self.total)))
        };
        let (mut attempt, attempts) = (0, self.attempts);
        timed_request
            .retry(self.backoff())
            .when(Failure::is_transient)
            .adjust(|failure, planned| pause(planned?, failure.retry_after(), self.remaining()))
            .notify(|failure, pause| {
                attempt += 1;
                let seconds = pause.as_secs_f32();
                log(format_args!(
                    "{name}: try {attempt} of {attempts} failed, next in {seconds:.1}s: {failure}"
                ));
            })
            .await
    }

    /// The pauses double, with jitter, since a job's pods all start at once.
    fn backoff(&self) -> ExponentialBuilder {
        ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            // Jitter can double a pause.
            .with_max_delay(LONGEST_PAUSE / 2)
            .with_max_times(self.attempts.saturating_sub(1) as usize)
            .with_jitter()
    }

    fn remaining(&self) -> Duration {
        self.total.saturating_sub(self.started.elapsed())
    }
}

/// How long to wait before the next try, or None to give up.
fn pause(planned: Duration, asked: Option<Duration>, remaining: Duration) -> Option<Duration> {
    // The sum keeps the jitter, so that pods that were all told the same time do not return
    // together.
    let pause = planned + asked.unwrap_or_default().min(LONGEST_PAUSE);
    // Sleeping into the deadline would replace the real cause with a timeout.
    (pause < remaining).then_some(pause)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_server_can_lengthen_a_pause_up_to_the_cap() {
        let pauses = [0, 7, u64::MAX]
            .map(|asked| pause(SECOND, Some(Duration::from_secs(asked)), Duration::MAX));
        assert_eq!(pauses, [1, 8, 61].map(|seconds| Some(seconds * SECOND)));
    }

    #[test]
    fn no_pause_reaches_the_deadline() {
        assert_eq!(
            [1, 2].map(|left| pause(SECOND, None, left * SECOND)),
            [None, Some(SECOND)]
        );
    }
}
