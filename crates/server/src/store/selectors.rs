//! The crowd's selectors. Each is fitted when someone asks, and kept until what it was fitted to changes.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Evidence, Precision, Problem, Stack, observation::Finding};
use gemmcrowd_kernels::{
    TableModel, TableSelector,
    selector::{Selector, Surveyed, fit},
};
use sha2::{Digest, Sha256};
use sqlx::{FromRow, types::Json};
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{Model, Result, Span, Store, parsed, standings::RankingBasis};

/// For each way of storing A and B, the volunteers who are heard and the latest timings of each. They bound a fit's memory,
/// and leave room for a large GPU's whole survey, which has up to 23,000.
const VOLUNTEERS_HEARD: i64 = 5;
const TIMINGS_HEARD: i64 = 28_000;
/// Sending more than a whole suite's gives no further precedence.
const PLENTY_OF_SURVEYS: i64 = 12;

/// Whose surveys of one problem a fit reads.
#[derive(FromRow, serde::Serialize)]
struct Surveyor {
    problem_id: i64,
    volunteer_id: Uuid,
    records: Vec<i64>,
    changes: i64,
}

#[derive(FromRow)]
struct StoredSurvey {
    volunteer_id: Uuid,
    run: Uuid,
    problem: Json<Problem>,
    finding: Json<Finding>,
}

/// What a selector is for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub model: i64,
    pub stack: Stack,
    pub precision: Precision,
    /// For `Reproduced` a quorum has timed each of its kernels, and for `Trusted` only trusted volunteers are heard.
    pub evidence: Evidence,
}

impl Store {
    pub(crate) async fn selector(&self, wanted: Wanted) -> Result<Option<Selector>> {
        let surveyors = self.surveyors(wanted).await?;
        if surveyors.is_empty() {
            return Ok(None);
        }
        let records = self.records_of(Some(wanted.model), Span::ALL).await?.rows;
        let Some(device) = records.into_iter().map(|used| used.record).find(|it| it.stack() == wanted.stack) else {
            return Ok(None);
        };
        let quorum = RankingBasis::read(&mut *self.pool.acquire().await?, &[]).await?.quorum;
        let fewest_volunteers = if wanted.evidence == Evidence::Reproduced { quorum } else { 1 };
        let fitted_to =
            Sha256::digest(super::text(&(env!("CARGO_PKG_VERSION"), &device, fewest_volunteers, &surveyors)));
        if let Some(kept) = self.kept_selector(wanted, &fitted_to).await? {
            return Ok(kept);
        }

        // Fits take turns, and whoever waited may find theirs done.
        static TURN: Semaphore = Semaphore::const_new(1);
        let turn = TURN.acquire().await.expect("it is never closed");
        if let Some(kept) = self.kept_selector(wanted, &fitted_to).await? {
            return Ok(kept);
        }
        let surveys = self.surveys_of(&surveyors).await?;
        let fit = move || (fit_to(&device, wanted.precision, &surveys, fewest_volunteers), turn);
        let (selector, _turn) = tokio::task::spawn_blocking(fit).await.expect("a fit does not panic");
        let sql = "INSERT INTO selectors SELECT id, $2, $3, $4, $5, $6::json FROM device_models WHERE id = $1
                   ON CONFLICT (model_id, stack, precision, evidence) DO UPDATE SET fitted_to = $5, selector = excluded.selector";
        let query = sqlx::query(sql).bind(wanted.model).bind(wanted.stack.as_str()).bind(wanted.precision.as_str());
        let query = query.bind(wanted.evidence.as_str()).bind(&fitted_to[..]).bind(selector.as_ref().map(super::text));
        query.execute(&self.pool).await.map(|_| selector)
    }

    async fn kept_selector(&self, wanted: Wanted, fitted_to: &[u8]) -> Result<Option<Option<Selector>>> {
        let sql = "SELECT selector FROM selectors WHERE (model_id, stack, precision, evidence, fitted_to) = ($1, $2, $3, $4, $5)";
        let query = sqlx::query_scalar(sql).bind(wanted.model).bind(wanted.stack.as_str());
        let query = query.bind(wanted.precision.as_str()).bind(wanted.evidence.as_str()).bind(fitted_to);
        let kept: Option<Option<Json<Selector>>> = query.fetch_optional(&self.pool).await?;
        Ok(kept.map(|selector| selector.map(|selector| selector.0)))
    }

