//! Rows as CSV.

use futures_util::{Stream, StreamExt, stream};
use gemmcrowd_formats::spreadsheet;

use super::{
    dataset::{Dataset, page},
    error::Result,
};
use crate::store::Store;

/// The whole dataset as CSV, a page at a time, so memory stays level and a slow reader holds no connection.
/// The first page is read at once, so that a failure can still be answered.
pub(crate) async fn stream_csv<T: Dataset>(
    dataset: T,
    store: Store,
) -> Result<impl Stream<Item = Result<Vec<u8>>> + Send> {
    const PAGE: u32 = 500;
    let (rows, next) = page(&dataset, &store, None, PAGE).await?;
    let first = spreadsheet::encode(T::COLUMNS, &rows, true);
    let rest = stream::try_unfold((dataset, store, next), async |(dataset, store, after)| {
        let Some(after) = after else { return Ok(None) };
        let (rows, next) = page(&dataset, &store, Some(after), PAGE).await?;
        Ok(Some((spreadsheet::encode(T::COLUMNS, &rows, false), (dataset, store, next))))
    });
    Ok(stream::iter([Ok(first)]).chain(rest))
}

/// A line for each column of the dataset.
pub(crate) fn dictionary<T: Dataset>(file: &str, with_header: bool) -> Vec<u8> {
    let lines = T::COLUMNS.concat().into_iter().map(|(name, _, meaning)| (file, name, meaning));
    let columns = [("file", "/0", "A table"), ("column", "/1", "One of its columns"), ("meaning", "/2", "In words")];
    spreadsheet::encode(&[&columns], lines, with_header)
}
