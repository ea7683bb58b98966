//! One model: its entries, what its searches saw, its imports, drivers and failures.

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect},
};
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{Clock, DeviceRecord, Probed, Problem, Stack, import::Scope, statistics::format_rate};

use super::{
    Page, Segments,
    controls::carried,
    effects::effects,
    figures,
    lines::{Heading, Line, headings, lines},
    paging::{Paged, Pager},
    plots, render,
    research::roofline::Roofline,
};
use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{Error, Result},
    },
    store::{
        Entry, EntryFilter, FailureCount, Heads, ImportFilter, List, Model, Order, PublishedImport, SelectorTest, Span,
        Stacks, Store, Total, UsedRecord,
    },
};

/// More would only blur the chart.
const CHARTED_SQUARES: u32 = 300;

#[derive(Template)]
#[template(path = "device.html")]
struct DevicePage {
    model: Model,
    /// The most believable.
    record: Option<DeviceRecord>,
    headings: Vec<Heading>,
    lines: Paged<Line>,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    scaling: Vec<Chart>,
    squares_left_out: i64,
    selectors: Vec<SelectorTest>,
    roofline: Roofline,
    search: Option<Search>,
    carried: Vec<(String, String)>,
    /// The best of CLBlast's family and of researchers' own kernels.
    others: Paged<Line>,
    others_headings: Vec<Heading>,
    imports: Paged<PublishedImport>,
    drivers: Paged<UsedRecord>,
    failures: Paged<FailureCount>,
}

/// What the searches for one problem saw.
struct Search {
    problem: Problem,
    stack: Stack,
    stacks: Vec<Stack>,
    problems: Vec<Problem>,
    clock: Clock,
    timed: usize,
    abandoned: usize,
    charts: Vec<Chart>,
    family: String,
    effects: Vec<Chart>,
}

impl DevicePage {
    fn description(&self) -> String {
        let speed = |entry: &Entry| entry.timing(&entry.standing).gflops.median;
        let shown = self.lines.rows.iter().map(|line| &line.entry).filter(|entry| entry.is_best_stack);
        match shown.max_by_key(|entry| (entry.problem == Problem::COMMON, speed(entry) as u64)) {
            Some(entry) => format!(
                "{} at {} GFLOP/s. The fastest OpenCL kernels for matrix multiplication that volunteers have found for this device.",
                figures::problem(entry.problem),
                format_rate(speed(entry))
            ),
            None => "What is known about matrix multiplication in OpenCL on this device.".to_owned(),
        }
    }

    /// How far an imported time can be compared with ours.
    fn method_of(&self, import: &PublishedImport) -> String {
        let scope = if import.scope == Scope::Kernel { "bare kernel" } else { "whole routine" };
        format!("{}: {} of the {scope}", import.tool.title(), import.statistic)
    }

    fn probed(&self) -> Option<Probed> {
        self.selectors.iter().find_map(|test| test.probed)
    }

    fn rate_of(&self, import: &PublishedImport) -> String {
        format_rate(import.gflops)
    }

    fn properties(&self) -> Vec<(&'static str, String)> {
        self.record.as_ref().map(properties).unwrap_or_default()
    }

    /// The most used driver, unless it is this one's.
    fn driver_to_compare(&self, record: &DeviceRecord) -> Option<&str> {
        self.record.as_ref().map(|usual| usual.driver.as_str()).filter(|usual| *usual != record.driver)
    }
}