    /// The trusted come first, then those who have surveyed the most, then the others by their ids, never by when they came.
    async fn surveyors(&self, wanted: Wanted) -> Result<Vec<Surveyor>> {
        let sql = "SELECT * FROM (
                       SELECT problem_id, volunteer_id, array_agg(record_id ORDER BY record_id) AS records, sum(changes) AS changes,
                              row_number() OVER (PARTITION BY problem_id ORDER BY bool_or(trusted) DESC, least(sum(changes), $6) DESC, volunteer_id) AS line
                       FROM device_records r JOIN surveyors s ON s.record_id = r.id
                       JOIN problems p ON p.id = problem_id JOIN volunteers v ON v.id = volunteer_id
                       WHERE (model_id, stack, problem ->> 'precision') = ($1, $2, $3) AND NOT banned AND (trusted OR NOT $4)
                       GROUP BY 1, 2
                   ) everyone WHERE line <= $5 ORDER BY 1, 2";
        let query = sqlx::query_as(sql).bind(wanted.model).bind(wanted.stack.as_str()).bind(wanted.precision.as_str());
        let query = query.bind(wanted.evidence == Evidence::Trusted).bind(VOLUNTEERS_HEARD);
        query.bind(PLENTY_OF_SURVEYS).fetch_all(&self.pool).await
    }

    async fn surveys_of(&self, surveyors: &[Surveyor]) -> Result<Vec<StoredSurvey>> {
        let sql = "SELECT volunteer_id, run, problem, finding FROM (
                       SELECT id, sum(timings) OVER (ORDER BY measured_at DESC, id) AS so_far FROM counted_observations
                       WHERE record_id = ANY($1) AND kind = 'survey' AND problem_id = $2 AND volunteer_id = $3
                   ) latest JOIN observations USING (id) JOIN problems p ON p.id = problem_id WHERE so_far <= $4";
        let mut surveys = Vec::new();
        for Surveyor { records, problem_id, volunteer_id, .. } in surveyors {
            let query = sqlx::query_as(sql).bind(records).bind(problem_id).bind(volunteer_id).bind(TIMINGS_HEARD);
            surveys.extend(query.fetch_all(&self.pool).await?);
        }
        Ok(surveys)
    }

    /// The next model of the crowd table after the one with this id, and its own id.
    pub(crate) async fn table_model(&self, after: i64, evidence: Evidence) -> Result<Option<(i64, TableModel)>> {
        let sql = "WITH next AS (SELECT min(id) AS root FROM device_models WHERE id > $1 AND is_counted AND merged_into IS NULL)
                   SELECT d.* FROM device_models d, next WHERE root IN (id, merged_into) ORDER BY id <> root, id";
        let merged: Vec<Model> = sqlx::query_as(sql).bind(after).fetch_all(&self.pool).await?;
        let Some(model) = merged.first() else { return Ok(None) };
        let sql = "SELECT DISTINCT name_key FROM device_aliases WHERE model_id = ANY($1) ORDER BY 1";
        let ids: Vec<_> = merged.iter().map(|model| model.id).collect();
        let aliases = sqlx::query_scalar(sql).bind(ids).fetch_all(&self.pool).await?;

        let sql = "SELECT DISTINCT stack, problem ->> 'precision' FROM device_records r
                   JOIN surveyors ON record_id = r.id JOIN problems p ON p.id = problem_id WHERE model_id = $1 ORDER BY 1, 2";
        let mut selectors = Vec::new();
        for (stack, precision) in
            sqlx::query_as::<_, (String, String)>(sql).bind(model.id).fetch_all(&self.pool).await?
        {
            let wanted = Wanted { model: model.id, stack: parsed(&stack)?, precision: parsed(&precision)?, evidence };
            selectors.extend(self.selector(wanted).await?.map(|it| TableSelector::new(wanted.stack, evidence, &it)));
        }
        let keys = merged.iter().map(Model::key).collect();
        let kind = model.kind.parse().ok().map(|kind: DeviceKind| kind.to_string());
        Ok(Some((model.id, TableModel { name: model.title.clone(), kind, keys, aliases, selectors })))
    }
}

fn fit_to(
    device: &DeviceRecord,
    precision: Precision,
    stored: &[StoredSurvey],
    fewest_volunteers: usize,
) -> Option<Selector> {
    let mut surveys = Vec::new();
    for StoredSurvey { volunteer_id, run, problem, finding } in stored {
        if let Finding::Survey(survey) = &finding.0 {
            surveys.push(Surveyed { volunteer: *volunteer_id, survey_run: *run, problem: problem.0, survey });
        }
    }
    fit(device, precision, &surveys, fewest_volunteers)
}
