//! Sending one request, and telling what went wrong.

use std::{
    error::Error as _,
    io::Read,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};
use gemmcrowd_core::protocol::{NO_WORK_HEADER, ProblemDocument};
use reqwest::{
    StatusCode,
    blocking::{RequestBuilder, Response},
    header,
};
use serde::de::DeserializeOwned;

/// The server understood the request and said no, so asking again will not help.
#[derive(Debug, thiserror::Error)]
#[error("{address} answered: {detail}")]
pub(crate) struct Refusal {
    address: String,
    detail: String,
    pub status: StatusCode,
}

/// The server does not know the token.
#[derive(Debug, thiserror::Error)]
#[error(
    "{address} does not know your token, which was revoked or mistyped: drop it with `gemmcrowd forget`, or correct GEMMCROWD_TOKEN if you have set that"
)]
pub(crate) struct UnknownToken {
    address: String,
}

/// The server is down or busy, or something else answered in its place.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Unavailable {
    message: String,
    pub retry_after: Option<Duration>,
    /// It took the request, and failed at it.
    pub is_own_error: bool,
}

/// Seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

/// An answer without a body reads as the reason why there is no work, if it gives one, or else as JSON's null.
pub(super) fn exchange<T: DeserializeOwned>(address: &str, request: RequestBuilder, most_bytes: u64) -> Result<T> {
    let unreachable = |cause: &dyn std::fmt::Display| Unavailable {
        message: format!("cannot reach {address} ({cause}): check the address and your network, then try again"),
        retry_after: None,
        is_own_error: false,
    };
    let response = request.send().map_err(|error| {
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
        unreachable(root.unwrap_or(&error))
    })?;
    let moved = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok()).map(str::to_owned);
    let no_work = response.headers().get(NO_WORK_HEADER).and_then(|reason| reason.to_str().ok()).map(str::to_owned);
    let (status, retry_after, mut body) = (response.status(), retry_after(&response), Vec::new());
    response.take(most_bytes).read_to_end(&mut body).map_err(|error| unreachable(&error))?;

    let unavailable = |message| Unavailable { message, retry_after, is_own_error: status.is_server_error() }.into();
    let stranger = || {
        unavailable(format!(
            "{address} does not answer like a gemmcrowd server of this version ({status}): check the address and any proxy, or upgrade gemmcrowd"
        ))
    };
    if let Some(location) = moved.filter(|_| status.is_redirection()) {
        let site = location.split("/api/v1/").next().unwrap_or_default();
        return Err(unavailable(format!(
            "{address} points to {site}: if that is the site, pass it as --server, and any token of yours as GEMMCROWD_TOKEN=TOKEN@{site}"
        )));
    }
    if status.is_success() {
        let read = if body.is_empty() { serde_json::from_value(no_work.into()) } else { serde_json::from_slice(&body) };
        return read.map_err(|_| stranger());
    }
    if status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status) {
        return Err(unavailable(format!("{address} cannot answer just now ({status}): try again later")));
    }
    let ProblemDocument { detail, .. } = serde_json::from_slice(&body).map_err(|_| stranger())?;
    let address = address.to_owned();
    Err(match status {
        StatusCode::UNAUTHORIZED => UnknownToken { address }.into(),
        // A ban or another protocol version holds for every request.
        StatusCode::FORBIDDEN | StatusCode::CONFLICT => anyhow!("{address} answered: {detail}"),
        _ => Refusal { address, detail, status }.into(),
    })
}
