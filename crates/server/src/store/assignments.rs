//! Handing out work, one request at a time for each model.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Method, Problem, protocol::AssignmentRequest};
use sqlx::{FromRow, types::Json};
use uuid::Uuid;

use super::{Lock, Result, Store, devices};

/// A problem of a running campaign, with what is known about it for one model and driver.
#[derive(Debug, Clone, FromRow)]
pub(crate) struct OpenProblem {
    pub campaign_id: i64,
    pub campaign: String,
    pub priority: i32,
    pub surveys: bool,
    pub position: i32,
    pub problem_id: i64,
    pub problem: Json<Problem>,
    /// Finals that the asking machine has held.
    pub own_finals: i64,
    /// One of those was what the campaign asks for.
    pub is_answered: bool,
    /// Volunteers who have held a final, and those who are at work on one, each up to [`Self::PLENTY`].
    pub volunteers: i64,
    pub at_work: i64,
    /// An entry on one volunteer's word, or a claim, waits for the asker to time it.
    pub wants_second_opinion: bool,
}

impl OpenProblem {
    /// Counting further would make a popular model's assignments slow.
    pub(crate) const PLENTY: i64 = 16;
}

pub(crate) struct Assigned {
    pub open_problem: OpenProblem,
    pub method: Method,
    /// `None` if nobody has measured it.
    pub model: Option<i64>,
    /// Different for everyone, so that they try different Configs. A campaign's own makes the series repeatable.
    pub seed: u32,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Records the problem that `choose` picks, given each with its campaign's method.
    pub(crate) async fn assign(
        &self,
        volunteer: Uuid,
        request: &AssignmentRequest,
        choose: impl FnOnce(Vec<(OpenProblem, &Method)>) -> Option<OpenProblem>,
    ) -> Result<Option<Assigned>> {
        let mut transaction = self.begin_unmoderated().await?;
        let known_model = devices::model_of(&mut transaction, &request.device).await?;
        // Asking names no model, so all that nobody has measured share one tally.
        let model = known_model.unwrap_or(0);
        Lock::Assignments { model }.take(&mut transaction).await?;
        let sql = "DELETE FROM assignments WHERE (model_id = $1 AND expires_at < now()) OR (volunteer_id = $2 AND machine = $3)";
        sqlx::query(sql).bind(model).bind(volunteer).bind(request.machine).execute(&mut *transaction).await?;

        let methods: Vec<(i64, Json<Method>)> =
            sqlx::query_as("SELECT id, method FROM campaigns WHERE NOT paused").fetch_all(&mut *transaction).await?;
        // A new driver starts from nothing. Any final serves the default campaign, but another has a method of its own.
        let sql = "WITH records AS (SELECT ARRAY(SELECT id FROM device_records WHERE model_id = $1 AND driver = $4 AND stack = $6) AS ids),
                   own AS MATERIALIZED (
                       SELECT c.id AS campaign_id, problem_id, count(*) AS finals, bool_or(is_answer AND c.name <> 'default') AS is_answered
                       FROM (SELECT * FROM finals WHERE volunteer_id = $2 OFFSET 0) f
                       JOIN campaigns c ON c.id = f.campaign_id OR c.name = 'default', records
                       WHERE machine = $3 AND record_id = ANY(ids) GROUP BY 1, 2
                   )
                   SELECT c.id AS campaign_id, c.name AS campaign, c.priority, c.surveys, cp.position, cp.problem_id, p.problem,
                          coalesce(own.finals, 0) AS own_finals, coalesce(is_answered, false) AS is_answered,
                          (SELECT count(*) FROM (SELECT FROM finals WHERE record_id = ANY(ids) AND problem_id = p.id AND is_latest
                                                   AND campaign_id BETWEEN c.first AND c.last LIMIT $7) known) AS volunteers,
                          (SELECT count(DISTINCT volunteer_id) FROM (SELECT volunteer_id FROM assignments
                           WHERE model_id = $1 AND problem_id = p.id AND campaign_id = c.id LIMIT $7) busy) AS at_work,
                          cp.problem_id IN (SELECT problem_id FROM standings WHERE model_id = $1 AND stack = $6 AND found_by <> $2
                                            AND (role = 'claim' OR (role = 'entry' AND evidence = 'single'))) AS wants_second_opinion
                   FROM records, (SELECT *, CASE name WHEN 'default' THEN 0 ELSE id END AS first,
                                            CASE name WHEN 'default' THEN 9223372036854775807 ELSE id END AS last FROM campaigns) c
                   JOIN campaign_problems cp ON cp.campaign_id = c.id JOIN problems p ON p.id = cp.problem_id
                   LEFT JOIN own ON (own.campaign_id, own.problem_id) = (c.id, p.id)
                   WHERE NOT c.paused AND c.name = coalesce($5, c.name)";
        let open_problems: Vec<OpenProblem> = sqlx::query_as(sql)
            .bind(model)
            .bind(volunteer)
            .bind(request.machine)
            .bind(&request.device.driver)
            .bind(&request.campaign)
            .bind(request.device.stack().as_str())
            .bind(OpenProblem::PLENTY)
            .fetch_all(&mut *transaction)
            .await?;
        let method_of = |open_problem: &OpenProblem| {
            methods.iter().find(|(id, _)| *id == open_problem.campaign_id).map(|(_, method)| &method.0)
        };
        let chosen = choose(
            open_problems
                .into_iter()
                .filter_map(|open_problem| method_of(&open_problem).map(|method| (open_problem, method)))
                .collect(),
        );
        let Some((method, open_problem)) =
            chosen.and_then(|open_problem| Some((method_of(&open_problem)?.clone(), open_problem)))
        else {
            return Ok(None);
        };

        // An assignment that a crash loses is only advice, so its commit need not wait for the disk.
        let sql = "WITH seeded AS (
                       UPDATE campaigns SET seeds_used = seeds_used + 1 WHERE id = $4 AND seed IS NOT NULL RETURNING seed + seeds_used - 1
                   )
                   INSERT INTO assignments VALUES ($1, $2, $3, $4, $5, now() + interval '15 minutes')
                   ON CONFLICT (volunteer_id, machine) DO UPDATE SET expires_at = excluded.expires_at
                   RETURNING expires_at, (TABLE seeded), set_config('synchronous_commit', 'off', true)";
        let query =
            sqlx::query_as(sql).bind(volunteer).bind(request.machine).bind(model).bind(open_problem.campaign_id);
        let (expires_at, seed): (_, Option<i64>) =
            query.bind(open_problem.problem_id).fetch_one(&mut *transaction).await?;
        let seed = seed.map_or_else(|| Uuid::new_v4().as_u128() as u32, |seed| seed as u32);
        transaction.commit().await?;
        Ok(Some(Assigned { open_problem, method, model: known_model, seed, expires_at }))
    }
}
