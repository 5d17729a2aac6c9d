//! Reads request bodies within a budget of bytes, so that overload is shed instead of queued.
//!
//! Large bodies have a budget of their own. A flood of them cannot crowd out the pods' small ones. The trees that
//! are built from bodies can be ninety times their size, so they are bounded too.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use crate::json::bounds::tree_size;

/// A review can hold two objects of 3 MiB.
const MAX_BODY: usize = 8 << 20;
const MAX_SMALL_BODY: usize = 128 << 10;
const SMALL_BUDGET: usize = 16 << 20;
const LARGE_BUDGET: usize = 2 * MAX_BODY;
/// A rule may copy a tree several times, and each thread may be judging one.
const MAX_SMALL_TREE: usize = 1 << 20;
const TREE_BUDGET: usize = 16 << 20;
/// What a request counts for before its body arrives, which bounds their number too.
const REQUEST_COST: usize = 4 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    BadRequest(String),
    #[error("the body is larger than 8 MiB")]
    TooLarge,
    #[error("too many requests are in flight; try again")]
    Overloaded,
    #[error("the body did not arrive in time")]
    Timeout,
}

pub struct Budget {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    small_trees: Arc<Semaphore>,
    /// Large bodies are judged one at a time.
    large_lane: Arc<Semaphore>,
}

/// A body or its answer, and its share of the budget.
pub struct Held {
    bytes: Vec<u8>,
    room: OwnedSemaphorePermit,
}

impl Held {
    /// The size of the body's tree, unless either is large.
    pub fn small_tree(&self) -> Option<usize> {
        (self.bytes.len() <= MAX_SMALL_BODY)
            .then(|| tree_size(&self.bytes))
            .filter(|size| *size <= MAX_SMALL_TREE)
    }

    /// The answer keeps the body's share until it is sent, so that answers that nobody reads cannot pile up.
    pub fn answered(self, answer: Vec<u8>) -> Bytes {
        Bytes::from_owner(Self { bytes: answer, ..self })
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for Budget {
    fn default() -> Self {
        let [small, large, small_trees, large_lane] =
            [SMALL_BUDGET, LARGE_BUDGET, TREE_BUDGET, 1].map(|size| Arc::new(Semaphore::new(size)));
        Self { small, large, small_trees, large_lane }
    }
}

impl Budget {
    pub async fn read(&self, body: Body, limit: Duration) -> Result<Held, Rejection> {
        timeout(limit, self.read_all(body)).await.unwrap_or(Err(Rejection::Timeout))
    }

    pub async fn room_for_tree(
        &self,
        size: usize,
        deadline: Instant,
    ) -> Result<OwnedSemaphorePermit, Rejection> {
        wait_for(&self.small_trees, size, deadline).await
    }

    pub async fn large_lane(&self, deadline: Instant) -> Result<OwnedSemaphorePermit, Rejection> {
        wait_for(&self.large_lane, 1, deadline).await
    }

    /// A small body pays as it arrives, so a stalled caller holds little. A large one pays in advance, so that
    /// one that has started can finish.
    async fn read_all(&self, mut body: Body) -> Result<Held, Rejection> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut held = match declared {
            ..=MAX_SMALL_BODY => Held { room: take(&self.small, REQUEST_COST)?, bytes: Vec::new() },
            _ => Held { room: take(&self.large, declared)?, bytes: Vec::with_capacity(declared) },
        };
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|error| Rejection::BadRequest(format!("the body cannot be read: {error}")))?;
            let Ok(data) = frame.into_data() else { continue };
            match held.bytes.len() + data.len() {
                length if length <= held.room.num_permits() => {}
                length if length > MAX_BODY => return Err(Rejection::TooLarge),
                length if length > MAX_SMALL_BODY || !Arc::ptr_eq(held.room.semaphore(), &self.small) => {
                    held.room = take(&self.large, MAX_BODY)?;
                }
                length => held.room.merge(take(&self.small, length - held.room.num_permits())?),
            }
            held.bytes.extend_from_slice(&data);
        }
        Ok(held)
    }
}

async fn wait_for(
    budget: &Arc<Semaphore>,
    amount: usize,
    deadline: Instant,
) -> Result<OwnedSemaphorePermit, Rejection> {
    let room = Arc::clone(budget).acquire_many_owned(amount.try_into().unwrap_or(u32::MAX));
    timeout_at(deadline, room).await.ok().and_then(Result::ok).ok_or(Rejection::Overloaded)
}

fn take(budget: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
    let bytes = u32::try_from(bytes).ok().filter(|_| bytes <= MAX_BODY).ok_or(Rejection::TooLarge)?;
    Arc::clone(budget).try_acquire_many_owned(bytes).map_err(|_| Rejection::Overloaded)
}
