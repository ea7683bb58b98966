use askama::Template;
use axum::extract::{Path, State};

use super::{Page, figures::display_name, render};
use crate::{
    app::App,
    error::Error,
    query,
    store::{Credited, Volunteer},
};

#[derive(Template)]
#[template(path = "contributor.html")]
struct Contributor {
    name: String,
    volunteer: Volunteer,
    winners: Vec<Credited>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, Path(id): Path<String>) -> Page {
    let volunteer = store.volunteer(query::id(&id)?).await?.filter(|volunteer| !volunteer.banned);
    let volunteer = volunteer.ok_or_else(|| Error::not_found(format!("there is no contributor {id}")))?;
    render(Contributor {
        name: display_name(&volunteer.id, &volunteer.name),
        winners: store.winners_of(volunteer.id).await?,
        volunteer,
    })
}
