//! Two models, or two drivers of one, side by side.

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{ranking::Tally, statistics::format_rate};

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
    /// Absent until both sides are chosen.
    table: Option<Table>,
}

struct Picker {
    name: &'static str,
    driver_name: String,
    drivers: Vec<(String, String)>,
}

struct Table {
    labels: [String; 2],
    rows: Paged<Row>,
    charts: Vec<Chart>,
}

struct Row {
    problem: String,
    sides: [Option<Cell>; 2],
    ratio: String,
}

struct Cell {
    link: String,
    rate: Rate,
    tally: Tally,
}

pub(super) async fn show(State(App { store, .. }): State<App>, mut query: Query) -> Page {
    let sides = sides(&query, &store).await?;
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
        let drivers = drivers.into_iter().map(|driver| (driver.clone(), driver)).collect();
        pickers.push(Picker { name, driver_name: format!("driver_{name}"), drivers });
    }
    let table = match sides {
        [Some(a), Some(b)] if complaints.is_empty() => Some(table(&store, &query, [a, b]).await?),
        _ => None,
    };
    let choice = |model: Model| (model.slug.clone(), format!("{} ({})", model.title, model.detail()));
    let (models, data_query) = (offered.map(choice).rows, query.only(&Comparison::parameters()));
    render(ComparePage { query, data_query, models, models_left_out, pickers, complaints, table })
}

async fn table(store: &Store, query: &Query, sides: [Side; 2]) -> Result<Table> {
    let label = |letter, Side { model, driver }: &Side| {
        format!("{letter}: {}{}", model.title, driver.as_ref().map_or(String::new(), |driver| format!(", {driver}")))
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
    let cell = |Best { stack, standing }: &Best, side: &Side| {
        let driver =
            side.driver.iter().map(|driver| serde_urlencoded::to_string([("driver", driver)]).unwrap_or_default());
        let link =
            [entry_link(&side.model.slug, problem, *stack)].into_iter().chain(driver).collect::<Vec<_>>().join("&");
        Cell { link, rate: Rate::of(problem, standing.tally.time_ms), tally: standing.tally.clone() }
    };
    Row {
        problem: figures::problem(problem),
        sides: [0, 1].map(|index| pairing.sides[index].as_ref().map(|best| cell(best, &sides[index]))),
        ratio: pairing.ratio().map_or(String::new(), |ratio| format!("{}×", format_rate(ratio))),
    }
}
