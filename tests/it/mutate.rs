//! `/mutate`: nulls, the annotations that a deployment carries, and injection.

mod again;
mod carry;
mod nulls;
mod platforms;
mod pods;
mod users;

use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::Server;

/// A server that knows the namespaces `restricted` and `openshift`. Any other is plain.
pub fn server(config: &str) -> Server {
    let state = "\
        {apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n---\n\
        {apiVersion: v1, kind: Namespace, metadata: {name: openshift, annotations: {openshift.io/sa.scc.uid-range: 1000660000/10000}}}";
    Server::offline(config, state)
}

fn seeded(cases: u32) -> TestRunner {
    let config = Config {
        cases,
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}
