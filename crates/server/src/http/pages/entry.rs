//! One entry: who found it, who confirmed it, who objected, and what stands beside it.

use std::collections::HashMap;

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::{
    Problem, Stack,
    protocol::PublishedResult,
    ranking::{Role, Standing},
};
use uuid::Uuid;

use super::{
    Page, Segments, Site,
    figures::{self, Rate},
    lines::entry_link,
    paging::{Paged, Pager},
    render,
};
use crate::{
    datasets::Query,
    http::{app::App, error::Error},
    rules::stacks::StackRanking,
    store::{Credited, Model, ResultFilter, WhichVotes},
};

#[derive(Template)]
#[template(path = "entry.html")]
struct EntryPage {
    site: String,
    model: Model,
    problem: Problem,
    driver: Option<String>,
    ranked: StackRanking,
    standing: Standing,
    is_overall_best: bool,
    rate: Rate,
    finals: Paged<Credited>,
    others: Vec<(Role, Standing)>,
    /// Each with its link and its entry's speed.
    other_stacks: Vec<(Stack, String, String)>,
    names: HashMap<Uuid, String>,
}

impl EntryPage {
    fn title(&self) -> String {
        format!("{} on {}", figures::problem(self.problem), self.model.title)
    }

    fn description(&self) -> String {
        let tally = &self.standing.tally;
        let gain = if tally.ties_default {
            String::new()
        } else {
            format!(", {} the untuned speed", figures::gain(tally.gain))
        };
        format!(
            "{} GFLOP/s under {}{gain}. {}",
            self.rate.median,
            self.ranked.stack.title(),
            figures::evidence(tally.evidence)
        )
    }

    fn name_of(&self, volunteer: &Uuid) -> Option<String> {
        self.names.get(volunteer).cloned()
    }

    fn verdict(&self, result: &PublishedResult) -> &'static str {
        figures::verdict(result, Some(&self.ranked))
    }

    fn rate_of(&self, standing: &Standing) -> Rate {
        Rate::of(&self.problem, standing.tally.time_ms)
    }

    fn role(&self, role: &Role) -> &'static str {
        match role {
            Role::Entry => "The entry",
            Role::Tie => "Ties with the entry",
            Role::Claim => "Unconfirmed claim",
            Role::RunnerUp => "Best of its family",
        }
    }
}

pub(super) async fn show(
    State(App { store, .. }): State<App>,
    Site(site): Site,
    Segments([slug, key]): Segments<2>,
    query: Query,
) -> Page {
    let model =
        store.public_model(&slug).await?.ok_or_else(|| Error::not_found(format!("there is no device {slug:?}")))?;
    let problem = Query::default().setting("problem", &key).problem()?;
    let (stack, family, driver): (Option<Stack>, _, Option<String>) =
        (query.get("stack")?, query.family()?, query.get("driver")?);
    let missing = || Error::not_found(format!("{} has no such entry for {problem}", model.title));

    let mut rankings = store
        .rankings(model.id, &problem, driver.as_deref().map_or(WhichVotes::AsStored, WhichVotes::UnderDriver))
        .await?;
    let position =
        rankings.iter().position(|ranked| stack.is_none_or(|stack| ranked.stack == stack)).ok_or_else(missing)?;
    let ranked = rankings.remove(position);
    let mut listed = ranked.ranking.listed();
    let position = listed
        .iter()
        .position(|it| family.as_ref().is_none_or(|family| it.leads_family && it.standing.config.family == *family));
    let shown = listed.remove(position.ok_or_else(missing)?);
    let (standing, is_overall_best) = (shown.standing.clone(), shown.role == Role::Entry);
    let others: Vec<_> = listed.into_iter().map(|other| (other.role, other.standing.clone())).collect();

    let pager = Pager::new(&query, "finals_page")?;
    let filter = ResultFilter {
        driver: driver.clone(),
        ..ResultFilter::finals_of(&standing.config, model.id, ranked.stack, &problem)
    };
    let finders = others.iter().map(|(_, other)| other).chain([&standing]).map(|standing| standing.tally.found_by);
    let other_stack = |StackRanking { stack, ranking, .. }: &StackRanking| {
        let rate = Rate::of(&problem, ranking.entry()?.standing.tally.time_ms);
        Some((*stack, entry_link(&model.slug, &problem, *stack), rate.median))
    };
    render(EntryPage {
        site,
        finals: pager.paged(store.results(&filter, pager.span()).await?)?,
        names: store.names(finders.collect()).await?,
        other_stacks: rankings.iter().filter_map(other_stack).collect(),
        rate: Rate::of(&problem, standing.tally.time_ms),
        model,
        problem,
        driver,
        ranked,
        standing,
        is_overall_best,
        others,
    })
}
