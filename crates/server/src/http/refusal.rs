//! Answering a request that never reaches a handler.

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};

use super::{error::Error, pages};

/// Makes a problem document for a program, and a page for a person.
pub(super) fn refuser(request: &Request) -> fn(Error) -> Response {
    if request.uri().path().starts_with("/api/") { Error::into_response } else { pages::error_page }
}
