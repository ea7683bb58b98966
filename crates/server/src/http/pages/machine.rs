//! One machine: the page that a volunteer shares.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::{
    Stack,
    protocol::{MachineSpeed, MachineSummary},
    statistics::format_rate,
};

use super::{Page, Segments, figures, render};
use crate::{
    http::{api::find_machine, app::App},
    store::Machine,
};

/// Of more machines, the chart shows evenly spaced places.
const CHARTED_MACHINES: usize = 60;

#[derive(Template)]
#[template(path = "machine.html")]
struct MachinePage {
    id: String,
    summary: MachineSummary,
    /// The speed that the places are for.
    first: MachineSpeed,
    stack: Stack,
    chart: Option<Chart>,
}

impl MachinePage {
    fn title(&self) -> String {
        format!("{} at {} GFLOP/s", self.summary.device.name, format_rate(self.first.gflops))
    }

    fn description(&self) -> String {
        let (MachineSpeed { problem, gain, ties_default, .. }, machines) = (&self.first, self.summary.among_machines);
        let tuned = if *ties_default { String::new() } else { format!(", {} its untuned speed", figures::gain(*gain)) };
        let place = match machines.of {
            1 => "It is the only machine of its model here".to_owned(),
            of => format!("It has place {} of {of} among the machines of its model", machines.place),
        };
        format!("{} under {}{tuned}. {place}.", figures::problem(problem), self.stack.title())
    }
}

pub(super) async fn show(State(app): State<App>, Segments([id]): Segments<1>) -> Page {
    let Machine { summary, others } = find_machine(&app, &id).await?;
    let first = summary.speeds[0].clone();
    render(MachinePage { id, stack: summary.stack.parse()?, chart: Some(chart(&first, &others)), first, summary })
}

/// The machines of a model, the fastest first.
fn chart(own: &MachineSpeed, others: &[(Stack, f64)]) -> Chart {
    let others = others.iter().map(|&(stack, time_ms)| (Some(stack), own.problem.gflops(time_ms)));
    let mut machines: Vec<_> = [(None, own.gflops)].into_iter().chain(others).collect();
    machines.sort_by(|one, other| other.1.total_cmp(&one.1));
    let (count, step) = (machines.len(), machines.len().div_ceil(CHARTED_MACHINES));
    let mut by_stack = BTreeMap::<_, Vec<_>>::new();
    for (place, (stack, gflops)) in (1..).zip(machines) {
        if stack.is_none() || (place - 1) % step == 0 || place == count {
            let label = format!("Place {place}, {}", stack.map_or("this machine", Stack::title));
            let value = format!("{} GFLOP/s", format_rate(gflops));
            by_stack.entry(stack).or_default().push(Point { x: place as f64, y: gflops, interval: None, label, value });
        }
    }
    let series = |(stack, points): (Option<Stack>, _)| Series {
        label: stack.map_or("This machine".to_owned(), |stack| format!("Others under {}", stack.title())),
        mark: Mark::Dots,
        points,
    };
    Chart {
        title: figures::problem(own.problem),
        x: Axis::new("Place among the model's machines", Scale::Linear),
        y: Axis::new("GFLOP/s", Scale::Linear),
        series: by_stack.into_iter().map(series).collect(),
    }
}
