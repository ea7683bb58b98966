//! Answering a request that never reaches a handler.

use axum::{
    http::Uri,
    response::{IntoResponse, Response},
};

use super::{error::Error, pages};

/// Makes a problem document for a program, and a page for a person.
pub(super) fn refuser(uri: &Uri) -> fn(Error) -> Response {
    if uri.path().starts_with("/api/") { Error::into_response } else { pages::error_page }
}
