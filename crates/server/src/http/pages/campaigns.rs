//! What the crowd is asked to tune, and how far it has come.

use askama::Template;
use axum::extract::State;

use super::{
    Page, Segments,
    paging::{Paged, Pager},
    render,
};
use crate::{
    datasets::Query,
    http::{app::App, error::Error},
    store::{Covered, ListedCampaign},
};

#[derive(Template)]
#[template(path = "campaigns.html")]
struct All {
    campaigns: Paged<ListedCampaign>,
}

#[derive(Template)]
#[template(path = "campaign.html")]
struct One {
    campaign: ListedCampaign,
    problems: Paged<Covered>,
    most_models: i64,
}

pub(super) async fn list(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = Pager::new(&query, "page")?;
    render(All { campaigns: pager.paged(pager.span().of(store.campaigns().await?))? })
}

pub(super) async fn show(State(App { store, .. }): State<App>, Segments([name]): Segments<1>, query: Query) -> Page {
    let spelt = store.campaign(&name).await?.map(|found| found.name);
    let campaign = store.campaigns().await?.into_iter().find(|campaign| Some(&campaign.name) == spelt.as_ref());
    let campaign = campaign.ok_or_else(|| Error::not_found(format!("there is no campaign {name:?}")))?;
    let pager = Pager::new(&query, "page")?;
    let problems = pager.paged(store.coverage(&campaign.name, pager.span()).await?)?;
    let most_models = problems.rows.iter().map(|covered| covered.models).fold(1, i64::max);
    render(One { campaign, problems, most_models })
}
