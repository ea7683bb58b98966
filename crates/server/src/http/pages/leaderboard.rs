use askama::Template;
use axum::extract::State;
use gemmcrowd_core::{Precision, Problem};

use super::{Page, Site, controls::Filter, figures, figures::Line, render};
use crate::{
    datasets::{self, Dataset, Query},
    http::app::App,
    store::{EntryFilter, Order},
};

/// These two keep the page under 100 KB.
const LINES: u32 = 40;
const OFFERED_PROBLEMS: u32 = 150;

#[derive(Template)]
#[template(path = "leaderboard.html")]
struct Leaderboard {
    site: String,
    query: Query,
    problem: String,
    /// For the same rows as CSV or JSON.
    data_query: String,
    /// By routine.
    problems: Vec<(String, Vec<Choice>)>,
    precisions: Vec<Tab>,
    filters: Vec<Filter>,
    columns: Vec<Column>,
    lines: Vec<Line>,
    page: u32,
    has_more: bool,
}

struct Choice {
    key: String,
    label: String,
    is_chosen: bool,
}

struct Tab {
    label: String,
    link: String,
    is_current: bool,
}

struct Column {
    label: &'static str,
    class: &'static str,
    link: Option<String>,
    sorted: Option<&'static str>,
}

/// Of the problems that have rows and fit what was asked: the common one, else the best covered.
fn likeliest(ranked: &[(Problem, i64)], fits: impl Fn(&Problem) -> bool) -> Option<Problem> {
    let is_common =
        |problem: &Problem| (problem.size(), problem.trans) == (Problem::COMMON.size(), Problem::COMMON.trans);
    ranked
        .iter()
        .map(|(problem, _)| *problem)
        .filter(fits)
        .min_by_key(|problem| (*problem != Problem::COMMON, !is_common(problem)))
}

pub(super) async fn show(State(app): State<App>, Site(site): Site, query: Query) -> Page {
    let filter = query.entry_filter(&app.store).await?;
    let mut ranked = app.store.ranked_problems(OFFERED_PROBLEMS).await?;
    let problem = likeliest(&ranked, |problem| filter.problem.allows(problem)).map_or_else(|| query.problem(), Ok)?;
    let page = query.get::<std::num::NonZeroU16>("page")?.map_or(1, |page| page.get().into());
    let mut entries =
        app.store.entries(&filter.clone().for_problem(&problem), None, (page - 1) * LINES, LINES + 1).await?;
    let has_more = entries.len() > LINES as usize;
    entries.truncate(LINES as usize);

    let tab = |precision: Precision| {
        let same_shape = likeliest(&ranked, |other| *other == Problem { precision, ..problem });
        let target = same_shape.or_else(|| likeliest(&ranked, |other| other.precision == precision))?;
        Some(Tab {
            label: precision.routine(),
            link: query.with("problem", target.key()),
            is_current: precision == problem.precision,
        })
    };
    let precisions = Precision::ALL.into_iter().filter_map(tab).collect();
    if !ranked.is_empty() && ranked.iter().all(|(other, _)| *other != problem) {
        ranked.push((problem, entries.len() as i64));
    }
    render(Leaderboard {
        site,
        problem: figures::problem(problem),
        data_query: query.only(&datasets::Leaderboard::parameters()).with("problem", problem.key()),
        problems: choices(ranked, &problem),
        precisions,
        filters: [Filter::vendor(), Filter::kind(), Filter::family(), Filter::evidence()].into(),
        columns: columns(&query, &filter),
        lines: Line::all(&entries),
        page,
        has_more,
        query,
    })
}

fn choices(mut ranked: Vec<(Problem, i64)>, chosen: &Problem) -> Vec<(String, Vec<Choice>)> {
    ranked.sort();
    let choice = |(problem, models): &(Problem, i64)| Choice {
        key: problem.key(),
        label: format!("{} ({models})", figures::problem(problem)),
        is_chosen: problem == chosen,
    };
    let routines = ranked.chunk_by(|one, other| one.0.precision == other.0.precision);
    routines
        .map(|problems| (problems[0].0.precision.description().to_owned(), problems.iter().map(choice).collect()))
        .collect()
}

fn columns(query: &Query, filter: &EntryFilter) -> Vec<Column> {
    let column = |label, class, order: Option<Order>| Column {
        label,
        class,
        link: order.map(|order| query.with("sort", order)),
        sorted: (order == Some(filter.order)).then_some(if filter.order == Order::Name {
            "ascending"
        } else {
            "descending"
        }),
    };
    vec![
        column("Device", "", Some(Order::Name)),
        column("GFLOP/s", "", Some(Order::Speed)),
        column("Gain", "number", Some(Order::Gain)),
        column("Kernel", "", None),
        column("Evidence", "", Some(Order::Evidence)),
        column("Machines", "number", Some(Order::Machines)),
        column("Date", "", Some(Order::Date)),
    ]
}
