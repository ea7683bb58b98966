//! Storing a batch.

use std::collections::HashSet;

use gemmcrowd_core::{
    Measurement,
    observation::Observation,
    protocol::{Batch, DeviceLink, News},
    statistics::Interval,
};
use uuid::Uuid;

use super::{
    Result, Store,
    descriptions::describe,
    devices, models,
    news::Watched,
    observations::{self, Observer},
    recount::Changed,
    text,
};

fn column<'a, T>(measurements: &[&'a Measurement], value: impl Fn(&'a Measurement) -> T) -> Vec<T> {
    measurements.iter().copied().map(value).collect()
}

impl Store {
    /// Stores those of `accepted` and `observed` that are new, all or none, and brings the leaderboard up to date.
    /// Returns the device's model, the new ids and what they changed. Without any, not even the device is kept.
    pub(crate) async fn store_batch(
        &self,
        volunteer: Uuid,
        batch: &Batch,
        accepted: &[&Measurement],
        observed: &[&Observation],
    ) -> Result<(DeviceLink, HashSet<Uuid>, News)> {
        // Two uploads of the same ids then take their locks in the same order.
        let mut rows = accepted.to_vec();
        rows.sort_by_key(|measurement| (measurement.measured_at, measurement.id));
        let intervals = column(&rows, |it| it.outcome.timed().map(|timed| Interval::of(&timed.samples_ms)));
        let (problems, configs, observed) = {
            let mut connection = self.pool.acquire().await?;
            let problems = Self::problem_ids(&mut connection, rows.iter().map(|it| it.problem).collect()).await?;
            let configs = self.config_ids(&mut connection, &column(&rows, |it| &it.config)).await?;
            (problems, configs, self.intern_observations(&mut connection, observed).await?)
        };

        let mut transaction = self.begin_unmoderated().await?;
        let record = devices::admit(&mut transaction, &batch.device).await?;
        let sql = "WITH stored AS (
                       INSERT INTO measurements (volunteer_id, machine, record_id, model_id, client_version, campaign_id,
                                                 id, problem_id, config_id, run, final_id, purpose, status, outcome,
                                                 median_ms, low_ms, high_ms, on_battery, drifted, measured_at, clock, search)
                       SELECT $1, $2, $3, $4, $5, (SELECT id FROM campaigns WHERE name = campaign), id, problem_id, config_id, run,
                              final_id, purpose, status, outcome::json, median_ms, low_ms, high_ms, on_battery, drifted, measured_at,
                              clock, search
                       FROM unnest($6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)
                            AS n (campaign, id, problem_id, config_id, run, final_id, purpose, status, outcome, median_ms, low_ms, high_ms,
                                  on_battery, drifted, measured_at, clock, search)
                       ON CONFLICT (id) DO NOTHING
                       RETURNING id, problem_id, final_id
                   ), done AS (
                       DELETE FROM assignments WHERE volunteer_id = $1 AND machine = $2
                                                 AND problem_id IN (SELECT problem_id FROM stored WHERE final_id IS NOT NULL)
                   ), sender AS (INSERT INTO record_senders VALUES ($3, $1) ON CONFLICT DO NOTHING)
            SELECT coalesce(array_agg(id), '{}'), coalesce(array_agg(DISTINCT problem_id), '{}') FROM stored";
        let (mut stored, stored_problems): (Vec<Uuid>, Vec<i64>) = sqlx::query_as(sql)
            .bind(volunteer)
            .bind(batch.machine)
            .bind(record.id)
            .bind(record.model_id)
            .bind(&batch.client_version)
            .bind(column(&rows, |it| it.campaign.as_deref()))
            .bind(column(&rows, |it| it.id))
            .bind(column(&rows, |it| problems[&it.problem]))
            .bind(configs)
            .bind(column(&rows, |it| it.run))
            .bind(column(&rows, |it| it.final_id))
            .bind(column(&rows, |it| it.purpose.as_str()))
            .bind(column(&rows, |it| it.outcome.label()))
            .bind(column(&rows, |it| text(&it.outcome)))
            .bind(column(&rows, |it| it.outcome.time_ms()))
            .bind(intervals.iter().map(|interval| interval.map(|it| it.low)).collect::<Vec<_>>())
            .bind(intervals.iter().map(|interval| interval.map(|it| it.high)).collect::<Vec<_>>())
            .bind(column(&rows, |it| it.on_battery))
            .bind(column(&rows, |it| it.drifted))
            .bind(column(&rows, |it| it.measured_at))
            .bind(column(&rows, |it| it.outcome.timed().map(|timed| timed.clock.as_str())))
            .bind(column(&rows, |it| it.search.map(|extent| extent.as_str())))
            .fetch_one(&mut *transaction)
            .await?;
        let observer = Observer { volunteer, machine: batch.machine, record_id: record.id };
        stored.extend(observations::insert(&mut transaction, observer, &observed).await?);
        let mut model = models::model(&mut transaction, record.model_id).await?;
        if stored.is_empty() {
            return transaction.rollback().await.map(|()| (model.link(), HashSet::new(), News::default()));
        }
        let changed = |problem_id| Changed { model_id: model.id, problem_id, volunteers: vec![volunteer] };
        let in_finals = rows.iter().filter(|it| it.final_id.is_some()).map(|it| (problems[&it.problem], it.problem));
        let watched =
            Watched { volunteer, model: model.id, stack: batch.device.stack(), problems: in_finals.collect() };
        let (was_counted, entries_before) = (model.is_counted, watched.entries(&mut transaction).await?);
        let mut outdated = self.recount(&mut transaction, stored_problems.into_iter().map(changed).collect()).await?;
        let news = watched.news(&entries_before, &watched.entries(&mut transaction).await?);
        if !was_counted {
            outdated.extend([record.reported_model_id, model.id]);
        }
        if !outdated.is_empty() {
            describe(&mut transaction, outdated).await?;
            model = models::model(&mut transaction, model.id).await?;
        }
        transaction.commit().await?;
        Ok((
            model.link(),
            stored.into_iter().collect(),
            News { is_new_model: model.is_counted && !was_counted, ..news },
        ))
    }
}
