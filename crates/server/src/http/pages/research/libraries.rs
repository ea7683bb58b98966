//! How far our kernels are from the libraries that a program would otherwise use.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};

use super::{OfModel, stack_title};
use crate::{
    datasets::Query,
    http::{
        app::App,
        pages::{Page, figures, render},
    },
    store::LibraryShare,
};

#[derive(Template)]
#[template(path = "research/libraries.html")]
struct LibrariesPage {
    answer: OfModel<LibraryShare>,
    charts: Vec<Chart>,
}

pub(in crate::http::pages) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let answer = OfModel::read(&store, &query).await?;
    render(LibrariesPage { charts: charts(&answer.rows.rows), answer })
}

/// One for each library and stack, with a series for each precision.
fn charts(rows: &[LibraryShare]) -> Vec<Chart> {
    let mut panels = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for row in rows {
        let point = Point {
            x: row.problem.operations() / 1e9,
            y: row.share,
            interval: (row.volunteers > 1).then_some((row.share_low, row.share_high)),
            label: figures::problem(row.problem),
            value: figures::gain(row.share) + if row.is_host_bound { ", host-bound" } else { "" },
        };
        let title = format!("Against {}, under {}", row.library.title(), stack_title(&row.place));
        panels.entry(title).or_default().entry(row.problem.precision).or_default().push(point);
    }
    let chart = |(title, by_precision): (String, BTreeMap<gemmcrowd_core::Precision, _>)| Chart {
        title,
        x: Axis::new("Billions of operations in a call", Scale::Tenfold),
        y: Axis::new("Our speed over its", Scale::Linear),
        series: Vec::from_iter(by_precision.into_iter().map(|(it, points)| Series {
            label: figures::routine(it),
            mark: Mark::Dots,
            points,
        })),
    };
    panels.into_iter().map(chart).collect()
}
