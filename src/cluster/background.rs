//! Asks the API server on behalf of work that nobody waits for.
//!
//! The calls go one at a time, are paced, and wait while a request has a question open. Nothing
//! here reads or fills the requests' cache of grants.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use kube::Client;
use prometheus_client::metrics::counter::Counter;
use serde::de::DeserializeOwned;
use tokio::{
    sync::Mutex,
    task::yield_now,
    time::{Instant, sleep, sleep_until},
};

use super::{Counters, Error, Listing, Source, Watches, api::Api, watches::fact_of, within};
use crate::engine::facts::{Fact, Query};

/// At most 200 calls a second.
const PACE: Duration = Duration::from_millis(5);
/// How long one call gives way to requests. Without a bound, steady traffic would stop the work.
const MAX_YIELD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(15);
/// After so many, the API server is left in peace, and each further call fails at once.
const MAX_TIMEOUTS: u8 = 3;

pub struct Background<'a> {
    watches: &'a Watches,
    api: Api,
    calls: Counter,
    /// Held during a call.
    turn: Mutex<Turn>,
}

struct Turn {
    not_before: Instant,
    timeouts: u8,
}

impl<'a> Background<'a> {
    pub fn new(watches: &'a Watches, calls: Counter) -> Self {
        let turn = Turn {
            not_before: Instant::now(),
            timeouts: 0,
        };
        Self {
            watches,
            api: Api::new(&watches.clients, Counters::default()),
            calls,
            turn: turn.into(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.api.client
    }

    /// Makes one call, in its turn.
    pub async fn call<T, E: Into<Error>>(
        &self,
        call: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Error> {
        // See `Source::answer`.
        yield_now().await;
        let mut turn = self.turn.lock().await;
        if turn.timeouts >= MAX_TIMEOUTS {
            return Err(Error::Timeout);
        }
        sleep_until(turn.not_before).await;
        let limit = Instant::now() + MAX_YIELD;
        while self.watches.api.reviewer.is_busy() && Instant::now() < limit {
            sleep(PACE).await;
        }
        turn.not_before = Instant::now() + PACE;
        self.calls.inc();
        let answer = within(Instant::now() + TIMEOUT, async {
            call.await.map_err(Into::into)
        })
        .await;
        turn.timeouts += u8::from(matches!(answer, Err(Error::Timeout)));
        answer
    }

    /// The next page, or None at the end. A kind whose CRD is not installed has no page.
    pub async fn page<T: DeserializeOwned>(
        &self,
        listing: &mut Listing,
    ) -> Result<Option<Vec<T>>, Error> {
        if listing.is_finished() {
            return Ok(None);
        }
        match self.call(listing.next(self.client())).await {
            Err(Error::Refused { code: 404, .. }) => Ok(None),
            page => page,
        }
    }
}

impl Source for Background<'_> {
    fn answer<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Fact> {
        let answer = async move {
            match self.watches.cached(query, &self.api.reviewer) {
                Some(fact) => fact,
                None => fact_of(query, self.call(self.api.fetch(query)).await),
            }
        };
        answer.boxed()
    }
}
