//! What hints are made from.

use gemmcrowd_core::{Config, Problem};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Result, Store};

/// Only the latest measurements of the trusted and the latest volunteers are read. So the cost of advice
/// stays level, and nobody can crowd out the others by volume.
const VOLUNTEERS: i64 = 12;
const MEASUREMENTS_EACH: i64 = 800;

/// A model and a problem that have an entry.
#[derive(FromRow)]
pub(crate) struct Source {
    pub model_id: i64,
    pub problem_id: i64,
    pub problem: Json<Problem>,
    pub slug: String,
    pub vendor: String,
    pub architecture: Option<String>,
    pub compute_units: Option<i32>,
    pub volunteers: i32,
}

impl Store {
    /// This model's entries in the problem's precision, and other models' entries for the very problem.
    pub(crate) async fn hint_sources(&self, model: Option<i64>, kind: &str, problem: &Problem) -> Result<Vec<Source>> {
        let sql = "SELECT s.model_id, s.problem_id, p.problem, d.slug, d.vendor, d.architecture, d.compute_units, s.volunteers
                   FROM standings s JOIN problems p ON p.id = s.problem_id JOIN device_models d ON d.id = s.model_id
                   WHERE s.place = 0 AND ((s.model_id = $1 AND p.problem -> 'precision' = $3 -> 'precision') OR (p.problem = $3 AND d.kind = $2))";
        sqlx::query_as(sql).bind(model).bind(kind).bind(Json(problem)).fetch_all(&self.0).await
    }

    /// Each Config's time over the default's in the same run, which cancels a machine's clocks. A
    /// volunteer has one say for each Config. Failures are left out, so that no report can bar one.
    pub(crate) async fn relative_times(&self, source: &Source) -> Result<Vec<(Config, f64)>> {
        let sql = "WITH heard AS (
                       SELECT v.id FROM volunteers v
                       WHERE v.id IN (SELECT volunteer_id FROM coverage WHERE model_id = $1 AND problem_id = $2)
                       ORDER BY v.trusted DESC,
                                (SELECT position FROM counted_measurements WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = v.id
                                 ORDER BY position DESC LIMIT 1) DESC
                       LIMIT $3
                   ), latest AS (
                       SELECT own.* FROM heard, LATERAL (
                           SELECT volunteer_id, run, config_id, purpose, median_ms FROM counted_measurements
                           WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = heard.id AND NOT drifted AND median_ms IS NOT NULL
                           ORDER BY position DESC LIMIT $4
                       ) own
                   ), controls AS (
                       SELECT volunteer_id, run, percentile_cont(0.5) WITHIN GROUP (ORDER BY median_ms) AS control_ms
                       FROM latest WHERE purpose = 'control' GROUP BY 1, 2
                   ), says AS (
                       SELECT config_id, percentile_cont(0.5) WITHIN GROUP (ORDER BY median_ms / control_ms) AS relative
                       FROM latest JOIN controls USING (volunteer_id, run) GROUP BY config_id, volunteer_id
                   )
                   SELECT c.config, percentile_cont(0.5) WITHIN GROUP (ORDER BY relative)
                   FROM says JOIN configs c ON c.id = config_id GROUP BY c.id";
        let rows: Vec<(Json<Config>, f64)> = sqlx::query_as(sql)
            .bind(source.model_id)
            .bind(source.problem_id)
            .bind(VOLUNTEERS)
            .bind(MEASUREMENTS_EACH)
            .fetch_all(&self.0)
            .await?;
        Ok(rows.into_iter().map(|(config, relative)| (config.0, relative)).collect())
    }

    /// The Configs that a volunteer has had in finals for this model and problem.
    pub(crate) async fn finalists_of(&self, volunteer: Uuid, model: i64, problem: &Problem) -> Result<Vec<Config>> {
        let sql = "SELECT DISTINCT c.config FROM counted_measurements m JOIN configs c ON c.id = m.config_id
                   WHERE m.volunteer_id = $1 AND m.model_id = $2 AND m.final_id IS NOT NULL AND NOT m.drifted
                     AND m.problem_id = (SELECT id FROM problems WHERE problem = $3)";
        let rows: Vec<Json<Config>> =
            sqlx::query_scalar(sql).bind(volunteer).bind(model).bind(Json(problem)).fetch_all(&self.0).await?;
        Ok(rows.into_iter().map(|config| config.0).collect())
    }
}
