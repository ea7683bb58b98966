//! What `/metrics` counts.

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

    pub(super) fn count_request(&self, method: String, route: String, status: u16, seconds: f64) {
        let mut labels = vec![("method", method), ("route", route)];
        self.seconds.get_or_create(&labels).observe(seconds);
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    /// In the OpenMetrics text format.
    pub(super) fn report(&self, busy_connections: u32) -> String {
        self.busy_connections.set(busy_connections.into());
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
