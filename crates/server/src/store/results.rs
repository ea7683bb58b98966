//! Reading single measurements.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, Outcome, Problem,
    protocol::{DeviceLink, PublishedResult},
    statistics::{Interval, Timing},
};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Result, Store, parsed};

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
    drifted: bool,
    outcome: Json<Outcome>,
    gain: Option<f64>,
    volunteer_id: Uuid,
    name: Option<String>,
}

/// A measurement, with who made it.
pub(crate) struct Credited {
    pub result: PublishedResult,
    pub volunteer: Uuid,
    pub volunteer_name: Option<String>,
}

impl TryFrom<Row> for Credited {
    type Error = sqlx::Error;

    fn try_from(row: Row) -> Result<Self> {
        let result = PublishedResult {
            id: row.id,
            device: DeviceLink { name: row.title, slug: row.slug },
            driver: row.driver,
            problem: row.problem.0,
            config: row.config.0,
            purpose: parsed(&row.purpose)?,
            measured_at: row.measured_at,
            drifted: row.drifted,
            timing: row.outcome.timed().map(|timed| Timing::new(&row.problem, Interval::of(&timed.samples_ms))),
            outcome: row.outcome.0,
            gain: row.gain,
        };
        Ok(Self { result, volunteer: row.volunteer_id, volunteer_name: row.name })
    }
}

macro_rules! select_results {
    ($rest:literal) => {
        concat!(
            "SELECT m.id, d.title, d.slug, r.driver, p.problem, c.config, m.purpose, m.measured_at, m.drifted, m.outcome, m.volunteer_id, v.name,
                    (SELECT min(control.median_ms) FROM counted_measurements control
                     WHERE (control.model_id, control.problem_id, control.final_id, control.volunteer_id, control.machine, control.record_id)
                         = (m.model_id, m.problem_id, m.final_id, m.volunteer_id, m.machine, m.record_id)
                       AND control.purpose = 'control' AND control.status = 'timed') / m.median_ms AS gain
             FROM counted_measurements m
             JOIN device_models d ON d.id = m.model_id JOIN device_records r ON r.id = m.record_id JOIN problems p ON p.id = m.problem_id
             JOIN configs c ON c.id = m.config_id JOIN volunteers v ON v.id = m.volunteer_id ",
            $rest
        )
    };
}

const LISTED: i64 = 50;

impl Store {
    pub(crate) async fn result(&self, id: Uuid) -> Result<Option<Credited>> {
        let row: Option<Row> =
            sqlx::query_as(select_results!("WHERE m.id = $1")).bind(id).fetch_optional(&self.0).await?;
        row.map(Credited::try_from).transpose()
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
        let rows: Vec<Row> = sqlx::query_as(sql).bind(id).bind(LISTED).fetch_all(&self.0).await?;
        rows.into_iter().map(Credited::try_from).collect()
    }
}
