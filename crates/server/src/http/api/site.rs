use axum::{Json, extract::State};
use gemmcrowd_core::protocol::{CONSENT_VERSION, PROTOCOL_VERSION, Site};

use crate::http::{
    app::App,
    error::{ErrorResponses, Result},
};

/// What a client needs to know before it registers.
#[utoipa::path(get, path = "/api/v1/site", responses((status = 200, body = Site), ErrorResponses))]
pub(super) async fn site(State(app): State<App>) -> Result<Json<Site>> {
    Ok(Json(Site {
        id: app.store.site_id().await?,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        protocol: PROTOCOL_VERSION,
        prize_draw: app.prize_draw,
        registration_closed: !app.is_registration_open,
        consent_version: CONSENT_VERSION,
    }))
}

pub(crate) async fn health(State(app): State<App>) -> Result<&'static str> {
    let _turn = app.rates.unlimited_queries.acquire().await;
    app.store.ping().await?;
    Ok("ok\n")
}
