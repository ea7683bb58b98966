//! The surveys that selectors are fitted to, and the selectors that were kept.

use gemmcrowd_core::{Evidence, Precision, Problem, Stack, observation::Finding};
use gemmcrowd_kernels::selector::Selector;
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Model, Result, Store, parsed, text};

/// For each way of storing A and B, the volunteers that a fit reads, and the timings of each. They bound a fit's memory,
/// and leave room for a large GPU's whole survey, which has up to 23,000.
const MOST_VOLUNTEERS: i64 = 5;
const MOST_TIMINGS: i64 = 28_000;
/// Sending more than a whole suite's gives no further precedence.
const PLENTY_OF_SURVEYS: i64 = 12;

/// Whose surveys of one problem a fit reads.
#[derive(FromRow, serde::Serialize)]
pub(crate) struct Surveyor {
    problem_id: i64,
    volunteer_id: Uuid,
    records: Vec<i64>,
    changes: i64,
}

#[derive(FromRow)]
pub(crate) struct StoredSurvey {
    pub volunteer_id: Uuid,
    pub run: Uuid,
    #[sqlx(json)]
    pub problem: Problem,
    #[sqlx(json)]
    pub finding: Finding,
}

/// What a selector is for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub model: i64,
    pub stack: Stack,
    pub precision: Precision,
    /// For `Reproduced` a quorum has timed each of its kernels, and for `Trusted` only trusted volunteers count.
    pub evidence: Evidence,
}

impl Store {
    /// `fitted_to` is a hash of the fit's input. `None` records that the surveys were too few.
    pub(crate) async fn keep_selector(
        &self,
        wanted: Wanted,
        fitted_to: &[u8],
        selector: Option<&Selector>,
    ) -> Result<()> {
        let sql = "INSERT INTO selectors SELECT id, $2, $3, $4, $5, $6::json FROM device_models WHERE id = $1
            ON CONFLICT (model_id, stack, precision, evidence) DO UPDATE SET fitted_to = $5, selector = excluded.selector";
        let query = sqlx::query(sql).bind(wanted.model).bind(wanted.stack.as_str()).bind(wanted.precision.as_str());
        query
            .bind(wanted.evidence.as_str())
            .bind(fitted_to)
            .bind(selector.map(text))
            .execute(&self.pool)
            .await
            .map(drop)
    }
    pub(crate) async fn kept_selector(&self, wanted: Wanted, fitted_to: &[u8]) -> Result<Option<Option<Selector>>> {
        let sql = "SELECT selector FROM selectors WHERE (model_id, stack, precision, evidence, fitted_to) = ($1, $2, $3, $4, $5)";
        let query = sqlx::query_scalar(sql).bind(wanted.model).bind(wanted.stack.as_str());
        let query = query.bind(wanted.precision.as_str()).bind(wanted.evidence.as_str()).bind(fitted_to);
        let kept: Option<Option<Json<Selector>>> = query.fetch_optional(&self.pool).await?;
        Ok(kept.map(|selector| selector.map(|selector| selector.0)))
    }

    /// The trusted come first, then those who have surveyed the most, then the others by their ids, never by when they came.
    pub(crate) async fn surveyors(&self, wanted: Wanted) -> Result<Vec<Surveyor>> {
        let sql = "SELECT * FROM (
                       SELECT problem_id, volunteer_id, array_agg(record_id ORDER BY record_id) AS records, sum(changes) AS changes,
                              row_number() OVER (PARTITION BY problem_id ORDER BY bool_or(trusted) DESC, least(sum(changes), $6) DESC, volunteer_id) AS line
                       FROM device_records r JOIN surveyors s ON s.record_id = r.id
                       JOIN problems p ON p.id = problem_id JOIN volunteers v ON v.id = volunteer_id
                       WHERE (model_id, stack, problem ->> 'precision') = ($1, $2, $3) AND NOT banned AND (trusted OR NOT $4)
                       GROUP BY 1, 2
                   ) everyone WHERE line <= $5 ORDER BY 1, 2";
        let query = sqlx::query_as(sql).bind(wanted.model).bind(wanted.stack.as_str()).bind(wanted.precision.as_str());
        let query = query.bind(wanted.evidence == Evidence::Trusted).bind(MOST_VOLUNTEERS);
        query.bind(PLENTY_OF_SURVEYS).fetch_all(&self.pool).await
    }
    pub(crate) async fn surveys_of(&self, surveyors: &[Surveyor]) -> Result<Vec<StoredSurvey>> {
        let sql = "SELECT volunteer_id, run, problem, finding FROM (
                       SELECT id, sum(timings) OVER (ORDER BY measured_at DESC, id) AS so_far FROM counted_observations
                       WHERE record_id = ANY($1) AND kind = 'survey' AND problem_id = $2 AND volunteer_id = $3
                   ) latest JOIN observations USING (id) JOIN problems p ON p.id = problem_id WHERE so_far <= $4";
        let mut surveys = Vec::new();
        for Surveyor { records, problem_id, volunteer_id, .. } in surveyors {
            let query = sqlx::query_as(sql).bind(records).bind(problem_id).bind(volunteer_id).bind(MOST_TIMINGS);
            surveys.extend(query.fetch_all(&self.pool).await?);
        }
        Ok(surveys)
    }

    /// The next public model after this id, followed by the models that were merged into it. It is empty at the end.
    pub(crate) async fn next_merged_models(&self, after: i64) -> Result<Vec<Model>> {
        let sql = "WITH next AS (SELECT min(id) AS root FROM device_models WHERE id > $1 AND is_counted AND merged_into IS NULL)
            SELECT d.* FROM device_models d, next WHERE root IN (id, merged_into) ORDER BY id <> root, id";
        sqlx::query_as(sql).bind(after).fetch_all(&self.pool).await
    }

    pub(crate) async fn aliases(&self, models: &[Model]) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name_key FROM device_aliases WHERE model_id = ANY($1) ORDER BY 1";
        sqlx::query_scalar(sql)
            .bind(models.iter().map(|model| model.id).collect::<Vec<_>>())
            .fetch_all(&self.pool)
            .await
    }

    /// The stacks and precisions in which a model has surveys.
    pub(crate) async fn surveyed(&self, model: i64) -> Result<Vec<(Stack, Precision)>> {
        let sql = "SELECT DISTINCT stack, problem ->> 'precision' FROM device_records r
            JOIN surveyors ON record_id = r.id JOIN problems p ON p.id = problem_id WHERE model_id = $1 ORDER BY 1, 2";
        let rows: Vec<(String, String)> = sqlx::query_as(sql).bind(model).fetch_all(&self.pool).await?;
        rows.iter().map(|(stack, precision)| Ok((parsed(stack)?, parsed(precision)?))).collect()
    }
}
