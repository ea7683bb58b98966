//! How far a model's entries are from its hardware's limits.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::{observation::FindingKind, statistics::format_rate};

use super::{OfModel, percent, stack_title};
use crate::{
    datasets::Query,
    http::{
        app::App,
        error::Result,
        pages::{Page, figures, render},
    },
    store::{Model, ProbedPeak, RoofPoint, Span, Store},
};

/// More would only blur the charts.
const CHARTED_ENTRIES: u32 = 300;

#[derive(Template)]
#[template(path = "research/roofline.html")]
struct RooflinePage {
    answer: OfModel<RoofPoint>,
    peaks: Vec<ProbedPeak>,
    roofline: Roofline,
}

#[derive(Default)]
pub(in crate::http::pages) struct Roofline {
    pub charts: Vec<Chart>,
    pub entries_left_out: i64,
}

pub(in crate::http::pages) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let answer = OfModel::read(&store, &query).await?;
    let (peaks, roofline) = match &answer.model {
        Some(model) => (store.findings(model, None, Span::ALL).await?.rows, Roofline::of(&store, model).await?),
        None => Default::default(),
    };
    render(RooflinePage { answer, peaks, roofline })
}

impl Roofline {
    pub(in crate::http::pages) async fn of(store: &Store, model: &Model) -> Result<Self> {
        if !store.has_observed(model.id, FindingKind::Peak).await? {
            return Ok(Self::default());
        }
        let entries = store.findings::<RoofPoint>(model, None, Span::first(CHARTED_ENTRIES)).await?;
        let mut panels = BTreeMap::<_, Vec<_>>::new();
        for entry in &entries.rows {
            panels.entry((&entry.place.stack, entry.problem.precision)).or_default().push(entry);
        }
        Ok(Self {
            charts: panels.values().map(|entries| chart(entries)).collect(),
            entries_left_out: entries.total.count() - entries.rows.len() as i64,
        })
    }
}

/// The entries share a stack and a precision, and so their peaks.
fn chart(entries: &[&RoofPoint]) -> Chart {
    let dot = |entry: &&RoofPoint| {
        let note = entry.note.as_ref().map_or(String::new(), |note| format!(". {note}"));
        Point {
            x: entry.intensity,
            y: entry.gflops,
            interval: None,
            label: figures::problem(entry.problem),
            value: format!("{} GFLOP/s, {} of the roof{note}", format_rate(entry.gflops), percent(entry.share)),
        }
    };
    let (above, below): (Vec<&RoofPoint>, Vec<_>) = entries.iter().partition(|entry| entry.note.is_some());
    let dots = [("Entries", below), ("Above the roof: matrix units or a cache", above)].map(|(label, entries)| {
        Series { label: label.into(), mark: Mark::Dots, points: entries.iter().map(dot).collect() }
    });
    Chart {
        title: format!("{} under {}", figures::routine(entries[0].problem.precision), stack_title(&entries[0].place)),
        x: Axis::new("Operations for each byte", Scale::Tenfold),
        y: Axis::new("GFLOP/s", Scale::Tenfold),
        series: [roof(entries)].into_iter().chain(dots).filter(|series| !series.points.is_empty()).collect(),
    }
}

fn roof(entries: &[&RoofPoint]) -> Series {
    let RoofPoint { peak_gflops, peak_gbs, .. } = *entries[0];
    let ridge = peak_gflops / peak_gbs;
    let intensities = || entries.iter().map(|entry| entry.intensity);
    let first = 10.0_f64.powf(intensities().fold(ridge / 2.0, f64::min).log10().floor());
    let last = 10.0_f64.powf(intensities().fold(ridge * 2.0, f64::max).log10().ceil());
    let corners = [
        (first, "Memory", format!("{} GB/s", format_rate(peak_gbs))),
        (ridge, "Where the two limits meet", format!("{} operations for each byte", format_rate(ridge))),
        (last, "Arithmetic without matrix units", format!("{} GFLOP/s", format_rate(peak_gflops))),
    ];
    let corner = |(x, label, value): (f64, &str, String)| Point {
        x,
        y: peak_gflops.min(x * peak_gbs),
        interval: None,
        label: label.into(),
        value,
    };
    Series {
        label: "The probe's roof, without matrix units".into(),
        mark: Mark::Line,
        points: corners.map(corner).into(),
    }
}
