//! Ranking one model and problem from its stored votes, and storing what pages and hints read.

use std::collections::{BTreeMap, HashMap};

use gemmcrowd_core::{
    Clock, Evidence, Problem, Stack,
    ranking::{Listed, Role, Standing, Tally, rank},
};
use serde::Serialize;
use sqlx::PgConnection;
use uuid::Uuid;

use super::{
    Pair, Result, Store,
    histories::add_histories,
    interning::ConfigIds,
    text,
    votes::{SAMPLE, StackVotes},
};
use crate::rules::{
    search_summary::{Improvement, SearchSummary, Trial, improvements},
    stacks::{StackRanking, better_first, shown_first},
};

/// A summary reads only the latest measurements of the trusted and the latest volunteers. So its cost stays level, and
/// nobody can crowd out the others by volume.
const SUMMARISED_VOLUNTEERS: i64 = 12;
const MEASUREMENTS_EACH: i64 = 800;

/// A row of the table `standings`.
#[derive(Serialize)]
struct StandingRow<'a> {
    model_id: i64,
    problem_id: i64,
    stack: Stack,
    place: usize,
    role: Role,
    is_shown: bool,
    leads_family: bool,
    leads_family_of_model: bool,
    is_sampled: bool,
    tie_count: usize,
    family: &'a str,
    config_id: i64,
    tally: &'a Tally,
    evidence: Evidence,
    gflops: f64,
    result_id: Uuid,
    found_by: Uuid,
    faster_stack: Option<Stack>,
    faster_gflops: Option<f64>,
}

/// A row of the table `search_summaries`.
#[derive(Serialize)]
struct SummaryRow {
    model_id: i64,
    problem_id: i64,
    stack: Stack,
    config_ids: Vec<i64>,
    relative_times: Vec<f64>,
    clock: Clock,
    timed_ids: Vec<i64>,
    times_ms: Vec<f64>,
    abandoned_ids: Vec<i64>,
    estimates_ms: Vec<f64>,
    improvements: Vec<Improvement>,
}

/// What ranking needs besides the votes.
pub(super) struct RankingBasis {
    pub quorum: usize,
    problems: HashMap<i64, Problem>,
}

impl RankingBasis {
    /// The stack that the model's row shows comes first.
    pub(super) fn rank(&self, stacks: Vec<StackVotes>) -> Vec<StackRanking> {
        let ranked = |StackVotes { stack, votes, is_sampled }| StackRanking {
            stack,
            ranking: rank(&votes, self.quorum),
            is_sampled,
        };
        shown_first(stacks.into_iter().map(ranked).collect())
    }
}

async fn quorum(connection: &mut PgConnection) -> Result<usize> {
    sqlx::query_scalar("SELECT quorum FROM settings").fetch_one(connection).await.map(|quorum: i32| quorum as usize)
}

impl Store {
    pub(crate) async fn quorum(&self) -> Result<usize> {
        quorum(&mut *self.pool.acquire().await?).await
    }

    pub(super) async fn ranking_basis(&self, connection: &mut PgConnection, problems: &[i64]) -> Result<RankingBasis> {
        let values = self.problems.get(connection, problems).await?;
        Ok(RankingBasis { quorum: quorum(connection).await?, problems: problems.iter().copied().zip(values).collect() })
    }

    /// The one function that writes standings and search summaries. Returns the change in the number of entries.
    pub(super) async fn store_standings(
        &self,
        connection: &mut PgConnection,
        pair: Pair,
        basis: &RankingBasis,
    ) -> Result<i64> {
        let (votes, ids) = self.votes(connection, pair, SAMPLE, None).await?;
        let mut rankings = basis.rank(votes);
        add_histories(connection, pair, &mut rankings, &ids).await?;
        let mut summaries = Vec::new();
        for of_stack in &rankings {
            summaries.push(summary_row(pair, of_stack, &trials(connection, pair, of_stack.stack).await?));
        }
        let standings = standing_rows(pair, &basis.problems[&pair.1], &rankings, &ids);
        let sql = "WITH old_summaries AS (DELETE FROM search_summaries WHERE model_id = $1 AND problem_id = $2),
                        old_standings AS (DELETE FROM standings WHERE model_id = $1 AND problem_id = $2 RETURNING place),
                        new_summaries AS (INSERT INTO search_summaries SELECT * FROM json_populate_recordset(NULL::search_summaries, $3::json)),
                        new_standings AS (INSERT INTO standings SELECT * FROM json_populate_recordset(NULL::standings, $4::json))
                   SELECT EXISTS (SELECT FROM old_standings)";
        let query = sqlx::query_scalar(sql).bind(pair.0).bind(pair.1).bind(text(&summaries)).bind(text(&standings));
        let was_ranked: bool = query.fetch_one(connection).await?;
        Ok(i64::from(!standings.is_empty()) - i64::from(was_ranked))
    }
}

