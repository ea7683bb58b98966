use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{
    DeviceRecord, Problem,
    import::{Scope, Tool},
    statistics::format_rate,
};
use gemmcrowd_kernels::Origin;

use super::{Page, figures::Line, plots, render};
use crate::{
    datasets::Query,
    http::{app::App, error::Error},
    rules::ranking::Standing,
    store::{Entry, EntryFilter, FailureCount, Model, PublishedImport},
};

const MOST_PROBLEMS: u32 = 500;

#[derive(Template)]
#[template(path = "device.html")]
struct DevicePage {
    model: Model,
    properties: Vec<(&'static str, String)>,
    lines: Vec<Line>,
    drivers: Vec<(DeviceRecord, i64)>,
    scaling: Vec<Chart>,
    /// The one whose search is shown.
    problem: Problem,
    tried: usize,
    search: Vec<Chart>,
    family: String,
    effects: Vec<Chart>,
    /// The leaders of CLBlast's family and of researchers' own kernels.
    guests: Vec<Line>,
    imports: Vec<PublishedImport>,
    failures: Vec<FailureCount>,
}

impl DevicePage {
    /// How far an imported time can be compared with ours.
    fn method_of(&self, import: &PublishedImport) -> String {
        let tool = match import.tool {
            Tool::ClblastClient => "CLBlast's client",
            Tool::ClblastTuner => "CLBlast's tuner",
            Tool::KernelTuner => "Kernel Tuner",
        };
        let scope = if import.scope == Scope::Kernel { "bare kernel" } else { "whole routine" };
        format!("{tool}: {} of the {scope}", import.statistic)
    }

    fn rate_of(&self, import: &PublishedImport) -> String {
        format_rate(import.gflops)
    }

    /// Other than the most used one.
    fn is_other_driver(&self, record: &DeviceRecord) -> bool {
        record.driver != self.drivers[0].0.driver
    }
}

pub(super) async fn show(State(App { store, .. }): State<App>, Path(slug): Path<String>, query: Query) -> Page {
    let model =
        store.public_model(&slug).await?.ok_or_else(|| Error::not_found(format!("there is no device {slug:?}")))?;
    if model.slug != slug {
        // Not permanent, as a merge can be undone.
        return Ok(Redirect::temporary(&format!("/devices/{}", model.slug)).into_response());
    }
    let mut entries = store.entries(&EntryFilter::of_model(model.id), None, 0, MOST_PROBLEMS).await?;
    entries.sort_by_key(|entry| entry.problem);
    let drivers: Vec<_> =
        store.records_of(model.id).await?.into_iter().map(|(record, machines)| (record.0, machines)).collect();
    let properties = drivers.first().map(|(record, _)| properties(record)).unwrap_or_default();
    // The common problem, else the largest, is where a search has seen the most.
    let usual = entries
        .iter()
        .map(|entry| entry.problem)
        .max_by_key(|problem| (*problem == Problem::COMMON, problem.operations() as u64));
    let problem = if query.text("problem").is_empty() { usual.unwrap_or(Problem::COMMON) } else { query.problem()? };
    let (tried, records) = store.search_summary(model.id, &problem).await?;
    let (family, effects) = plots::effects(&problem, &tried).unwrap_or_default();
    render(DevicePage {
        properties,
        lines: Line::all(&entries),
        drivers,
        scaling: plots::scaling_by_family(&entries),
        problem,
        tried: tried.len(),
        search: plots::spread(&problem, &tried).into_iter().chain(plots::progress(&problem, &records)).collect(),
        family,
        effects,
        guests: Line::all(&guests(&entries)),
        imports: store.import_leaders(model.id).await?,
        failures: store.failures(model.id).await?,
        model,
    })
}

fn guests(entries: &[Entry]) -> Vec<Entry> {
    let as_entry = |entry: &Entry, leader: &Standing| Entry {
        standing: leader.clone(),
        ties: Vec::new(),
        claims: Vec::new(),
        ..entry.clone()
    };
    let leaders = entries.iter().flat_map(|entry| entry.leaders.iter().map(move |leader| (entry, leader)));
    let guests = leaders.filter(|(_, leader)| Origin::of(&leader.config.family) != Origin::BuiltIn);
    guests.take(MOST_PROBLEMS as usize).map(|(entry, leader)| as_entry(entry, leader)).collect()
}

fn properties(record: &DeviceRecord) -> Vec<(&'static str, String)> {
    vec![
        ("Clock", format!("{} MHz", record.clock_mhz)),
        ("Memory", format!("{:.1} GiB", record.memory_bytes as f64 / f64::from(1 << 30))),
        ("Local memory", format!("{} KiB", record.local_memory_bytes >> 10)),
        ("Largest work-group", record.max_work_group_size.to_string()),
        record.wave_width.map_or(("Vector width", format!("{} floats", record.vector_width)), |width| {
            ("Wave width", width.to_string())
        }),
        ("Double precision", if record.double_precision { "yes" } else { "no" }.to_owned()),
        ("Version", record.opencl_version.split(' ').take(2).collect::<Vec<_>>().join(" ")),
    ]
}
