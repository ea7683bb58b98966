//! The home page: every model's entry for one problem.

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::{Precision, Problem, ProblemFields};

use super::{
    Page, Site,
    controls::{Filter, carried},
    figures,
    lines::{Heading, Line, headings, lines},
    paging::{Paged, Pager},
    reading::obstacle,
    render,
};
use crate::{
    datasets::{self, Dataset, Query},
    http::{app::App, error::Result},
    store::{DeviceFilter, EntryFilter, List, Model, Needs, Order, RankedProblem, Span, Store},
};

/// These two keep the page under 100 KB.
const LINES: u32 = 40;
const OFFERED_PROBLEMS: u32 = 150;
/// Where a search finds models that lack the problem.
const OTHER_MODELS: u32 = 5;
const PROBLEMS_OF_EACH: u32 = 6;

#[derive(Template)]
#[template(path = "leaderboard.html")]
struct Leaderboard {
    site: String,
    query: Query,
    problem: String,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    /// By routine.
    problems: Vec<(String, Vec<Choice>)>,
    problem_count: i64,
    precisions: Vec<Tab>,
    filters: Vec<Filter>,
    carried: Vec<(String, String)>,
    headings: Vec<Heading>,
    lines: Paged<Line>,
    elsewhere: Vec<Elsewhere>,
    /// The same search on the list of devices.
    devices_query: Query,
    obstacle: Option<&'static str>,
    /// Only where the reader has asked for nothing in particular, and could help.
    needs: Option<Needs>,
}

/// A model that was searched for and has no line.
struct Elsewhere {
    model: Model,
    problems: Vec<Problem>,
    further_problems: i64,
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

/// Of the problems that have rows and fit what was asked: the common one, else the best covered.
fn likeliest(ranked: &[RankedProblem], fits: impl Fn(&Problem) -> bool) -> Option<Problem> {
    let is_common = |problem: &Problem| *problem == Problem::COMMON.with_precision(problem.precision);
    ranked
        .iter()
        .map(|ranked| ranked.problem)
        .filter(fits)
        .min_by_key(|problem| (*problem != Problem::COMMON, !is_common(problem)))
}

pub(super) async fn show(State(app): State<App>, Site(site): Site, query: Query) -> Page {
    let (obstacle, store) = (obstacle(&app).await, app.store);
    let filter = query.entry_filter(&store).await?;
    let List { rows: mut ranked, total } = store.ranked_problems(Span::first(OFFERED_PROBLEMS)).await?;
    let problem = likeliest(&ranked, |problem| filter.problem.allows(problem)).map_or_else(|| query.problem(), Ok)?;
    let pager = Pager::new(&query, "page")?.with_rows(LINES);
    let entries = store.entries(&filter.clone().for_problem(&problem), pager.span()).await?;
    let lines = pager.paged(self::lines(&store, entries).await?)?;
    let is_whole_search = !filter.device.words.is_empty() && lines.previous.is_none() && lines.next.is_none();
    let elsewhere = if is_whole_search { elsewhere(&store, &filter.device, &lines.rows).await? } else { Vec::new() };

    let chosen = ProblemFields::NAMES.iter().fold(query.clone(), |query, name| query.setting(name, ""));
    let precisions =
        Precision::ALL.into_iter().filter_map(|precision| tab(&chosen, &ranked, &problem, precision)).collect();
    if !ranked.is_empty() && ranked.iter().all(|other| other.problem != problem) {
        ranked.push(RankedProblem { problem, models: lines.rows.len() as i64 });
    }
    let filters = [Filter::vendor(), Filter::kind(), Filter::stack(), Filter::family(), Filter::evidence()];
    let filters = filters.map(|filter| filter.including(&query));
    let parameters = datasets::Leaderboard::parameters();
    let is_front_page = query.only(&parameters).pairs().next().is_none() && lines.previous.is_none();
    render(Leaderboard {
        site,
        obstacle,
        needs: if is_front_page && obstacle.is_none() { Some(store.needs().await?) } else { None },
        problem: figures::problem(problem),
        data_query: chosen.only(&parameters).with("problem", problem.key()).or("stack", "best"),
        problems: choices(ranked, &problem),
        problem_count: total.count(),
        precisions,
        carried: carried(&chosen, &parameters, &["problem", "q"], &filters),
        filters: filters.into(),
        headings: headings(("Device", Order::Name), Some((&query, &filter))),
        lines,
        elsewhere,
        devices_query: query.only(&datasets::Devices::parameters()),
        query,
    })
}

fn tab(query: &Query, ranked: &[RankedProblem], current: &Problem, precision: Precision) -> Option<Tab> {
    let same_shape = likeliest(ranked, |other| *other == current.with_precision(precision));
    let target = same_shape.or_else(|| likeliest(ranked, |other| other.precision == precision))?;
    let link = query.with("problem", target.key()).to_string();
    Some(Tab { label: figures::precision(precision), link, is_current: precision == current.precision })
}

async fn elsewhere(store: &Store, filter: &DeviceFilter, lines: &[Line]) -> Result<Vec<Elsewhere>> {
    let found = store.devices(filter, true, None, Span::first(lines.len() as u32 + OTHER_MODELS)).await?.rows;
    let models = found.into_iter().filter(|device| lines.iter().all(|line| line.entry.model.id != device.model.id));
    let mut elsewhere = Vec::new();
    for device in models.take(OTHER_MODELS as usize) {
        let filter = EntryFilter { order: Order::Problem, ..EntryFilter::of_model(device.model.id) };
        let problems = store.entries(&filter, Span::first(PROBLEMS_OF_EACH)).await?.map(|entry| entry.problem).rows;
        elsewhere.push(Elsewhere {
            further_problems: device.problems - problems.len() as i64,
            model: device.model,
            problems,
        });
    }
    Ok(elsewhere)
}

fn choices(mut ranked: Vec<RankedProblem>, chosen: &Problem) -> Vec<(String, Vec<Choice>)> {
    ranked.sort_by_key(|ranked| ranked.problem);
    let choice = |RankedProblem { problem, models }: &RankedProblem| Choice {
        key: problem.key(),
        label: format!("{} ({models})", figures::problem(problem)),
        is_chosen: problem == chosen,
    };
    let routines = ranked.chunk_by(|one, other| one.problem.precision == other.problem.precision);
    routines.map(|all| (all[0].problem.precision.description().to_owned(), all.iter().map(choice).collect())).collect()
}
