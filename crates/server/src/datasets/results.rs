//! Single measurements.

use gemmcrowd_core::{ProblemFields, protocol::PublishedResult};
use gemmcrowd_formats::spreadsheet::{IDENTITY, OUTCOME, SAMPLING};
use uuid::Uuid;

use super::{
    columns::{CONFIG, Column, DEVICE, DEVICE_FILTERS, GAIN, PROBLEM, STACK, TIMING},
    dataset::{Dataset, numbered, span},
    error::{Error, Result},
    query::Query,
};
use crate::store::{ResultFilter, Span, Store};

pub(crate) struct Results(ResultFilter);

impl Dataset for Results {
    const NAME: &str = "results";
    const ABOUT: &str = "Single measurements with their samples, failures included, the latest to arrive first";
    const FILTERS: &[&[&str]] = &[
        DEVICE_FILTERS,
        &["problem"],
        ProblemFields::NAMES,
        &["family", "stack", "driver", "contributor", "campaign", "purpose", "status"],
    ];
    const COLUMNS: &[&[Column]] = &[
        IDENTITY,
        DEVICE,
        &[("driver", "/driver", "The driver's version"), ("contributor", "/contributor", "The volunteer's id")],
        PROBLEM,
        CONFIG,
        OUTCOME,
        TIMING,
        GAIN,
        SAMPLING,
        &[("kernels", "/outcome/kernels", "Each launch's share of the time and its work sizes, as a JSON array")],
        STACK,
    ];

    type Row = PublishedResult;
    type Cursor = i64;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        query.result_filter(store).await.map(Self)
    }

    async fn rows(&self, store: &Store, after: Option<i64>, limit: u32) -> Result<Vec<(PublishedResult, i64)>> {
        let results = store.results(&ResultFilter { before: after, ..self.0.clone() }, Span::first(limit)).await?;
        Ok(results.map(|credited| (credited.result, credited.position)).rows)
    }
}

pub(crate) struct Finals(Uuid);

impl Dataset for Finals {
    const NAME: &str = "finals";
    const ABOUT: &str =
        "The fastest measurement of each of one volunteer's finals that rank, the latest to arrive first";
    const FILTERS: &[&[&str]] = &[&["contributor"]];
    const COLUMNS: &[&[Column]] = Results::COLUMNS;

    type Row = PublishedResult;
    type Cursor = u32;

    async fn new(query: &Query, _: &Store) -> Result<Self> {
        let missing = || Error::bad_parameter("contributor: give a volunteer's id");
        Ok(Self(query.get("contributor")?.ok_or_else(missing)?))
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(PublishedResult, u32)>> {
        let span = span(after, limit);
        Ok(numbered(store.winners_of(self.0, span).await?.into_iter().map(|credited| credited.result), span))
    }
}
