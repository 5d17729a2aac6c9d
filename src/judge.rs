//! The one loop: ask the engine, fetch what it names from a [`Source`], and ask again.

use std::future;

use futures_util::{FutureExt, future::join_all};

use crate::{
    cluster::Source,
    engine::{
        self, Admission, Config, Request,
        facts::{Ask, Facts, Inquiry, Query, Step},
        policy::Verdict,
    },
};

/// Judges a resource, and hands the admission and its verdict to `read`.
pub async fn resource<T>(
    source: &dyn Source,
    config: &Config,
    request: Request<'_>,
    read: impl Fn(&Admission, Verdict) -> T,
) -> T {
    run(source, |inquiry| {
        engine::step(request, inquiry, config, &read)
    })
    .await
}

/// Runs one of the engine's entry points to its end.
pub async fn run<T>(source: &dyn Source, step: impl Fn(&mut Inquiry) -> Step<T>) -> T {
    repeat(source, |facts| future::ready(attempt(source, facts, &step))).await
}

/// The same for a caller that makes each [`attempt`] on a thread of its choice. Between attempts,
/// nothing is held but the facts.
pub async fn repeat<T, F>(source: &dyn Source, mut attempt: impl FnMut(Facts) -> F) -> T
where
    F: Future<Output = Result<T, Pending>>,
{
    let mut facts = Facts::default();
    loop {
        let open;
        (facts, open) = match attempt(facts).await {
            Ok(done) => return done,
            Err(Pending { facts, open }) => (facts, open),
        };
        let answers = join_all(open.iter().map(|query| source.answer(query))).await;
        for (query, fact) in open.into_iter().zip(answers) {
            facts.set(query, fact);
        }
    }
}

/// An attempt that has to wait for the answers to some queries.
pub struct Pending {
    facts: Facts,
    open: Vec<Query>,
}

/// Gets as far as it can with `facts`, and with the answers that `source` gives without waiting.
pub fn attempt<T>(
    source: &dyn Source,
    mut facts: Facts,
    step: impl FnOnce(&mut Inquiry) -> Step<T>,
) -> Result<T, Pending> {
    let outcome = step(&mut Inquiry {
        facts: &mut facts,
        at_hand: &|query| source.answer(query).now_or_never(),
    });
    outcome.map_err(|Ask(open)| Pending { facts, open })
}
