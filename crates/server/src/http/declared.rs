//! What a program says that it knows, by its headers.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderValue, header, request::Parts},
};
use gemmcrowd_core::{
    Revisions,
    protocol::{FAMILIES_HEADER, KINDS_HEADER},
};

use crate::{
    datasets::Query,
    http::error::{Error, Result},
};

/// A query, with the kinds that the header declares unless it has its own.
pub(super) struct WithKinds(pub Query);

/// The kernels that an asker can run.
pub(super) enum Families {
    Declared(Revisions),
    /// Our own client of the first release, which declares nothing.
    OfFirstRelease,
    /// Another program, which is told of any kernel.
    Unknown,
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn is_our_client(headers: &HeaderMap) -> bool {
    text(headers, header::USER_AGENT.as_str()).is_some_and(|agent| agent.starts_with("gemmcrowd/"))
}

/// Two requests that are alike in this have declared the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Declarations([Option<HeaderValue>; 2], bool);

impl Declarations {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        Self([KINDS_HEADER, FAMILIES_HEADER].map(|name| headers.get(name).cloned()), is_our_client(headers))
    }
}

impl<S: Sync> FromRequestParts<S> for WithKinds {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> std::result::Result<Self, Self::Rejection> {
        let query = Query::from_request_parts(parts, state).await?;
        Ok(Self(match text(&parts.headers, KINDS_HEADER) {
            Some(kinds) => query.or("kinds", kinds),
            None => query,
        }))
    }
}

impl<S: Sync> FromRequestParts<S> for Families {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let malformed = |error| Error::bad_request(format!("{FAMILIES_HEADER}: {error}"));
        match text(&parts.headers, FAMILIES_HEADER) {
            Some(families) => families.parse().map(Self::Declared).map_err(malformed),
            None if is_our_client(&parts.headers) => Ok(Self::OfFirstRelease),
            None => Ok(Self::Unknown),
        }
    }
}

impl Families {
    /// `None` for any.
    pub(super) fn revisions(&self) -> Option<Revisions> {
        match self {
            Self::Declared(revisions) => Some(revisions.clone()),
            Self::OfFirstRelease => Some(Revisions::of_first_release()),
            Self::Unknown => None,
        }
    }
}
