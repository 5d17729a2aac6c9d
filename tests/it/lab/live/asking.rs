//! What is remembered of the API server's answers, and what is asked again.

use harness::eventually;

use super::stage::{Stage, job};
use crate::{rbac::objects::account, support::assert_contains};

pub fn grants_are_cached_and_refusals_are_not(stage: &Stage) {
    let server = stage.serve("dryRun: enforce\noperators: [{}]");
    stage
        .api
        .apply(&account("flink/podless", &["* deployments"]));
    let counts = || {
        [
            r#"access_reviews_total{result="allowed"}"#,
            r#"access_reviews_total{result="refused"}"#,
        ]
        .map(|series| server.metric(series))
    };
    // On a slow machine, a grant may lapse between two requests.
    let settles_at = |expected: [u64; 2], request: &dyn Fn()| {
        eventually("the grants to be cached", || {
            let before = counts();
            request();
            (counts() == [0, 1].map(|index| before[index] + expected[index])).then_some(())
        });
    };

    let admitted = || drop(stage.api.dry_run(&job("orders", "")).ok());
    admitted();
    assert!(counts()[0] > 15);
    settles_at([0, 0], &admitted);
    assert!(server.metric("access_review_cache_hits_total") > 15);

    // Four verbs on pods are refused, and each is asked about twice.
    settles_at([0, 8], &|| {
        let reply = stage
            .api
            .dry_run(&job("orders", "spec: {serviceAccount: podless}"));
        assert_contains(
            &reply.refused(403),
            &["flink/podless cannot create, list or watch pods"],
        );
    });
}

pub fn a_binding_made_just_before_counts(stage: &Stage) {
    let _server = stage.serve("operators: [{}]");
    for run in 0..200 {
        let name = format!("run-{run}");
        let object = job(&name, &format!("spec: {{serviceAccount: {name}}}"));
        stage
            .api
            .apply(&account(&format!("flink/{name}"), &["* pods,deployments"]));
        let reply = stage.api.create(&object);
        assert_eq!(
            (reply.status, reply.warnings),
            (201, Vec::new()),
            "{}",
            reply.body
        );
    }
}
