//! What hints are made from.

use std::sync::Arc;

use gemmcrowd_core::{Clock, Config, ModelKey, Problem, Stack, limits};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Result, Store, parsed};
use crate::rules::search_summary::Improvement;

/// A model, a stack and a problem that have an entry.
#[derive(FromRow)]
pub(crate) struct Source {
    pub model_id: i64,
    pub problem_id: i64,
    #[sqlx(json)]
    pub problem: Problem,
    pub vendor: String,
    pub stack: String,
    /// The model and the stack are the asker's.
    pub is_askers: bool,
}

pub(crate) struct Tried {
    pub config: Arc<Config>,
    pub median_ms: f64,
    /// It was only ever abandoned as slow, so its time is an estimate.
    pub is_abandoned: bool,
}

/// What the latest searches have tried, and how the best rose.
pub(crate) struct Searched {
    pub clock: Clock,
    pub tried: Vec<Tried>,
    pub improvements: Vec<Improvement>,
}

impl Store {
    /// This model's entries in the problem's precision, and under its other stacks for the very problem. Then three of
    /// the twelve most similar models' entries for the very problem, preferring those that several volunteers measured.
    pub(crate) async fn hint_sources(
        &self,
        model: Option<i64>,
        stack: Option<Stack>,
        key: &ModelKey,
        kind: &str,
        problem: &Problem,
    ) -> Result<Vec<Source>> {
        // One number sorts hundreds of models faster than its three parts would: another maker, another chip, and units.
        let sql = "SELECT s.model_id, s.problem_id, p.problem, $4 AS vendor, stack, coalesce(stack = $7, is_shown) AS is_askers
                   FROM standings s, LATERAL (SELECT problem FROM problems WHERE id = s.problem_id OFFSET 0) p
                   WHERE s.place = 0 AND s.model_id = $1 AND p.problem -> 'precision' = $3 -> 'precision'
                     AND (coalesce(stack = $7, is_shown) OR p.problem = $3)
                   UNION ALL (
                       SELECT id, problem_id, $3, vendor, stack, false FROM (
                           SELECT d.*, s.*
                           FROM (SELECT id, vendor, (vendor <> $4)::integer * 200000 + (architecture IS DISTINCT FROM $5)::integer * 100000
                                                    + least(abs(coalesce(compute_units, 0) - $6), 99999)::integer AS distance
                                 FROM device_models WHERE kind = $2 AND id IS DISTINCT FROM $1 ORDER BY distance, id OFFSET 0) d,
                           LATERAL (SELECT problem_id, stack, evidence FROM standings
                                    WHERE model_id = d.id AND problem_id = (SELECT id FROM problems WHERE problem = $3) AND place = 0
                                    ORDER BY stack IS DISTINCT FROM $7, NOT is_shown LIMIT 1) s
                           LIMIT 12
                       ) nearest ORDER BY distance / 100000, stack IS DISTINCT FROM $7, evidence = 'single', distance, id LIMIT 3
                   )";
        let query =
            sqlx::query_as(sql).bind(model).bind(kind).bind(Json(problem)).bind(&key.vendor).bind(&key.architecture);
        query.bind(i64::from(key.compute_units.unwrap_or(0))).bind(stack.map(Stack::as_str)).fetch_all(&self.pool).await
    }

    /// For each source, its fastest Configs with their times over the default's.
    pub(crate) async fn relative_times(&self, sources: &[Source]) -> Result<Vec<Vec<(Arc<Config>, f64)>>> {
        let sql = "SELECT coalesce(config_ids[:$4], '{}'), coalesce(relative_times[:$4], '{}')
                   FROM unnest($1::bigint[], $2::bigint[], $3::text[]) WITH ORDINALITY AS wanted (model, problem, stack, line)
                   LEFT JOIN LATERAL (SELECT * FROM search_summaries WHERE model_id = model AND problem_id = problem AND stack = wanted.stack
                                      LIMIT 1) s ON true
                   ORDER BY line";
        let (models, problems, stacks): (Vec<_>, Vec<_>, Vec<_>) =
            sources.iter().map(|source| (source.model_id, source.problem_id, source.stack.as_str())).collect();
        let mut connection = self.pool.acquire().await?;
        let query = sqlx::query_as(sql).bind(models).bind(problems).bind(stacks).bind(limits::HINTS as i32);
        let summaries: Vec<(Vec<i64>, Vec<f64>)> = query.fetch_all(&mut *connection).await?;
        let ids: Vec<_> = summaries.iter().flat_map(|(ids, _)| ids).copied().collect();
        let mut configs = self.configs.get(&mut connection, &ids).await?.into_iter();
        Ok(summaries.into_iter().map(|(ids, times)| configs.by_ref().take(ids.len()).zip(times).collect()).collect())
    }

    pub(crate) async fn searched(&self, model: i64, stack: Stack, problem: &Problem) -> Result<Option<Searched>> {
        let sql =
            "SELECT clock, timed_ids || abandoned_ids, times_ms || estimates_ms, cardinality(timed_ids), improvements
                   FROM search_summaries
                   WHERE model_id = $1 AND problem_id = (SELECT id FROM problems WHERE problem = $2) AND stack = $3";
        let mut connection = self.pool.acquire().await?;
        let query = sqlx::query_as(sql).bind(model).bind(Json(problem)).bind(stack.as_str());
        let row: Option<(String, Vec<i64>, Vec<f64>, i32, _)> = query.fetch_optional(&mut *connection).await?;
        let Some((clock, ids, times_ms, timed, Json(improvements))) = row else { return Ok(None) };
        let configs = self.configs.get(&mut connection, &ids).await?;
        let tried = |(index, (config, median_ms))| Tried { config, median_ms, is_abandoned: index >= timed };
        let tried = (0..).zip(configs.into_iter().zip(times_ms)).map(tried).collect();
        Ok(Some(Searched { clock: parsed(&clock)?, tried, improvements }))
    }

    /// The Configs that a volunteer has a vote for.
    pub(crate) async fn voted_for(
        &self,
        volunteer: Uuid,
        model: i64,
        stack: Stack,
        problem: &Problem,
    ) -> Result<Vec<Arc<Config>>> {
        let sql = "SELECT config_id FROM votes
                   WHERE model_id = $1 AND problem_id = (SELECT id FROM problems WHERE problem = $2) AND stack = $3 AND volunteer_id = $4";
        let mut connection = self.pool.acquire().await?;
        let query = sqlx::query_scalar(sql).bind(model).bind(Json(problem)).bind(stack.as_str()).bind(volunteer);
        let ids: Vec<i64> = query.fetch_all(&mut *connection).await?;
        self.configs.get(&mut connection, &ids).await
    }
}
