//! Which kernel takes the least energy.

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::statistics::format_rate;

use super::{OfModel, stack_title};
use crate::{
    datasets::Query,
    http::{
        app::App,
        pages::{Page, figures, render},
    },
    store::EnergyUse,
};

#[derive(Template)]
#[template(path = "research/energy.html")]
struct EnergyPage {
    answer: OfModel<EnergyUse>,
    charts: Vec<Chart>,
}

impl EnergyPage {
    fn millijoules(&self, row: &EnergyUse) -> [String; 3] {
        [row.joules, row.joules_low, row.joules_high].map(|joules| figures::four_digits(1e3 * joules))
    }
}

pub(in crate::http::pages) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let answer = OfModel::<EnergyUse>::read(&store, &query).await?;
    let by_problem =
        answer.rows.rows.chunk_by(|one, other| (one.problem, &one.place.stack) == (other.problem, &other.place.stack));
    render(EnergyPage { charts: by_problem.map(chart).collect(), answer })
}

/// The kernels of one problem, the thriftiest first.
fn chart(kernels: &[EnergyUse]) -> Chart {
    let point = |(position, kernel): (u32, &EnergyUse)| Point {
        x: position.into(),
        y: 1e3 * kernel.joules,
        interval: Some((1e3 * kernel.joules_low, 1e3 * kernel.joules_high)),
        label: kernel.config.to_string(),
        value: format!("{} mJ at {} W", figures::four_digits(1e3 * kernel.joules), format_rate(kernel.watts)),
    };
    let times = kernels.iter().map(|kernel| format_rate(kernel.time_ms)).collect();
    Chart {
        title: format!("{} under {}", figures::problem(kernels[0].problem), stack_title(&kernels[0].place)),
        x: Axis::new("Each finalist, by its time in ms", Scale::Categories(times)),
        y: Axis::new("mJ for each call", Scale::Linear),
        series: vec![Series {
            label: String::new(),
            mark: Mark::Dots,
            points: (0..).zip(kernels).map(point).collect(),
        }],
    }
}
