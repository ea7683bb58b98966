//! The site: templates rendered on the server, which work without JavaScript.

mod campaigns;
mod compare;
mod contributor;
mod controls;
mod device;
mod effects;
mod entry;
pub(crate) mod figures;
mod leaderboard;
mod lines;
mod lists;
mod machine;
mod observations;
mod paging;
mod plots;
mod programmers;
mod reading;
mod research;
mod result;
mod results;

use askama::Template;
use axum::{
    Router,
    extract::{FromRequestParts, Path},
    http::{StatusCode, Uri, header, request::Parts, uri::Authority},
    response::{Html, IntoResponse, Response},
    routing::get,
};

use crate::http::{app::App, error::Error};

pub(crate) fn routes() -> Router<App> {
    let asset = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=600")], text))
    };
    Router::new()
        .route("/", get(leaderboard::show))
        .route("/devices", get(lists::devices))
        .route("/devices/{slug}", get(device::show))
        .route("/devices/{slug}/entries/{problem}", get(entry::show))
        .route("/machines/{id}", get(machine::show))
        .route("/problems", get(lists::problems))
        .route("/results/{id}", get(result::show))
        .route("/contributors/{id}", get(contributor::show))
        .route("/compare", get(compare::show))
        .route("/results", get(results::show))
        .route("/observations", get(observations::show))
        .route("/research", get(research::libraries::show))
        .route("/libraries", get(research::libraries::show))
        .route("/roofline", get(research::roofline::show))
        .route("/transfers", get(research::transfers::show))
        .route("/energy", get(research::energy::show))
        .route("/campaigns", get(campaigns::list))
        .route("/campaigns/{name}", get(campaigns::show))
        .route("/contributors", get(contributor::list))
        .route("/use", get(programmers::show))
        .route("/manual/{name}", get(programmers::manual))
        .route("/join", get(reading::join))
        .route("/about", get(reading::about))
        .route("/assets/site.css", asset("text/css; charset=utf-8", include_str!("../../assets/site.css")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async |uri: Uri| ErrorPage::from(Error::not_found(format!("there is no page {}", uri.path()))))
}

type Page = Result<Response, ErrorPage>;

fn render(template: impl Template) -> Page {
    let html = template.render().map_err(|error| Error::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(Html(html).into_response())
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    error: Error,
}

impl<E: Into<Error>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self { error: error.into() }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        (self.error.status, self.error.headers(), Html(self.render().unwrap_or_default())).into_response()
    }
}

pub(crate) fn error_page(error: Error) -> Response {
    ErrorPage { error }.into_response()
}

/// The variable parts of a page's path.
struct Segments<const COUNT: usize>([String; COUNT]);

impl<const COUNT: usize> FromRequestParts<App> for Segments<COUNT> {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ErrorPage> {
        let segments = Path::<Vec<String>>::from_request_parts(parts, app).await.ok().map(|Path(segments)| segments);
        let segments =
            segments.filter(|all| all.iter().all(|text| !text.contains('\0'))).and_then(|all| all.try_into().ok());
        Ok(Self(segments.ok_or_else(|| Error::not_found(format!("there is no page {}", parts.uri.path())))?))
    }
}

/// This server's address, for commands that a reader will paste into a shell.
struct Site(String);

impl FromRequestParts<App> for Site {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Self::Rejection> {
        let host = parts.headers.get(header::HOST).and_then(|host| host.to_str().ok()?.parse::<Authority>().ok());
        let host = host.filter(|host| host.as_str().chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c)));
        Ok(Self(
            app.public_url.clone().unwrap_or_else(|| host.map_or("URL".to_owned(), |host| format!("http://{host}"))),
        ))
    }
}
