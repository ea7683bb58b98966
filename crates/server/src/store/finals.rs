//! Reading volunteers' measurements in finals, and storing the finals that rank.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Method, Stack,
    ranking::{Final, FinalResult},
    statistics::Interval,
};
use serde::Serialize;
use sqlx::{FromRow, PgConnection, types::Json};
use uuid::Uuid;

use super::{Pair, Result, Store, interning::ConfigIds, parsed};
use crate::rules::answers::answers;

/// Of one volunteer's finals for a model and problem, only so many of the latest rows count. That is hundreds of machines.
const SHOWINGS_EACH: i64 = 4_000;

#[derive(FromRow)]
struct Row {
    id: Uuid,
    position: i64,
    volunteer_id: Uuid,
    is_trusted: bool,
    machine: Uuid,
    record_id: i64,
    driver: String,
    stack: String,
    campaign_id: Option<i64>,
    /// Its campaign's, with a control.
    method: Option<Json<Method>>,
    /// Its campaign has asked for more since its search began.
    is_outdated: bool,
    final_id: Uuid,
    config_id: i64,
    is_control: bool,
    search: Option<String>,
    measured_at: DateTime<Utc>,
    median_ms: Option<f64>,
    low_ms: Option<f64>,
    high_ms: Option<f64>,
}

/// What one volunteer has had in finals, for one model, problem and stack.
pub(super) struct Voter {
    pub id: Uuid,
    pub is_trusted: bool,
    pub stack: Stack,
    pub results: Vec<FinalResult>,
    /// The rows of the controls, by their ids.
    controls: HashMap<Uuid, Row>,
}

/// A row of the table `finals`.
#[derive(Serialize)]
pub(super) struct StoredFinal {
    model_id: i64,
    problem_id: i64,
    stack: Stack,
    volunteer_id: Uuid,
    is_trusted: bool,
    machine: Uuid,
    record_id: i64,
    campaign_id: i64,
    is_answer: bool,
    winner_id: Uuid,
    position: i64,
    is_latest: bool,
    time_ms: f64,
    gain: f64,
    ties_default: bool,
    measured_at: DateTime<Utc>,
}

impl Store {
    pub(super) async fn voters(
        &self,
        connection: &mut PgConnection,
        (model, problem): Pair,
        volunteers: &[Uuid],
    ) -> Result<(Vec<Voter>, ConfigIds)> {
        let sql = "SELECT m.*, v.id AS volunteer_id, v.trusted AS is_trusted, r.driver, r.stack,
                          (SELECT method FROM campaigns WHERE id = campaign_id AND is_control) AS method,
                          EXISTS (SELECT FROM campaigns WHERE id = campaign_id AND is_control AND widened_at IS NOT NULL AND EXISTS (
                              SELECT FROM measurements WHERE (model_id, problem_id, volunteer_id, run) = ($1, $2, v.id, m.run)
                                 AND least(measured_at, received_at) < widened_at
                          )) AS is_outdated
                   FROM unnest($3::uuid[]) AS wanted (id), LATERAL (SELECT * FROM volunteers WHERE id = wanted.id LIMIT 1) v, LATERAL (
                       SELECT id, position, machine, record_id, campaign_id, final_id, config_id, purpose = 'control' AS is_control,
                              search, run, measured_at, median_ms, low_ms, high_ms
                       -- OFFSET 0 keeps the plan to the volunteer's rows, however many finals the model has.
                       FROM (SELECT * FROM counted_measurements WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = v.id OFFSET 0) own
                       WHERE final_id IS NOT NULL AND NOT drifted AND status <> 'abandoned' ORDER BY measured_at DESC, id LIMIT $4
                   ) m, LATERAL (SELECT driver, stack FROM device_records WHERE id = record_id LIMIT 1) r";
        let query = sqlx::query_as(sql).bind(model).bind(problem).bind(volunteers).bind(SHOWINGS_EACH);
        let rows: Vec<Row> = query.fetch_all(&mut *connection).await?;
        let configs = self.configs.with_ids(connection, rows.iter().map(|row| row.config_id).collect()).await?;

        let mut voters = BTreeMap::new();
        for row in rows {
            let (id, is_trusted, stack) = (row.volunteer_id, row.is_trusted, parsed(&row.stack)?);
            let new = || Voter { id, is_trusted, stack, results: Vec::new(), controls: HashMap::new() };
            let voter = voters.entry((id, stack)).or_insert_with(new);
            voter.results.push(FinalResult {
                id: row.id,
                machine: row.machine,
                driver: row.driver.clone(),
                final_id: row.final_id,
                measured_at: row.measured_at,
                config: configs.config(row.config_id),
                is_control: row.is_control,
                drifted: false,
                search: row.search.as_deref().map(parsed).transpose()?,
                time_ms: interval(row.median_ms, row.low_ms, row.high_ms),
            });
            if row.is_control {
                voter.controls.insert(row.id, row);
            }
        }
        Ok((voters.into_values().collect(), configs))
    }
}

pub(super) fn interval(median: Option<f64>, low: Option<f64>, high: Option<f64>) -> Option<Interval> {
    Some(Interval { median: median?, low: low?, high: high? })
}

impl Voter {
    /// `finals` are those of its results.
    pub(super) fn stored(&self, (model_id, problem_id): Pair, finals: &[Final]) -> Vec<StoredFinal> {
        let control = |held: &Final| &self.controls[&held.control.id];
        let latest = finals.iter().map(|held| control(held).position).max();
        let stored = |held: &Final| {
            let (control, fastest) = (control(held), held.fastest());
            let time_ms = fastest.time_ms.map_or(held.control_ms, |time_ms| time_ms.median);
            StoredFinal {
                model_id,
                problem_id,
                stack: self.stack,
                volunteer_id: self.id,
                is_trusted: self.is_trusted,
                machine: control.machine,
                record_id: control.record_id,
                campaign_id: control.campaign_id.unwrap_or(0),
                is_answer: !control.is_outdated && control.method.as_ref().is_some_and(|method| answers(held, method)),
                winner_id: fastest.id,
                position: control.position,
                is_latest: Some(control.position) == latest,
                time_ms,
                gain: held.control_ms / time_ms,
                ties_default: held.ties_default(),
                measured_at: fastest.measured_at,
            }
        };
        finals.iter().map(stored).collect()
    }
}
