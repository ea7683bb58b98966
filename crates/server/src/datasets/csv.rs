//! Rows as CSV.

use futures_util::{Stream, stream};
use gemmcrowd_formats::spreadsheet;

use super::{
    dataset::{Dataset, page},
    error::Result,
};
use crate::store::Store;

/// The whole dataset as CSV, a page at a time, so memory stays level and a slow reader holds no connection.
pub(crate) fn stream_csv<T: Dataset>(dataset: T, store: Store) -> impl Stream<Item = Result<Vec<u8>>> + Send {
    const PAGE: u32 = 500;
    stream::try_unfold(Some((dataset, store, None)), async |state| {
        let Some((dataset, store, after)) = state else { return Ok(None) };
        let is_first = after.is_none();
        let (rows, next) = page(&dataset, &store, after, PAGE).await?;
        Ok(Some((spreadsheet::encode(T::COLUMNS, &rows, is_first), next.map(|next| (dataset, store, Some(next))))))
    })
}

/// A line for each column of the dataset.
pub(crate) fn dictionary<T: Dataset>(with_header: bool) -> Vec<u8> {
    let lines = T::COLUMNS.concat().into_iter().map(|(name, _, meaning)| (format!("{}.csv", T::NAME), name, meaning));
    let columns = [("file", "/0", "A table"), ("column", "/1", "One of its columns"), ("meaning", "/2", "In words")];
    spreadsheet::encode(&[&columns], lines, with_header)
}
