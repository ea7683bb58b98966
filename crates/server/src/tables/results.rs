use gemmcrowd_core::protocol::PublishedResult;

use super::{CONFIG, Column, DEVICE, DEVICE_FILTERS, PROBLEM, PROBLEM_FILTERS, TIMING, Table};
use crate::{
    error::Result,
    query::Query,
    store::{ResultFilter, Store},
};

pub(crate) struct Results(ResultFilter);

impl Table for Results {
    const NAME: &str = "results";
    const ABOUT: &str = "Single measurements with their samples, failures included, the latest to arrive first";
    const FILTERS: &[&[&str]] =
        &[DEVICE_FILTERS, PROBLEM_FILTERS, &["family", "driver", "contributor", "campaign", "purpose", "status"]];
    const COLUMNS: &[&[Column]] = &[
        &[
            ("id", "/id", "The measurement's id"),
            ("measured_at", "/measured_at", "When it was made, by the volunteer's clock"),
        ],
        DEVICE,
        &[("driver", "/driver", "The driver's version"), ("contributor", "/contributor", "The volunteer's id")],
        PROBLEM,
        CONFIG,
        &[
            ("purpose", "/purpose", "hint, search, random, control (the default kernel) or final"),
            ("final_id", "/final_id", "Shared by the kernels that were timed side by side in one final"),
            ("status", "/outcome/status", "timed, abandoned as slow, or failed"),
            ("failure", "/outcome/kind", "The kind of failure"),
            ("detail", "/outcome/detail", "What the driver or the check said about it"),
            ("estimate_ms", "/outcome/estimate_ms", "An abandoned kernel's unchecked time"),
        ],
        TIMING,
        &[
            ("clock", "/outcome/clock", "events or wall"),
            ("error", "/outcome/error", "The worst element's error as a share of its bound"),
            ("on_battery", "/on_battery", "Whether the computer ran on its battery"),
            ("drifted", "/drifted", "Whether the machine's speed changed around it; such results do not rank"),
            ("samples_ms", "/outcome/samples_ms", "Every sample in milliseconds, as a JSON array"),
            ("kernels", "/outcome/kernels", "Each launch's share of the time and its work sizes, as a JSON array"),
        ],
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
