use askama::Template;
use axum::extract::{Path, State};

use super::{Page, figures::display_name, render};
use crate::{
    datasets::{self, Contributors, Query},
    http::{app::App, error::Error, extract::parse_id},
    store::{Contributor, Credited, Volunteer},
};

#[derive(Template)]
#[template(path = "contributor.html")]
struct Timeline {
    name: String,
    volunteer: Volunteer,
    winners: Vec<Credited>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, Path(id): Path<String>) -> Page {
    let volunteer = store.volunteer(parse_id(&id)?).await?.filter(|volunteer| !volunteer.banned);
    let volunteer = volunteer.ok_or_else(|| Error::not_found(format!("there is no contributor {id}")))?;
    render(Timeline {
        name: display_name(&volunteer.id, &volunteer.name),
        winners: store.winners_of(volunteer.id).await?,
        volunteer,
    })
}

#[derive(Template)]
#[template(path = "contributors.html")]
struct Everyone {
    contributors: Vec<Contributor>,
    next: Option<String>,
}

pub(super) async fn list(State(App { store, .. }): State<App>, query: Query) -> Page {
    let (contributors, next) = datasets::page(&Contributors, &store, query.get("cursor")?, super::ROWS).await?;
    render(Everyone { contributors, next: next.map(|cursor| query.with("cursor", cursor)) })
}
