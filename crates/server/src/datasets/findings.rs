//! What observations say: of other libraries, the hardware's limits, other devices' winners, and energy.

use std::{fmt, marker::PhantomData, str::FromStr};

use gemmcrowd_core::Problem;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    columns::{CONFIG, Column, DEVICE, PROBLEM, STACK},
    dataset::Dataset,
    error::Result,
    query::Query,
};
use crate::store::{Answer, EnergyUse, LibraryShare, Model, ProbedPeak, RoofPoint, Span, Store, TransferShare};

/// An answer as a dataset.
pub(crate) trait Published: Answer + Serialize + ToSchema + Sync {
    const NAME: &str;
    const ABOUT: &str;
    const FILTERS: &[&[&str]] = &[&["device", "problem"]];
    const COLUMNS: &[&[Column]];
}

const VOLUNTEERS: &[Column] =
    &[("volunteers", "/volunteers", "Each has one voice, their latest; figures are the median")];

impl Published for LibraryShare {
    const NAME: &str = "libraries";
    const ABOUT: &str = "Installed libraries, each timed in turn with the winner of a final by the wall clock";
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        STACK,
        PROBLEM,
        &[
            ("library", "/library", "clblast as it is shipped, cublas or openblas"),
            ("version", "/version", "As the library tells it"),
            ("share", "/share", "Our winner's speed over the library's, timed in turns in one final"),
            ("share_low", "/share_low", "The least among the volunteers"),
            ("share_high", "/share_high", "The greatest"),
            ("library_gflops", "/library_gflops", "The library's GFLOP/s, by the wall clock"),
            ("gflops", "/gflops", "Our winner's in the same finals"),
            ("is_host_bound", "/is_host_bound", "A call takes under 10 µs, so the share mostly times the host"),
        ],
        VOLUNTEERS,
    ];
}

impl Published for ProbedPeak {
    const NAME: &str = "peaks";
    const ABOUT: &str =
        "What a probe of a few seconds reached in arithmetic and in reading memory, without matrix units";
    const FILTERS: &[&[&str]] = &[&["device"]];
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        STACK,
        &[
            ("precision", "/precision", "s, which is also the limit of h and c, or d, which is also that of z"),
            ("gflops", "/gflops", "Multiply-adds in registers, without matrix units, in GFLOP/s"),
            ("gbs", "/gbs", "Reading a large buffer, in GB/s"),
        ],
        VOLUNTEERS,
    ];
}

impl Published for RoofPoint {
    const NAME: &str = "roofline";
    const ABOUT: &str = "Each entry against its device's peaks. Matrix units, where there are any, lie beyond those";
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        STACK,
        PROBLEM,
        &[
            ("family", "/family", "The entry's kernel family"),
            ("gflops", "/gflops", "Its speed, as on the leaderboard"),
            ("intensity", "/intensity", "Operations for each byte of A, B and C"),
            ("peak_gflops", "/peak_gflops", "The probe's arithmetic, which does not reach matrix units"),
            ("peak_gbs", "/peak_gbs", "The probe's bandwidth"),
            ("share", "/share", "gflops over the lesser of peak_gflops and intensity times peak_gbs"),
            ("bound", "/bound", "Which of them that is: arithmetic or memory"),
            ("note", "/note", "Why the share is above 1, if it is"),
        ],
    ];
}

impl Published for TransferShare {
    const NAME: &str = "transfers";
    const ABOUT: &str = "Other devices' winners, each checked and then timed in turn with the winner of a final";
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        STACK,
        PROBLEM,
        CONFIG,
        &[
            ("winner_of", "/winner_of", "The slugs of the models whose entry it is now, as a JSON array"),
            (
                "share",
                "/share",
                "Its speed over that of this device's entry; empty if it failed for all, or there is no entry",
            ),
            ("failures", "/failures", "Volunteers for whom it failed"),
            ("failure", "/failure", "The commonest kind of failure"),
            ("wrong_results", "/wrong_results", "Of the failures, those that were wrong results"),
        ],
        VOLUNTEERS,
    ];
}

impl Published for EnergyUse {
    const NAME: &str = "energy";
    const ABOUT: &str = "What the whole card used while it ran a finalist without a pause, by NVML's counter";
    const COLUMNS: &[&[Column]] = &[
        DEVICE,
        STACK,
        PROBLEM,
        CONFIG,
        &[
            ("joules", "/joules", "What the whole card used for one call, by NVML's counter over some seconds"),
            ("joules_low", "/joules_low", "The lower end of a range that covers each volunteer's 95% interval"),
            ("joules_high", "/joules_high", "The upper end"),
            ("time_ms", "/time_ms", "The time of one call meanwhile, in milliseconds"),
            ("watts", "/watts", "The mean power"),
            ("clock_mhz", "/clock_mhz", "The cores' clock under that load"),
            ("memory_clock_mhz", "/memory_clock_mhz", "The memory's"),
            ("celsius", "/celsius", "The temperature at the end"),
        ],
        VOLUNTEERS,
    ];
}

pub(crate) struct Findings<T> {
    model: Option<Model>,
    problem: Option<Problem>,
    rows: PhantomData<T>,
}

/// A model, and how many of its rows have been given.
#[derive(Default)]
pub(crate) struct Position {
    slug: String,
    rows: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.rows, self.slug)
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.split_once('.')
            .and_then(|(rows, slug)| Some(Self { slug: slug.to_owned(), rows: rows.parse().ok()? }))
            .ok_or("pass the next_cursor of an earlier answer, unchanged")
    }
}

impl<T: Published> Dataset for Findings<T> {
    const NAME: &str = T::NAME;
    const ABOUT: &str = T::ABOUT;
    const FILTERS: &[&[&str]] = T::FILTERS;
    const COLUMNS: &[&[Column]] = T::COLUMNS;

    type Row = T;
    type Cursor = Position;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self { model: query.model("device", store).await?, problem: query.problem_if_named()?, rows: PhantomData })
    }

    /// A model at a time, as the views are only quick for one.
    async fn rows(&self, store: &Store, after: Option<Position>, limit: u32) -> Result<Vec<(T, Position)>> {
        let after = after.unwrap_or_default();
        let models = match &self.model {
            Some(model) => vec![model.clone()],
            None => store.observed_models(T::KIND, &after.slug, Span::ALL).await?.rows,
        };
        let mut rows = Vec::new();
        for model in models {
            let offset = if model.slug == after.slug { after.rows } else { 0 };
            let span = Span { offset, ..Span::first(limit - rows.len() as u32) };
            let found = store.findings(&model, self.problem.as_ref(), span).await?.rows;
            let positions = (1..).map(|line| Position { slug: model.slug.clone(), rows: offset.saturating_add(line) });
            rows.extend(found.into_iter().zip(positions));
            if rows.len() == limit as usize {
                break;
            }
        }
        Ok(rows)
    }
}
