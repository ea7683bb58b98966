//! A part of a list, and how long the whole is.

use sqlx::{FromRow, PgPool, Postgres, QueryBuilder};

/// A list that may have millions of rows is counted only so far past those that are shown.
const COUNTED_AHEAD: i64 = 1_000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub offset: u32,
    pub limit: u32,
    /// Whether the length is worth a query's while.
    pub needs_total: bool,
}

impl Span {
    pub(crate) const ALL: Self = Self::first(u32::MAX);

    pub(crate) const fn first(limit: u32) -> Self {
        Self { offset: 0, limit, needs_total: false }
    }

    /// The part of a list that is in memory.
    pub(crate) fn of<T>(self, all: Vec<T>) -> List<T> {
        let total = Total::Exactly(all.len() as i64);
        List { rows: all.into_iter().skip(self.offset as usize).take(self.limit as usize).collect(), total }
    }

    /// `rows` are this span's, and `push_rows` adds the FROM and WHERE of the whole list.
    pub(super) async fn counted_ahead<T>(
        self,
        pool: &PgPool,
        rows: Vec<T>,
        push_rows: impl FnOnce(&mut QueryBuilder<Postgres>),
    ) -> sqlx::Result<List<T>> {
        let mut total = i64::from(self.offset) + rows.len() as i64;
        let enough = i64::from(self.offset) + COUNTED_AHEAD;
        if self.needs_total && rows.len() == self.limit as usize {
            let mut sql = QueryBuilder::new("SELECT count(*) FROM (SELECT");
            push_rows(&mut sql);
            sql.push(format!(" LIMIT {}) found", enough + 1));
            total = sql.build_query_scalar().persistent(false).fetch_one(pool).await?;
        }
        Ok(List { rows, total: if total > enough { Total::Over(enough) } else { Total::Exactly(total) } })
    }

    pub(super) fn as_sql(self) -> String {
        format!(" OFFSET {} LIMIT {}", self.offset, self.limit)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Total {
    Exactly(i64),
    /// Counting further would take too long.
    Over(i64),
}

impl Total {
    /// As far as it was counted.
    pub(crate) fn count(self) -> i64 {
        let (Self::Exactly(count) | Self::Over(count)) = self;
        count
    }
}

pub(crate) struct List<T> {
    pub rows: Vec<T>,
    /// It means nothing unless it was asked for, and there are rows.
    pub total: Total,
}

impl<T> List<T> {
    pub(crate) fn map<U>(self, change: impl FnMut(T) -> U) -> List<U> {
        List { rows: self.rows.into_iter().map(change).collect(), total: self.total }
    }

    pub(super) fn try_map<U, E>(self, change: impl FnMut(T) -> Result<U, E>) -> Result<List<U>, E> {
        Ok(List { rows: self.rows.into_iter().map(change).collect::<Result<_, _>>()?, total: self.total })
    }
}

/// A row of a query that selects `count(*) OVER () AS total`.
#[derive(FromRow)]
pub(super) struct Counted<T> {
    #[sqlx(flatten)]
    row: T,
    total: i64,
}

impl<T> From<Vec<Counted<T>>> for List<T> {
    fn from(rows: Vec<Counted<T>>) -> Self {
        let total = Total::Exactly(rows.first().map_or(0, |first| first.total));
        Self { rows: rows.into_iter().map(|counted| counted.row).collect(), total }
    }
}
