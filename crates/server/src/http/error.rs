//! The one error that handlers return. The API sends it as a problem document, and pages as a page.

use std::collections::BTreeMap;

use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use gemmcrowd_core::{Invalid, protocol::ProblemDocument};
use utoipa::{
    IntoResponses,
    openapi::{self, Content, Ref, RefOr, ResponseBuilder},
};

use crate::datasets;

#[derive(Debug)]
pub(crate) struct Error {
    pub status: StatusCode,
    pub detail: String,
    retry_after_seconds: Option<u64>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        /// Long enough for a database to come back or a queue to clear.
        const USUAL_WAIT_SECONDS: u64 = 10;
        let is_passing = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&status);
        Self { status, detail: detail.to_string(), retry_after_seconds: is_passing.then_some(USUAL_WAIT_SECONDS) }
    }

    pub(crate) fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }

    pub(crate) fn headers(&self) -> HeaderMap {
        let wait = self.retry_after_seconds.map(|seconds| (header::RETRY_AFTER, seconds.into()));
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then(|| (header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")));
        wait.into_iter().chain(challenge).collect()
    }

    pub(crate) fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is too busy: try again shortly")
    }

    pub(crate) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub(crate) fn title(&self) -> &'static str {
        self.status.canonical_reason().unwrap_or("Error")
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, invalid)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        /// Postgres's classes for bad data and for passed limits. Asking again would never help.
        const ABOUT_THE_DATA: [&str; 2] = ["22", "54"];
        tracing::error!(%error, "a query failed");
        let code = error.as_database_error().and_then(|error| error.code());
        if code.is_some_and(|code| ABOUT_THE_DATA.iter().any(|class| code.starts_with(class))) {
            return Self::new(StatusCode::UNPROCESSABLE_ENTITY, "the database cannot take a value in this request");
        }
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the database did not answer: try again shortly")
    }
}

impl From<datasets::Error> for Error {
    fn from(error: datasets::Error) -> Self {
        match error {
            datasets::Error::BadParameter(detail) => Self::bad_request(detail),
            datasets::Error::NotFound(detail) => Self::not_found(detail),
            datasets::Error::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let headers = self.headers();
        let document =
            ProblemDocument { title: self.title().to_owned(), status: self.status.as_u16(), detail: self.detail };
        (self.status, headers, [(header::CONTENT_TYPE, "application/problem+json")], Json(document)).into_response()
    }
}

/// The errors that any route may answer.
pub(crate) struct ErrorResponses;

impl IntoResponses for ErrorResponses {
    fn responses() -> BTreeMap<String, RefOr<openapi::Response>> {
        let problem = |description: &str| {
            let content = Content::new(Some(Ref::from_schema_name("ProblemDocument")));
            ResponseBuilder::new().description(description).content("application/problem+json", content).into()
        };
        [
            ("4XX".into(), problem("The request is wrong, and `detail` says how")),
            ("503".into(), problem("The server is too busy, or its database did not answer")),
        ]
        .into()
    }
}
