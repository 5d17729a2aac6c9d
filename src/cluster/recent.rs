//! Remembers questions for a short time.

use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::time::Instant;

use crate::kubernetes::rbac::Question;

/// How long a revoked permission can go unnoticed.
const LIFETIME: Duration = Duration::from_secs(30);
const CAPACITY: usize = 10_000;

pub struct Recent {
    expiries: Cache<Question, Instant>,
}

impl Recent {
    pub fn new() -> Self {
        Self {
            expiries: Cache::new(CAPACITY),
        }
    }

    pub fn insert(&self, question: Question, now: Instant) {
        self.expiries.insert(question, now + LIFETIME);
    }

    pub fn contains(&self, question: &Question, now: Instant) -> bool {
        self.expiries
            .get(question)
            .is_some_and(|expiry| now < expiry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubernetes::{Name, rbac::ServiceAccount};

    fn question(account: usize) -> Question {
        Question {
            service_account: ServiceAccount {
                namespace: Name::fixed("flink"),
                name: Name::new(&format!("job-{account}")).unwrap(),
            },
            access: None,
        }
    }

    #[test]
    fn a_question_expires_however_often_it_is_found() {
        let (recent, start) = (Recent::new(), Instant::now());
        recent.insert(question(0), start);
        assert!(!recent.contains(&question(1), start));
        assert!(recent.contains(&question(0), start + LIFETIME / 2));
        assert!(!recent.contains(&question(0), start + LIFETIME));

        recent.insert(question(0), start + LIFETIME);
        assert!(recent.contains(&question(0), start + LIFETIME));
    }

    #[test]
    fn a_new_question_is_kept_although_expired_ones_have_filled_the_cache() {
        let (recent, start) = (Recent::new(), Instant::now());
        for account in 0..2 * CAPACITY {
            recent.insert(question(account), start);
            assert!(recent.contains(&question(account), start));
        }
        let (later, new) = (start + LIFETIME, 2 * CAPACITY..2 * CAPACITY + 50);
        for account in new.clone() {
            recent.insert(question(account), later);
        }
        assert!(new.map(question).all(|own| recent.contains(&own, later)));
        assert!(recent.expiries.len() < CAPACITY + CAPACITY / 10);
    }
}
