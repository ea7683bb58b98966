use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{Evidence, Problem};
use uuid::Uuid;

use super::{
    Page,
    figures::{self, Rate},
    plots, render,
};
use crate::{
    datasets::{
        Comparison, Dataset, Query,
        comparison::{Side, compare, ratio},
    },
    http::app::App,
    rules::ranking::Standing,
};

const OFFERED_MODELS: u32 = 2_000;

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    query: Query,
    /// For the same rows as CSV or JSON.
    data_query: String,
    /// Slugs and names.
    models: Vec<(String, String)>,
    pickers: Vec<Picker>,
    /// Empty until both sides are chosen.
    labels: Vec<String>,
    rows: Vec<Row>,
    charts: Vec<Chart>,
}

struct Picker {
    name: &'static str,
    driver_name: String,
    drivers: Vec<(String, String)>,
}

struct Row {
    problem: String,
    sides: [Option<(Uuid, Rate, Evidence)>; 2],
    ratio: String,
}

pub(super) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let mut sides = Side::both(&query, &store).await?;
    let mut pickers = Vec::new();
    for (name, side) in ["a", "b"].into_iter().zip(&mut sides) {
        let mut drivers = Vec::new();
        if let Some(side) = side {
            drivers.extend(
                store
                    .records_of(side.model.id)
                    .await?
                    .into_iter()
                    .map(|(record, _)| (record.driver.clone(), record.0.driver)),
            );
            drivers.sort();
            drivers.dedup();
            // The form still holds the driver of the device that was chosen before.
            side.driver.take_if(|driver| drivers.iter().all(|(known, _)| known != driver));
        }
        pickers.push(Picker { name, driver_name: format!("driver_{name}"), drivers });
    }
    let models = store
        .ranked_models(OFFERED_MODELS)
        .await?
        .into_iter()
        .map(|model| (model.slug.clone(), format!("{} ({})", model.title, model.detail())))
        .collect();
    let data_query = query.only(&Comparison::parameters()).to_string();
    let mut page =
        ComparePage { query, data_query, models, pickers, labels: Vec::new(), rows: Vec::new(), charts: Vec::new() };

    if let [Some(a), Some(b)] = sides {
        let label = |letter, side: &Side| {
            format!(
                "{letter}: {}{}",
                side.model.title,
                side.driver.as_ref().map_or(String::new(), |driver| format!(", {driver}"))
            )
        };
        page.labels = vec![label('A', &a), label('B', &b)];
        let problems = compare(&store, &[a, b]).await?;
        let labels: Vec<_> = page.labels.iter().map(String::as_str).collect();
        let times = problems.iter().flat_map(|(problem, sides)| {
            sides.iter().zip(&labels).filter_map(|(best, label)| Some((*problem, *label, best.as_ref()?.time_ms)))
        });
        page.charts = plots::scaling(times);
        page.rows = problems.iter().map(|(problem, sides)| row(problem, sides)).collect();
        // What both have measured comes first.
        page.rows.sort_by_key(|row| row.ratio.is_empty());
    }
    render(page)
}

fn row(problem: &Problem, sides: &[Option<Standing>; 2]) -> Row {
    let cell = |best: &Standing| {
        (best.result, Rate::new(&best.time_ms.inverted(|time_ms| problem.gflops(time_ms))), best.evidence)
    };
    let ratio =
        ratio(sides).map_or(String::new(), |ratio| format!("{}×", gemmcrowd_core::statistics::format_rate(ratio)));
    Row { problem: figures::problem(problem), sides: sides.each_ref().map(|best| best.as_ref().map(cell)), ratio }
}
