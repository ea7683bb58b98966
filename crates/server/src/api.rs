//! The JSON API.

mod advice;
mod assignments;
mod batches;
mod data;
mod extract;
mod imports;
mod openapi;
mod results;
mod volunteers;

use axum::{
    Json, Router,
    extract::{OriginalUri, State},
    http::{Method, StatusCode},
    routing::{get, post, put},
};
use data::Published;
use gemmcrowd_core::protocol::Site;
use openapi::Problems;

use crate::{
    app::App,
    error::{Error, Result},
    tables::{Campaigns, Comparison, Contributors, Coverage, Devices, Failures, Imports, Leaderboard, Results},
};

pub(crate) fn routes() -> Router<App> {
    let router = Router::new()
        .route("/v1/site", get(site))
        .route("/v1/volunteers", post(volunteers::register))
        .route("/v1/volunteers/me", get(volunteers::show).patch(volunteers::change).delete(volunteers::forget))
        .route("/v1/assignments", post(assignments::assign))
        .route("/v1/batches/{id}", put(batches::upload))
        .route("/v1/imports/{id}", put(imports::upload))
        .route("/v1/hints", get(advice::hints))
        .route("/v1/best", get(advice::best))
        .route("/v1/results/{id}", get(results::result))
        .route("/v1/results/{id}/kernel.zip", get(results::kernel));
    let Published { router, document } = Published { router, document: openapi::document() }
        .with::<Leaderboard>()
        .with::<Results>()
        .with::<Imports>()
        .with::<Devices>()
        .with::<Failures>()
        .with::<Comparison>()
        .with::<Contributors>()
        .with::<Campaigns>()
        .with::<Coverage>();
    let api = router
        .route("/openapi.json", get(async move || Json(document)))
        .method_not_allowed_fallback(async |method: Method| {
            Error::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
        })
        .fallback(async |OriginalUri(uri)| {
            Error::not_found(format!(
                "this server, of version {}, has no route {}",
                env!("CARGO_PKG_VERSION"),
                uri.path()
            ))
        });
    Router::new().nest("/api", api)
}

/// What a client needs to know before it registers.
#[utoipa::path(get, path = "/api/v1/site", responses((status = 200, body = Site), Problems))]
async fn site(State(app): State<App>) -> Json<Site> {
    Json(Site {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        prize_draw: app.prize_draw,
        registration_closed: !app.is_registration_open,
    })
}

pub(crate) async fn health(State(app): State<App>) -> Result<&'static str> {
    let _turn = app.rates.unlimited_queries.acquire().await;
    app.store.ping().await?;
    Ok("ok\n")
}
