use std::collections::HashSet;

use axum::{Json, extract::State};
use chrono::{Datelike, Days, Timelike, Utc};
use gemmcrowd_core::{
    DeviceRecord, Invalid, Measurement, invalid, limits,
    protocol::{Batch, Disposition, Receipt, Verdict},
};
use gemmcrowd_kernels::{Family, Rejection};
use uuid::Uuid;

use crate::http::{
    app::App,
    error::{ErrorResponses, Result},
    extract::{Body, Unbanned, UploadId},
};

/// Upload measurements.
///
/// Repeats are safe, because each measurement's own id decides. The batch's id only names the request.
#[utoipa::path(
    put, path = "/api/v1/batches/{id}",
    security(("token" = [])),
    params(("id" = Uuid, Path)),
    request_body = Batch,
    responses((status = 200, body = Receipt), ErrorResponses)
)]
pub(super) async fn upload(
    State(app): State<App>,
    Unbanned(volunteer): Unbanned,
    UploadId(_): UploadId,
    Body(batch): Body<Batch>,
) -> Result<Json<Receipt>> {
    check_size("measurements", batch.measurements.len())?;
    batch.device.validate()?;
    limits::check_text("client_version", &batch.client_version)?;

    let judged: Vec<_> =
        batch.measurements.iter().map(|measurement| (measurement, judge(measurement, &batch.device))).collect();
    let accepted: Vec<_> =
        judged.iter().filter(|(_, judgement)| judgement.is_ok()).map(|(measurement, _)| *measurement).collect();
    let (device, stored) = app.store.store_batch(volunteer.id, &batch, &accepted).await?;
    let results = verdicts(judged.into_iter().map(|(measurement, judgement)| (measurement.id, judgement)), stored);
    app.metrics.count("measurement", &results);
    Ok(Json(Receipt { device, results }))
}

pub(super) fn check_size(key: &str, count: usize) -> Result<()> {
    if count > limits::BATCH_MEASUREMENTS {
        return Err(invalid!("{key} holds more than {}: send it in parts", limits::BATCH_MEASUREMENTS).into());
    }
    Ok(())
}

type Judgement = std::result::Result<(), Rejection>;

pub(super) fn verdicts(judged: impl Iterator<Item = (Uuid, Judgement)>, mut stored: HashSet<Uuid>) -> Vec<Verdict> {
    let verdict = |(id, judgement)| {
        let (status, reason) = match judgement {
            Ok(()) if stored.remove(&id) => (Disposition::Stored, None),
            Ok(()) => (Disposition::Duplicate, None),
            Err(Rejection::Unknown(Invalid(reason))) => (Disposition::TryLater, Some(reason)),
            Err(Rejection::Invalid(Invalid(reason))) => (Disposition::Refused, Some(reason)),
        };
        Verdict { id, status, reason }
    };
    judged.map(verdict).collect()
}

fn judge(measurement: &Measurement, device: &DeviceRecord) -> Judgement {
    measurement.validate().map_err(Rejection::Invalid)?;
    Family::validate(&measurement.config, measurement.problem.precision)?;
    if !device.supports(measurement.problem.precision) {
        return Err(Rejection::Invalid(invalid!("the device has no double precision")));
    }
    let at = measurement.measured_at;
    let is_leap_second = at.nanosecond() >= 1_000_000_000;
    if at.year() < 1970 || is_leap_second {
        return Err(Rejection::Invalid(invalid!("measured_at is {at}: set the computer's clock")));
    }
    // A machine's latest final is its vote, so one from the future would outrank all that follow.
    if at > Utc::now() + Days::new(1) {
        return Err(Rejection::Unknown(invalid!(
            "measured_at is {at}, which is yet to come: set the computer's clock"
        )));
    }
    Ok(())
}
