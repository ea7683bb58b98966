//! Storing observations, and choosing other devices' winners to be observed.

use std::{collections::BTreeSet, sync::Arc};

use gemmcrowd_core::{
    Config, Problem, Stack,
    observation::{Finding, Observation},
};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Result, Store, text};

/// All devices try the winners of the same few, so that the matrix of transfers fills.
const TRANSFERRED_ENTRIES: i64 = 32;
/// With so many, the middle one outvotes a liar.
const VOLUNTEERS_FOR_A_TRANSFER: i64 = 3;

/// An observation with the ids of what it names.
pub(super) struct Interned<'a> {
    observation: &'a Observation,
    problem_id: i64,
    config_id: Option<i64>,
}

/// Whose they are.
pub(super) struct Observer {
    pub volunteer: Uuid,
    pub machine: Uuid,
    pub record_id: i64,
}

/// What an observation is filed under, which leaves out the fields that do not count for its kind.
fn subject(Observation { problem, finding, .. }: &Observation) -> Problem {
    match finding {
        Finding::Survey(_) => problem.with_size(Problem::COMMON.size()),
        Finding::Peak(_) => Problem { precision: problem.precision, ..Problem::COMMON },
        Finding::Transfer(_) | Finding::Library(_) | Finding::Energy(_) => *problem,
    }
}

/// Returns the ids that are new.
pub(super) async fn insert(connection: &mut PgConnection, by: Observer, rows: &[Interned<'_>]) -> Result<Vec<Uuid>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    fn column<T>(rows: &[Interned], value: impl Fn(&Observation) -> T) -> Vec<T> {
        rows.iter().map(|row| value(row.observation)).collect()
    }
    let sql = "WITH stored AS (
                   INSERT INTO observations (volunteer_id, machine, record_id, id, kind, run, measured_at, timings, problem_id, config_id, finding)
                   SELECT $1, $2, $3, id, kind, run, measured_at, timings, problem_id, config_id, finding::json
                   FROM unnest($4, $5, $6, $7, $8, $9, $10, $11) AS n (id, kind, run, measured_at, timings, problem_id, config_id, finding)
                   ORDER BY id ON CONFLICT (id) DO NOTHING RETURNING id, problem_id
               ), noted AS (
                   INSERT INTO surveyors SELECT DISTINCT $3, problem_id, $1 FROM stored WHERE id = ANY($12) ORDER BY problem_id
                   ON CONFLICT (record_id, problem_id, volunteer_id) DO UPDATE SET changes = surveyors.changes + 1
               )
               SELECT id FROM stored";
    sqlx::query_scalar(sql)
        .bind(by.volunteer)
        .bind(by.machine)
        .bind(by.record_id)
        .bind(column(rows, |it| it.id))
        .bind(column(rows, |it| it.finding.kind().as_str()))
        .bind(column(rows, |it| it.run))
        .bind(column(rows, |it| it.measured_at))
        .bind(column(rows, |it| if let Finding::Survey(survey) = &it.finding { survey.shapes.len() as i32 } else { 1 }))
        .bind(rows.iter().map(|row| row.problem_id).collect::<Vec<_>>())
        .bind(rows.iter().map(|row| row.config_id).collect::<Vec<_>>())
        .bind(column(rows, |it| text(&it.finding)))
        .bind(column(rows, |it| matches!(&it.finding, Finding::Survey(survey) if survey.is_cold).then_some(it.id)))
        .fetch_all(connection)
        .await
}

/// Returns those of the ids that are observations'.
pub(super) async fn set_withdrawn(connection: &mut PgConnection, ids: &[Uuid], withdrawn: bool) -> Result<Vec<Uuid>> {
    let sql = "WITH changed AS (UPDATE observations SET withdrawn = $2 WHERE id = ANY($1) RETURNING *),
                    noted AS (UPDATE surveyors SET changes = changes + 1 WHERE volunteer_id IN (SELECT volunteer_id FROM changed))
               SELECT id FROM changed";
    sqlx::query_scalar(sql).bind(ids).bind(withdrawn).fetch_all(connection).await
}

impl Store {
    pub(super) async fn intern_observations<'a>(
        &self,
        connection: &mut PgConnection,
        observations: &[&'a Observation],
    ) -> Result<Vec<Interned<'a>>> {
        let problems = Self::problem_ids(connection, observations.iter().map(|it| subject(it)).collect()).await?;
        let kernels: Vec<_> = observations.iter().filter_map(|it| it.finding.kernel()).collect();
        let mut config_ids = self.config_ids(connection, &kernels).await?.into_iter();
        let interned = |&observation: &&'a Observation| Interned {
            observation,
            problem_id: problems[&subject(observation)],
            config_id: observation.finding.kernel().and_then(|_| config_ids.next()),
        };
        Ok(observations.iter().map(interned).collect())
    }

    /// Entries for the problem, but none that this volunteer, or enough others, have tried on this model and stack.
    pub(crate) async fn untried_winners(
        &self,
        volunteer: Uuid,
        model: Option<i64>,
        stack: Stack,
        problem: &Problem,
    ) -> Result<Vec<Arc<Config>>> {
        let sql = "SELECT config_id FROM (
                       SELECT problem_id, config_id FROM standings
                       WHERE problem_id = (SELECT id FROM problems WHERE problem = $3) AND place = 0 ORDER BY result_id LIMIT $4
                   ) s WHERE NOT EXISTS (
                       SELECT FROM counted_observations o WHERE kind = 'transfer' AND (o.problem_id, o.config_id) = (s.problem_id, s.config_id)
                          AND record_id = ANY(ARRAY(SELECT id FROM device_records WHERE model_id = $1 AND stack = $2))
                       HAVING bool_or(volunteer_id = $5) OR count(DISTINCT volunteer_id) >= $6)";
        let mut connection = self.pool.acquire().await?;
        let query = sqlx::query_scalar(sql).bind(model).bind(stack.as_str()).bind(Json(problem));
        let query = query.bind(TRANSFERRED_ENTRIES).bind(volunteer).bind(VOLUNTEERS_FOR_A_TRANSFER);
        let ids = BTreeSet::<i64>::from_iter(query.fetch_all(&mut *connection).await?);
        self.configs.get(&mut connection, &Vec::from_iter(ids)).await
    }
}
