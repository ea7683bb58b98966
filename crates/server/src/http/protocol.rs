//! Refusing a client of another protocol version.

use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::Response,
};
use gemmcrowd_core::protocol::{PROTOCOL_HEADER, PROTOCOL_VERSION, UNSTATED_PROTOCOL, check_protocol};

use super::error::{Error, Result};

pub(super) async fn check(request: Request, next: Next) -> Result<Response> {
    check_protocol(stated_version(request.headers())?, PROTOCOL_VERSION, env!("CARGO_PKG_VERSION"))
        .map_err(|cause| Error::new(StatusCode::CONFLICT, cause))?;
    Ok(next.run(request).await)
}

/// Programs other than our client need not state one, and are taken to speak the present version.
fn stated_version(headers: &HeaderMap) -> Result<u32> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    match text(PROTOCOL_HEADER) {
        Some(stated) => stated.parse().map_err(|_| Error::bad_request(format!("{PROTOCOL_HEADER} must be a number"))),
        None if text(header::USER_AGENT.as_str()).is_some_and(|agent| agent.starts_with("gemmcrowd/")) => {
            Ok(UNSTATED_PROTOCOL)
        }
        None => Ok(PROTOCOL_VERSION),
    }
}
