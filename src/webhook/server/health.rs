//! The probes and the metrics, on a port of their own that needs no certificate.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};

use super::App;

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

/// Once loaded, nothing is unloaded: in an API outage, an unready replica would only add a second
/// outage.
async fn ready(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    let obstacle = if app.draining.is_cancelled() {
        "draining\n"
    } else if app.tls.expiry().is_none() {
        "waiting for a certificate that the webhook configurations trust\n"
    } else if app.watches().is_some_and(|watches| !watches.is_loaded()) {
        "waiting for the API server's namespaces\n"
    } else {
        return (StatusCode::OK, "ok\n");
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    (
        [(header::CONTENT_TYPE, format)],
        app.metrics.encode(app.tls.expiry()),
    )
}
