//! Other tools' results.

use super::{
    columns::{Column, DEVICE, PROBLEM},
    dataset::Dataset,
    error::Result,
    query::Query,
};
use crate::store::{PublishedImport, Store};

pub(crate) struct Imports(Option<i64>);

impl Dataset for Imports {
    const NAME: &str = "imports";
    const ABOUT: &str =
        "What other tools measured, the latest to arrive first. Nothing here was checked, and nothing ranks";
    const FILTERS: &[&[&str]] = &[&["device"]];
    const COLUMNS: &[&[Column]] = &[
        &[("id", "/id", "From the result's content"), ("import_id", "/import_id", "Shared by the results of one file")],
        DEVICE,
        PROBLEM,
        &[
            ("library", "/library", "What was timed"),
            ("config", "/config", "Its parameters, as a JSON object; empty for a library as shipped"),
            ("tool", "/tool", "clblast_client, clblast_tuner or kernel_tuner"),
            ("statistic", "/statistic", "minimum or mean"),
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
        Ok(Self(query.model("device", store).await?.map(|model| model.id)))
    }

    async fn rows(&self, store: &Store, after: Option<i64>, limit: u32) -> Result<Vec<(PublishedImport, i64)>> {
        let rows = store.imported(self.0, after, limit).await?;
        let positions: Vec<_> = rows.iter().map(|row| row.position).collect();
        Ok(rows.into_iter().zip(positions).collect())
    }
}
