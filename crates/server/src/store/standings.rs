//! Keeping the summary tables equal to what the measurements say.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use gemmcrowd_core::Problem;
use serde_json::json;
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Lock, Result, Store, text};
use crate::rules::{
    ranking::{Showing, Standing, rank, reproduced_votes},
    search_summary::SearchSummary,
};

/// A model and a problem.
pub(super) type Pair = (i64, i64);

async fn quorum(connection: &mut PgConnection) -> Result<usize> {
    sqlx::query_scalar("SELECT quorum FROM settings").fetch_one(connection).await.map(|quorum: i32| quorum as usize)
}

impl Store {
    /// For uploads, which run side by side. Pairs are locked in order, so none waits for another in a circle.
    pub(super) async fn recompute_all(&self, connection: &mut PgConnection, pairs: BTreeSet<Pair>) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = pairs.iter().map(|&(model, problem)| Lock::Standing { model, problem }.key()).collect();
        sqlx::query("SELECT pg_advisory_xact_lock(key) FROM unnest($1::bigint[]) AS key")
            .bind(keys)
            .execute(&mut *connection)
            .await?;
        self.recompute_alone(connection, pairs).await
    }

    /// For a caller that has stopped all uploads. It takes no locks, of which Postgres has room for only thousands.
    pub(super) async fn recompute_alone(
        &self,
        connection: &mut PgConnection,
        pairs: impl IntoIterator<Item = Pair>,
    ) -> Result<()> {
        let (pairs, quorum) = (BTreeSet::from_iter(pairs), quorum(connection).await?);
        let mut newly_ranked = BTreeMap::<i64, i64>::new();
        for pair in pairs {
            *newly_ranked.entry(pair.1).or_default() += self.recompute(connection, pair, quorum).await?;
        }
        // Once for each problem: every update leaves a dead row, which all readers of that small table would wade through.
        for (problem, models) in newly_ranked.into_iter().filter(|(_, models)| *models != 0) {
            let sql = "UPDATE problems SET ranked_models = ranked_models + $2 WHERE id = $1";
            sqlx::query(sql).bind(problem).bind(models).execute(&mut *connection).await?;
        }
        Ok(())
    }

    /// The one function that writes standings, coverage and surveys. Returns the change in the number of entries.
    async fn recompute(
        &self,
        connection: &mut PgConnection,
        pair @ (model, problem_id): Pair,
        quorum: usize,
    ) -> Result<i64> {
        let clear = "WITH uncovered AS (DELETE FROM coverage WHERE model_id = $1 AND problem_id = $2),
                          unsurveyed AS (DELETE FROM surveys WHERE model_id = $1 AND problem_id = $2),
                          unranked AS (DELETE FROM standings WHERE model_id = $1 AND problem_id = $2 RETURNING place)
                     SELECT problem, EXISTS (SELECT FROM unranked) FROM problems WHERE id = $2";
        let (Json(problem), was_ranked): (Json<Problem>, bool) =
            sqlx::query_as(clear).bind(model).bind(problem_id).fetch_one(&mut *connection).await?;

        let finals = self.finals(connection, pair).await?;
        let row = |(place, standing): (usize, Standing)| {
            json!({
                "place": place,
                "role": standing.role,
                "leads_family": standing.leads_family,
                "family": standing.config.family,
                "config_id": finals.configs.iter().find(|(_, config)| Arc::ptr_eq(config, &standing.config)).map(|(id, _)| id),
                "evidence": standing.evidence,
                "gain": standing.gain,
                "gflops": problem.gflops(standing.time_ms.median),
                "median_ms": standing.time_ms.median,
                "low_ms": standing.time_ms.low,
                "high_ms": standing.time_ms.high,
                "volunteers": standing.volunteers,
                "machines": standing.machines,
                "result_id": standing.result,
                "volunteer_id": standing.volunteer,
                "measured_at": standing.measured_at,
            })
        };
        let standings: Vec<_> = rank(&finals.showings(), quorum).into_iter().enumerate().map(row).collect();
        let (holders, counts): (Vec<_>, Vec<_>) =
            finals.coverage().map(|(holder, count)| (holder, count as i32)).unzip();
        let summary = SearchSummary::of(finals.trials(connection).await?);

        let fill = "WITH covered AS (
                        INSERT INTO coverage SELECT $1, $2, campaign_id, volunteer_id, machine, record_id, finals
                        FROM ROWS FROM (json_to_recordset($4::json)
                                            AS (campaign_id bigint, volunteer_id uuid, machine uuid, record_id bigint),
                                        unnest($5::int[]))
                             AS k (campaign_id, volunteer_id, machine, record_id, finals)
                    ), surveyed AS (
                        INSERT INTO surveys SELECT $1, $2, $6, $7, $8, $9::json WHERE cardinality($6::bigint[]) > 0
                    )
                    INSERT INTO standings SELECT $1, $2, s.*
                    FROM json_to_recordset($3::json)
                         AS s (place int, role text, leads_family boolean, family text, config_id bigint, evidence text,
                               gain float8, gflops float8, median_ms float8, low_ms float8, high_ms float8,
                               volunteers int, machines int, result_id uuid, volunteer_id uuid, measured_at timestamptz)";
        let query =
            sqlx::query(fill).bind(model).bind(problem_id).bind(text(&standings)).bind(text(&holders)).bind(counts);
        let query = query
            .bind(summary.config_ids)
            .bind(summary.relative_times)
            .bind(summary.times_ms)
            .bind(text(&summary.improvements));
        query.execute(connection).await?;
        Ok(i64::from(!standings.is_empty()) - i64::from(was_ranked))
    }

    /// A model's best for each problem if only one driver's finals counted.
    pub(crate) async fn best_under_driver(
        &self,
        model: i64,
        driver: &str,
        limit: u32,
    ) -> Result<Vec<(Problem, Standing)>> {
        let mut connection = self.pool.acquire().await?;
        let sql = "SELECT DISTINCT p.id, p.problem FROM coverage k
                   JOIN device_records r ON r.id = k.record_id JOIN problems p ON p.id = k.problem_id
                   WHERE k.model_id = $1 AND r.driver = $2 ORDER BY p.problem LIMIT $3";
        let problems: Vec<(i64, Json<Problem>)> =
            sqlx::query_as(sql).bind(model).bind(driver).bind(i64::from(limit)).fetch_all(&mut *connection).await?;
        let (quorum, mut best) = (quorum(&mut connection).await?, Vec::new());
        for (id, Json(problem)) in problems {
            let mut showings = self.finals(&mut connection, (model, id)).await?.showings();
            showings.retain(|showing| showing.driver == driver);
            best.extend(rank(&showings, quorum).into_iter().next().map(|standing| (problem, standing)));
        }
        Ok(best)
    }

    /// Derives every standing anew, under a new quorum if one is given. Returns the number of entries.
    pub(crate) async fn rebuild(&self, quorum: Option<u16>) -> Result<i64> {
        let mut transaction = self.begin_moderation().await?;
        sqlx::query("UPDATE settings SET quorum = coalesce($1, quorum)")
            .bind(quorum.map(i32::from))
            .execute(&mut *transaction)
            .await?;
        let sql = "SELECT model_id, problem_id FROM measurements WHERE final_id IS NOT NULL
                   UNION SELECT model_id, problem_id FROM standings UNION SELECT model_id, problem_id FROM coverage
                   UNION SELECT model_id, problem_id FROM surveys";
        let pairs: Vec<Pair> = sqlx::query_as(sql).fetch_all(&mut *transaction).await?;
        self.recompute_alone(&mut transaction, pairs).await?;
        let sql = "UPDATE problems p SET ranked_models = (SELECT count(*) FROM standings WHERE problem_id = p.id AND place = 0)";
        sqlx::query(sql).execute(&mut *transaction).await?;
        let entries =
            sqlx::query_scalar("SELECT count(*) FROM standings WHERE place = 0").fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(entries)
    }

    /// The volunteers with a reproduced result that arrived in this period.
    pub(crate) async fn reproduced_between(&self, from: DateTime<Utc>, until: DateTime<Utc>) -> Result<BTreeSet<Uuid>> {
        let mut connection = self.pool.acquire().await?;
        let sql = "SELECT model_id, problem_id, array_agg(id) FROM counted_measurements
                   WHERE final_id IS NOT NULL AND received_at >= $1 AND received_at < $2 GROUP BY 1, 2";
        let pairs: Vec<(i64, i64, Vec<Uuid>)> =
            sqlx::query_as(sql).bind(from).bind(until).fetch_all(&mut *connection).await?;
        let (quorum, mut volunteers) = (quorum(&mut connection).await?, BTreeSet::new());
        for (model, problem, arrived) in pairs {
            let (showings, arrived) =
                (self.finals(&mut connection, (model, problem)).await?.showings(), HashSet::<_>::from_iter(arrived));
            let reproduced = reproduced_votes(&showings, quorum);
            let counts = |showing: &&Showing| {
                arrived.contains(&showing.result) && reproduced.contains(&(showing.volunteer, showing.config.clone()))
            };
            volunteers.extend(showings.iter().filter(counts).map(|showing| showing.volunteer));
        }
        Ok(volunteers)
    }
}
