//! The crowd table.

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, header},
    response::Response,
};
use gemmcrowd_core::Evidence;
use tower::ServiceExt;
use tower_http::services::ServeFile;

use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{ErrorResponses, Result},
    },
};

pub(super) const PARAMETERS: [&str; 1] = ["evidence"];

/// Every model's selectors in one file, which an application ships and names in GEMMCROWD_TABLE. It has an ETag, and is
/// compressed for those who accept gzip.
#[utoipa::path(get, path = "/api/v1/table", responses((status = 200, body = Object), ErrorResponses))]
pub(super) async fn table(State(App { tables, .. }): State<App>, query: Query, request: Request) -> Result<Response> {
    query.check_names(PARAMETERS)?;
    let path = tables.path(query.get("evidence")?.unwrap_or(Evidence::Single)).await;
    let Ok(mut response) = ServeFile::new(path).precompressed_gzip().oneshot(request).await;
    let name = HeaderValue::from_static("attachment; filename=\"gemmcrowd-table.json\"");
    response.headers_mut().insert(header::CONTENT_DISPOSITION, name);
    Ok(response.map(Body::new))
}
