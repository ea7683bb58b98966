use axum::{Json, extract::State};
use chrono::{Datelike, Days, Timelike, Utc};
use gemmcrowd_core::{
    DeviceRecord, Invalid, Measurement, invalid, limits,
    protocol::{Batch, Disposition, Receipt, Verdict},
};
use gemmcrowd_kernels::{Family, Rejection};
use uuid::Uuid;

use super::{
    extract::{Body, Segment, Welcome},
    openapi::Problems,
};
use crate::{
    app::App,
    error::{Error, Result},
};

/// Upload measurements.
///
/// Repeats are safe, because each measurement's own id decides. The batch's id only names the request.
#[utoipa::path(put, path = "/api/v1/batches/{id}", security(("token" = [])), params(("id" = Uuid, Path)), request_body = Batch, responses((status = 200, body = Receipt), Problems))]
pub(super) async fn upload(
    State(app): State<App>,
    Welcome(volunteer): Welcome,
    Segment(id): Segment,
    Body(batch): Body<Batch>,
) -> Result<Json<Receipt>> {
    id.parse::<Uuid>().map_err(|_| Error::bad_request(format!("{id:?} is no UUID: name each batch by one")))?;
    if batch.measurements.len() > limits::BATCH_MEASUREMENTS {
        return Err(invalid!("measurements holds more than {}: send it in parts", limits::BATCH_MEASUREMENTS).into());
    }
    batch.device.validate()?;
    limits::check_text("client_version", &batch.client_version)?;

    let judged: Vec<_> =
        batch.measurements.iter().map(|measurement| (measurement, judge(measurement, &batch.device))).collect();
    let accepted: Vec<_> =
        judged.iter().filter(|(_, judgement)| judgement.is_ok()).map(|(measurement, _)| *measurement).collect();
    let (model, mut stored) = app.store.store_batch(volunteer.id, &batch, &accepted).await?;

    let verdict = |(measurement, judgement): (&Measurement, _)| {
        let (status, reason) = match judgement {
            Ok(()) if stored.remove(&measurement.id) => (Disposition::Stored, None),
            Ok(()) => (Disposition::Duplicate, None),
            Err(Rejection::Unknown(Invalid(reason))) => (Disposition::TryLater, Some(reason)),
            Err(Rejection::Invalid(Invalid(reason))) => (Disposition::Refused, Some(reason)),
        };
        Verdict { id: measurement.id, status, reason }
    };
    let results = judged.into_iter().map(verdict).collect();
    Ok(Json(Receipt { device: app.store.model(model).await?.link(), results }))
}

fn judge(measurement: &Measurement, device: &DeviceRecord) -> std::result::Result<(), Rejection> {
    measurement.validate().map_err(Rejection::Invalid)?;
    Family::validate(&measurement.config, measurement.problem.precision)?;
    if !device.supports(measurement.problem.precision) {
        return Err(Rejection::Invalid(invalid!("the device has no double precision")));
    }
    // A machine's latest final is its vote, so one from the future would outrank all that follow.
    let at = measurement.measured_at;
    let is_leap_second = at.nanosecond() >= 1_000_000_000;
    if at.year() < 1970 || at > Utc::now() + Days::new(1) || is_leap_second {
        return Err(Rejection::Invalid(invalid!(
            "measured_at is {}: set the computer's clock",
            measurement.measured_at
        )));
    }
    Ok(())
}
