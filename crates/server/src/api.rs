//! The JSON API.

mod assignments;
mod batches;
mod extract;
mod leaderboard;
mod volunteers;

use axum::{
    Json, Router,
    extract::{OriginalUri, Path, State},
    http::{Method, StatusCode},
    routing::{get, post, put},
};
use gemmcrowd_core::protocol::{PublishedResult, Site};

use crate::{
    app::App,
    error::{Error, Result},
    query,
};

pub(crate) fn routes() -> Router<App> {
    let v1 = Router::new()
        .route("/v1/site", get(site))
        .route("/v1/volunteers", post(volunteers::register))
        .route("/v1/volunteers/me", get(volunteers::show).patch(volunteers::change).delete(volunteers::forget))
        .route("/v1/assignments", post(assignments::assign))
        .route("/v1/hints", get(assignments::hints))
        .route("/v1/batches/{id}", put(batches::upload))
        .route("/v1/leaderboard", get(leaderboard::list))
        .route("/v1/results/{id}", get(result))
        .method_not_allowed_fallback(async |method: Method| {
            Error::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
        })
        .fallback(async |OriginalUri(uri)| Error::not_found(format!("this server has no route {}", uri.path())));
    Router::new().nest("/api", v1).route("/healthz", get(health))
}

async fn site(State(app): State<App>) -> Json<Site> {
    Json(Site { version: env!("CARGO_PKG_VERSION").to_owned(), prize_draw: app.prize_draw })
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    app.store.ping().await?;
    Ok("ok\n")
}

async fn result(State(app): State<App>, Path(id): Path<String>) -> Result<Json<PublishedResult>> {
    let credited = app.store.result(query::id(&id)?).await?;
    credited.map(|credited| Json(credited.result)).ok_or_else(|| Error::not_found(format!("there is no result {id}")))
}
