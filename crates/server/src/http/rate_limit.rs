//! Finding out who sent a request, and turning away those who send too many.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, Request, State},
    middleware::Next,
    response::Response,
};

use super::{app::App, refusal::refuser, token};

/// Also leaves the address, and the volunteer if the token is known, for the handler.
pub(super) async fn limit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let (address, refuse) = (app.rates.address(peer.ip(), request.headers()), refuser(request.uri()));
    let volunteer = match token::presented(request.headers()).map(token::hash) {
        Some(hash) => {
            let _turn = app.rates.unlimited_queries.acquire().await;
            match app.store.volunteer_with_token(&hash).await {
                Ok(volunteer) => volunteer,
                Err(error) => return refuse(error.into()),
            }
        }
        None => None,
    };
    if let Err(error) = app.rates.spend_request(volunteer.as_ref().map(|volunteer| volunteer.id), address) {
        return refuse(error);
    }
    request.extensions_mut().insert(address);
    request.extensions_mut().insert(volunteer);
    next.run(request).await
}
