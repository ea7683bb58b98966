//! Reading single measurements.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, DeviceRecord, Outcome, Problem, ProblemFields, Purpose, Stack,
    protocol::{DeviceLink, PublishedResult},
    statistics::{Interval, Timing},
};
use sqlx::{FromRow, Postgres, QueryBuilder, types::Json};
use uuid::Uuid;

use super::{DeviceFilter, List, Result, Span, Store, entries::restrict_problems, parsed};

#[derive(FromRow)]
struct Row {
    id: Uuid,
    title: String,
    slug: String,
    model_id: i64,
    driver: String,
    stack: String,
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
    pub model_id: i64,
    pub stack: Stack,
    pub volunteer_name: Option<String>,
}

impl TryFrom<Row> for Credited {
    type Error = sqlx::Error;

    fn try_from(row: Row) -> Result<Self> {
        let timing = row.outcome.timed().map(|timed| Timing::new(&row.problem, Interval::of(&timed.samples_ms)));
        let stack = parsed(&row.stack)?;
        let result = PublishedResult {
            stack: row.stack,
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
        Ok(Self { result, position: row.position, model_id: row.model_id, stack, volunteer_name: row.name })
    }
}

/// Goes on from a query for `chosen`, which are measurements in the order wanted.
const PUBLISHED: &str = ")
    SELECT m.id, d.title, d.slug, m.model_id, r.driver, r.stack, p.problem, c.config, m.purpose, m.measured_at, m.position,
           m.final_id, m.on_battery, m.drifted, m.outcome, m.volunteer_id, (SELECT name FROM shown_volunteers WHERE id = m.volunteer_id),
           -- OFFSET 0 keeps the plan to the rows of one final, however stale the statistics are.
           (SELECT min(median_ms) FROM (SELECT * FROM counted_measurements
                                        WHERE (model_id, problem_id, final_id) = (m.model_id, m.problem_id, m.final_id) OFFSET 0) control
            WHERE (volunteer_id, machine, record_id) = (m.volunteer_id, m.machine, m.record_id) AND purpose = 'control' AND status = 'timed'
           ) / CASE m.status WHEN 'timed' THEN m.median_ms END AS gain
    FROM (SELECT *, row_number() OVER () AS line FROM chosen) m
    JOIN device_models d ON d.id = m.model_id JOIN device_records r ON r.id = m.record_id JOIN problems p ON p.id = m.problem_id
    JOIN configs c ON c.id = m.config_id ORDER BY line";

#[derive(Debug, Clone)]
pub(crate) struct ResultFilter {
    pub device: DeviceFilter,
    pub problem: ProblemFields,
    pub family: Option<String>,
    /// Only this Config's finals and its wrong results outside them, the failures first.
    pub finals_of: Option<Config>,
    pub stack: Option<Stack>,
    pub driver: Option<String>,
    pub contributor: Option<Uuid>,
    pub campaign: Option<String>,
    pub purpose: Option<Purpose>,
    /// As `Outcome::label` has it, or `failed` for any failure.
    pub status: Option<&'static str>,
    /// The position of the measurement before the first.
    pub before: Option<i64>,
}

impl ResultFilter {
    pub(crate) const ANY: Self = Self {
        device: DeviceFilter::ANY,
        problem: ProblemFields::ANY,
        family: None,
        finals_of: None,
        stack: None,
        driver: None,
        contributor: None,
        campaign: None,
        purpose: None,
        status: None,
        before: None,
    };

    pub(crate) fn finals_of(config: &Config, model: i64, stack: Stack, problem: &Problem) -> Self {
        Self {
            device: DeviceFilter { model: Some(model), ..DeviceFilter::ANY },
            problem: ProblemFields::of(problem),
            finals_of: Some(config.clone()),
            stack: Some(stack),
            ..Self::ANY
        }
    }

