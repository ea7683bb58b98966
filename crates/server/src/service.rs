//! What stands between the network and a handler: connections, limits, logs and metrics.

mod admission;
mod connections;
mod flights;
mod observing;
mod rates;
mod shares;

use std::{sync::Arc, time::Duration};

use admission::Admission;
use anyhow::Result;
use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, header},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::get,
};
use gemmcrowd_core::limits;
pub(crate) use observing::{LogFormat, Metrics};
pub(crate) use rates::{Address, Rates};
use tokio::net::TcpListener;
use tower_http::{decompression::RequestDecompressionLayer, set_header::SetResponseHeaderLayer};

use crate::{api, app::App, error::Error, pages};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Returns after SIGINT or SIGTERM, once the requests under way are answered.
pub(crate) async fn serve(listener: TcpListener, app: App, client_timeout: Duration) -> Result<()> {
    let always = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    // The last layer sees a request first.
    let router = Router::new()
        .merge(pages::routes(&app))
        .merge(api::routes())
        .route("/metrics", get(observing::metrics))
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer(from_fn_with_state(Arc::new(Admission::new(client_timeout)), admission::admit))
        .layer(RequestDecompressionLayer::new())
        .layer(from_fn_with_state(app.clone(), rates::limit))
        .route("/healthz", get(api::health))
        .layer(from_fn_with_state(app.clone(), observing::observe))
        .layer(always(header::CONTENT_SECURITY_POLICY, POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app.clone());
    tokio::spawn(rates::forget_idle(app.rates.clone()));
    connections::serve(listener, router, &app.rates, client_timeout).await
}

/// Makes a problem document for a program, and a page for a person.
fn refuser(request: &Request) -> fn(Error) -> Response {
    if request.uri().path().starts_with("/api/") { Error::into_response } else { pages::error_page }
}