pub(super) async fn show(State(App { store, .. }): State<App>, Segments([slug]): Segments<1>, query: Query) -> Page {
    let model =
        store.public_model(&slug).await?.ok_or_else(|| Error::not_found(format!("there is no device {slug:?}")))?;
    if model.slug != slug {
        // Not permanent, as a merge can be undone.
        let address = format!("/devices/{}{query}", model.slug);
        return Ok(Redirect::temporary(address.trim_end_matches('?')).into_response());
    }
    let by_problem = EntryFilter { stacks: Stacks::Each, order: Order::Problem, ..EntryFilter::of_model(model.id) };
    let order = query.get("sort")?.unwrap_or(Order::Problem);
    let filter = EntryFilter { order, is_reversed: query.get("reverse")?.unwrap_or(false), ..by_problem.clone() };
    let pager = Pager::new(&query, "page")?;
    let entries = store.entries(&filter, pager.span()).await?;
    let (scaling, squares_left_out) = scaling(&store, &by_problem, &entries).await?;
    let search = search(&store, &query, &model).await?;

    let others = Pager::new(&query, "clblast_page")?;
    let others_filter = EntryFilter { heads: Heads::BestOfOtherOrigins, ..by_problem };
    let imports = Pager::new(&query, "imports_page")?;
    let imports_filter = ImportFilter { model: Some(model.id), only_best: true, ..ImportFilter::default() };
    let records = store.records_of(Some(model.id), Span::ALL).await?.rows;
    let (drivers, failures) = (Pager::new(&query, "drivers_page")?, Pager::new(&query, "failures_page")?);
    render(DevicePage {
        record: records.first().map(|used| used.record.clone()),
        headings: headings(("Problem", Order::Problem), Some((&query, &filter))),
        lines: pager.paged(lines(&store, entries).await?)?,
        data_query: query.only(&["reverse"]).with("device", &model.slug).with("sort", order),
        scaling,
        squares_left_out,
        selectors: store.selector_tests(model.id).await?,
        roofline: Roofline::of(&store, &model).await?,
        search,
        carried: carried(&query, &["page", "sort", "reverse"], &[], &[]),
        others: others.paged(lines(&store, store.entries(&others_filter, others.span()).await?).await?)?,
        others_headings: headings(("Problem", Order::Problem), None),
        imports: imports.paged(store.imported(&imports_filter, imports.span()).await?)?,
        drivers: drivers.paged(drivers.span().of(records))?,
        failures: failures.paged(failures.span().of(store.failures(model.id).await?))?,
        model,
    })
}

/// The charts of speed against size, and the number of square problems that are not in them.
async fn scaling(store: &Store, all: &EntryFilter, shown: &List<Entry>) -> Result<(Vec<Chart>, i64)> {
    if shown.total == Total::Exactly(shown.rows.len() as i64) {
        return Ok((plots::scaling_by_family(&shown.rows), 0));
    }
    let span = Span { needs_total: true, ..Span::first(CHARTED_SQUARES) };
    let squares = store.entries(&EntryFilter { only_squares: true, ..all.clone() }, span).await?;
    Ok((plots::scaling_by_family(&squares.rows), squares.total.count() - squares.rows.len() as i64))
}

async fn search(store: &Store, query: &Query, model: &Model) -> Result<Option<Search>> {
    let keys = store.entry_keys(model.id).await?;
    // The common problem, else the largest, is where a search has seen the most.
    let usual = keys.iter().map(|key| key.0).max_by_key(|it| (*it == Problem::COMMON, it.operations() as u64, *it));
    let Some(problem) = query.problem_if_named()?.or(usual) else {
        return Ok(None);
    };
    let Some(stack) = query.get("stack")?.or(keys.iter().min_by_key(|key| key.0 != problem).map(|key| key.1)) else {
        return Ok(None);
    };
    let searched = store.searched(model.id, stack, &problem).await?;
    let (clock, tried, improvements) =
        searched.map_or((Clock::Wall, Vec::new(), Vec::new()), |it| (it.clock, it.tried, it.improvements));
    let (family, effects) = effects(&problem, &tried).unwrap_or_default();
    let abandoned = tried.iter().filter(|tried| tried.is_abandoned).count();
    Ok(Some(Search {
        problem,
        stack,
        stacks: Vec::from_iter(keys.iter().map(|key| key.1).chain([stack]).collect::<BTreeSet<_>>()),
        problems: Vec::from_iter(keys.iter().map(|key| key.0).chain([problem]).collect::<BTreeSet<_>>()),
        clock,
        timed: tried.len() - abandoned,
        abandoned,
        charts: plots::spread(&problem, &tried, clock)
            .into_iter()
            .chain(plots::progress(&problem, &improvements))
            .collect(),
        family,
        effects,
    }))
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
