//! Storing votes, and reading enough of them to rank.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Origin, Stack,
    ranking::{self, Vote},
};
use serde::Serialize;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Pair, Result, Store, finals::interval, interning::ConfigIds, parsed, text};
use crate::rules::kept_votes::{Kept, kept};

/// With more votes than this, only those of the volunteers with the lowest ids are read. Ids are random.
pub(super) const SAMPLE: i64 = 200;
/// A sample also holds the favourites of so many of the boldest volunteers, by gain and by time, so that a new
/// winner is seen at once. Each of those Configs brings some of its own votes.
const BOLDEST: i64 = 8;
const VOTES_FOR_A_BOLD_CONFIG: i64 = 12;

/// A row of the table `votes`.
#[derive(Serialize, FromRow)]
struct Row {
    model_id: i64,
    problem_id: i64,
    stack: String,
    volunteer_id: Uuid,
    is_trusted: bool,
    config_id: i64,
    machines: Vec<Uuid>,
    result_id: Uuid,
    measured_at: DateTime<Utc>,
    median_ms: Option<f64>,
    low_ms: Option<f64>,
    high_ms: Option<f64>,
    gain: Option<f64>,
    control_id: i64,
    control_ms: f64,
    is_baseline: bool,
    best_of_origin: Option<String>,
}

impl Row {
    fn new((model_id, problem_id): Pair, stack: Stack, Kept { vote, best_of_origin }: Kept, ids: &ConfigIds) -> Self {
        Self {
            model_id,
            problem_id,
            stack: stack.to_string(),
            volunteer_id: vote.volunteer,
            is_trusted: vote.is_trusted,
            config_id: ids.id(&vote.config),
            result_id: vote.result,
            measured_at: vote.measured_at,
            median_ms: vote.time_ms.map(|time_ms| time_ms.median),
            low_ms: vote.time_ms.map(|time_ms| time_ms.low),
            high_ms: vote.time_ms.map(|time_ms| time_ms.high),
            gain: vote.gain(),
            control_id: ids.id(&vote.control),
            control_ms: vote.control_ms,
            is_baseline: vote.is_baseline,
            best_of_origin: best_of_origin.map(|origin| origin.to_string()),
            machines: vote.machines,
        }
    }

    fn into_vote(self, ids: &ConfigIds) -> Vote {
        Vote {
            volunteer: self.volunteer_id,
            is_trusted: self.is_trusted,
            config: ids.config(self.config_id),
            machines: self.machines,
            result: self.result_id,
            measured_at: self.measured_at,
            time_ms: interval(self.median_ms, self.low_ms, self.high_ms),
            control: ids.config(self.control_id),
            control_ms: self.control_ms,
            is_baseline: self.is_baseline,
        }
    }
}

pub(super) struct StackVotes {
    pub stack: Stack,
    pub votes: Vec<Vote>,
    pub is_sampled: bool,
}

