//! Handing out work, one request at a time for each model.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Method, Problem,
    protocol::{AssignmentRequest, NoWork},
};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Lock, Result, Store, devices, selectors};

#[derive(Debug, FromRow)]
pub(crate) struct RunningCampaign {
    pub id: i64,
    pub name: String,
    pub priority: i32,
    pub surveys: bool,
    #[sqlx(json)]
    pub method: Method,
    problem_ids: Vec<i64>,
}

/// A problem of a running campaign.
#[derive(Debug)]
pub(crate) struct OpenProblem {
    pub campaign: Arc<RunningCampaign>,
    pub position: usize,
    pub problem_id: i64,
    pub problem: Problem,
    pub progress: Progress,
    /// Its place among the problems of its precision where the crowd table is weakest for this model.
    pub weakness: Option<usize>,
}

/// What is known about a campaign's problem for one model and driver.
#[derive(Debug, Default, FromRow)]
pub(crate) struct Progress {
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

impl Progress {
    /// Counting further would make a popular model's assignments slow.
    pub(crate) const PLENTY: i64 = 16;
}

pub(crate) struct Assigned {
    pub open_problem: OpenProblem,
    /// `None` if nobody has measured it.
    pub model: Option<i64>,
    /// Different for everyone, so that they try different Configs. A campaign's own makes the series repeatable.
    pub seed: u32,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Records the problem that `choose` picks.
    pub(crate) async fn assign(
        &self,
        volunteer: Uuid,
        request: &AssignmentRequest,
        choose: impl FnOnce(Vec<OpenProblem>) -> std::result::Result<OpenProblem, NoWork>,
    ) -> Result<std::result::Result<Assigned, NoWork>> {
        let mut transaction = self.begin_unmoderated().await?;
        let known_model = devices::model_of(&mut transaction, &request.device).await?;
        // Asking names no model, so all that nobody has measured share one tally.
        let model = known_model.unwrap_or(0);
        Lock::Assignments { model }.take(&mut transaction).await?;
        let sql = "DELETE FROM assignments WHERE (model_id = $1 AND expires_at < now()) OR (volunteer_id = $2 AND machine = $3)";
        sqlx::query(sql).bind(model).bind(volunteer).bind(request.machine).execute(&mut *transaction).await?;

        let open_problems = self.open_problems(&mut transaction, model, volunteer, request).await?;
        let open_problem = match choose(open_problems) {
            Ok(chosen) => chosen,
            Err(reason) => return Ok(Err(reason)),
        };

        // An assignment that a crash loses is only advice, so its commit need not wait for the disk.
        let sql = "WITH seeded AS (
                       UPDATE campaigns SET seeds_used = seeds_used + 1 WHERE id = $4 AND seed IS NOT NULL RETURNING seed + seeds_used - 1
                   )
                   INSERT INTO assignments VALUES ($1, $2, $3, $4, $5, now() + interval '15 minutes')
                   ON CONFLICT (volunteer_id, machine) DO UPDATE SET expires_at = excluded.expires_at
                   RETURNING expires_at, (TABLE seeded), set_config('synchronous_commit', 'off', true)";
        let query =
            sqlx::query_as(sql).bind(volunteer).bind(request.machine).bind(model).bind(open_problem.campaign.id);
        let (expires_at, seed): (_, Option<i64>) =
            query.bind(open_problem.problem_id).fetch_one(&mut *transaction).await?;
        let seed = seed.map_or_else(|| Uuid::new_v4().as_u128() as u32, |seed| seed as u32);
        transaction.commit().await?;
        Ok(Ok(Assigned { open_problem, model: known_model, seed, expires_at }))
    }

    async fn open_problems(
        &self,
        connection: &mut PgConnection,
        model: i64,
        volunteer: Uuid,
        request: &AssignmentRequest,
    ) -> Result<Vec<OpenProblem>> {
        let sql = "SELECT id, name, priority, surveys, method,
                          ARRAY(SELECT problem_id FROM campaign_problems WHERE campaign_id = c.id ORDER BY position) AS problem_ids
                   FROM campaigns c WHERE NOT paused AND name = coalesce($1, name)";
        let campaigns: Vec<RunningCampaign> =
            sqlx::query_as(sql).bind(&request.campaign).fetch_all(&mut *connection).await?;
        let mut begun = progress(connection, model, volunteer, request).await?;
        let weakest = selectors::weakest(connection, model, request.device.stack()).await?;
        let weakness: HashMap<_, _> = weakest.iter().flat_map(|problems| problems.iter().zip(0..)).collect();
        let mut open_problems = Vec::new();
        for campaign in campaigns.into_iter().map(Arc::new) {
            let problems = self.problems.get(connection, &campaign.problem_ids).await?;
            for (position, (&problem_id, problem)) in campaign.problem_ids.iter().zip(problems).enumerate() {
                let progress = begun.remove(&(campaign.id, problem_id)).unwrap_or_default();
                let (campaign, weakness) = (campaign.clone(), weakness.get(&problem).copied());
                open_problems.push(OpenProblem { campaign, position, problem_id, problem, progress, weakness });
            }
        }
        Ok(open_problems)
    }
}

