use std::sync::Arc;

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, Evidence, Problem, ProblemFields, protocol::DeviceLink, statistics::Timing};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    columns::{CONFIG, Column, DEVICE, DEVICE_FILTERS, GAIN, PROBLEM, TIMING},
    dataset::Dataset,
    error::Result,
    query::Query,
};
use crate::{
    rules::ranking::Standing,
    store::{Cursor, EntryFilter, Order, Store},
};

pub(crate) struct Leaderboard(EntryFilter);

#[derive(Serialize, ToSchema)]
#[schema(as = Entry)]
pub(crate) struct PublishedEntry {
    device: DeviceLink,
    problem: Problem,
    #[serde(flatten)]
    best: Figures,
    ties: Vec<Figures>,
    /// Faster claims on weaker evidence.
    unconfirmed: Vec<Figures>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Figures {
    #[serde(flatten)]
    #[schema(value_type = Config)]
    config: Arc<Config>,
    #[serde(flatten)]
    timing: Timing,
    gain: f64,
    evidence: Evidence,
    volunteers: usize,
    machines: usize,
    result_id: Uuid,
    measured_at: DateTime<Utc>,
}

impl Figures {
    pub(super) fn new(problem: &Problem, standing: &Standing) -> Self {
        let &Standing { gain, evidence, volunteers, machines, result, measured_at, time_ms, .. } = standing;
        Self {
            config: standing.config.clone(),
            timing: Timing::new(problem, time_ms),
            gain,
            evidence,
            volunteers,
            machines,
            result_id: result,
            measured_at,
        }
    }
}

impl Dataset for Leaderboard {
    const NAME: &str = "leaderboard";
    const KEY: &str = "entries";
    const ABOUT: &str = "The best kernel for each model and problem, the fastest first";
    const FILTERS: &[&[&str]] = &[DEVICE_FILTERS, &["problem"], ProblemFields::NAMES, &["family", "evidence"]];
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        PROBLEM,
        CONFIG,
        TIMING,
        GAIN,
        &[
            ("evidence", "/evidence", "single, reproduced or trusted"),
            ("volunteers", "/volunteers", "Volunteers whose votes count; times and gain are their medians"),
            ("machines", "/machines", "Their machines"),
            ("result_id", "/result_id", "The middle voter's measurement"),
            ("measured_at", "/measured_at", "When that was made"),
        ],
    ];

    type Row = PublishedEntry;
    type Cursor = Cursor;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self(EntryFilter { order: Order::Speed, ..query.entry_filter(store).await? }))
    }

    async fn rows(&self, store: &Store, after: Option<Cursor>, limit: u32) -> Result<Vec<(PublishedEntry, Cursor)>> {
        let row = |entry: &crate::store::Entry| {
            let figures = |standing| Figures::new(&entry.problem, standing);
            let (ties, unconfirmed) =
                (entry.ties.iter().map(figures).collect(), entry.claims.iter().map(figures).collect());
            (
                PublishedEntry {
                    device: entry.model.link(),
                    problem: entry.problem,
                    best: figures(&entry.standing),
                    ties,
                    unconfirmed,
                },
                entry.cursor(),
            )
        };
        Ok(store.entries(&self.0, after, 0, limit).await?.iter().map(row).collect())
    }
}
