//! The site and its API, and what stands between the network and their handlers.

mod admission;
mod api;
mod app;
mod capacity;
mod coalescing;
mod connections;
mod downloads;
mod error;
mod extract;
mod json_size;
mod logging;
mod metrics;
mod pages;
mod protocol;
mod rate_limit;
mod rates;
mod refusal;
mod token;

use std::{sync::Arc, time::Duration};

use admission::Admission;
use anyhow::Result;
pub(crate) use app::App;
use axum::{
    BoxError, Router,
    error_handling::HandleErrorLayer,
    extract::DefaultBodyLimit,
    http::{HeaderValue, Uri, header},
    middleware::{from_fn, from_fn_with_state},
    routing::get,
};
pub(crate) use downloads::Downloads;
use error::Error;
use gemmcrowd_core::limits;
pub(crate) use logging::LogFormat;
pub(crate) use metrics::Metrics;
pub(crate) use rates::Rates;
use refusal::refuser;
use tokio::net::TcpListener;
use tower::timeout::TimeoutLayer;
use tower_http::{
    decompression::RequestDecompressionLayer,
    set_header::SetResponseHeaderLayer,
    timeout::{RequestBodyDeadlineLayer, RequestBodyTimeoutLayer},
};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A whole body may take this many times as long as a pause in it.
const PAUSES_IN_A_BODY: u32 = 4;
const LONGEST_WORK: Duration = Duration::from_secs(60);

pub(crate) struct Listeners {
    pub site: TcpListener,
    /// It is apart from the site, so that no proxy in front of the site can make it public.
    pub metrics: Option<TcpListener>,
}

/// Returns after SIGINT or SIGTERM, once the requests under way are answered.
pub(crate) async fn serve(listeners: Listeners, app: App, client_timeout: Duration) -> Result<()> {
    let always = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    // The last layer sees a request first.
    let router = Router::new()
        .merge(app.downloads.routes())
        .merge(pages::routes())
        .merge(api::routes())
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer((
            HandleErrorLayer::new(async |uri: Uri, _: BoxError| refuser(&uri)(Error::busy())),
            TimeoutLayer::new(LONGEST_WORK),
        ))
        .layer(from_fn_with_state(Arc::new(Admission::new()), admission::admit))
        .layer(RequestBodyTimeoutLayer::new(client_timeout))
        .layer(RequestBodyDeadlineLayer::new(PAUSES_IN_A_BODY * client_timeout))
        .layer(RequestDecompressionLayer::new())
        .layer(from_fn(protocol::check))
        .layer(from_fn_with_state(app.clone(), rate_limit::limit))
        .route("/healthz", get(api::health))
        .layer(from_fn_with_state(app.clone(), logging::log_request))
        .layer(always(header::CONTENT_SECURITY_POLICY, POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app.clone());
    tokio::spawn(rates::forget_idle(app.rates.clone()));
    if let Some(listener) = listeners.metrics {
        tracing::info!(address = %listener.local_addr()?, "serving /metrics");
        let metrics = Router::new().route("/metrics", get(logging::show_metrics)).with_state(app.clone());
        tokio::spawn(axum::serve(listener, metrics).into_future());
    }
    connections::serve(listeners.site, router, &app.rates, client_timeout).await
}
