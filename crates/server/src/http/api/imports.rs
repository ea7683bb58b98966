use axum::{Json, extract::State};
use gemmcrowd_core::{
    import::Import,
    protocol::{News, Receipt},
};
use gemmcrowd_kernels::Rejection;

use super::batches::{accepted, check_size, judged, verdicts};
use crate::http::{
    app::App,
    error::{ErrorResponses, Result},
    extract::{Body, Unbanned, UploadId},
};

/// Upload another tool's results, which are shown with a label and never vote.
///
/// A long file goes in several requests under one id. Repeats are safe, because each result takes its id from its content.
#[utoipa::path(
    put, path = "/api/v1/imports/{id}",
    operation_id = "upload_import",
    security(("token" = [])),
    params(("id" = Uuid, Path)),
    request_body = Import,
    responses((status = 200, body = Receipt), ErrorResponses)
)]
pub(super) async fn upload(
    State(App { store, metrics, .. }): State<App>,
    Unbanned(volunteer): Unbanned,
    UploadId(id): UploadId,
    Body(import): Body<Import>,
) -> Result<Json<Receipt>> {
    check_size("results", import.results.len())?;
    import.device.validate()?;
    let judged = judged(&import.results, |result| result.validate().map_err(Rejection::Invalid));
    let (device, stored) = store.store_import(volunteer.id, id, &import, &accepted(&judged)).await?;
    let results = verdicts(judged.into_iter().map(|(result, judgement)| (import.id_of(result), judgement)), stored);
    metrics.count("import", &results);
    Ok(Json(Receipt { key: store.issue_receipt(volunteer.id).await?, device, results, news: News::default() }))
}