fn standing_rows<'a>(
    pair: Pair,
    problem: &Problem,
    rankings: &'a [StackRanking],
    ids: &ConfigIds,
) -> Vec<StandingRow<'a>> {
    let lists: Vec<_> = rankings.iter().map(|of_stack| of_stack.ranking.listed()).collect();
    let mut leaders = BTreeMap::<&str, &Standing>::new();
    for Listed { standing, .. } in lists.iter().flatten().filter(|listed| listed.leads_family) {
        let leader = leaders.entry(&standing.config.family).or_insert(standing);
        *leader = std::cmp::min_by(*leader, standing, |one, other| better_first(one, other));
    }
    let entries =
        rankings.iter().zip(&lists).map(|(of_stack, list)| (of_stack.stack, list[0].standing.tally.time_ms.median));
    let fastest = entries.min_by(|one, other| one.1.total_cmp(&other.1));
    let mut rows = Vec::new();
    for (of_stack, list) in rankings.iter().zip(&lists) {
        let tie_count = list.iter().filter(|listed| listed.role == Role::Tie).count();
        for (place, &Listed { role, leads_family, standing }) in list.iter().enumerate() {
            let Standing { config, tally } = standing;
            let faster = fastest.filter(|&(_, time_ms)| role == Role::Entry && time_ms < tally.time_ms.median);
            rows.push(StandingRow {
                model_id: pair.0,
                problem_id: pair.1,
                stack: of_stack.stack,
                place,
                role,
                is_shown: rows.is_empty(),
                leads_family,
                leads_family_of_model: leaders.get(config.family.as_str()) == Some(&standing),
                is_sampled: of_stack.is_sampled,
                tie_count: if role == Role::Entry { tie_count } else { 0 },
                family: &config.family,
                config_id: ids.id(config),
                tally,
                evidence: tally.evidence,
                gflops: problem.gflops(tally.time_ms.median),
                result_id: tally.result_id,
                found_by: tally.found_by,
                faster_stack: faster.map(|(stack, _)| stack),
                faster_gflops: faster.map(|(_, time_ms)| problem.gflops(time_ms)),
            });
        }
    }
    rows
}

fn summary_row((model_id, problem_id): Pair, of_stack: &StackRanking, trials: &[Trial]) -> SummaryRow {
    let summary = SearchSummary::of(trials);
    let (config_ids, relative_times) = summary.relative_times.into_iter().unzip();
    let (timed_ids, times_ms) = summary.times_ms.into_iter().unzip();
    let (abandoned_ids, estimates_ms) = summary.estimates_ms.into_iter().unzip();
    SummaryRow {
        model_id,
        problem_id,
        stack: of_stack.stack,
        config_ids,
        relative_times,
        clock: summary.clock,
        timed_ids,
        times_ms,
        abandoned_ids,
        estimates_ms,
        improvements: improvements(&of_stack.ranking),
    }
}

async fn trials(connection: &mut PgConnection, (model, problem): Pair, stack: Stack) -> Result<Vec<Trial>> {
    let sql = "SELECT own.* FROM (
                   SELECT volunteer_id AS id FROM finals WHERE model_id = $1 AND problem_id = $2 AND stack = $3 AND is_latest
                   ORDER BY is_trusted DESC, position DESC LIMIT $4
               ) heard, LATERAL (
                   SELECT volunteer_id, run, config_id, purpose = 'control' AS is_control, final_id IS NOT NULL AS is_in_final, median_ms,
                          CASE status WHEN 'timed' THEN coalesce(clock, outcome ->> 'clock') = 'wall' END AS is_by_wall_clock
                   FROM counted_measurements
                   WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = heard.id AND NOT drifted
                     AND record_id IN (SELECT id FROM device_records WHERE model_id = $1 AND stack = $3) IS TRUE
                   ORDER BY position DESC LIMIT $5
               ) own";
    let query = sqlx::query_as(sql).bind(model).bind(problem).bind(stack.as_str());
    query.bind(SUMMARISED_VOLUNTEERS).bind(MEASUREMENTS_EACH).fetch_all(connection).await
}
