//! Entries as the lines of a table, and the headings that sort it.

use std::collections::HashMap;

use gemmcrowd_core::{Problem, Stack, ranking::Standing, statistics::Interval};

use super::figures::{Rate, display_name};
use crate::{
    datasets::Query,
    http::error::Result,
    store::{Entry, EntryFilter, List, Order, Store},
};

/// The entry's own page has the rest.
const CLAIMS_IN_A_LINE: usize = 3;

pub(super) struct Line {
    pub entry: Entry,
    pub link: String,
    pub rate: Rate,
    /// In percent of the longest bar.
    pub bar: Interval,
    pub claims: Vec<Claim>,
    pub further_claims: usize,
}

pub(super) struct Claim {
    pub result: uuid::Uuid,
    pub rate: String,
    pub claimant: String,
}

pub(super) fn entry_link(slug: &str, problem: &Problem, stack: Stack) -> String {
    format!("/devices/{slug}/entries/{}?stack={stack}", problem.key())
}

/// Each bar is drawn against the fastest entry of its precision.
pub(super) async fn lines(store: &Store, entries: List<Entry>) -> Result<List<Line>> {
    let shown_claims = |entry: &Entry| entry.claims.iter().take(CLAIMS_IN_A_LINE).cloned().collect::<Vec<_>>();
    let names =
        store.names(entries.rows.iter().flat_map(shown_claims).map(|claim| claim.tally.measured_by).collect()).await?;
    let mut longest = HashMap::<_, f64>::new();
    for entry in &entries.rows {
        let longest = longest.entry(entry.problem.precision).or_default();
        *longest = longest.max(entry.timing(&entry.standing).gflops.high);
    }
    Ok(entries.map(|entry| {
        let rate = entry.timing(&entry.standing).gflops;
        let percent = |rate: f64| (1e3 * rate / longest[&entry.problem.precision]).round().max(3.0) / 10.0;
        let claim = |Standing { tally, .. }: Standing| Claim {
            result: tally.result_id,
            rate: Rate::of(&entry.problem, tally.time_ms).median,
            claimant: display_name(&tally.measured_by, &names.get(&tally.measured_by).cloned()),
        };
        let family =
            if entry.is_overall_best { String::new() } else { format!("&family={}", entry.standing.config.family) };
        Line {
            link: entry_link(&entry.model.slug, &entry.problem, entry.stack) + &family,
            rate: Rate::of(&entry.problem, entry.standing.tally.time_ms),
            bar: Interval { median: percent(rate.median), low: percent(rate.low), high: percent(rate.high) },
            claims: shown_claims(&entry).into_iter().map(claim).collect(),
            further_claims: entry.claims.len().saturating_sub(CLAIMS_IN_A_LINE),
            entry,
        }
    }))
}

pub(super) struct Heading {
    pub label: &'static str,
    pub class: &'static str,
    pub link: Option<String>,
    pub sorted: Option<&'static str>,
}

/// For a first column and the cells of the macro `standing`. A click on the one that sorts reverses it.
pub(super) fn headings(first: (&'static str, Order), sorting: Option<(&Query, &EntryFilter)>) -> Vec<Heading> {
    let heading = |(label, class, order): (_, _, Option<Order>)| {
        let (mut link, mut sorted) = (None, None);
        if let Some(((query, filter), order)) = sorting.zip(order) {
            let is_current = order == filter.order;
            let reverse = if is_current && !filter.is_reversed { "true" } else { "" };
            link = Some(query.with("sort", order).setting("reverse", reverse).to_string());
            sorted = is_current.then_some(if order.is_ascending() == filter.is_reversed {
                "descending"
            } else {
                "ascending"
            });
        }
        Heading { label, class, link, sorted }
    };
    let columns = [
        (first.0, "", Some(first.1)),
        ("GFLOP/s", "", Some(Order::Speed)),
        ("Over our default", "number", Some(Order::Gain)),
        ("Kernel", "", None),
        ("Evidence", "", Some(Order::Evidence)),
        ("Machines", "number", Some(Order::Machines)),
        ("Date", "", Some(Order::Date)),
    ];
    columns.map(heading).into()
}
