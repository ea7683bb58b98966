//! What every dataset has, and reading one a page at a time.

use std::{fmt::Display, str::FromStr};

use gemmcrowd_formats::spreadsheet::Column;
use serde::Serialize;
use utoipa::ToSchema;

use super::{error::Result, query::Query};
use crate::store::{Span, Store};

/// Rows that the site publishes, with the filters of one request applied.
pub(crate) trait Dataset: Sized + Send + Sync + 'static {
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

    fn parameters() -> Vec<&'static str> {
        Self::FILTERS.concat()
    }

    fn new(query: &Query, store: &Store) -> impl Future<Output = Result<Self>> + Send;

    /// Up to `limit` rows, each with the cursor that goes on after it.
    fn rows(
        &self,
        store: &Store,
        after: Option<Self::Cursor>,
        limit: u32,
    ) -> impl Future<Output = Result<Vec<(Self::Row, Self::Cursor)>>> + Send;
}

/// The rows, and a cursor if there are more.
pub(crate) async fn page<T: Dataset>(
    dataset: &T,
    store: &Store,
    after: Option<T::Cursor>,
    limit: u32,
) -> Result<(Vec<T::Row>, Option<T::Cursor>)> {
    let mut rows = dataset.rows(store, after, limit + 1).await?;
    let has_more = rows.len() > limit as usize;
    rows.truncate(limit as usize);
    let (rows, mut cursors): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Ok((rows, cursors.pop().filter(|_| has_more)))
}

/// For a dataset that is small or has a fixed order, whose cursor is a number of rows.
pub(super) fn span(after: Option<u32>, limit: u32) -> Span {
    Span { offset: after.unwrap_or(0), ..Span::first(limit) }
}

pub(super) fn numbered<R>(rows: impl IntoIterator<Item = R>, span: Span) -> Vec<(R, u32)> {
    rows.into_iter().zip((1..).map(|line| span.offset.saturating_add(line))).collect()
}

pub(super) fn with_cursors<R, C>(rows: Vec<R>, cursor: impl Fn(&R) -> C) -> Vec<(R, C)> {
    let cursors: Vec<_> = rows.iter().map(cursor).collect();
    rows.into_iter().zip(cursors).collect()
}
