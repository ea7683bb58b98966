//! Serves any table as pages of JSON and as one CSV file.

use std::collections::BTreeMap;

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::StreamExt;
use serde::Serialize;
use utoipa::openapi::OpenApi;

use super::openapi;
use crate::{
    app::App,
    error::{Error, Result},
    query::Query,
    tables::{Table, filters, page, stream_csv},
};

pub(super) const PAGING: [&str; 2] = ["cursor", "limit"];
const USUAL_ROWS: u32 = 100;
pub(super) const MOST_ROWS: u32 = 1_000;

/// Routes with their description, so that a table cannot be in one without the other.
pub(super) struct Published {
    pub router: Router<App>,
    pub document: OpenApi,
}

impl Published {
    pub(super) fn with<T: Table>(mut self) -> Self {
        openapi::describe::<T>(&mut self.document);
        let router = self
            .router
            .route(&format!("/v1/{}", T::NAME), get(as_json::<T>))
            .route(&format!("/v1/{}.csv", T::NAME), get(as_csv::<T>));
        Self { router, ..self }
    }
}

#[derive(Serialize)]
struct Listing<Row> {
    #[serde(flatten)]
    rows: BTreeMap<&'static str, Vec<Row>>,
    next_cursor: Option<String>,
}

async fn as_json<T: Table>(State(App { store, .. }): State<App>, query: Query) -> Result<Response> {
    query.check_names(filters::<T>().chain(PAGING))?;
    let limit = query.get("limit")?.unwrap_or(USUAL_ROWS);
    if !(1..=MOST_ROWS).contains(&limit) {
        return Err(Error::bad_request(format!("limit={limit}: choose from 1 to {MOST_ROWS}")));
    }
    let after = query.get("cursor")?;
    let (rows, next) = page(&T::new(&query, &store).await?, &store, after, limit).await?;
    Ok(Json(Listing { rows: [(T::KEY, rows)].into(), next_cursor: next.map(|cursor| cursor.to_string()) })
        .into_response())
}

async fn as_csv<T: Table>(State(App { store, exports, .. }): State<App>, query: Query) -> Result<Response> {
    query.check_names(filters::<T>())?;
    let table = T::new(&query, &store).await?;
    let permit = exports
        .try_acquire_owned()
        .map_err(|_| Error::new(StatusCode::TOO_MANY_REQUESTS, "other exports are running: try again in a minute"))?;
    // The stream owns the permit, until it ends or the reader leaves.
    let chunks = stream_csv(table, store).inspect(move |_| {
        let _held = &permit;
    });
    Ok(download(&format!("gemmcrowd-{}.csv", T::NAME), "text/csv; charset=utf-8", Body::from_stream(chunks)))
}

/// `name` must be ours: it enters a header.
pub(super) fn download(name: &str, kind: &str, body: Body) -> Response {
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}\""))], body)
        .into_response()
}
