//! Logging and counting requests. Both name a request's route and never its path, query, headers, body or address.

use std::{
    env,
    io::{self, IsTerminal},
    time::Instant,
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use super::app::App;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    /// One object a line
    Json,
}

impl LogFormat {
    /// Without a choice, a terminal gets text.
    pub(crate) fn start_logging(choice: Option<Self>) {
        let usual = || Targets::new().with_default(Level::INFO).with_target("sqlx", Level::WARN);
        let filter = env::var("RUST_LOG").ok().and_then(|text| text.parse().ok()).unwrap_or_else(usual);
        let (logger, lines) = (tracing_subscriber::registry().with(filter), fmt::layer().with_writer(io::stderr));
        let is_terminal = io::stderr().is_terminal();
        match choice.unwrap_or(if is_terminal { Self::Text } else { Self::Json }) {
            Self::Text => logger.with(lines.with_ansi(is_terminal)).init(),
            Self::Json => logger.with(lines.json().flatten_event(true)).init(),
        }
    }
}

pub(super) async fn log_request(State(App { metrics, .. }): State<App>, request: Request, next: Next) -> Response {
    // Anyone can invent methods and paths, and each label's value is kept for good.
    let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method = if known.contains(request.method()) { request.method().as_str() } else { "other" }.to_owned();
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;

    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::info!(method, route, status, ms = (seconds * 1e4).round() / 10.0, "request");
    metrics.count_request(method, route, status, seconds);
    response
}

pub(super) async fn show_metrics(State(App { metrics, store, .. }): State<App>) -> Response {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, kind)], metrics.report(store.busy_connections())).into_response()
}
