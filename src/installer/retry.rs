//! Repeats a request while that may help, within the run's deadline.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use super::{Failure, log};
use crate::installer::download::PluginName;

const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// Caps `Retry-After` too: beyond this, the kubelet's restart is the better retry, as it shows the cause.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pub struct Retry {
    attempts: u32,
    started: Instant,
    total: Duration,
}

impl Retry {
    pub fn start(attempts: u32, total: Duration) -> Self {
        Self { attempts, started: Instant::now(), total }
    }

    pub async fn run<T, F>(&self, name: &PluginName, request: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut attempt = 1;
        loop {
            let failure = match tokio::time::timeout(self.remaining(), request()).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(failure)) => failure,
                Err(_) => return Err(Failure::TimedOut(self.total)),
            };
            let [jitter, ..] = RandomState::new().hash_one(()).to_le_bytes();
            let pause = pause(attempt, failure.retry_after(), jitter);
            // Sleeping into the deadline would replace the real cause with a time-out.
            if !failure.is_transient() || attempt >= self.attempts || pause >= self.remaining() {
                return Err(failure);
            }
            let (attempts, seconds) = (self.attempts, pause.as_secs_f32());
            log(format_args!("{name}: try {attempt} of {attempts} failed, next in {seconds:.1}s: {failure}"));
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    fn remaining(&self) -> Duration {
        self.total.saturating_sub(self.started.elapsed())
    }
}

/// The pause after try number `attempt`. Jitter adds up to half, since a job's pods all start at once.
fn pause(attempt: u32, asked: Option<Duration>, jitter: u8) -> Duration {
    let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1)));
    let pause = doubled.max(asked.unwrap_or_default()).min(LONGEST_PAUSE);
    pause + pause * u32::from(jitter) / 512
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_cap() {
        let pauses = [1, 2, 3, 4, u32::MAX].map(|attempt| pause(attempt, None, 0).as_millis());
        assert_eq!(pauses, [500, 1000, 2000, 4000, 60_000]);
    }

    #[test]
    fn a_server_can_lengthen_a_pause_up_to_the_cap() {
        let pauses = [0, 7, u64::MAX].map(|asked| pause(2, Some(Duration::from_secs(asked)), 0).as_secs());
        assert_eq!(pauses, [1, 7, 60]);
    }

    #[test]
    fn jitter_adds_less_than_half() {
        assert_eq!(pause(2, None, u8::MAX).as_millis(), 1498);
    }
}
