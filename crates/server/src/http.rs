//! The site and its API, and what stands between the network and their handlers.

mod admission;
mod api;
mod app;
mod capacity;
mod coalescing;
mod connections;
mod declared;
mod downloads;
mod error;
mod extract;
mod json_size;
mod logging;
mod metrics;
mod pages;
mod rate_limit;
mod rates;
mod refusal;
mod token;

use std::{sync::Arc, time::Duration};

use admission::Admission;
use anyhow::Result;
pub(crate) use app::App;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::from_fn_with_state,
    routing::get,
};
pub(crate) use downloads::Downloads;
use gemmcrowd_core::limits;
pub(crate) use logging::LogFormat;
pub(crate) use metrics::Metrics;
pub(crate) use rates::Rates;
use tokio::net::TcpListener;
use tower_http::{decompression::RequestDecompressionLayer, set_header::SetResponseHeaderLayer};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Returns after SIGINT or SIGTERM, once the requests under way are answered.
pub(crate) async fn serve(listener: TcpListener, app: App, client_timeout: Duration) -> Result<()> {
    let always = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    // The last layer sees a request first.
    let router = Router::new()
        .merge(app.downloads.routes())
        .merge(pages::routes())
        .merge(api::routes())
        .route("/metrics", get(logging::show_metrics))
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer(from_fn_with_state(Arc::new(Admission::new(client_timeout)), admission::admit))
        .layer(RequestDecompressionLayer::new())
        .layer(from_fn_with_state(app.clone(), rate_limit::limit))
        .route("/healthz", get(api::health))
        .layer(from_fn_with_state(app.clone(), logging::log_request))
        .layer(always(header::CONTENT_SECURITY_POLICY, POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app.clone());
    tokio::spawn(rates::forget_idle(app.rates.clone()));
    connections::serve(listener, router, &app.rates, client_timeout).await
}
