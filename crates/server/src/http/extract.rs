//! Reading a request's token, query, path and body, with errors that name the cause.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, request::Parts},
};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{Error, Result},
        json_size, token,
    },
    store::Volunteer,
};

/// Whoever holds a token. Even a banned volunteer may erase themselves.
pub(super) struct Authenticated(pub Volunteer);

/// A volunteer who may contribute.
pub(super) struct Unbanned(pub Volunteer);

impl FromRequestParts<App> for Authenticated {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let detail = match token::presented(&parts.headers) {
            Some(_) => "the token is unknown or was revoked: register anew",
            None => "send your token as Authorization: Bearer TOKEN",
        };
        // The rate limit has looked it up.
        let volunteer = parts.extensions.get::<Option<Volunteer>>().cloned().flatten();
        volunteer.map(Self).ok_or_else(|| Error::new(StatusCode::UNAUTHORIZED, detail))
    }
}

impl FromRequestParts<App> for Unbanned {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Authenticated::from_request_parts(parts, app).await?.0 {
            Volunteer { banned: true, .. } => {
                Err(Error::new(StatusCode::FORBIDDEN, "this volunteer is banned: write to the site's admin"))
            }
            volunteer => Ok(Self(volunteer)),
        }
    }
}

pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let bytes = Bytes::from_request(request, app)
            .await
            .map_err(|rejection| Error::new(rejection.status(), rejection.body_text()))?;
        json_size::check(&bytes)?;
        let mut json = serde_json::Deserializer::from_slice(&bytes);
        let malformed = |error: &dyn std::fmt::Display| {
            Error::bad_request(format!(
                "the body is malformed, or newer than this server's version {}, so nothing was stored: {error}",
                env!("CARGO_PKG_VERSION")
            ))
        };
        let value = serde_path_to_error::deserialize(&mut json).map_err(|error| malformed(&error))?;
        json.end().map_err(|error| malformed(&error))?;
        Ok(Self(value))
    }
}

/// The one variable part of a route's path.
pub(super) struct Segment(pub String);

impl FromRequestParts<App> for Segment {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let segment =
            Path::<String>::from_request_parts(parts, app).await.ok().filter(|segment| !segment.contains('\0'));
        segment
            .map(|Path(text)| Self(text))
            .ok_or_else(|| Error::not_found(format!("{} is not text", parts.uri.path())))
    }
}

/// The id that a client gave its upload.
pub(super) struct UploadId(pub Uuid);

impl FromRequestParts<App> for UploadId {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Segment(id) = Segment::from_request_parts(parts, app).await?;
        id.parse().map(Self).map_err(|_| Error::bad_request(format!("{id:?} is no UUID: name each upload by one")))
    }
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> std::result::Result<Self, Self::Rejection> {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default();
        Ok(pairs.into_iter().collect())
    }
}

pub(super) fn parse_id(text: &str) -> Result<Uuid> {
    text.parse().map_err(|_| Error::not_found(format!("{text:?} is not an id")))
}
