//! Prometheus metrics. No label takes its value from a request, so none can add a series of its own.

use std::time::{Duration, SystemTime};

use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

use crate::{
    audit,
    cluster::Counters,
    engine::Outcome,
    webhook::{admit::Route, response::Decision, review::Reviewed},
};

type Labelled<const N: usize, M = Counter> = Family<[(&'static str, &'static str); N], M>;

const BUCKETS: [f64; 11] = [
    0.000_25, 0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0,
];

pub struct Metrics {
    registry: Registry,
    decisions: Labelled<3>,
    findings: Labelled<3>,
    rejections: Labelled<1>,
    durations: [Histogram; 2],
    expiry: Labelled<0, Gauge>,
    pub access: Counters,
    pub audit: audit::Metrics,
    pub config_failures: Counter,
    pub config_stale: Gauge,
    pub certificate_failures: Counter,
    pub dropped_log_lines: Counter,
    pub unknown_callers: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("flink_admission");
        let to = &mut registry;

        let durations = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BUCKETS));
        to.register(
            "request_duration_seconds",
            "The time from a request's headers to its answer",
            durations.clone(),
        );
        let reviews: Labelled<1> = add(
            to,
            "access_reviews",
            "Questions about ServiceAccounts that were put to the API server",
        );
        let [allowed, refused, failed] = ["allowed", "refused", "failed"]
            .map(|result| reviews.get_or_create_owned(&[("result", result)]));
        let cache_hits = add(
            to,
            "access_review_cache_hits",
            "Questions about ServiceAccounts that a cached grant answered",
        );
        let reloads: Labelled<1> = add(
            to,
            "reload_failures",
            "Polls that found a file or Secret unusable",
        );
        let rejections: Labelled<1> = add(
            to,
            "rejected_requests",
            "Requests that got an HTTP error instead of an answer",
        );
        // A series that starts at zero lets `increase` see the first event.
        for reason in ["bad_request", "too_large", "overloaded", "timeout"] {
            rejections.get_or_create_owned(&[("reason", reason)]);
        }
        Self {
            decisions: add(to, "decisions", "Reviews that were answered"),
            findings: add(
                to,
                "findings",
                "Findings, with the severity that enforcing gives them",
            ),
            rejections,
            durations: Route::BOTH
                .map(|route| durations.get_or_create_owned(&[("webhook", route.as_str())])),
            expiry: add(
                to,
                "certificate_expiry_timestamp_seconds",
                "When the serving certificate expires",
            ),
            access: Counters {
                allowed,
                refused,
                failed,
                cache_hits,
            },
            audit: audit::Metrics::new(to),
            config_failures: reloads.get_or_create_owned(&[("source", "config")]),
            config_stale: add(
                to,
                "config_stale",
                "1 while the configuration file is unusable and the last good one is in force",
            ),
            certificate_failures: reloads.get_or_create_owned(&[("source", "certificate")]),
            dropped_log_lines: add(
                to,
                "dropped_log_lines",
                "Log lines that standard error did not take",
            ),
            unknown_callers: add(
                to,
                "unknown_callers",
                "Reviews that came without the secret path, and were judged with no facts about the cluster",
            ),
            registry,
        }
    }

    pub fn count(&self, route: Route, subject: Option<Reviewed>, outcome: &Outcome) {
        let kind = ("kind", subject.map_or("other", Reviewed::kind));
        let decision = ("decision", Decision::of(outcome).as_str());
        self.decisions
            .get_or_create(&[("webhook", route.as_str()), kind, decision])
            .inc();
        for (severity, finding) in &outcome.verdict.findings {
            self.findings
                .get_or_create(&[
                    kind,
                    ("rule", finding.rule.id),
                    ("severity", severity.as_str()),
                ])
                .inc();
        }
    }

    pub fn time(&self, route: Route, duration: Duration) {
        self.durations[route as usize].observe(duration.as_secs_f64());
    }

    pub fn reject(&self, reason: &'static str) {
        self.rejections.get_or_create(&[("reason", reason)]).inc();
    }

    /// With no certificate yet there is no expiry series, rather than one in 1970.
    pub fn encode(&self, expiry: Option<SystemTime>) -> String {
        if let Some(since_epoch) =
            expiry.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        {
            self.expiry
                .get_or_create(&[])
                .set(since_epoch.as_secs().cast_signed());
        }
        let mut encoded = String::new();
        // Writing to a string does not fail.
        let _ = text::encode(&mut encoded, &self.registry);
        encoded
    }
}
