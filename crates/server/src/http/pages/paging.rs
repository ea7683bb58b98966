//! The one way in which pages show a list that may be long: a part of it, a count, Previous and Next.

use std::fmt::Display;

use gemmcrowd_core::statistics::format_count;

use crate::{
    datasets::Query,
    http::{
        api::MOST_ROWS,
        error::{Error, Result},
    },
    store::{List, Span, Total},
};

const ROWS: u32 = 50;
const LAST_PAGE: u32 = 1_000_000;
/// A link remembers where so many pages began. Further back, Previous goes by the page's number.
const REMEMBERED_PAGES: usize = 20;

/// Which part of a list was asked for.
pub(super) struct Pager<'a> {
    query: &'a Query,
    /// The parameter that holds the page's number. It ends in `page`.
    name: &'static str,
    number: u32,
    rows: u32,
}

/// For a list that grows at its head. A page begins after the last row of the one before, so uploads and bans between
/// two pages neither repeat nor skip a row.
pub(super) struct CursorPager<'a> {
    pager: Pager<'a>,
    /// The positions after which this page and those before it began, the latest first.
    trail: Vec<i64>,
}

/// The rows on a page, and the way to the others.
pub(super) struct Paged<T> {
    pub rows: Vec<T>,
    pub total: String,
    /// Such as `51–100 of 120`.
    pub place: String,
    pub previous: Option<String>,
    pub next: Option<String>,
    fits_one_answer: bool,
}

impl<T> Paged<T> {
    /// `query` is empty or begins with a question mark.
    pub(super) fn json_query(&self, query: impl Display) -> String {
        match query.to_string().trim_start_matches('?') {
            "" => format!("?limit={MOST_ROWS}"),
            filters => format!("?{filters}&limit={MOST_ROWS}"),
        }
    }

    pub(super) fn json_note(&self) -> String {
        if self.fits_one_answer {
            String::new()
        } else {
            format!(" ({} rows at a time)", format_count(MOST_ROWS.into()))
        }
    }
}

impl<'a> Pager<'a> {
    pub(super) fn new(query: &'a Query, name: &'static str) -> Result<Self> {
        let text = Some(query.text(name)).filter(|text| !text.is_empty()).unwrap_or("1");
        let number = text.parse().ok().filter(|number| (1..=LAST_PAGE).contains(number));
        let wrong = || Error::bad_request(format!("{name}={text}: pages are numbered from 1 to {LAST_PAGE}"));
        Ok(Self { query, name, number: number.ok_or_else(wrong)?, rows: ROWS })
    }

    pub(super) fn with_rows(self, rows: u32) -> Self {
        Self { rows, ..self }
    }

    pub(super) fn span(&self) -> Span {
        Span { offset: (self.number - 1) * self.rows, limit: self.rows, needs_total: true }
    }

    pub(super) fn paged<T>(&self, List { rows, total }: List<T>) -> Result<Paged<T>> {
        let (name, number) = (self.name, self.number);
        if rows.is_empty() && number > 1 {
            return Err(Error::not_found(format!("{name}={number}: the list ends before that page")));
        }
        let first = i64::from(self.span().offset) + 1;
        let last = first - 1 + rows.len() as i64;
        let fits_one_answer = matches!(total, Total::Exactly(total) if total <= MOST_ROWS.into());
        let (has_more, total) = match total {
            Total::Exactly(total) => (last < total, format_count(total)),
            Total::Over(counted) => (true, format!("over {}", format_count(counted))),
        };
        Ok(Paged {
            rows,
            place: format!("{}–{} of {total}", format_count(first), format_count(last)),
            total,
            previous: (number > 1).then(|| self.link(self.query, number - 1)),
            next: has_more.then(|| self.link(self.query, number + 1)),
            fits_one_answer,
        })
    }

    fn link(&self, query: &Query, number: u32) -> String {
        // A page's further lists lie under headings that are named like their parameters.
        let anchor = self.name.strip_suffix("_page").map_or(String::new(), |heading| format!("#{heading}"));
        format!("{}{anchor}", query.setting(self.name, number))
    }
}

impl<'a> CursorPager<'a> {
    pub(super) fn new(query: &'a Query) -> Result<Self> {
        let trail: std::result::Result<_, _> = query.text("cursor").split_terminator('.').map(str::parse).collect();
        let trail = trail.map_err(|_| Error::bad_request("cursor: follow Previous or Next, or leave it out"))?;
        Ok(Self { pager: Pager::new(query, "page")?, trail })
    }

    /// The position of the row before the first.
    pub(super) fn before(&self) -> Option<i64> {
        self.trail.first().copied()
    }

    pub(super) fn span(&self) -> Span {
        if self.trail.is_empty() { self.pager.span() } else { Span { offset: 0, ..self.pager.span() } }
    }

    pub(super) fn paged<T>(&self, List { rows, total }: List<T>, position: impl Fn(&T) -> i64) -> Result<Paged<T>> {
        let passed = i64::from(self.pager.span().offset - self.span().offset);
        let total = match total {
            Total::Exactly(rest) => Total::Exactly(passed + rest),
            Total::Over(rest) => Total::Over(passed + rest),
        };
        let onward = Vec::from_iter(rows.last().map(position).into_iter().chain(self.trail.iter().copied()));
        let link = |trail: &[i64], number| {
            let trail = Vec::from_iter(trail.iter().take(REMEMBERED_PAGES).map(i64::to_string));
            self.pager.link(&self.pager.query.setting("cursor", trail.join(".")), number)
        };
        let (paged, number) = (self.pager.paged(List { rows, total })?, self.pager.number);
        Ok(Paged {
            previous: paged.previous.map(|_| link(self.trail.get(1..).unwrap_or_default(), number - 1)),
            next: paged.next.map(|_| link(&onward, number + 1)),
            ..paged
        })
    }
}
