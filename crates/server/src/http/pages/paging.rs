//! The one way in which pages show a list that may be long: a part of it, a count, Previous and Next.

use gemmcrowd_core::statistics::format_count;

use crate::{
    datasets::Query,
    http::error::{Error, Result},
    store::{List, Span, Total},
};

const ROWS: u32 = 50;
const LAST_PAGE: u32 = 1_000_000;

/// Which part of a list was asked for.
pub(super) struct Pager<'a> {
    query: &'a Query,
    /// The parameter that holds the page's number. It ends in `page`.
    name: &'static str,
    number: u32,
    rows: u32,
}

/// The rows on a page, and the way to the others.
pub(super) struct Paged<T> {
    pub rows: Vec<T>,
    pub total: String,
    /// Such as `51–100 of 120`.
    pub place: String,
    pub previous: Option<String>,
    pub next: Option<String>,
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
        let (has_more, total) = match total {
            Total::Exactly(total) => (last < total, format_count(total)),
            Total::Over(counted) => (true, format!("over {}", format_count(counted))),
        };
        // A page's further lists lie under headings that are named like their parameters.
        let anchor = name.strip_suffix("_page").map_or(String::new(), |heading| format!("#{heading}"));
        let link = |number: u32| format!("{}{anchor}", self.query.setting(name, number));
        Ok(Paged {
            rows,
            place: format!("{}–{} of {total}", format_count(first), format_count(last)),
            total,
            previous: (number > 1).then(|| link(number - 1)),
            next: has_more.then(|| link(number + 1)),
        })
    }
}
