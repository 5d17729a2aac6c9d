//! Decides where a request is judged. Its tree can be ninety times the size of its body, and costs
//! time to match.
//!
//! A small request is judged at once, on the thread that read it. Large ones take turns in a lane,
//! off those threads. Pods have a lane of their own, since a job that is failing over waits for
//! them.

use std::sync::Arc;

use serde::Deserialize;
use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

use super::body::{Held, Rejection};
use crate::json::{Text, bounds::tree_size};

/// A rule may copy a tree several times, and each thread may be judging one.
const MAX_SMALL_TREE: usize = 1 << 20;
/// A pod is never copied, and most of it is skipped. This holds any small body that is made of
/// `env` entries.
const MAX_SMALL_POD_TREE: usize = 8 << 20;

pub struct Lanes {
    pods: Lane,
    others: Lane,
}

/// Runs one piece of work at a time.
pub struct Lane(Arc<Semaphore>);

impl Default for Lanes {
    fn default() -> Self {
        let lane = || Lane(Arc::new(Semaphore::new(1)));
        Self {
            pods: lane(),
            others: lane(),
        }
    }
}

impl Lanes {
    /// None for a request that needs no lane.
    pub async fn choose(&self, body: &Arc<Held>) -> Option<&Lane> {
        let is_pod = if body.is_small() {
            let tree = tree_size(body.bytes());
            if tree <= MAX_SMALL_TREE {
                return None;
            }
            let is_pod = is_about_a_pod(body.bytes());
            if is_pod && tree <= MAX_SMALL_POD_TREE {
                return None;
            }
            is_pod
        } else {
            let body = Arc::clone(body);
            spawn_blocking(move || is_about_a_pod(body.bytes()))
                .await
                .unwrap_or(false)
        };
        Some(if is_pod { &self.pods } else { &self.others })
    }
}

impl Lane {
    /// `work` is no future, so the lane is never held while waiting for the API server.
    pub async fn run<T: Send + 'static>(
        &self,
        start_by: Instant,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let Ok(Ok(turn)) = timeout_at(start_by, Arc::clone(&self.0).acquire_owned()).await else {
            return Err(Rejection::Overloaded);
        };
        let work = spawn_blocking(move || {
            let result = work();
            // The allocator would keep the trees' pages, and the next large body would add to them.
            mimalloc::collect(true);
            drop(turn);
            result
        });
        work.await.map_err(|_| Rejection::Overloaded)
    }
}

/// Reads a review's kind, and builds nothing else of it.
fn is_about_a_pod(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Review<'a> {
        #[serde(borrow)]
        request: Kinded<Kinded<Text<'a>>>,
    }
    #[derive(Deserialize)]
    struct Kinded<T> {
        kind: T,
    }
    serde_json::from_slice::<Review>(body).is_ok_and(|review| &*review.request.kind.kind == "Pod")
}

#[cfg(test)]
mod tests {
    use std::{ptr, time::Duration};

    use serde_json::{Value, json};

    use super::*;
    use crate::webhook::server::body::Budget;

    /// A review with this many `env` entries, and the `managedFields` that the API server adds for
    /// them.
    async fn body(kind: &str, variables: usize) -> Arc<Held> {
        let names = || (0..variables).map(|number| format!("V{number}"));
        let env: Value = names()
            .map(|name| json!({"name": name, "value": "1"}))
            .collect();
        let owned = json!({".": {}, "f:name": {}, "f:value": {}});
        let fields: Value = names()
            .map(|name| (format!("k:{}", json!({"name": name})), owned.clone()))
            .collect();
        let object = json!({"metadata": {"managedFields": [fields]}, "spec": {"containers": [{"env": env}]}});
        let review = json!({"request": {"kind": {"kind": kind}, "object": object}});
        Arc::new(
            Budget::default()
                .read(review.to_string().into(), Duration::from_mins(3))
                .await
                .unwrap(),
        )
    }

    #[tokio::test]
    async fn a_pod_never_shares_a_lane_with_a_resource() {
        let lanes = Lanes::default();
        for (kind, variables, expected) in [
            ("Pod", 250, None),
            ("Pod", 1400, None),
            ("Pod", 10_000, Some(&lanes.pods)),
            ("FlinkDeployment", 10, None),
            ("FlinkDeployment", 250, Some(&lanes.others)),
            ("FlinkDeployment", 10_000, Some(&lanes.others)),
        ] {
            let chosen = lanes.choose(&body(kind, variables).await).await;
            assert_eq!(
                chosen.map(ptr::from_ref),
                expected.map(ptr::from_ref),
                "{kind} with {variables}"
            );
        }
    }

    #[tokio::test]
    async fn a_full_lane_sheds_its_own_requests_only() {
        let lanes = Lanes::default();
        let _turn = lanes.others.0.acquire().await.unwrap();
        assert!(matches!(
            lanes.others.run(Instant::now(), || ()).await,
            Err(Rejection::Overloaded)
        ));
        assert_eq!(
            lanes
                .pods
                .run(Instant::now() + Duration::from_mins(3), || 7)
                .await
                .unwrap(),
            7
        );
    }
}
