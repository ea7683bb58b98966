use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use gemmcrowd_core::{
    DeviceKind, ModelKey, invalid, limits,
    protocol::{Advice, Assignment, AssignmentRequest},
};

use super::extract::{Body, Welcome};
use crate::{
    advice::{Asker, advise},
    app::App,
    assigning,
    error::{Error, Result},
    query::Query,
};

pub(super) async fn assign(
    State(App { store, .. }): State<App>,
    Welcome(volunteer): Welcome,
    Body(request): Body<AssignmentRequest>,
) -> Result<Response> {
    request.device.validate()?;
    if let Some(name) = &request.campaign {
        limits::check_text("campaign", name)?;
        match store.is_paused(name).await? {
            None => return Err(invalid!("there is no campaign {name:?}: check its name, or leave it out").into()),
            Some(true) => return Err(invalid!("the campaign {name} is paused: try later, or leave it out").into()),
            Some(false) => {}
        }
    }
    let Some(assigned) =
        store.assign(volunteer.id, &request, |openings| assigning::choose(&request.device, openings)).await?
    else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let (problem, seed) = (assigned.opening.problem.0, assigning::seed(&assigned.opening));
    let asker = Asker {
        model: Some(assigned.model),
        key: &request.device.model(),
        kind: request.device.kind.as_str(),
        volunteer: Some((volunteer.id, seed)),
    };
    let advice = advise(&store, &asker, &problem).await?;
    Ok(Json(Assignment {
        campaign: assigned.opening.campaign,
        problem,
        method: assigned.method,
        seed,
        expires_at: assigned.expires_at,
        advice,
    })
    .into_response())
}

/// For a device named by its slug, or by what its driver says.
pub(super) async fn hints(State(App { store, .. }): State<App>, query: Query) -> Result<Json<Advice>> {
    let problem = query.problem()?;
    let kind: Option<DeviceKind> = query.get("type")?;
    let (key, model) = match (query.get::<String>("device")?, query.get::<String>("name")?) {
        (Some(slug), _) => {
            let model = store
                .public_model(&slug)
                .await?
                .ok_or_else(|| Error::not_found(format!("device={slug}: there is no such device")))?;
            (
                ModelKey::new(
                    &model.vendor,
                    &model.title,
                    model.architecture.as_deref(),
                    model.compute_units.map(|units| units as u32),
                ),
                Some(model),
            )
        }
        (None, Some(name)) => {
            let [vendor, architecture] = [query.get::<String>("vendor")?, query.get("architecture")?];
            let key =
                ModelKey::new(&vendor.unwrap_or_default(), &name, architecture.as_deref(), query.get("compute_units")?);
            let model = store.model_named(&key, kind).await?;
            (key, model)
        }
        (None, None) => {
            return Err(Error::bad_request(
                "device: pass a slug as device, or a driver's name with vendor, architecture and compute_units",
            ));
        }
    };
    let kind = model.as_ref().map_or(kind.unwrap_or(DeviceKind::Gpu).as_str(), |model| &model.kind);
    Ok(Json(
        advise(
            &store,
            &Asker { model: model.as_ref().map(|model| model.id), key: &key, kind, volunteer: None },
            &problem,
        )
        .await?,
    ))
}
