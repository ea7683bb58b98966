//! How much one device's winner loses on another, and which kernel serves a chosen set of devices best.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::{Config, FailureKind, Problem, Stack, observation::FindingKind};

use super::{OFFERED_MODELS, percent};
use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{Error, Result},
        pages::{
            Page, figures,
            paging::{Paged, Pager},
            render,
        },
    },
    rules::portability::{Cell, Row, Transferred, Trials, matrix},
    store::{EntryFilter, Model, Span, Stacks, Store, TransferShare},
};

/// As many as a table can show side by side, and as many as it begins with.
const MOST_MODELS: usize = 12;
const USUAL_MODELS: usize = 5;
const NAMED_WINNERS: usize = 3;
const CHARTED_KERNELS: usize = 5;

#[derive(Template)]
#[template(path = "research/transfers.html")]
struct TransfersPage {
    query: Query,
    /// The slug that the other questions open with.
    device: String,
    /// Each with the link that takes it away.
    chosen: Vec<(Model, String)>,
    /// Slugs and names of those that can be added.
    others: Vec<(String, String)>,
    /// Keys and labels.
    problems: Vec<(String, String)>,
    problem: Problem,
    columns: Vec<Column>,
    /// The best across all of the columns.
    best: Option<Line>,
    lines: Paged<Line>,
    charts: Vec<Chart>,
}

struct Column {
    letter: char,
    model: Model,
    stack: Stack,
}

struct Line {
    number: usize,
    row: Row,
    /// Whose winner it is, in words.
    origin: String,
}

/// For each kernel that was tried, the slugs of the models whose entry it is.
type Winners = BTreeMap<Config, Vec<String>>;

impl TransfersPage {
    /// Such as `wrong result for 2 of 3`.
    fn failure_of(&self, cell: &Cell) -> Option<String> {
        let Transferred { volunteers, failures, wrong_results, commonest_failure, .. } = cell.transferred;
        let (kind, count) =
            if wrong_results > 0 { (FailureKind::WrongResult, wrong_results) } else { (commonest_failure?, failures) };
        let what = match kind {
            FailureKind::TimedOut => "too slow to time".to_owned(),
            other => other.as_str().replace('_', " "),
        };
        Some(if volunteers > 1 { format!("{what} for {count} of {volunteers}") } else { what })
    }

    /// Being slow, or too large for a device, is no fault of a kernel.
    fn is_fault(&self, cell: &Cell) -> bool {
        let is_harmless =
            matches!(cell.transferred.commonest_failure, Some(FailureKind::TimedOut | FailureKind::DoesNotFit));
        cell.transferred.wrong_results > 0 || !is_harmless
    }
}

pub(in crate::http::pages) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let offered = store.ranked_models(OFFERED_MODELS).await?.rows;
    let models = chosen_models(&store, &query).await?;
    let slugs_without = |left_out: &str| {
        models.iter().map(|model| model.slug.as_str()).filter(|slug| *slug != left_out).collect::<Vec<_>>().join(",")
    };
    let mut problems = store.transferred_problems(&models.iter().map(|model| model.id).collect::<Vec<_>>()).await?;
    let problem = query.problem_if_named()?.or(problems.first().copied()).unwrap_or(Problem::COMMON);
    problems.extend((!problems.contains(&problem)).then_some(problem));
    let named = query.model("device", &store).await?.filter(|named| models.iter().any(|model| model.id == named.id));
    let device = named.as_ref().or(models.first()).map(|model| model.slug.clone()).unwrap_or_default();
    let query = query.only(&["page"]).setting("devices", slugs_without("")).setting("problem", problem.key());

    let (columns, trials, winners) = columns(&store, &models, &problem).await?;
    let line = |(number, row)| Line { number, origin: origin(&row, &columns, &winners, &offered), row };
    let numbered = || (1..).zip(matrix(&trials)).map(line);
    let pager = Pager::new(&query, "page")?;
    let lines = pager.paged(pager.span().of(numbered().collect()))?;
    let removal = |model: &Model| (model.clone(), query.with("devices", slugs_without(&model.slug)).to_string());
    let others = offered.iter().filter(|other| models.iter().all(|model| model.id != other.id));
    render(TransfersPage {
        device,
        chosen: models.iter().map(removal).collect(),
        others: others.map(|model| (model.slug.clone(), model.full_title())).collect(),
        problems: problems.iter().map(|problem| (problem.key(), figures::problem(problem))).collect(),
        problem,
        best: numbered().next().filter(|line| line.row.is_portable()),
        charts: chart(&columns, &lines.rows).into_iter().collect(),
        columns,
        lines,
        query,
    })
}

