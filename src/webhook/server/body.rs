//! Reads request bodies within a budget of bytes, so that overload is shed instead of queued.
//!
//! Large bodies have a budget of their own. A flood of them cannot crowd out the pods' small ones.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

/// A review can hold two objects of 3 MiB.
const MAX_BODY: usize = 8 << 20;
const MAX_SMALL_BODY: usize = 128 << 10;
const SMALL_BUDGET: usize = 16 << 20;
const LARGE_BUDGET: usize = 2 * MAX_BODY;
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
}

/// A body or its answer, and its share of the budget.
pub struct Held {
    bytes: Vec<u8>,
    room: OwnedSemaphorePermit,
}

impl Held {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_small(&self) -> bool {
        self.bytes.len() <= MAX_SMALL_BODY
    }

    /// The answer keeps the body's share until it is sent, so that answers that nobody reads cannot
    /// pile up.
    pub fn answered(body: Arc<Self>, answer: Vec<u8>) -> Bytes {
        match Arc::into_inner(body) {
            Some(body) => Bytes::from_owner(Self {
                bytes: answer,
                ..body
            }),
            None => answer.into(),
        }
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Arc::new(Semaphore::new(SMALL_BUDGET)),
            large: Arc::new(Semaphore::new(LARGE_BUDGET)),
        }
    }
}

impl Budget {
    pub async fn read(&self, body: Body, limit: Duration) -> Result<Held, Rejection> {
        timeout(limit, self.read_all(body))
            .await
            .unwrap_or(Err(Rejection::Timeout))
    }

    /// A small body pays as it arrives, so a stalled caller holds little. A large one pays in
    /// advance, so that one that has started can finish.
    async fn read_all(&self, mut body: Body) -> Result<Held, Rejection> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut held = match declared {
            ..=MAX_SMALL_BODY => Held {
                room: take(&self.small, REQUEST_COST)?,
                bytes: Vec::new(),
            },
            _ => Held {
                room: take(&self.large, declared)?,
                bytes: Vec::with_capacity(declared),
            },
        };
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| {
                Rejection::BadRequest(format!("the body cannot be read: {error}"))
            })?;
            let Ok(data) = frame.into_data() else {
                continue;
            };
            match held.bytes.len() + data.len() {
                length if length <= held.room.num_permits() => {}
                length if length > MAX_BODY => return Err(Rejection::TooLarge),
                length
                    if length > MAX_SMALL_BODY
                        || !Arc::ptr_eq(held.room.semaphore(), &self.small) =>
                {
                    held.room = take(&self.large, MAX_BODY)?;
                }
                length => held
                    .room
                    .merge(take(&self.small, length - held.room.num_permits())?),
            }
            held.bytes.extend_from_slice(&data);
        }
        Ok(held)
    }
}

fn take(budget: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
    let bytes = u32::try_from(bytes)
        .ok()
        .filter(|_| bytes <= MAX_BODY)
        .ok_or(Rejection::TooLarge)?;
    Arc::clone(budget)
        .try_acquire_many_owned(bytes)
        .map_err(|_| Rejection::Overloaded)
}
