use std::collections::HashSet;

use axum::{Json, extract::State};
use chrono::{DateTime, Datelike, Days, Timelike, Utc};
use gemmcrowd_core::{
    DeviceRecord, Invalid, Measurement, Precision, invalid, limits,
    observation::Observation,
    protocol::{Batch, Disposition, Receipt, Verdict},
};
use gemmcrowd_kernels::{Family, Rejection};
use uuid::Uuid;

use crate::http::{
    app::App,
    error::{ErrorResponses, Result},
    extract::{Body, Unbanned, UploadId},
};

/// Upload measurements and observations.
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
    check_size("observations", batch.observations.len())?;
    batch.device.validate()?;
    limits::check_text("client_version", &batch.client_version)?;

    let measured = judged(&batch.measurements, |measurement| judge(measurement, &batch.device));
    let observed = judged(&batch.observations, |it| judge_observation(it, &batch.device, volunteer.consent_version));
    let (device, stored, news) =
        app.store.store_batch(volunteer.id, &batch, &accepted(&measured), &accepted(&observed)).await?;
    let measured = measured.into_iter().map(|(measurement, judgement)| (measurement.id, judgement));
    let observed = observed.into_iter().map(|(observation, judgement)| (observation.id, judgement));
    let results = verdicts(measured.chain(observed), stored);
    app.metrics.count("measurement", &results);
    Ok(Json(Receipt { key: app.store.issue_receipt(volunteer.id).await?, device, results, news }))
}

pub(super) fn check_size(key: &str, count: usize) -> Result<()> {
    if count > limits::BATCH_MEASUREMENTS {
        return Err(invalid!("{key} holds more than {}: send it in parts", limits::BATCH_MEASUREMENTS).into());
    }
    Ok(())
}

type Judgement = std::result::Result<(), Rejection>;

pub(super) fn judged<T>(items: &[T], judge: impl Fn(&T) -> Judgement) -> Vec<(&T, Judgement)> {
    items.iter().map(|item| (item, judge(item))).collect()
}

pub(super) fn accepted<'a, T>(judged: &[(&'a T, Judgement)]) -> Vec<&'a T> {
    judged.iter().filter(|(_, judgement)| judgement.is_ok()).map(|(item, _)| *item).collect()
}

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
    judge_circumstances(device, measurement.problem.precision, measurement.measured_at)
}

fn judge_observation(observation: &Observation, device: &DeviceRecord, consent_version: u32) -> Judgement {
    let (kind, precision) = (observation.finding.kind(), observation.problem.precision);
    if kind.consent_version() > consent_version {
        return Err(Rejection::Unknown(invalid!("you have not agreed to send data of the kind {kind}")));
    }
    observation.validate().map_err(Rejection::Invalid)?;
    observation.finding.kernel().map(|kernel| Family::validate(kernel, precision)).transpose()?;
    judge_circumstances(device, precision, observation.measured_at)
}

fn judge_circumstances(device: &DeviceRecord, precision: Precision, at: DateTime<Utc>) -> Judgement {
    if !device.supports(precision) {
        return Err(Rejection::Invalid(invalid!("the device has no double precision")));
    }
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