/// By the ids of campaign and problem, for those that this model has an entry for or is at work on.
async fn progress(
    connection: &mut PgConnection,
    model: i64,
    volunteer: Uuid,
    request: &AssignmentRequest,
) -> Result<HashMap<(i64, i64), Progress>> {
    #[derive(FromRow)]
    struct Row {
        campaign_id: i64,
        problem_id: i64,
        #[sqlx(flatten)]
        progress: Progress,
    }
    // A new driver starts from nothing. Any final serves the default campaign, but another has a method of its own.
    let sql = "WITH RECURSIVE records AS (SELECT ARRAY(SELECT id FROM device_records WHERE model_id = $1 AND driver = $4 AND stack = $6) AS ids),
               own AS MATERIALIZED (
                   SELECT c.id AS campaign_id, problem_id, count(*) AS finals, bool_or(is_answer AND c.name <> 'default') AS is_answered
                   FROM (SELECT * FROM finals WHERE volunteer_id = $2 OFFSET 0) f
                   JOIN campaigns c ON c.id = f.campaign_id OR c.name = 'default', records
                   WHERE machine = $3 AND record_id = ANY(ids) GROUP BY 1, 2
               ),
               -- This steps from one problem to the next, past the thousands who may be at work on each.
               busy (problem_id) AS (
                   SELECT min(problem_id) FROM assignments WHERE model_id = $1 UNION ALL
                   SELECT (SELECT min(problem_id) FROM assignments WHERE model_id = $1 AND problem_id > busy.problem_id)
                   FROM busy WHERE problem_id IS NOT NULL
               ),
               begun AS MATERIALIZED (
                   SELECT problem_id, bool_or(is_doubted) AS wants_second_opinion FROM (
                       SELECT problem_id, (tally ->> 'measured_by')::uuid <> $2 AND (role = 'claim' OR (role = 'entry' AND evidence = 'single')) AS is_doubted
                       FROM standings WHERE model_id = $1 AND stack = $6
                       UNION ALL SELECT problem_id, false FROM busy
                   ) signs GROUP BY 1
               )
               SELECT c.id AS campaign_id, begun.problem_id, wants_second_opinion,
                      coalesce(own.finals, 0) AS own_finals, coalesce(is_answered, false) AS is_answered,
                      (SELECT count(*) FROM (SELECT FROM finals WHERE record_id = ANY(ids) AND problem_id = begun.problem_id AND is_latest
                                               AND campaign_id BETWEEN c.first AND c.last LIMIT $7) known) AS volunteers,
                      (SELECT count(DISTINCT volunteer_id) FROM (SELECT volunteer_id FROM assignments
                       WHERE model_id = $1 AND problem_id = begun.problem_id AND campaign_id = c.id LIMIT $7) working) AS at_work
               FROM records, (SELECT *, CASE name WHEN 'default' THEN 0 ELSE id END AS first,
                                        CASE name WHEN 'default' THEN 9223372036854775807 ELSE id END AS last FROM campaigns) c
               JOIN campaign_problems cp ON cp.campaign_id = c.id JOIN begun ON begun.problem_id = cp.problem_id
               LEFT JOIN own ON (own.campaign_id, own.problem_id) = (c.id, begun.problem_id)
               WHERE NOT c.paused AND c.name = coalesce($5, c.name)";
    let rows: Vec<Row> = sqlx::query_as(sql)
        .bind(model)
        .bind(volunteer)
        .bind(request.machine)
        .bind(&request.device.driver)
        .bind(&request.campaign)
        .bind(request.device.stack().as_str())
        .bind(Progress::PLENTY)
        .fetch_all(connection)
        .await?;
    Ok(rows.into_iter().map(|row| ((row.campaign_id, row.problem_id), row.progress)).collect())
}
