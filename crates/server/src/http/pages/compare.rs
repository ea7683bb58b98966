//! Two models, or two drivers of one, side by side.

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{Problem, Stack, ranking::Tally, statistics::format_rate};

use super::{
    Page,
    figures::{self, Rate},
    lines::entry_link,
    paging::{Paged, Pager},
    plots, render,
};
use crate::{
    datasets::{
        Comparison, Dataset, Query,
        comparison::{Best, Pairing, compare, sides, unknown_driver},
    },
    http::{app::App, error::Result},
    store::{Model, Side, Store},
};

/// The list of devices leads to the others.
const OFFERED_MODELS: u32 = 300;

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    query: Query,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    /// Slugs and names.
    models: Vec<(String, String)>,
    models_left_out: i64,
    pickers: Vec<Picker>,
    complaints: Vec<String>,
    /// Why the two sides are the same, if they are.
    sameness: Option<String>,
    /// Absent until both sides are chosen.
    table: Option<Table>,
}

struct Picker {
    name: &'static str,
    driver_name: String,
    /// The slug of the model whose drivers are offered.
    slug: String,
    drivers: Vec<(String, String)>,
}

struct Table {
    labels: [String; 2],
    rows: Paged<Row>,
    charts: Vec<Chart>,
}

struct Row {
    problem: Problem,
    sides: [Option<Cell>; 2],
    ratio: String,
}

struct Cell {
    slug: String,
    link: String,
    stack: Stack,
    faster: Option<(Stack, f64)>,
    rate: Rate,
    tally: Tally,
}

pub(super) async fn show(State(App { store, .. }): State<App>, mut query: Query) -> Page {
    // The form says whose drivers it offered. If the reader then chose another device, the driver is not meant for that.
    for name in ["a", "b"] {
        let offered_for = format!("drivers_of_{name}");
        if !["", query.text(name)].contains(&query.text(&offered_for)) {
            query = query.setting(&format!("driver_{name}"), "");
        }
        query = query.setting(&offered_for, "");
    }
    let sides = sides(&query, &store).await?;
    let sameness = sameness(&query, &sides);
    let mut offered = store.ranked_models(OFFERED_MODELS).await?;
    let models_left_out = offered.total.count() - offered.rows.len() as i64;
    let (mut pickers, mut complaints) = (Vec::new(), Vec::new());
    for (name, side) in ["a", "b"].into_iter().zip(&sides) {
        let mut drivers = Vec::new();
        if let Some(side) = side {
            drivers = store.drivers_of(side.model.id).await?;
            complaints.extend(unknown_driver(side, &drivers));
            // The link may have had an older slug, or one that the list lacks.
            query = query.setting(name, &side.model.slug);
            if offered.rows.iter().all(|model| model.id != side.model.id) {
                offered.rows.push(side.model.clone());
            }
        }
        let choice = |(driver, stacks): (String, Vec<String>)| {
            let label = format!("{} {driver}", Vec::from_iter(stacks.iter().map(|it| figures::stack(it))).join(", "));
            (driver, label)
        };
        let (slug, drivers) = (query.text(name).to_owned(), drivers.into_iter().map(choice).collect());
        pickers.push(Picker { name, driver_name: format!("driver_{name}"), slug, drivers });
    }
    let table = match sides {
        [Some(a), Some(b)] if complaints.is_empty() => Some(table(&store, &query, [a, b]).await?),
        _ => None,
    };
    let choice = |model: Model| (model.slug.clone(), model.full_title());
    let (models, data_query) = (offered.map(choice).rows, query.only(&Comparison::parameters()));
    render(ComparePage { query, data_query, models, models_left_out, pickers, complaints, sameness, table })
}

fn sameness(query: &Query, sides: &[Option<Side>; 2]) -> Option<String> {
    let [Some(a), Some(b)] = sides else { return None };
    let (named_a, named_b) = (query.text("a"), query.text("b"));
    let cause = match named_a == named_b {
        true => format!("Both sides are {}", a.model.title),
        false => format!("{named_a} and {named_b} have been merged, and now count as {}", a.model.title),
    };
    (a.model.id == b.model.id && (a.driver == b.driver || named_a != named_b)).then_some(cause)
}

async fn table(store: &Store, query: &Query, sides: [Side; 2]) -> Result<Table> {
    let [a, b] = [&sides[0].model, &sides[1].model];
    let label = |letter, Side { model, driver }: &Side| {
        let title = if a.title == b.title && a.id != b.id { model.full_title() } else { model.title.clone() };
        format!("{letter}: {title}{}", driver.as_ref().map_or(String::new(), |driver| format!(", {driver}")))
    };
    let labels = [label('A', &sides[0]), label('B', &sides[1])];
    let pager = Pager::new(query, "page")?;
    let pairings = compare(store, &sides, pager.span()).await?;
    let times = pairings.rows.iter().flat_map(|Pairing { problem, sides }| {
        let labelled = sides.iter().zip(&labels);
        labelled.filter_map(|(best, label)| Some((*problem, label.clone(), best.as_ref()?.standing.tally.time_ms)))
    });
    let charts = plots::scaling(times);
    Ok(Table { rows: pager.paged(pairings.map(|pairing| row(&pairing, &sides)))?, labels, charts })
}

fn row(pairing: &Pairing, sides: &[Side; 2]) -> Row {
    let problem = &pairing.problem;
    let cell = |Best { stack, standing, faster }: &Best, side: &Side| {
        let driver =
            side.driver.iter().map(|driver| serde_urlencoded::to_string([("driver", driver)]).unwrap_or_default());
        let link =
            [entry_link(&side.model.slug, problem, *stack)].into_iter().chain(driver).collect::<Vec<_>>().join("&");
        Cell {
            slug: side.model.slug.clone(),
            link,
            stack: *stack,
            faster: *faster,
            rate: Rate::of(problem, standing.tally.time_ms),
            tally: standing.tally.clone(),
        }
    };
    Row {
        problem: *problem,
        sides: [0, 1].map(|index| pairing.sides[index].as_ref().map(|best| cell(best, &sides[index]))),
        ratio: pairing.ratio().map_or(String::new(), |ratio| format!("{}×", format_rate(ratio))),
    }
}
