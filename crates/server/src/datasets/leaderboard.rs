//! The entries.

use std::sync::Arc;

use gemmcrowd_core::{
    Config, Problem, ProblemFields, Stack,
    protocol::DeviceLink,
    ranking::{Standing, Tally},
    statistics::{Interval, Timing},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    columns::{CONFIG, Column, DEVICE, DEVICE_FILTERS, GAIN, PROBLEM, STACK, TIMING},
    dataset::Dataset,
    error::{Error, Result},
    query::Query,
};
use crate::store::{Cursor, Entry, EntryFilter, Order, Span, Store};

pub(crate) struct Leaderboard(EntryFilter);

#[derive(Serialize, ToSchema)]
#[schema(as = Entry)]
pub(crate) struct PublishedEntry {
    device: DeviceLink,
    problem: Problem,
    stack: Stack,
    /// It is the model's entry under the stack with the strongest evidence, then the fastest.
    is_best_stack: bool,
    /// There were so many votes that the figures are from a sample of them.
    is_sampled: bool,
    #[serde(flatten)]
    best: Figures,
    ties: Vec<Figures>,
    /// Single volunteers' winners, which may prove better.
    unconfirmed: Vec<Figures>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Figures {
    #[serde(flatten)]
    #[schema(value_type = Config)]
    config: Arc<Config>,
    #[serde(flatten)]
    tally: Tally,
    gflops: Interval,
    gbs: Interval,
}

impl Figures {
    pub(super) fn new(problem: &Problem, Standing { config, tally }: &Standing) -> Self {
        let Timing { gflops, gbs, .. } = Timing::new(problem, tally.time_ms);
        Self { config: config.clone(), tally: tally.clone(), gflops, gbs }
    }
}

impl From<&Entry> for PublishedEntry {
    fn from(entry: &Entry) -> Self {
        let figures = |standing| Figures::new(&entry.problem, standing);
        Self {
            device: entry.model.link(),
            problem: entry.problem,
            stack: entry.stack,
            is_best_stack: entry.is_best_stack,
            is_sampled: entry.is_sampled,
            best: figures(&entry.standing),
            ties: entry.ties.iter().map(figures).collect(),
            unconfirmed: entry.claims.iter().map(figures).collect(),
        }
    }
}

impl Dataset for Leaderboard {
    const NAME: &str = "leaderboard";
    const KEY: &str = "entries";
    const ABOUT: &str = "The best kernel for each model, stack and problem, the fastest first unless sorted otherwise";
    const FILTERS: &[&[&str]] = &[
        DEVICE_FILTERS,
        &["problem"],
        ProblemFields::NAMES,
        &["family", "evidence", "stack", "contributor", "confirmed_by", "sort", "reverse"],
    ];
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        PROBLEM,
        CONFIG,
        TIMING,
        GAIN,
        &[
            ("gain_low", "/gain_low", "The lower end of an interval that covers noise and the voters' disagreement"),
            ("gain_high", "/gain_high", "And its upper end"),
            ("ties_default", "/ties_default", "It is the default, or cannot be told from it"),
            ("evidence", "/evidence", "single, reproduced or trusted"),
            ("volunteers", "/volunteers", "Volunteers whose votes count; the time is their median"),
            ("machines", "/machines", "Their machines"),
            ("result_id", "/result_id", "The middle voter's measurement"),
            ("measured_at", "/measured_at", "When that was made"),
        ],
        STACK,
        &[
            (
                "is_best_stack",
                "/is_best_stack",
                "Of the model's stacks, this has the strongest evidence, then the best speed",
            ),
            ("is_default", "/is_default", "It is the kernel that runs without tuning"),
            ("failures", "/failures", "Volunteers for whom it failed"),
            ("disputes", "/disputes", "Volunteers whose gain for it was over 1.5 times lower"),
            ("wrong_results", "/wrong_results", "Volunteers for whom it was wrong outside a final"),
            ("found_by", "/found_by", "The id of whoever had it in a final first"),
            ("is_sampled", "/is_sampled", "There were so many votes that the figures are from a sample"),
            ("unconfirmed", "/unconfirmed", "Single volunteers' winners, which may prove better, as a JSON array"),
        ],
    ];

    type Row = PublishedEntry;
    type Cursor = Cursor;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self(EntryFilter { with_ties: true, ..query.clone().or("stack", "all").entry_filter(store).await? }))
    }

    async fn rows(&self, store: &Store, after: Option<Cursor>, limit: u32) -> Result<Vec<(PublishedEntry, Cursor)>> {
        // The usual order has an index, in which a place outlasts uploads between two requests.
        let is_by_speed = self.0.order == Order::Speed && !self.0.is_reversed;
        let (after, offset) = match after {
            None => (None, 0),
            Some(Cursor::After { gflops, result }) if is_by_speed => (Some((gflops, result)), 0),
            Some(Cursor::Skip(rows)) if !is_by_speed => (None, rows),
            Some(_) => return Err(Error::bad_parameter("cursor: it is from a list in another order")),
        };
        let entries =
            store.entries(&EntryFilter { after, ..self.0.clone() }, Span { offset, ..Span::first(limit) }).await?;
        let row = |(entry, line): (&Entry, u32)| {
            (entry.into(), if is_by_speed { entry.cursor() } else { Cursor::Skip(offset.saturating_add(line)) })
        };
        Ok(entries.rows.iter().zip(1..).map(row).collect())
    }
}