    fn push_rows(&self, sql: &mut QueryBuilder<Postgres>) {
        sql.push(" FROM counted_measurements m LEFT JOIN device_models d ON d.id = m.model_id WHERE true");
        self.device.restrict(sql, "m.model_id");
        restrict_problems(sql, "m.problem_id", &self.problem);
        let mut require = |condition: &str, value: Option<&str>| {
            if let Some((value, (before, after))) = value.zip(condition.split_once('?')) {
                sql.push(" AND ").push(before).push_bind(value).push(after);
            }
        };
        require("m.config_id IN (SELECT id FROM configs WHERE config ->> 'family' = ?)", self.family.as_deref());
        require("m.record_id IN (SELECT id FROM device_records WHERE stack = ?)", self.stack.map(Stack::as_str));
        require("m.record_id IN (SELECT id FROM device_records WHERE driver = ?)", self.driver.as_deref());
        require("m.campaign_id IN (SELECT id FROM campaigns WHERE lower(name) = lower(?))", self.campaign.as_deref());
        require("m.purpose = ?", self.purpose.map(Purpose::as_str));
        require("m.status = ?", self.status.filter(|status| *status != "failed"));
        if self.status == Some("failed") {
            sql.push(" AND m.median_ms IS NULL");
        }
        if let Some(config) = &self.finals_of {
            sql.push(" AND (m.final_id IS NOT NULL OR m.status = 'wrong_result') AND m.config_id = (SELECT id FROM configs WHERE config = ");
            sql.push_bind(Json(config)).push(")");
        }
        if let Some(volunteer) = self.contributor {
            sql.push(" AND m.volunteer_id = ").push_bind(volunteer);
        }
        if let Some(position) = self.before {
            sql.push(" AND m.position < ").push_bind(position);
        }
    }
}

impl Store {
    /// The latest to arrive first.
    pub(crate) async fn results(&self, filter: &ResultFilter, span: Span) -> Result<List<Credited>> {
        let mut sql = QueryBuilder::new("WITH chosen AS MATERIALIZED (SELECT m.*");
        filter.push_rows(&mut sql);
        let first = if filter.finals_of.is_some() { "m.median_ms IS NOT NULL, " } else { "" };
        sql.push(format!(" ORDER BY {first}m.position DESC")).push(span.as_sql());
        span.counted_ahead(&self.pool, self.credited(sql).await?, |sql| filter.push_rows(sql)).await
    }

    pub(crate) async fn result(&self, id: Uuid) -> Result<Option<Credited>> {
        let mut sql = QueryBuilder::new("WITH chosen AS MATERIALIZED (SELECT * FROM counted_measurements WHERE id = ");
        sql.push_bind(id);
        Ok(self.credited(sql).await?.pop())
    }

    /// Whether the site holds a measurement, even one that does not count.
    pub(crate) async fn holds_result(&self, id: Uuid) -> Result<bool> {
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM measurements WHERE id = $1)")
            .bind(id)
            .fetch_one(&self.pool)
            .await
    }

    /// What the driver of a result reported.
    pub(crate) async fn record_of(&self, id: Uuid) -> Result<DeviceRecord> {
        let sql = "SELECT record FROM device_records r JOIN measurements m ON m.record_id = r.id WHERE m.id = $1";
        sqlx::query_scalar(sql).bind(id).fetch_one(&self.pool).await.map(|record: Json<DeviceRecord>| record.0)
    }

    /// The fastest of each of a volunteer's finals that rank, the latest to arrive first.
    pub(crate) async fn winners_of(&self, volunteer: Uuid, span: Span) -> Result<Vec<Credited>> {
        let mut sql = QueryBuilder::new(
            "WITH chosen AS MATERIALIZED (SELECT m.* FROM (SELECT winner_id FROM finals WHERE volunteer_id = ",
        );
        sql.push_bind(volunteer).push(" ORDER BY position DESC").push(span.as_sql());
        sql.push(") latest, LATERAL (SELECT * FROM measurements WHERE id = winner_id LIMIT 1) m");
        self.credited(sql).await
    }

    async fn credited(&self, mut chosen: QueryBuilder<Postgres>) -> Result<Vec<Credited>> {
        // Only a plan that is made for the filters' values finds the right index.
        let rows: Vec<Row> = chosen.push(PUBLISHED).build_query_as().persistent(false).fetch_all(&self.pool).await?;
        rows.into_iter().map(Credited::try_from).collect()
    }
}
