//! Every table of the site as data. One definition gives its JSON, its CSV and its part of a snapshot.

mod comparison;
mod csv;
mod imports;
mod leaderboard;
mod overviews;
mod results;

use std::{fmt::Display, str::FromStr};

pub(crate) use comparison::Comparison;
pub(crate) use csv::{dictionary, encode};
use futures_util::{Stream, stream};
use gemmcrowd_formats::spreadsheet::{CONFIG, Column, PROBLEM, TIMING};
pub(crate) use imports::Imports;
pub(crate) use leaderboard::Leaderboard;
pub(crate) use overviews::{Campaigns, Contributors, Coverage, Devices, Failures};
pub(crate) use results::Results;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Result, query::Query, store::Store};

/// A table with its filters applied.
pub(crate) trait Table: Sized + Send + Sync + 'static {
    /// Its route below `/api/v1`, and its file's name.
    const NAME: &str;
    /// The key of the rows in JSON.
    const KEY: &str = Self::NAME;
    const ABOUT: &str;
    /// The query parameters that it reads.
    const FILTERS: &[&[&str]];
    const COLUMNS: &[&[Column]];

    type Row: Serialize + ToSchema + Send;
    type Cursor: FromStr<Err: Display> + Display + Send;

    fn new(query: &Query, store: &Store) -> impl Future<Output = Result<Self>> + Send;

    /// Up to `limit` rows, each with the cursor that goes on after it.
    fn rows(
        &self,
        store: &Store,
        after: Option<Self::Cursor>,
        limit: u32,
    ) -> impl Future<Output = Result<Vec<(Self::Row, Self::Cursor)>>> + Send;
}

pub(crate) fn filters<T: Table>() -> impl Iterator<Item = &'static str> {
    T::FILTERS.iter().copied().flatten().copied()
}

/// The rows, and a cursor if there are more.
pub(crate) async fn page<T: Table>(
    table: &T,
    store: &Store,
    after: Option<T::Cursor>,
    limit: u32,
) -> Result<(Vec<T::Row>, Option<T::Cursor>)> {
    let mut rows = table.rows(store, after, limit + 1).await?;
    let has_more = rows.len() > limit as usize;
    rows.truncate(limit as usize);
    let (rows, mut cursors): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Ok((rows, cursors.pop().filter(|_| has_more)))
}

/// The whole table as CSV, a page at a time, so memory stays level and a slow reader holds no connection.
pub(crate) fn stream_csv<T: Table>(table: T, store: Store) -> impl Stream<Item = Result<Vec<u8>>> + Send {
    const PAGE: u32 = 500;
    stream::try_unfold(Some((table, store, None)), async |state| {
        let Some((table, store, after)) = state else { return Ok(None) };
        let is_first = after.is_none();
        let (rows, next) = page(&table, &store, after, PAGE).await?;
        Ok(Some((encode::<T>(&rows, is_first), next.map(|next| (table, store, Some(next))))))
    })
}

/// Cursors for a table that is small, or has a fixed order.
fn numbered<R>(rows: impl IntoIterator<Item = R>, first: u32) -> impl Iterator<Item = (R, u32)> {
    rows.into_iter().zip((1..).map(move |line| first.saturating_add(line)))
}

fn slice<R>(all: impl IntoIterator<Item = R>, after: Option<u32>, limit: u32) -> Vec<(R, u32)> {
    numbered(all, 0).skip(after.unwrap_or(0) as usize).take(limit as usize).collect()
}

const DEVICE_FILTERS: &[&str] = &["device", "vendor", "type", "q"];
pub(crate) const PROBLEM_FILTERS: &[&str] = &["problem", "precision", "size", "m", "n", "k", "trans"];

const DEVICE: &[Column] = &[
    ("device", "/device/name", "The model's name"),
    ("device_slug", "/device/slug", "The model's part of its page's address"),
];
const GAIN: &[Column] = &[("gain", "/gain", "Speed over the default kernel's in the same final")];
