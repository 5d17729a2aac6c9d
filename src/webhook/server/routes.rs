//! `POST /mutate` and `POST /validate`, each with or without the secret that the API server adds.

use std::{mem, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Version, header},
    response::{IntoResponse, Response},
    routing::post,
};
use tokio::time::Instant;

use super::{
    App, Cluster,
    body::{Held, Rejection},
};
use crate::{
    cluster::{Source, Unseen},
    engine::{Config, Facts, Outcome, finding::Severity},
    judge::{self, Pending},
    text::{Shown, one_line},
    webhook::{
        admit::{Route, admit},
        response::{self, Decision},
        review::{Review, Reviewed},
    },
};

/// The API server's default and maximum for `?timeout=`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

pub fn router(app: Arc<App>) -> Router {
    let to = |route| post(move |State(app), request| handle(app, route, request));
    Router::new()
        .route("/mutate", to(Route::Mutate))
        .route("/mutate/{secret}", to(Route::Mutate))
        .route("/validate", to(Route::Validate))
        .route("/validate/{secret}", to(Route::Validate))
        .fallback(async || {
            (
                StatusCode::NOT_FOUND,
                "no such route; post a review to /mutate or /validate\n",
            )
        })
        .with_state(app)
}

async fn handle(app: Arc<App>, route: Route, request: Request) -> Response {
    let (started, version) = (Instant::now(), request.version());
    let mut response = match answer(&app, route, request, started).await {
        Ok(review) => (
            [(
                header::CONTENT_TYPE,
                HeaderValue::from_static("application/json"),
            )],
            review,
        )
            .into_response(),
        Err(rejection) => reject(&app, &rejection),
    };
    app.metrics.time(route, started.elapsed());
    // The caller's next request then goes to another replica, and cannot meet a closing connection.
    if version < Version::HTTP_2 && app.draining.is_cancelled() {
        response
            .headers_mut()
            .insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn answer(
    app: &Arc<App>,
    route: Route,
    request: Request,
    started: Instant,
) -> Result<Bytes, Rejection> {
    // Under half, so that an answer that waited for the cluster in vain is sent within half.
    let longest_wait = timeout(request.uri().query()) * 2 / 5;
    let deadline = started + longest_wait;
    let is_from_stranger = !app.tls.trusts(request.uri().path());
    let body = Arc::new(
        app.budget
            .read(request.into_body(), app.args.read_timeout)
            .await?,
    );
    let lane = app.lanes.choose(&body).await;
    let source: Arc<dyn Source> = match &app.cluster {
        _ if is_from_stranger => Arc::new(Unseen::default()),
        Cluster::Live(watches) => Arc::new(watches.source(started, deadline)),
        Cluster::Manifests(objects) => objects.clone(),
    };
    let case = Arc::new(Case {
        app: Arc::clone(app),
        config: app.config.load_full(),
        source,
        route,
        is_from_stranger,
        body: Arc::clone(&body),
    });
    let mut start_by = deadline;
    let answer = judge::repeat(&*case.source, |facts| {
        // A wait for the API server may last until the deadline, and the request then needs another turn.
        let (case, start_by) = (
            Arc::clone(&case),
            mem::replace(&mut start_by, deadline + longest_wait),
        );
        async move {
            let attempt = move || case.attempt(facts);
            match lane {
                Some(lane) => lane
                    .run(start_by, attempt)
                    .await
                    .unwrap_or_else(|shed| Ok(Err(shed))),
                None => attempt(),
            }
        }
    })
    .await?;
    drop(case);
    Ok(Held::answered(body, answer))
}

/// All that a request holds while it waits, besides its facts. So it holds no parsed spec.
struct Case {
    app: Arc<App>,
    config: Arc<Config>,
    source: Arc<dyn Source>,
    route: Route,
    is_from_stranger: bool,
    body: Arc<Held>,
}

impl Case {
    fn attempt(&self, facts: Facts) -> Result<Result<Vec<u8>, Rejection>, Pending> {
        let mut review = match Review::parse(self.body.bytes()) {
            Ok(review) => review,
            Err(error) => return Ok(Err(Rejection::BadRequest(error.to_string()))),
        };
        review.is_from_stranger = self.is_from_stranger;
        let outcome = judge::attempt(&*self.source, facts, |inquiry| {
            admit(self.route, &review, inquiry, &self.config)
        })?;
        let metrics = &self.app.metrics;
        // A stranger's review is no decision, and may name any user.
        if self.is_from_stranger {
            metrics.unknown_callers.inc();
        } else {
            metrics.count(self.route, review.subject(), &outcome);
            log(self.route, &review, &outcome);
        }
        Ok(Ok(response::encode(&review, &outcome)))
    }
}

/// How long the API server will wait, which it says as `?timeout=10s`.
fn timeout(query: Option<&str>) -> Duration {
    let stated = query
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("timeout="));
    let stated = stated
        .and_then(|text| humantime::parse_duration(text).ok())
        .filter(|time| !time.is_zero());
    stated.map_or(DEFAULT_TIMEOUT, |time| time.min(MAX_TIMEOUT))
}

/// One line for a request. It holds rule ids, and nothing of the spec.
fn log(route: Route, review: &Review, outcome: &Outcome) {
    macro_rules! line {
        ($level:ident) => {
            tracing::$level!(
                uid = &*review.request.uid,
                webhook = route.as_str(),
                operation = one_line(&review.request.operation, 16),
                kind = review.subject().map(Reviewed::kind),
                namespace = one_line(&Shown(review.namespace()).to_string(), 63),
                name = one_line(&Shown(review.name()).to_string(), 253),
                user = one_line(review.user(), 253),
                dry_run = review.is_dry_run().then_some(true),
                decision = Decision::of(outcome).as_str(),
                denying = Some(outcome.verdict.rules(Severity::Deny)).filter(|ids| !ids.is_empty()),
                warning = Some(outcome.verdict.rules(Severity::Warn)).filter(|ids| !ids.is_empty()),
                "reviewed"
            )
        };
    }
    if outcome.patch.is_empty() && outcome.verdict.findings.is_empty() {
        line!(debug);
    } else {
        line!(info);
    }
}

fn reject(app: &App, rejection: &Rejection) -> Response {
    let (status, reason) = match rejection {
        Rejection::BadRequest(_) => (StatusCode::BAD_REQUEST, "bad_request"),
        Rejection::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        Rejection::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
        Rejection::Timeout => (StatusCode::REQUEST_TIMEOUT, "timeout"),
    };
    app.metrics.reject(reason);
    // Under overload a line for each would add to it. The metric counts them.
    if status.is_client_error() {
        tracing::warn!(reason, error = %rejection, "request rejected before its uid was read");
    }
    (status, format!("{rejection}\n")).into_response()
}
