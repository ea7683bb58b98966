use gemmcrowd_core::{ProblemFields, protocol::PublishedResult};
use gemmcrowd_formats::spreadsheet::{IDENTITY, OUTCOME, SAMPLING};

use super::{
    columns::{CONFIG, Column, DEVICE, DEVICE_FILTERS, GAIN, PROBLEM, TIMING},
    dataset::Dataset,
    error::Result,
    query::Query,
};
use crate::store::{ResultFilter, Store};

pub(crate) struct Results(ResultFilter);

impl Dataset for Results {
    const NAME: &str = "results";
    const ABOUT: &str = "Single measurements with their samples, failures included, the latest to arrive first";
    const FILTERS: &[&[&str]] = &[
        DEVICE_FILTERS,
        &["problem"],
        ProblemFields::NAMES,
        &["family", "driver", "contributor", "campaign", "purpose", "status"],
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
    ];

    type Row = PublishedResult;
    type Cursor = i64;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        query.result_filter(store).await.map(Self)
    }

    async fn rows(&self, store: &Store, after: Option<i64>, limit: u32) -> Result<Vec<(PublishedResult, i64)>> {
        Ok(store
            .results(&self.0, after, limit)
            .await?
            .into_iter()
            .map(|credited| (credited.result, credited.position))
            .collect())
    }
}
