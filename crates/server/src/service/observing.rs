//! Logs and metrics. They name a request's route and never its path, query, headers, body or address.

use std::{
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
use gemmcrowd_core::protocol::Verdict;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tracing_subscriber::EnvFilter;

use crate::app::App;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    /// One object a line
    Json,
}

impl LogFormat {
    /// Without a choice, a terminal gets text.
    pub(crate) fn start_logging(choice: Option<Self>) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
        let (logger, is_terminal) =
            (tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr), io::stderr().is_terminal());
        match choice.unwrap_or(if is_terminal { Self::Text } else { Self::Json }) {
            Self::Text => logger.with_ansi(is_terminal).init(),
            Self::Json => logger.json().flatten_event(true).init(),
        }
    }
}

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    verdicts: Family<Labels, Counter>,
    busy_connections: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("gemmcrowd"),
            requests: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 10))),
            verdicts: Family::default(),
            busy_connections: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests answered", metrics.requests.clone());
        registry.register("request_seconds", "Time until an answer began", metrics.seconds.clone());
        registry.register("uploaded", "Measurements and imported results, by their verdict", metrics.verdicts.clone());
        registry.register(
            "database_connections_busy",
            "Connections to Postgres in use",
            metrics.busy_connections.clone(),
        );
        metrics
    }

    pub(crate) fn count(&self, kind: &str, verdicts: &[Verdict]) {
        for alike in verdicts.chunk_by(|one, other| one.status == other.status) {
            let labels = vec![("kind", kind.to_owned()), ("status", alike[0].status.to_string())];
            self.verdicts.get_or_create(&labels).inc_by(alike.len() as u64);
        }
    }
}

pub(super) async fn observe(State(App { metrics, .. }): State<App>, request: Request, next: Next) -> Response {
    // Anyone can invent methods and paths, and each label's value is kept for good.
    let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method = if known.contains(request.method()) { request.method().as_str() } else { "other" }.to_owned();
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;

    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::info!(method, route, status, ms = (seconds * 1e4).round() / 10.0, "request");
    let mut labels = vec![("method", method), ("route", route)];
    metrics.seconds.get_or_create(&labels).observe(seconds);
    labels.push(("status", status.to_string()));
    metrics.requests.get_or_create(&labels).inc();
    response
}

pub(super) async fn metrics(State(App { metrics, store, .. }): State<App>) -> Response {
    metrics.busy_connections.set(store.busy_connections().into());
    let mut text = String::new();
    encode(&mut text, &metrics.registry).expect("a string takes any text");
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}
