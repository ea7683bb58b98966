//! The JSON API.

mod advice;
mod archive;
mod assignments;
mod batches;
mod data;
mod imports;
mod machines;
mod openapi;
mod results;
mod site;
mod table;
mod volunteers;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, OriginalUri},
    http::{Method, StatusCode},
    routing::{get, post, put},
};
pub(super) use data::MOST_ROWS;
pub(super) use machines::find_machine;
pub(super) use results::find_result;
pub(super) use site::health;
use utoipa::openapi::OpenApi;

use crate::{
    datasets::{
        Campaigns, Comparison, Contributors, Coverage, Dataset, Devices, Failures, Finals, Findings, Imports,
        Leaderboard, Observations, Problems, Results,
    },
    http::{app::App, error::Error},
    store::{EnergyUse, LibraryShare, ProbedPeak, RoofPoint, TransferShare},
};

pub(crate) fn routes() -> Router<App> {
    let small_body = DefaultBodyLimit::max(32 << 10);
    let router = Router::new()
        .route("/v1/site", get(site::site))
        .route("/v1/volunteers", post(volunteers::register).layer(small_body))
        .route(
            "/v1/volunteers/me",
            get(volunteers::show)
                .put(volunteers::rejoin)
                .patch(volunteers::change)
                .delete(volunteers::forget)
                .layer(small_body),
        )
        .route("/v1/volunteers/me/receipts", get(volunteers::receipts))
        .route("/v1/assignments", post(assignments::assign))
        .route("/v1/batches/{id}", put(batches::upload))
        .route("/v1/imports/{id}", put(imports::upload))
        .route("/v1/hints", get(advice::hints))
        .route("/v1/best", get(advice::best))
        .route("/v1/table", get(table::table))
        .route("/v1/machines/{id}", get(machines::machine))
        .route("/v1/results/{id}", get(results::result))
        .route("/v1/results/{id}/kernel.zip", get(results::kernel));
    let Published { router, document } = Published { router, document: openapi::document() }
        .with::<Leaderboard>()
        .with::<Results>()
        .with::<Finals>()
        .with::<Observations>()
        .with::<Imports>()
        .with::<Devices>()
        .with::<Problems>()
        .with::<Failures>()
        .with::<Comparison>()
        .with::<Contributors>()
        .with::<Campaigns>()
        .with::<Coverage>()
        .with::<Findings<LibraryShare>>()
        .with::<Findings<ProbedPeak>>()
        .with::<Findings<RoofPoint>>()
        .with::<Findings<TransferShare>>()
        .with::<Findings<EnergyUse>>();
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

/// Routes with their description, so that a dataset cannot be in one without the other.
struct Published {
    router: Router<App>,
    document: OpenApi,
}

impl Published {
    fn with<T: Dataset>(mut self) -> Self {
        openapi::describe::<T>(&mut self.document);
        Self { router: self.router.merge(data::routes::<T>()), ..self }
    }
}
