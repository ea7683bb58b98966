use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use gemmcrowd_core::{
    invalid, limits,
    observation::FindingKind,
    protocol::{Assignment, AssignmentRequest, NO_WORK_HEADER},
};

use crate::{
    http::{
        app::App,
        error::{ErrorResponses, Result},
        extract::{Body, Unbanned},
    },
    scheduling::{
        advice::{Asker, advise, transfers},
        assignment,
    },
    store::OpenProblem,
};

/// Ask what to tune next.
#[utoipa::path(
    post, path = "/api/v1/assignments",
    security(("token" = [])),
    request_body = AssignmentRequest,
    responses((status = 200, body = Assignment), (status = 204, description = "No work; the header gemmcrowd-no-work says why"), ErrorResponses)
)]
pub(super) async fn assign(
    State(App { store, .. }): State<App>,
    Unbanned(volunteer): Unbanned,
    Body(mut request): Body<AssignmentRequest>,
) -> Result<Response> {
    request.device.validate()?;
    if let Some(name) = &request.campaign {
        limits::check_text("campaign", name)?;
        request.campaign = match store.campaign(name).await? {
            None => return Err(invalid!("there is no campaign {name:?}: check its name, or leave it out").into()),
            Some(found) if found.paused => {
                return Err(invalid!("the campaign {name} is paused: try later, or leave it out").into());
            }
            Some(found) => Some(found.name),
        };
    }
    let assigned = match store.assign(volunteer.id, &request, |open| assignment::choose(&request, open)).await? {
        Ok(assigned) => assigned,
        Err(reason) => return Ok((StatusCode::NO_CONTENT, [(NO_WORK_HEADER, reason.as_str())]).into_response()),
    };
    let (OpenProblem { campaign, problem, .. }, seed) = (assigned.open_problem, assigned.seed);
    let asker = Asker {
        model: assigned.model,
        stack: Some(request.device.stack()),
        key: &request.device.model(),
        kind: request.device.kind.as_str(),
        volunteer: Some((volunteer.id, seed)),
    };
    let advice = advise(&store, &asker, &problem, Some(&campaign.method.families)).await?;
    let wants_transfers =
        FindingKind::Transfer.consent_version() <= volunteer.consent_version && campaign.method.families.is_empty();
    let transfers = if wants_transfers { transfers(&store, &asker, &problem, &advice).await? } else { Vec::new() };
    let rivals = match assigned.model.filter(|_| campaign.surveys) {
        Some(model) => store.rivals(model, request.device.stack(), &problem).await?,
        None => Vec::new(),
    };
    Ok(Json(Assignment {
        survey: campaign.surveys,
        rivals,
        transfers,
        campaign: campaign.name.clone(),
        problem,
        method: campaign.method.clone(),
        seed,
        expires_at: assigned.expires_at,
        advice,
    })
    .into_response())
}
