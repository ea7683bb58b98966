use axum::{Json, extract::State};
use gemmcrowd_core::protocol::MachineSummary;

use crate::{
    http::{
        app::App,
        error::{Error, ErrorResponses, Result},
        extract::{Segment, parse_id},
    },
    store::Machine,
};

pub(crate) async fn find_machine(app: &App, id: &str) -> Result<Machine> {
    let machine = app.store.machine(parse_id(id)?).await?;
    machine.ok_or_else(|| Error::not_found(format!("the machine {id} has no final here that counts")))
}

/// A machine's speeds, and its place among the others.
#[utoipa::path(
    get, path = "/api/v1/machines/{id}",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = MachineSummary), ErrorResponses)
)]
pub(super) async fn machine(State(app): State<App>, Segment(id): Segment) -> Result<Json<MachineSummary>> {
    Ok(Json(find_machine(&app, &id).await?.summary))
}
