//! `POST /mutate` and `POST /validate`.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Version, header},
    response::{IntoResponse, Response},
    routing::post,
};
use tokio::{runtime::Handle, task::spawn_blocking, time::Instant};

use super::{
    App,
    body::{Held, Rejection},
};
use crate::{
    engine::{Outcome, finding::Severity},
    text::one_line,
    webhook::{
        admit::{Route, Webhook},
        response::{self, Decision},
        review::{Review, Subject},
    },
};

/// The API server's default and maximum for `?timeout=`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

pub fn router(app: Arc<App>) -> Router {
    let to = |route| post(move |State(app), request| handle(app, route, request));
    Router::new()
        .route("/mutate", to(Route::Mutate))
        .route("/validate", to(Route::Validate))
        .fallback(async || (StatusCode::NOT_FOUND, "no such route; post a review to /mutate or /validate\n"))
        .with_state(app)
}

async fn handle(app: Arc<App>, route: Route, request: Request) -> Response {
    let (started, version) = (Instant::now(), request.version());
    let mut response = match answer(&app, route, request, started).await {
        Ok(review) => {
            ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], review).into_response()
        }
        Err(rejection) => reject(&app, &rejection),
    };
    app.metrics.time(route, started.elapsed());
    // The caller's next request then goes to another replica, and cannot meet a closing connection.
    if version < Version::HTTP_2 && app.draining.is_cancelled() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn answer(
    app: &Arc<App>,
    route: Route,
    request: Request,
    started: Instant,
) -> Result<Bytes, Rejection> {
    let timeout = timeout(request.uri().query());
    // Under half, so that an answer that waited for the cluster in vain is sent within half.
    let deadline = started + timeout * 2 / 5;
    let body = app.budget.read(request.into_body(), app.args.read_timeout).await?;
    if let Some(tree) = body.small_tree() {
        let answer = judge(app, route, &body, Some(tree), deadline).await?;
        return Ok(body.answered(answer));
    }
    // Off the threads that serve everything else.
    let (turn, app) = (app.budget.large_lane(deadline).await?, Arc::clone(app));
    let work = spawn_blocking(move || {
        let _turn = turn;
        let answer = Handle::current().block_on(judge(&app, route, &body, None, deadline));
        let answer = answer.map(|answer| body.answered(answer));
        // The allocator would keep the trees' pages, and the next large body would add to them.
        mimalloc::collect(true);
        answer
    });
    work.await.unwrap_or(Err(Rejection::Overloaded))
}

/// How long the API server will wait, which it says as `?timeout=10s`.
fn timeout(query: Option<&str>) -> Duration {
    let stated = query.unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("timeout="));
    let stated = stated.and_then(|text| humantime::parse_duration(text).ok()).filter(|time| !time.is_zero());
    stated.map_or(DEFAULT_TIMEOUT, |time| time.min(MAX_TIMEOUT))
}

/// `tree` is the room that the body's tree has yet to be given.
async fn judge(
    app: &App,
    route: Route,
    body: &Held,
    tree: Option<usize>,
    deadline: Instant,
) -> Result<Vec<u8>, Rejection> {
    let review = Review::parse(body.as_ref()).map_err(|error| Rejection::BadRequest(error.to_string()))?;
    // Only a resource keeps its tree while it waits for the cluster. A pod never queues behind one.
    let _room = match (tree, review.subject()) {
        (Some(tree), Some(Subject::Resource(_))) => Some(app.budget.room_for_tree(tree, deadline).await?),
        _ => None,
    };
    let config = app.config.load_full();
    let outcome = Webhook { config: &config, cluster: &app.cluster, deadline }.admit(route, &review).await;
    app.metrics.count(route, review.subject(), &outcome);
    log(route, &review, &outcome);
    Ok(response::encode(&review, &outcome))
}

/// One line for a request. It holds rule ids, and nothing of the spec.
fn log(route: Route, review: &Review, outcome: &Outcome) {
    macro_rules! line {
        ($level:ident) => {
            tracing::$level!(
                uid = &*review.request.uid,
                webhook = route.as_str(),
                operation = one_line(&review.request.operation, 16),
                kind = review.subject().map(|subject| subject.kind()),
                namespace = one_line(review.namespace(), 63),
                name = one_line(review.name(), 253),
                user = one_line(review.user(), 253),
                dry_run = review.is_dry_run().then_some(true),
                decision = Decision::of(outcome).as_str(),
                denying = Some(outcome.verdict.rules(Severity::Deny)).filter(|ids| !ids.is_empty()),
                warning = Some(outcome.verdict.rules(Severity::Warn)).filter(|ids| !ids.is_empty()),
                "reviewed"
            )
        };
    }
    if outcome.patch.is_empty() && outcome.verdict.findings.is_empty() { line!(debug) } else { line!(info) }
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
