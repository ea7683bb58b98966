//! What hints are made from.

use std::sync::Arc;

use gemmcrowd_core::{Config, ModelKey, Problem, limits};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Result, Store};
use crate::rules::search_summary::Improvement;

/// A model and a problem that have an entry.
#[derive(FromRow)]
pub(crate) struct Source {
    pub model_id: i64,
    pub problem_id: i64,
    pub problem: Json<Problem>,
    pub vendor: String,
}

pub(crate) struct Tried {
    pub config: Arc<Config>,
    pub median_ms: f64,
}

impl Store {
    /// This model's entries in the problem's precision, then three of the twelve most similar models' entries for the very
    /// problem, preferring those that several volunteers measured.
    pub(crate) async fn hint_sources(
        &self,
        model: Option<i64>,
        key: &ModelKey,
        kind: &str,
        problem: &Problem,
    ) -> Result<Vec<Source>> {
        let sql = "SELECT s.model_id, s.problem_id, p.problem, $4 AS vendor FROM standings s JOIN problems p ON p.id = s.problem_id
                   WHERE s.place = 0 AND s.model_id = $1 AND p.problem -> 'precision' = $3 -> 'precision'
                   UNION ALL (
                       SELECT id, problem_id, $3, vendor FROM (
                           SELECT d.*, s.problem_id, s.volunteers
                           FROM (SELECT id, vendor, vendor <> $4 AS is_foreign, architecture IS DISTINCT FROM $5 AS is_other_chip,
                                        abs(coalesce(compute_units, 0) - $6) AS units_apart
                                 FROM device_models WHERE kind = $2 AND id IS DISTINCT FROM $1 ORDER BY 3, 4, 5, 1 OFFSET 0) d,
                           LATERAL (SELECT problem_id, volunteers FROM standings
                                    WHERE model_id = d.id AND problem_id = (SELECT id FROM problems WHERE problem = $3)
                                      AND place = 0 LIMIT 1) s
                           LIMIT 12
                       ) nearest ORDER BY is_foreign, is_other_chip, volunteers < 2, units_apart, id LIMIT 3
                   )";
        let query =
            sqlx::query_as(sql).bind(model).bind(kind).bind(Json(problem)).bind(&key.vendor).bind(&key.architecture);
        query.bind(i64::from(key.compute_units.unwrap_or(0))).fetch_all(&self.pool).await
    }

    /// For each source, its fastest Configs with their times over the default's.
    pub(crate) async fn relative_times(&self, sources: &[Source]) -> Result<Vec<Vec<(Arc<Config>, f64)>>> {
        let sql = "SELECT coalesce(config_ids[:$3], '{}'), coalesce(relative_times[:$3], '{}')
                   FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS wanted (model, problem, line)
                   LEFT JOIN LATERAL (SELECT * FROM surveys WHERE model_id = model AND problem_id = problem LIMIT 1) s ON true
                   ORDER BY line";
        let (models, problems): (Vec<_>, Vec<_>) =
            sources.iter().map(|source| (source.model_id, source.problem_id)).unzip();
        let mut connection = self.pool.acquire().await?;
        let surveys: Vec<(Vec<i64>, Vec<f64>)> = sqlx::query_as(sql)
            .bind(models)
            .bind(problems)
            .bind(limits::HINTS as i32)
            .fetch_all(&mut *connection)
            .await?;
        let ids: Vec<_> = surveys.iter().flat_map(|(ids, _)| ids).copied().collect();
        let mut configs = self.configs.get(&mut connection, &ids).await?.into_iter();
        Ok(surveys.into_iter().map(|(ids, times)| configs.by_ref().take(ids.len()).zip(times).collect()).collect())
    }

    /// What the searches have tried, and how the best rose.
    pub(crate) async fn search_summary(&self, model: i64, problem: &Problem) -> Result<(Vec<Tried>, Vec<Improvement>)> {
        let sql = "SELECT config_ids, times_ms, records FROM surveys
                   WHERE model_id = $1 AND problem_id = (SELECT id FROM problems WHERE problem = $2)";
        let mut connection = self.pool.acquire().await?;
        let row = sqlx::query_as(sql).bind(model).bind(Json(problem)).fetch_optional(&mut *connection).await?;
        let (ids, times_ms, Json(records)): (Vec<i64>, Vec<f64>, _) = row.unwrap_or_default();
        let configs = self.configs.get(&mut connection, &ids).await?;
        Ok((
            configs.into_iter().zip(times_ms).map(|(config, median_ms)| Tried { config, median_ms }).collect(),
            records,
        ))
    }

    /// The Configs that a volunteer has had in finals for this model and problem.
    pub(crate) async fn finalists_of(&self, volunteer: Uuid, model: i64, problem: &Problem) -> Result<Vec<Config>> {
        let sql = "SELECT DISTINCT c.config FROM counted_measurements m JOIN configs c ON c.id = m.config_id
                   WHERE m.volunteer_id = $1 AND m.model_id = $2 AND m.final_id IS NOT NULL AND NOT m.drifted
                     AND m.problem_id = (SELECT id FROM problems WHERE problem = $3)";
        let rows: Vec<Json<Config>> =
            sqlx::query_scalar(sql).bind(volunteer).bind(model).bind(Json(problem)).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|config| config.0).collect())
    }
}