fn origin(row: &Row, columns: &[Column], winners: &Winners, known: &[Model]) -> String {
    let letters = row.cells.iter().zip(columns).filter(|(cell, _)| cell.is_winner).map(|(_, it)| it.letter.to_string());
    let title = |slug: &String| known.iter().find(|model| model.slug == *slug).map_or(slug.clone(), Model::full_title);
    let mut names: Vec<_> = letters.collect();
    if names.is_empty() {
        names.extend(winners.get(&row.config).into_iter().flatten().map(title));
    }
    match names.len() {
        0 => "No device's winner any more".to_owned(),
        1..=NAMED_WINNERS => format!("The winner of {}", names.join(", ")),
        count => format!("The winner of {} and {} more", names[..NAMED_WINNERS].join(", "), count - NAMED_WINNERS),
    }
}

/// Those of `devices` and `add`, or else `device` and the first few that have tried others' winners.
async fn chosen_models(store: &Store, query: &Query) -> Result<Vec<Model>> {
    let named = [query.get::<String>("devices")?, query.get("add")?].map(Option::unwrap_or_default).join(",");
    let slugs: Vec<_> = named.split(',').map(str::trim).filter(|slug| !slug.is_empty()).collect();
    if slugs.len() > MOST_MODELS {
        return Err(Error::bad_request(format!("devices: choose at most {MOST_MODELS}; the CSV file has them all")));
    }
    let mut models = Vec::<Model>::new();
    if slugs.is_empty() {
        models.extend(query.model("device", store).await?);
        let mut usual = store.observed_models(FindingKind::Transfer, "", Span::first(USUAL_MODELS as u32)).await?.rows;
        usual.retain(|other| models.iter().all(|model| model.id != other.id));
        models.extend(usual);
    }
    for slug in slugs {
        let model =
            store.public_model(slug).await?.ok_or_else(|| Error::not_found(format!("there is no device {slug:?}")))?;
        models.extend(models.iter().all(|other| other.id != model.id).then_some(model));
    }
    Ok(models)
}

/// One for each stack of each model that has an entry or a transfer for the problem.
async fn columns(store: &Store, models: &[Model], problem: &Problem) -> Result<(Vec<Column>, Vec<Trials>, Winners)> {
    let (mut columns, mut all_trials, mut winners) = (Vec::new(), Vec::new(), Winners::new());
    for model in models {
        let mut by_stack = BTreeMap::<Stack, Trials>::new();
        let filter = EntryFilter { stacks: Stacks::Each, ..EntryFilter::of_model(model.id) }.for_problem(problem);
        for entry in store.entries(&filter, Span::ALL).await?.rows {
            by_stack.entry(entry.stack).or_default().winner = Some(Config::clone(&entry.standing.config));
        }
        for found in store.findings(model, Some(problem), Span::ALL).await?.rows {
            let TransferShare { place, config, share, volunteers, failures, wrong_results, failure, winner_of, .. } =
                found;
            let commonest_failure = failure.map(|kind| kind.parse()).transpose()?;
            let transferred = Transferred { share, volunteers, failures, wrong_results, commonest_failure };
            by_stack.entry(place.stack.parse()?).or_default().others_winners.push((config.clone(), transferred));
            winners.insert(config, winner_of);
        }
        for (stack, trials) in by_stack {
            let letter = ('A'..='Z').chain('a'..='z').nth(columns.len()).unwrap_or('?');
            columns.push(Column { letter, model: model.clone(), stack });
            all_trials.push(trials);
        }
    }
    Ok((columns, all_trials, winners))
}

/// The first few kernels, on each device where they were measured.
fn chart(columns: &[Column], lines: &[Line]) -> Option<Chart> {
    let series = |Line { number, row, .. }: &Line| {
        let point = |(position, (cell, column)): (u32, (&Cell, &Column))| {
            let (share, label) = (cell.share()?, format!("Kernel {number} on {}", column.letter));
            Some(Point { x: position.into(), y: 100.0 * share, interval: None, label, value: percent(share) })
        };
        let points = (0..).zip(row.cells.iter().zip(columns)).filter_map(point).collect();
        Series { label: format!("Kernel {number}, {}", row.config.family), mark: Mark::Dots, points }
    };
    (!lines.is_empty()).then(|| Chart {
        title: "The first kernels of the table, where they were measured".into(),
        x: Axis::new("Device", Scale::Categories(columns.iter().map(|column| column.letter.to_string()).collect())),
        y: Axis::new("% of its own winner", Scale::Linear),
        series: lines.iter().take(CHARTED_KERNELS).map(series).filter(|series| !series.points.is_empty()).collect(),
    })
}
