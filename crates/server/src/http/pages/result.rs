use askama::Template;
use axum::extract::{Path, State};
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{
    Clock, KernelShare, Outcome, Purpose,
    protocol::PublishedResult,
    statistics::{PRUNE_DEVIATIONS, Pruned, Timing, format_rate},
};

use super::{
    Page, Site,
    figures::{self, Rate, milliseconds},
    plots, render,
};
use crate::{
    http::{app::App, error::Error, extract::parse_id},
    store::Credited,
};

#[derive(Template)]
#[template(path = "result.html")]
struct ResultPage {
    site: String,
    result: PublishedResult,
    chart: Option<Chart>,
    volunteer_name: Option<String>,
    purpose: &'static str,
    facts: Vec<(&'static str, String)>,
    failure: Option<String>,
    others: Vec<Credited>,
}

impl ResultPage {
    fn samples(&self) -> Vec<String> {
        self.result.outcome.timed().iter().flat_map(|timed| &timed.samples_ms).copied().map(milliseconds).collect()
    }

    fn time_of(&self, kernel: &KernelShare) -> String {
        milliseconds(kernel.share * self.result.outcome.time_ms().unwrap_or(0.0))
    }
}

pub(super) async fn show(State(App { store, .. }): State<App>, Site(site): Site, Path(id): Path<String>) -> Page {
    let found = store.result(parse_id(&id)?).await?;
    let Credited { result, volunteer_name, .. } =
        found.ok_or_else(|| Error::not_found(format!("there is no result {id}")))?;
    let purpose = match result.purpose {
        Purpose::Hint => "on a hint",
        Purpose::Search => "in a search",
        Purpose::Random => "by a random pick",
        Purpose::Control => "as the default",
        Purpose::Final => "in a final",
    };
    let failure = if let Outcome::Failed(failure) = &result.outcome { Some(failure.detail.clone()) } else { None };
    render(ResultPage {
        site,
        chart: result.outcome.timed().map(|timed| plots::samples(&timed.samples_ms)),
        volunteer_name,
        purpose,
        facts: facts(&result),
        failure,
        others: store.other_finals(result.id).await?,
        result,
    })
}

fn facts(result: &PublishedResult) -> Vec<(&'static str, String)> {
    let (Some(timed), Some(time_ms)) = (result.outcome.timed(), result.time_ms) else {
        let estimate =
            result.outcome.time_ms().map(|time_ms| ("Estimated GFLOP/s", format_rate(result.problem.gflops(time_ms))));
        return [("Outcome", figures::headline(result))].into_iter().chain(estimate).collect();
    };
    let timing = Timing::new(&result.problem, time_ms);
    let (rate, pruned) = (Rate::new(&timing.gflops), Pruned::of(&timed.samples_ms, PRUNE_DEVIATIONS));
    let mut facts = vec![("GFLOP/s", rate.median), ("95% interval", rate.interval)];
    facts.extend(result.gain.map(|gain| ("Over the default", figures::gain(gain))));
    facts.extend([
        ("GB/s", format_rate(timing.gbs.median)),
        ("Median", format!("{} ms", milliseconds(timing.time_ms.median))),
        ("Minimum", format!("{} ms", milliseconds(pruned.min_ms))),
        ("Mean", format!("{} ms", milliseconds(pruned.mean_ms))),
        ("Deviation", format!("{:.2}%", 100.0 * pruned.deviation_ms / pruned.mean_ms)),
        ("Samples", format!("{}, {} pruned", timed.samples_ms.len(), pruned.pruned)),
        ("Worst error", format!("{:.0}% of bound", 100.0 * timed.error)),
        ("Clock", if timed.clock == Clock::Wall { "wall clock" } else { "OpenCL events" }.to_owned()),
    ]);
    facts
}
