//! Reading single measurements.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, DeviceKind, DeviceRecord, Outcome, Problem, Purpose,
    protocol::{DeviceLink, PublishedResult},
    statistics::{Interval, Timing},
};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{EntryFilter, Result, Store, parsed};

#[derive(FromRow)]
struct Row {
    id: Uuid,
    title: String,
    slug: String,
    driver: String,
    problem: Json<Problem>,
    config: Json<Config>,
    purpose: String,
    measured_at: DateTime<Utc>,
    position: i64,
    final_id: Option<Uuid>,
    on_battery: bool,
    drifted: bool,
    outcome: Json<Outcome>,
    gain: Option<f64>,
    volunteer_id: Uuid,
    name: Option<String>,
}

/// A measurement, with who made it.
pub(crate) struct Credited {
    pub result: PublishedResult,
    /// Where a list of the latest goes on after it.
    pub position: i64,
    pub volunteer_name: Option<String>,
}

impl TryFrom<Row> for Credited {
    type Error = sqlx::Error;

    fn try_from(row: Row) -> Result<Self> {
        let timing = row.outcome.timed().map(|timed| Timing::new(&row.problem, Interval::of(&timed.samples_ms)));
        let result = PublishedResult {
            contributor: row.volunteer_id,
            on_battery: row.on_battery,
            final_id: row.final_id,
            id: row.id,
            device: DeviceLink { name: row.title, slug: row.slug },
            driver: row.driver,
            problem: row.problem.0,
            config: row.config.0,
            purpose: parsed(&row.purpose)?,
            measured_at: row.measured_at,
            drifted: row.drifted,
            time_ms: timing.map(|timing| timing.time_ms),
            gflops: timing.map(|timing| timing.gflops),
            gbs: timing.map(|timing| timing.gbs),
            outcome: row.outcome.0,
            gain: row.gain,
        };
        Ok(Self { result, position: row.position, volunteer_name: row.name })
    }
}

macro_rules! select_results {
    ($rest:literal) => {
        concat!(
            "SELECT m.id, d.title, d.slug, r.driver, p.problem, c.config, m.purpose, m.measured_at, m.position,
                    m.final_id, m.on_battery, m.drifted, m.outcome, m.volunteer_id, v.name,
                    (SELECT min(control.median_ms) FROM counted_measurements control
                     WHERE (model_id, problem_id, final_id, volunteer_id, machine, record_id)
                         = (m.model_id, m.problem_id, m.final_id, m.volunteer_id, m.machine, m.record_id)
                       AND control.purpose = 'control' AND control.status = 'timed') / m.median_ms AS gain
             FROM counted_measurements m
             JOIN device_models d ON d.id = m.model_id JOIN device_records r ON r.id = m.record_id JOIN problems p ON p.id = m.problem_id
             JOIN configs c ON c.id = m.config_id JOIN volunteers v ON v.id = m.volunteer_id ",
            $rest
        )
    };
}

#[derive(Debug, Clone)]
pub(crate) struct ResultFilter {
    /// Its device, problem and family apply.
    pub subject: EntryFilter,
    pub driver: Option<String>,
    pub contributor: Option<Uuid>,
    pub campaign: Option<String>,
    pub purpose: Option<Purpose>,
    /// As `Outcome::label` has it, or `failed` for any failure.
    pub status: Option<&'static str>,
}

const LISTED: i64 = 50;

impl Store {
    /// The latest to arrive first.
    pub(crate) async fn results(
        &self,
        filter: &ResultFilter,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Credited>> {
        let sql = select_results!(
            "WHERE p.problem @> jsonb_strip_nulls($1) AND m.position < coalesce($2, 9223372036854775807)
               AND ($3::bigint IS NULL OR m.model_id = $3) AND ($4::text IS NULL OR lower(d.vendor) = lower($4))
               AND ($5::text IS NULL OR d.kind = $5) AND ($6::text IS NULL OR strpos(lower(d.title), lower($6)) > 0)
               AND ($7::text IS NULL OR c.config ->> 'family' = $7) AND ($8::text IS NULL OR r.driver = $8)
               AND ($9::uuid IS NULL OR m.volunteer_id = $9) AND ($10::text IS NULL OR m.purpose = $10)
               AND ($11::text IS NULL OR m.status = $11 OR ($11 = 'failed' AND m.median_ms IS NULL))
               AND ($12::text IS NULL OR m.campaign_id = (SELECT id FROM campaigns WHERE name = $12))
             ORDER BY m.position DESC LIMIT $13"
        );
        let subject = &filter.subject;
        // The filters are optional, so only a plan made for their values finds the right index.
        let rows: Vec<Row> = sqlx::query_as(sql)
            .persistent(false)
            .bind(subject.problem.pattern())
            .bind(before)
            .bind(subject.model)
            .bind(&subject.vendor)
            .bind(subject.kind.map(DeviceKind::as_str))
            .bind(&subject.name)
            .bind(&subject.family)
            .bind(&filter.driver)
            .bind(filter.contributor)
            .bind(filter.purpose.map(Purpose::as_str))
            .bind(filter.status)
            .bind(&filter.campaign)
            .bind(i64::from(limit))
            .fetch_all(&self.pool)
            .await?;
        rows.into_iter().map(Credited::try_from).collect()
    }

    pub(crate) async fn result(&self, id: Uuid) -> Result<Option<Credited>> {
        let row: Option<Row> =
            sqlx::query_as(select_results!("WHERE m.id = $1")).bind(id).fetch_optional(&self.pool).await?;
        row.map(Credited::try_from).transpose()
    }

    /// What the driver of a result reported.
    pub(crate) async fn record_of(&self, id: Uuid) -> Result<DeviceRecord> {
        let sql = "SELECT record FROM device_records r JOIN measurements m ON m.record_id = r.id WHERE m.id = $1";
        sqlx::query_scalar(sql).bind(id).fetch_one(&self.pool).await.map(|record: Json<DeviceRecord>| record.0)
    }

    /// The latest other finals of the same Config, model and problem.
    pub(crate) async fn other_finals(&self, id: Uuid) -> Result<Vec<Credited>> {
        let sql = select_results!(
            "JOIN measurements this ON (this.model_id, this.problem_id, this.config_id) = (m.model_id, m.problem_id, m.config_id)
             WHERE this.id = $1 AND m.id <> $1 AND m.final_id IS NOT NULL ORDER BY m.measured_at DESC, m.id LIMIT $2"
        );
        self.credited(sql, id).await
    }

    /// The fastest of each of a volunteer's latest finals.
    pub(crate) async fn winners_of(&self, volunteer: Uuid) -> Result<Vec<Credited>> {
        let sql = select_results!(
            "WHERE m.id IN (SELECT DISTINCT ON (final_id) id FROM counted_measurements
                            WHERE volunteer_id = $1 AND final_id IS NOT NULL AND status = 'timed' ORDER BY final_id, median_ms)
             ORDER BY m.measured_at DESC, m.id LIMIT $2"
        );
        self.credited(sql, volunteer).await
    }

    async fn credited(&self, sql: &'static str, id: Uuid) -> Result<Vec<Credited>> {
        let rows: Vec<Row> = sqlx::query_as(sql).bind(id).bind(LISTED).fetch_all(&self.pool).await?;
        rows.into_iter().map(Credited::try_from).collect()
    }
}
