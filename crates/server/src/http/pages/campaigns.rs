use askama::Template;
use axum::extract::{Path, State};

use super::{Page, ROWS, render};
use crate::{
    datasets::{self, Coverage, Query},
    http::{app::App, error::Error},
    store::{Covered, ListedCampaign},
};

#[derive(Template)]
#[template(path = "campaigns.html")]
struct All {
    campaigns: Vec<ListedCampaign>,
}

#[derive(Template)]
#[template(path = "campaign.html")]
struct One {
    campaign: ListedCampaign,
    problems: Vec<Covered>,
    most_models: i64,
    next: Option<String>,
}

pub(super) async fn list(State(App { store, .. }): State<App>) -> Page {
    render(All { campaigns: store.campaigns().await? })
}

pub(super) async fn show(State(App { store, .. }): State<App>, Path(name): Path<String>, query: Query) -> Page {
    let campaign = store.campaigns().await?.into_iter().find(|campaign| campaign.name == name);
    let campaign = campaign.ok_or_else(|| Error::not_found(format!("there is no campaign {name:?}")))?;
    let (problems, next) = datasets::page(&Coverage(name), &store, query.get("cursor")?, ROWS).await?;
    let most_models = problems.iter().map(|covered| covered.models).fold(1, i64::max);
    render(One { campaign, problems, most_models, next: next.map(|cursor| query.with("cursor", cursor)) })
}
