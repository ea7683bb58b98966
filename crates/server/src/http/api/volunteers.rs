use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use gemmcrowd_core::{
    invalid,
    protocol::{self, CONSENT_VERSION, Profile, Receipts, Registered, Registration, display_name},
};
use tokio::sync::Semaphore;

use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{Error, ErrorResponses, Result},
        extract::{Authenticated, Body, Unbanned},
        rates::Address,
        token,
    },
    store::Volunteer,
};

/// An email is kept only where there is a use for it.
fn acceptable(profile: Profile, app: &App) -> Result<Profile> {
    profile.validate()?;
    profile.agrees_to.map(|version| check_consent("agrees_to", version)).transpose()?;
    let name = profile.name.as_deref().map(display_name).transpose()?;
    Ok(Profile { name, email: profile.email.filter(|_| app.prize_draw), ..profile })
}

async fn published(
    app: &App,
    Volunteer { id, name, has_email, registered_at, trusted, banned, consent_version }: Volunteer,
) -> Result<Json<protocol::Volunteer>> {
    let shown_as = app.store.names(vec![id]).await?.remove(&id).filter(|shown| Some(shown) != name.as_ref());
    Ok(Json(protocol::Volunteer { id, name, shown_as, has_email, registered_at, trusted, banned, consent_version }))
}

fn check_consent(key: &str, version: u32) -> Result<()> {
    if !(1..=CONSENT_VERSION).contains(&version) {
        return Err(invalid!("{key} must name the wording that was accepted, which is {CONSENT_VERSION} today").into());
    }
    Ok(())
}

/// Get a token.
#[utoipa::path(
    post, path = "/api/v1/volunteers",
    request_body = Registration,
    responses((status = 201, body = Registered), ErrorResponses)
)]
pub(super) async fn register(
    State(app): State<App>,
    Extension(address): Extension<Address>,
    Body(registration): Body<Registration>,
) -> Result<(StatusCode, Json<Registered>)> {
    let token = token::generate();
    let Volunteer { id, .. } = admit(&app, address, &token, registration).await?;
    Ok((StatusCode::CREATED, Json(Registered { id, token })))
}

async fn admit(
    app: &App,
    address: Address,
    token: &str,
    Registration { consent_version, profile }: Registration,
) -> Result<Volunteer> {
    if !app.is_registration_open {
        return Err(Error::new(
            StatusCode::FORBIDDEN,
            "this site takes no new volunteers at present: write to its admin",
        ));
    }
    check_consent("consent_version", consent_version)?;
    app.rates.spend_registration(address)?;
    Ok(app
        .store
        .register(&token::hash(token), &Registration { consent_version, profile: acceptable(profile, app)? })
        .await?)
}

/// Join again with a token that the site has lost, as after the restore of a backup from before you joined.
///
/// A token that the site knows stays as it is. One that was revoked is answered 410.
#[utoipa::path(
    put, path = "/api/v1/volunteers/me",
    security(("token" = [])),
    request_body = Registration,
    responses((status = 200, body = protocol::Volunteer), ErrorResponses)
)]
pub(super) async fn rejoin(
    State(app): State<App>,
    Extension(address): Extension<Address>,
    Extension(known): Extension<Option<Volunteer>>,
    headers: HeaderMap,
    Body(registration): Body<Registration>,
) -> Result<Json<protocol::Volunteer>> {
    if let Some(volunteer) = known {
        return published(&app, volunteer).await;
    }
    let token = token::presented(&headers).filter(|token| token::is_well_formed(token));
    let token = token.ok_or_else(|| Error::new(StatusCode::UNAUTHORIZED, "send a token that this site gave you"))?;
    if app.store.is_revoked(&token::hash(token)).await? {
        return Err(Error::new(StatusCode::GONE, "this token was revoked"));
    }
    published(&app, admit(&app, address, token, registration).await?).await
}

/// The receipts of your uploads that the site holds. After a restore, the latest are missing.
#[utoipa::path(
    get, path = "/api/v1/volunteers/me/receipts",
    security(("token" = [])),
    params(("position" = Option<u32>, Query, nullable = false, description = "How many to skip")),
    responses((status = 200, body = Receipts), ErrorResponses)
)]
pub(super) async fn receipts(
    State(app): State<App>,
    Authenticated(volunteer): Authenticated,
    query: Query,
) -> Result<Json<Receipts>> {
    query.check_names(["position"])?;
    Ok(Json(Receipts { receipts: app.store.receipts(volunteer.id, query.get("position")?.unwrap_or(0)).await? }))
}

/// Who holds this token.
#[utoipa::path(
    get, path = "/api/v1/volunteers/me",
    security(("token" = [])),
    responses((status = 200, body = protocol::Volunteer), ErrorResponses)
)]
pub(super) async fn show(
    State(app): State<App>,
    Authenticated(volunteer): Authenticated,
) -> Result<Json<protocol::Volunteer>> {
    published(&app, volunteer).await
}

/// Change your name, your email or the version of the consent that you agree to.
#[utoipa::path(
    patch, path = "/api/v1/volunteers/me",
    security(("token" = [])),
    request_body = Profile,
    responses((status = 200, body = protocol::Volunteer), ErrorResponses)
)]
pub(super) async fn change(
    State(app): State<App>,
    Unbanned(volunteer): Unbanned,
    Body(profile): Body<Profile>,
) -> Result<Json<protocol::Volunteer>> {
    app.store.change_profile(volunteer.id, &acceptable(profile, &app)?).await?;
    published(&app, app.store.volunteer(volunteer.id).await?.unwrap_or(volunteer)).await
}

/// Erase your name and email, and revoke the token.
#[utoipa::path(
    delete, path = "/api/v1/volunteers/me",
    security(("token" = [])),
    params(("results" = Option<bool>, Query, nullable = false, description = "Erase your results too")),
    responses((status = 204), ErrorResponses)
)]
pub(super) async fn forget(
    State(app): State<App>,
    Authenticated(volunteer): Authenticated,
    query: Query,
) -> Result<StatusCode> {
    query.check_names(["results"])?;
    if query.get("results")? == Some(true) {
        // It goes on if the client leaves, so only one runs at a time.
        static TURN: Semaphore = Semaphore::const_new(1);
        let busy = || Error::new(StatusCode::SERVICE_UNAVAILABLE, "another erasure is under way: try again shortly");
        let turn = TURN.try_acquire().map_err(|_| busy())?;
        let erase = async move { app.store.erase(volunteer.id).await.map(|()| drop(turn)) };
        tokio::spawn(erase).await.expect("an erasure does not panic")?;
    } else {
        app.store.anonymise(volunteer.id).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
