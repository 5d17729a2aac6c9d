//! What is remembered of the API server's answers, and what is asked again.

use harness::{eventually, path_of};

use serde_json::json;

use super::stage::{Stage, job};
use crate::{
    rbac::objects::{account, stream},
    sources,
    support::{Server, assert_contains, binary, review},
};

pub fn only_a_refusal_takes_a_review(stage: &Stage) {
    stage
        .api
        .apply(&account("flink/podless", &["* deployments"]));
    let server = stage.serve("dryRun: enforce\noperators: [{}]");
    let reviews = || {
        ["allowed", "refused"]
            .map(|result| server.metric(&format!("access_reviews_total{{result=\"{result}\"}}")))
    };
    let podless = job("orders", "spec: {serviceAccount: podless}");

    stage.api.dry_run(&job("orders", "")).ok();
    assert_eq!(reviews(), [0, 0]);
    assert_contains(
        &stage.api.dry_run(&podless).refused(403),
        &["flink/podless cannot create, list or watch pods"],
    );
    assert_eq!(reviews(), [0, 1]);

    let own = account("flink/podless", &["* pods,deployments"]);
    stage.api.apply(&own);
    stage.api.dry_run(&podless).ok();
    stage.api.delete(&path_of(&own[2])).ok();
    eventually("the binding's removal to show", || {
        (stage.api.dry_run(&podless).status == 403).then_some(())
    });
}

/// The API server must grant everything to everyone, whatever RBAC says.
pub fn what_another_authorizer_grants_is_not_denied(stage: &Stage) {
    stage.api.apply(&account("flink/flink", &[]));
    let _server = stage.serve("dryRun: enforce");
    let reply = stage.api.dry_run(&job("orders", ""));
    assert_eq!(
        (reply.status, reply.warnings),
        (201, Vec::new()),
        "{}",
        reply.body
    );
}

pub fn without_the_watches_grants_are_cached_and_refusals_are_not(stage: &Stage) {
    stage
        .api
        .apply(&account("flink/podless", &["* deployments"]));
    let server = stage.serve_without_watching_roles("operators: [{}]");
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

    let admitted = || {
        assert_eq!(
            server
                .ask("/validate", &review(&job("orders", ""), None))
                .denial(),
            None
        );
    };
    admitted();
    assert!(counts()[0] > 15);
    settles_at([0, 0], &admitted);
    assert!(server.metric("access_review_cache_hits_total") > 15);

    // Four verbs on pods are refused, and one of them is asked about twice.
    settles_at([0, 5], &|| {
        let podless = job("orders", "spec: {serviceAccount: podless}");
        assert_contains(
            server
                .ask("/validate", &review(&podless, None))
                .denial()
                .unwrap(),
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

pub fn every_source_gives_the_same_findings(stage: &Stage) {
    let scenes = sources::scenes();
    let mut objects = sources::operator();
    objects.extend(scenes.iter().flat_map(|scene| scene.surroundings.clone()));
    stage.api.apply(&objects);
    for stored in scenes.iter().filter_map(|scene| scene.stored.as_ref()) {
        stage.api.create(stored).ok();
        let status = json!({"status": stored["status"]});
        stage
            .api
            .merge_patch(&format!("{}/status", path_of(stored)), &status)
            .ok();
    }
    let expected = sources::by_server(
        &scenes,
        &Server::offline(sources::CONFIG, &stream(&objects)),
    );

    for (source, more) in [("the API server", &[][..]), ("manifests over it", &objects)] {
        let mut check = binary();
        check
            .env("KUBECONFIG", &stage.kubeconfig)
            .args(["check", "--live"]);
        sources::assert_same(
            &sources::by_check(&scenes, more, &mut check),
            &expected,
            source,
        );
    }
    stage.api.apply(&stage.manifest("rbac"));
    for (source, server) in [
        (
            "the watches",
            Server::live(sources::CONFIG, &stage.own_kubeconfig()),
        ),
        (
            "access reviews",
            stage.serve_without_watching_roles(sources::CONFIG),
        ),
    ] {
        sources::assert_same(&sources::by_server(&scenes, &server), &expected, source);
    }
}
