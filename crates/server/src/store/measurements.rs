//! Storing a batch.

use std::collections::{BTreeSet, HashSet};

use gemmcrowd_core::{Measurement, protocol::Batch, statistics::Interval};
use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Result, Store, devices, standings};

impl Store {
    /// Stores those of `accepted` that are new, all or none, and brings the leaderboard up to date.
    /// Returns the device's model and the new ids.
    pub(crate) async fn store_batch(
        &self,
        volunteer: Uuid,
        batch: &Batch,
        accepted: &[&Measurement],
    ) -> Result<(i64, HashSet<Uuid>)> {
        let problems = self.problem_ids(accepted.iter().map(|measurement| measurement.problem).collect()).await?;
        let configs = self.config_ids(accepted.iter().map(|measurement| measurement.config.clone()).collect()).await?;
        let row = |measurement: &&Measurement| {
            let interval = measurement.outcome.timed().map(|timed| Interval::of(&timed.samples_ms));
            json!({
                "id": measurement.id,
                "problem_id": problems[&measurement.problem],
                "config_id": configs[&measurement.config],
                "campaign": measurement.campaign,
                "run": measurement.run,
                "final_id": measurement.final_id,
                "purpose": measurement.purpose,
                "status": measurement.outcome.label(),
                "outcome": measurement.outcome,
                "median_ms": measurement.outcome.time_ms(),
                "low_ms": interval.map(|interval| interval.low),
                "high_ms": interval.map(|interval| interval.high),
                "on_battery": measurement.on_battery,
                "drifted": measurement.drifted,
                "measured_at": measurement.measured_at,
            })
        };
        let rows: Vec<_> = accepted.iter().map(row).collect();

        let mut transaction = self.begin_unmoderated().await?;
        let record = devices::admit(&mut transaction, &batch.device).await?;
        let sql = "INSERT INTO measurements (id, volunteer_id, machine, record_id, model_id, client_version, problem_id, config_id, campaign_id,
                                             run, final_id, purpose, status, outcome, median_ms, low_ms, high_ms, on_battery, drifted, measured_at)
                   SELECT n.id, $2, $3, $4, $5, $6, problem_id, config_id, c.id,
                          run, final_id, purpose, status, outcome, median_ms, low_ms, high_ms, on_battery, drifted, measured_at
                   FROM jsonb_to_recordset($1) AS n (id uuid, problem_id bigint, config_id bigint, campaign text, run uuid, final_id uuid,
                                                     purpose text, status text, outcome jsonb, median_ms float8, low_ms float8, high_ms float8,
                                                     on_battery boolean, drifted boolean, measured_at timestamptz)
                   LEFT JOIN campaigns c ON c.name = n.campaign
                   -- Two uploads of the same ids then take their locks in the same order.
                   ORDER BY measured_at, n.id
                   ON CONFLICT (id) DO NOTHING
                   RETURNING id, problem_id, final_id IS NOT NULL";
        let stored: Vec<(Uuid, i64, bool)> = sqlx::query_as(sql)
            .bind(Json(rows))
            .bind(volunteer)
            .bind(batch.machine)
            .bind(record.id)
            .bind(record.model)
            .bind(&batch.client_version)
            .fetch_all(&mut *transaction)
            .await?;

        let decided: BTreeSet<_> =
            stored.iter().filter(|(.., is_final)| *is_final).map(|(_, problem, _)| (record.model, *problem)).collect();
        let problems: Vec<_> = decided.iter().map(|(_, problem)| *problem).collect();
        standings::recompute_all(&mut transaction, decided).await?;
        let sql = "DELETE FROM assignments WHERE volunteer_id = $1 AND machine = $2 AND problem_id = ANY($3)";
        sqlx::query(sql).bind(volunteer).bind(batch.machine).bind(problems).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok((record.model, stored.into_iter().map(|(id, ..)| id).collect()))
    }
}
