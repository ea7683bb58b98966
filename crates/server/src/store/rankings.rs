//! Rankings that are made when someone asks: to explain an entry, to compare drivers, and for the prize draw.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, Problem, ranking};
use sqlx::{FromRow, PgConnection, types::Json};
use uuid::Uuid;

use super::{
    List, Model, Pair, Result, Span, Store,
    histories::add_histories,
    interning::ConfigIds,
    lists::Counted,
    votes::{SAMPLE, StackVotes},
};
use crate::rules::{stacks::StackRanking, tickets};

/// Votes are stored for machines' latest drivers only, so those of one driver are made anew, from so many volunteers.
const VOLUNTEERS_OF_A_DRIVER: usize = 64;

/// Whose votes a ranking reads.
#[derive(Clone, Copy)]
pub(crate) enum WhichVotes<'a> {
    /// Those that the leaderboard's does.
    AsStored,
    /// Also some for this Config, if those are only a sample.
    Also(&'a Config),
    UnderDriver(&'a str),
}

/// A model, under one driver or under all.
#[derive(Clone)]
pub(crate) struct Side {
    pub model: Model,
    pub driver: Option<String>,
}

#[derive(FromRow)]
struct ProblemRow {
    #[sqlx(json)]
    problem: Problem,
}

impl Store {
    /// The stack that the model's row shows comes first.
    pub(crate) async fn rankings(
        &self,
        model: i64,
        problem: &Problem,
        which: WhichVotes<'_>,
    ) -> Result<Vec<StackRanking>> {
        let mut connection = self.pool.acquire().await?;
        let sql = "SELECT id, (SELECT id FROM configs WHERE config = $2) FROM problems WHERE problem = $1";
        let also = if let WhichVotes::Also(config) = which { Some(Json(config)) } else { None };
        let found = sqlx::query_as(sql).bind(Json(problem)).bind(also).fetch_optional(&mut *connection).await?;
        let Some((problem, also)) = found else { return Ok(Vec::new()) };
        let (votes, ids) = match which {
            WhichVotes::UnderDriver(driver) => self.votes_under(&mut connection, (model, problem), driver).await?,
            _ => self.votes(&mut connection, (model, problem), SAMPLE, also).await?,
        };
        let mut rankings = self.ranking_basis(&mut connection, &[]).await?.rank(votes);
        add_histories(&mut connection, (model, problem), &mut rankings, &ids).await?;
        Ok(rankings)
    }

    async fn votes_under(
        &self,
        connection: &mut PgConnection,
        pair: Pair,
        driver: &str,
    ) -> Result<(Vec<StackVotes>, ConfigIds)> {
        let sql = "SELECT volunteer_id FROM finals
                   WHERE model_id = $1 AND problem_id = $2 AND record_id IN (SELECT id FROM device_records WHERE model_id = $1 AND driver = $3)
                   GROUP BY volunteer_id, is_trusted ORDER BY is_trusted DESC, volunteer_id LIMIT $4";
        let query = sqlx::query_scalar(sql).bind(pair.0).bind(pair.1).bind(driver).bind(VOLUNTEERS_OF_A_DRIVER as i64);
        let volunteers: Vec<Uuid> = query.fetch_all(&mut *connection).await?;
        let mut by_stack = BTreeMap::<_, Vec<_>>::new();
        let (voters, ids) = self.voters(connection, pair, &volunteers).await?;
        for mut voter in voters {
            voter.results.retain(|showing| showing.driver == driver);
            let votes = ranking::votes(&ranking::finals(&voter.results), voter.id, voter.is_trusted);
            by_stack.entry(voter.stack).or_default().extend(votes);
        }
        let is_sampled = volunteers.len() == VOLUNTEERS_OF_A_DRIVER;
        Ok((by_stack.into_iter().map(|(stack, votes)| StackVotes { stack, votes, is_sampled }).collect(), ids))
    }

    /// Those for which either side has a final. Those for which both have come first.
    pub(crate) async fn problems_of_either(&self, [a, b]: &[Side; 2], span: Span) -> Result<List<Problem>> {
        let sql = format!(
            "SELECT problem, count(*) OVER () AS total FROM (
                 SELECT problem_id, count(*) AS sides FROM unnest($1::bigint[], $2::text[]) AS side (model, driver), LATERAL (
                     SELECT problem_id FROM standings WHERE side.driver IS NULL AND model_id = side.model AND is_shown UNION
                     SELECT problem_id FROM finals WHERE side.driver IS NOT NULL AND model_id = side.model
                        AND record_id IN (SELECT id FROM device_records WHERE model_id = side.model AND driver = side.driver)
                 ) held GROUP BY 1
             ) either JOIN problems p ON p.id = problem_id ORDER BY sides DESC, {} OFFSET $3 LIMIT $4",
            super::entries::by_problem!()
        );
        let query = sqlx::query_as(sqlx::AssertSqlSafe(sql)).bind([a.model.id, b.model.id]);
        let query = query.bind([&a.driver, &b.driver].map(Option::as_deref));
        let rows: Vec<Counted<ProblemRow>> =
            query.bind(i64::from(span.offset)).bind(i64::from(span.limit)).fetch_all(&self.pool).await?;
        Ok(List::from(rows).map(|row| row.problem))
    }

    /// The volunteers with a reproduced result that arrived in this period.
    pub(crate) async fn reproduced_between(&self, from: DateTime<Utc>, until: DateTime<Utc>) -> Result<BTreeSet<Uuid>> {
        let mut connection = self.pool.acquire().await?;
        let sql = "SELECT model_id, problem_id, array_agg(volunteer_id), array_agg(config_id) FROM counted_measurements
                   WHERE final_id IS NOT NULL AND NOT drifted AND received_at >= $1 AND received_at < $2 GROUP BY 1, 2";
        let pairs: Vec<(i64, i64, Vec<Uuid>, Vec<i64>)> =
            sqlx::query_as(sql).bind(from).bind(until).fetch_all(&mut *connection).await?;
        let (quorum, mut reproduced) = (self.ranking_basis(&mut connection, &[]).await?.quorum, BTreeSet::new());
        for (model, problem, volunteers, configs) in pairs {
            let arrived: BTreeSet<_> = volunteers.into_iter().zip(configs).collect();
            let (stacks, ids) = self.votes(&mut connection, (model, problem), i64::from(i32::MAX), None).await?;
            let votes = stacks.into_iter().flat_map(|of_stack| tickets::reproduced(of_stack.votes, quorum));
            let in_period = votes.filter(|vote| arrived.contains(&(vote.volunteer, ids.id(&vote.config))));
            reproduced.extend(in_period.map(|vote| vote.volunteer));
        }
        Ok(reproduced)
    }
}
