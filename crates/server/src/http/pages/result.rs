//! One measurement, and what has become of its kernel.

use askama::Template;
use axum::extract::State;
use gemmcrowd_charts::Chart;
use gemmcrowd_core::{
    KernelShare, Outcome, Purpose, Stack,
    protocol::PublishedResult,
    ranking::{Fate, Standing},
    statistics::{PRUNE_DEVIATIONS, Pruned, Timing, format_rate},
};

use super::{
    Page, Segments, Site,
    figures::{self, Rate, four_digits},
    lines::entry_link,
    paging::{Paged, Pager},
    plots, render,
};
use crate::{
    datasets::Query,
    http::{api::find_result, app::App},
    rules::stacks::StackRanking,
    store::{Credited, ResultFilter, Span, WhichVotes},
};

#[derive(Template)]
#[template(path = "result.html")]
struct ResultPage {
    site: String,
    result: PublishedResult,
    stack: Stack,
    chart: Option<Chart>,
    volunteer_name: Option<String>,
    purpose: &'static str,
    facts: Vec<(&'static str, String)>,
    failure: Option<String>,
    ranked: Option<StackRanking>,
    /// The kernel has failed or been refuted, and nothing that counts speaks for it.
    is_discredited: bool,
    finals: Paged<Credited>,
}

impl ResultPage {
    fn verdict(&self, result: &PublishedResult) -> &'static str {
        figures::verdict(result, self.ranked.as_ref())
    }

    fn entry(&self) -> Option<&Standing> {
        Some(self.ranked.as_ref()?.ranking.entry()?.standing)
    }

    /// How its kernel stands, unless no vote speaks for it.
    fn standing(&self) -> Option<&Standing> {
        self.ranked.as_ref()?.ranking.standings().find(|standing| self.is_of(standing))
    }

    fn entry_link(&self) -> String {
        entry_link(&self.result.device.slug, &self.result.problem, self.stack)
    }

    fn rate_of(&self, standing: &Standing) -> String {
        Rate::of(&self.result.problem, standing.tally.time_ms).median
    }

    fn is_of(&self, standing: &Standing) -> bool {
        *standing.config == self.result.config
    }

    fn time_of(&self, kernel: &KernelShare) -> String {
        four_digits(kernel.share * self.result.outcome.time_ms().unwrap_or(0.0))
    }
}

pub(super) async fn show(State(app): State<App>, Site(site): Site, Segments([id]): Segments<1>, query: Query) -> Page {
    let (Credited { result, volunteer_name, model_id, stack, .. }, store) = (find_result(&app, &id).await?, &app.store);
    let rankings = store.rankings(model_id, &result.problem, WhichVotes::Also(&result.config)).await?;
    let ranked = rankings.into_iter().find(|ranked| ranked.stack == stack);
    let (pager, filter) =
        (Pager::new(&query, "finals_page")?, ResultFilter::finals_of(&result.config, model_id, stack, &result.problem));

    let ranking = ranked.as_ref().map(|ranked| &ranked.ranking);
    let stands = ranking.is_some_and(|ranking| ranking.standings().any(|standing| *standing.config == result.config));
    let is_refuted = ranking.is_some_and(|ranking| ranking.fates.get(&result.id) == Some(&Fate::Refuted));
    // Failures come first in the list.
    let has_failed = async || {
        store.results(&filter, Span::first(1)).await.map(|it| it.rows.iter().any(|it| it.result.time_ms.is_none()))
    };
    let is_discredited = !stands && (is_refuted || has_failed().await?);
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
        stack,
        ranked,
        is_discredited,
        finals: pager.paged(store.results(&filter, pager.span()).await?)?,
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
        ("Median", format!("{} ms", four_digits(timing.time_ms.median))),
        ("Minimum", format!("{} ms", four_digits(pruned.min_ms))),
        ("Mean", format!("{} ms", four_digits(pruned.mean_ms))),
        ("Deviation", format!("{:.2}%", 100.0 * pruned.deviation_ms / pruned.mean_ms)),
        ("Samples", format!("{}, {} pruned", timed.samples_ms.len(), pruned.pruned)),
        ("Worst error", format!("{:.0}% of bound", 100.0 * timed.error)),
        ("Timed by", figures::clock(timed.clock).to_owned()),
    ]);
    facts
}
