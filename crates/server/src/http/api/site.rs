use axum::{Json, extract::State};
use gemmcrowd_core::{
    Kinds,
    protocol::{CONSENT_VERSION, Feature, Site},
};

use crate::http::{
    app::App,
    error::{ErrorResponses, Result},
};

/// What a client needs to know before it registers.
#[utoipa::path(get, path = "/api/v1/site", responses((status = 200, body = Site), ErrorResponses))]
pub(super) async fn site(State(app): State<App>) -> Json<Site> {
    Json(Site {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        prize_draw: app.prize_draw,
        registration_closed: !app.is_registration_open,
        features: Feature::ALL.iter().map(Feature::to_string).collect(),
        kinds: Kinds::all(),
        consent_version: CONSENT_VERSION,
    })
}

pub(crate) async fn health(State(app): State<App>) -> Result<&'static str> {
    let _turn = app.rates.unlimited_queries.acquire().await;
    app.store.ping().await?;
    Ok("ok\n")
}
