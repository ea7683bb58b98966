//! Other tools' results.

use super::{
    columns::{Column, DEVICE, PROBLEM},
    dataset::{Dataset, numbered, span, with_cursors},
    error::Result,
    query::Query,
};
use crate::store::{ImportFilter, PublishedImport, Span, Store};

pub(crate) struct Imports(ImportFilter);

impl Dataset for Imports {
    const NAME: &str = "imports";
    const ABOUT: &str =
        "What other tools measured, the latest to arrive first. Nothing here was checked, and nothing ranks";
    const FILTERS: &[&[&str]] = &[&["device", "contributor", "best"]];
    const COLUMNS: &[&[Column]] = &[
        &[("id", "/id", "From the result's content"), ("import_id", "/import_id", "Shared by the results of one file")],
        DEVICE,
        PROBLEM,
        &[
            ("library", "/library", "What was timed"),
            ("config", "/config", "Its parameters, as a JSON object; empty for a library as shipped"),
            ("tool", "/tool", "clblast_client, clblast_tuner, kernel_tuner or gemmcrowd"),
            ("statistic", "/statistic", "minimum, mean or median"),
            ("scope", "/scope", "kernel for the bare kernel, or routine"),
            ("time_ms", "/time_ms", "As the tool gave it, in milliseconds"),
            ("gflops", "/gflops", "By the same formula as in the other tables"),
            ("gbs", "/gbs", "Likewise"),
            ("contributor", "/contributor", "The id of whoever sent it"),
        ],
    ];

    type Row = PublishedImport;
    type Cursor = i64;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self(ImportFilter {
            model: query.model("device", store).await?.map(|model| model.id),
            contributor: query.get("contributor")?,
            only_best: query.get("best")?.unwrap_or(false),
            before: None,
        }))
    }

    async fn rows(&self, store: &Store, after: Option<i64>, limit: u32) -> Result<Vec<(PublishedImport, i64)>> {
        if self.0.only_best {
            let span = span(after.map(|rows| rows.try_into().unwrap_or(u32::MAX)), limit);
            let rows = numbered(store.imported(&self.0, span).await?.rows, span);
            return Ok(rows.into_iter().map(|(row, line)| (row, line.into())).collect());
        }
        let rows = store.imported(&ImportFilter { before: after, ..self.0.clone() }, Span::first(limit)).await?.rows;
        Ok(with_cursors(rows, |row| row.position))
    }
}
