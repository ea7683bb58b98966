//! Serves any dataset as pages of JSON and as one CSV file.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    BoxError, Json, Router,
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    datasets::{Dataset, Query, page, stream_csv},
    http::{
        app::App,
        error::{Error, Result},
    },
};

pub(super) const PAGING: [&str; 2] = ["cursor", "limit"];
const USUAL_ROWS: u32 = 100;
pub(crate) const MOST_ROWS: u32 = 1_000;

pub(super) fn routes<T: Dataset>() -> Router<App> {
    Router::new()
        .route(&format!("/v1/{}", T::NAME), get(as_json::<T>))
        .route(&format!("/v1/{}.csv", T::NAME), get(as_csv::<T>))
}

#[derive(Serialize)]
struct Listing<Row> {
    #[serde(flatten)]
    rows: BTreeMap<&'static str, Vec<Row>>,
    next_cursor: Option<String>,
}

async fn as_json<T: Dataset>(State(App { store, .. }): State<App>, query: Query) -> Result<Response> {
    query.check_names(T::parameters().into_iter().chain(PAGING))?;
    let limit = query.get("limit")?.unwrap_or(USUAL_ROWS);
    if !(1..=MOST_ROWS).contains(&limit) {
        return Err(Error::bad_request(format!("limit={limit}: choose from 1 to {MOST_ROWS}")));
    }
    let after = query.get("cursor")?;
    let (rows, next) = page(&T::new(&query, &store).await?, &store, after, limit).await?;
    Ok(Json(Listing { rows: [(T::KEY, rows)].into(), next_cursor: next.map(|cursor| cursor.to_string()) })
        .into_response())
}

async fn as_csv<T: Dataset>(State(App { store, exports, .. }): State<App>, query: Query) -> Result<Response> {
    query.check_names(T::parameters())?;
    let dataset = T::new(&query, &store).await?;
    let permit = export_permit(exports)?;
    let body = holding(permit, stream_csv(dataset, store).await?);
    Ok(download(&format!("gemmcrowd-{}.csv", T::NAME), "text/csv; charset=utf-8", body))
}

pub(super) fn export_permit(exports: Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    let busy = |_| Error::new(StatusCode::TOO_MANY_REQUESTS, "other exports are running: try again in a minute");
    exports.try_acquire_owned().map_err(busy)
}

/// The body owns the permit, until it ends or the reader leaves.
pub(super) fn holding<E: Into<BoxError> + 'static>(
    permit: OwnedSemaphorePermit,
    chunks: impl Stream<Item = std::result::Result<Vec<u8>, E>> + Send + 'static,
) -> Body {
    Body::from_stream(chunks.inspect(move |_| {
        let _held = &permit;
    }))
}

/// `name` must be ours: it enters a header.
pub(super) fn download(name: &str, kind: &str, body: Body) -> Response {
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}\""))], body)
        .into_response()
}
