use axum::{Json, extract::State, response::Response};
use gemmcrowd_core::protocol::PublishedResult;
use gemmcrowd_kernels::Origin;

use super::{archive, data::download};
use crate::{
    http::{
        app::App,
        error::{Error, ErrorResponses, Result},
        extract::{Segment, parse_id},
    },
    store::Credited,
};

pub(crate) async fn find_result(app: &App, id: &str) -> Result<Credited> {
    let id = parse_id(id)?;
    if let Some(credited) = app.store.result(id).await? {
        return Ok(credited);
    }
    Err(Error::not_found(match app.store.holds_result(id).await? {
        true => format!("the site's admin has withdrawn the result {id}, so it is not shown and counts for nothing"),
        false => format!("there is no result {id}"),
    }))
}

/// One measurement.
#[utoipa::path(
    get, path = "/api/v1/results/{id}",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = PublishedResult), ErrorResponses)
)]
pub(super) async fn result(State(app): State<App>, Segment(id): Segment) -> Result<Json<PublishedResult>> {
    Ok(Json(find_result(&app, &id).await?.result))
}

/// Its kernel: the source, a plan of the launches, a C header and an example host. For CLBlast, its tuner's JSON and the override call.
#[utoipa::path(
    get, path = "/api/v1/results/{id}/kernel.zip",
    params(("id" = Uuid, Path)),
    responses((status = 200, content_type = "application/zip"), ErrorResponses)
)]
pub(super) async fn kernel(State(app): State<App>, Segment(id): Segment) -> Result<Response> {
    let result = find_result(&app, &id).await?.result;
    let (name, bytes) = match result.config.origin() {
        Origin::BuiltIn => archive::kernel(&result, &app.store.record_of(result.id).await?)?,
        Origin::Clblast => archive::clblast(&result, &app.store.record_of(result.id).await?)?,
        Origin::Own => {
            return Err(Error::not_found("this is a researcher's own kernel, whose source was never sent here"));
        }
    };
    Ok(download(&name, "application/zip", bytes.into()))
}