impl Store {
    /// Makes these volunteers' votes and finals anew from their measurements.
    pub(super) async fn store_votes(
        &self,
        connection: &mut PgConnection,
        pair: Pair,
        volunteers: &[Uuid],
    ) -> Result<()> {
        let (voters, ids) = self.voters(connection, pair, volunteers).await?;
        let (mut votes, mut finals) = (Vec::new(), Vec::new());
        for voter in voters {
            let held = ranking::finals(&voter.results);
            let kept = kept(ranking::votes(&held, voter.id, voter.is_trusted));
            votes.extend(kept.into_iter().map(|kept| Row::new(pair, voter.stack, kept, &ids)));
            finals.extend(voter.stored(pair, &held));
        }
        // Each volunteer is looked up by the whole key. With `= ANY`, Postgres may read all of a popular model's rows.
        let sql = "WITH old_finals AS (DELETE FROM finals WHERE ctid = ANY(ARRAY(
                            SELECT old.ctid FROM unnest($3::uuid[]) AS who, LATERAL (
                                SELECT ctid FROM finals WHERE (volunteer_id, model_id, problem_id) = (who, $1, $2) OFFSET 0
                            ) old))),
                        old_votes AS (DELETE FROM votes WHERE ctid = ANY(ARRAY(
                            SELECT old.ctid FROM unnest($3::uuid[]) AS who, unnest($6::text[]) AS any_stack, LATERAL (
                                SELECT ctid FROM votes WHERE (model_id, problem_id, stack, volunteer_id) = ($1, $2, any_stack, who) OFFSET 0
                            ) old))),
                        new_finals AS (INSERT INTO finals SELECT * FROM json_populate_recordset(NULL::finals, $4::json))
                   INSERT INTO votes SELECT * FROM json_populate_recordset(NULL::votes, $5::json)";
        let query = sqlx::query(sql).bind(pair.0).bind(pair.1).bind(volunteers).bind(text(&finals)).bind(text(&votes));
        query.bind(all_stacks()).execute(connection).await.map(drop)
    }

    /// For each stack, all votes if there are at most `most`, and else a sample. It holds some for the Config `also`.
    pub(super) async fn votes(
        &self,
        connection: &mut PgConnection,
        pair: Pair,
        most: i64,
        also: Option<i64>,
    ) -> Result<(Vec<StackVotes>, ConfigIds)> {
        let sql = "SELECT v.* FROM unnest($3::text[]) AS wanted (stack), LATERAL (
                       SELECT * FROM votes WHERE model_id = $1 AND problem_id = $2 AND stack = wanted.stack ORDER BY volunteer_id LIMIT $4
                   ) v";
        let query = sqlx::query_as(sql).bind(pair.0).bind(pair.1).bind(all_stacks()).bind(most + 1);
        let mut by_stack = BTreeMap::<Stack, Vec<Row>>::new();
        for row in query.fetch_all(&mut *connection).await? as Vec<Row> {
            by_stack.entry(parsed(&row.stack)?).or_default().push(row);
        }
        let mut sampled = BTreeSet::new();
        for (stack, rows) in by_stack.iter_mut().filter(|(_, rows)| rows.len() as i64 > most) {
            // Which of the last volunteer's votes were read would depend on the order of arrival.
            let last = rows.iter().map(|row| row.volunteer_id).max();
            rows.retain(|row| Some(row.volunteer_id) != last);
            rows.extend(trusted_and_bold(connection, pair, *stack, also).await?);
            rows.sort_unstable_by_key(|row| row.result_id);
            rows.dedup_by_key(|row| row.result_id);
            sampled.insert(*stack);
        }
        let ids = by_stack.values().flatten().flat_map(|row| [row.config_id, row.control_id]).collect();
        let ids = self.configs.with_ids(connection, ids).await?;
        let of_stack = |(stack, rows): (Stack, Vec<Row>)| StackVotes {
            stack,
            votes: rows.into_iter().map(|row| row.into_vote(&ids)).collect(),
            is_sampled: sampled.contains(&stack),
        };
        Ok((by_stack.into_iter().map(of_stack).collect(), ids))
    }
}

fn all_stacks() -> Vec<&'static str> {
    Stack::ALL.iter().map(|stack| stack.as_str()).collect()
}

async fn trusted_and_bold(
    connection: &mut PgConnection,
    pair: Pair,
    stack: Stack,
    also: Option<i64>,
) -> Result<Vec<Row>> {
    let sql = "WITH ours AS NOT MATERIALIZED (SELECT * FROM votes WHERE model_id = $1 AND problem_id = $2 AND stack = $3),
                    bold AS (
                        SELECT config_id FROM unnest($4::text[]) AS origin, LATERAL (
                            (SELECT config_id FROM ours WHERE best_of_origin = origin ORDER BY gain DESC, result_id LIMIT $5) UNION ALL
                            (SELECT config_id FROM ours WHERE best_of_origin = origin ORDER BY median_ms, result_id LIMIT $5)
                        ) favourites UNION SELECT $7::bigint
                    )
               SELECT * FROM ours WHERE is_trusted UNION ALL
               SELECT v.* FROM bold, LATERAL (SELECT * FROM ours WHERE config_id = bold.config_id ORDER BY volunteer_id LIMIT $6) v";
    let origins: Vec<_> = Origin::ALL.iter().map(|origin| origin.as_str()).collect();
    let query = sqlx::query_as(sql).bind(pair.0).bind(pair.1).bind(stack.as_str()).bind(origins);
    query.bind(BOLDEST).bind(VOTES_FOR_A_BOLD_CONFIG).bind(also).fetch_all(connection).await
}
