//! Keeping the summary tables equal to what the finals say.

use std::collections::{BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, Problem, statistics::Interval};
use serde_json::json;
use sqlx::{FromRow, PgConnection, types::Json};
use uuid::Uuid;

use super::{Lock, Result, Store};
use crate::ranking::{Showing, Standing, rank, reproduced_votes};

/// A model and a problem.
pub(super) type Pair = (i64, i64);

#[derive(FromRow)]
struct Row {
    id: Uuid,
    volunteer_id: Uuid,
    trusted: bool,
    machine: Uuid,
    driver: String,
    config: Json<Config>,
    measured_at: DateTime<Utc>,
    median_ms: Option<f64>,
    low_ms: Option<f64>,
    high_ms: Option<f64>,
    control_ms: f64,
}

async fn showings(connection: &mut PgConnection, (model, problem): Pair) -> Result<Vec<Showing>> {
    let sql = "WITH finals AS (
                   SELECT *, min(median_ms) FILTER (WHERE purpose = 'control' AND status = 'timed')
                                 OVER (PARTITION BY volunteer_id, machine, record_id, final_id) AS control_ms
                   FROM counted_measurements
                   WHERE model_id = $1 AND problem_id = $2 AND final_id IS NOT NULL AND NOT drifted AND status <> 'abandoned'
               )
               SELECT f.id, f.volunteer_id, v.trusted, f.machine, r.driver, c.config, f.measured_at, f.median_ms, f.low_ms, f.high_ms, f.control_ms
               FROM finals f
               JOIN volunteers v ON v.id = f.volunteer_id
               JOIN device_records r ON r.id = f.record_id
               JOIN configs c ON c.id = f.config_id
               -- Without its yardstick, a final says nothing.
               WHERE f.control_ms IS NOT NULL";
    let rows: Vec<Row> = sqlx::query_as(sql).bind(model).bind(problem).fetch_all(connection).await?;
    let showing = |row: Row| {
        let score = || {
            Some((
                row.control_ms / row.median_ms?,
                Interval { median: row.median_ms?, low: row.low_ms?, high: row.high_ms? },
            ))
        };
        let score = score();
        Showing {
            result: row.id,
            volunteer: row.volunteer_id,
            is_trusted: row.trusted,
            machine: row.machine,
            driver: row.driver,
            config: row.config.0,
            measured_at: row.measured_at,
            score,
        }
    };
    Ok(rows.into_iter().map(showing).collect())
}

async fn quorum(connection: &mut PgConnection) -> Result<usize> {
    sqlx::query_scalar("SELECT quorum FROM settings").fetch_one(connection).await.map(|quorum: i32| quorum as usize)
}

/// For uploads, which run side by side. Pairs are locked in order, so none waits for another in a circle.
pub(super) async fn recompute_all(connection: &mut PgConnection, pairs: BTreeSet<Pair>) -> Result<()> {
    for (model, problem) in pairs {
        Lock::Standing { model, problem }.take(connection).await?;
        recompute(connection, (model, problem)).await?;
    }
    Ok(())
}

/// For a caller that has stopped all uploads. It takes no locks, of which Postgres has room for only thousands.
pub(super) async fn recompute_alone(
    connection: &mut PgConnection,
    pairs: impl IntoIterator<Item = Pair>,
) -> Result<()> {
    for pair in pairs.into_iter().collect::<BTreeSet<_>>() {
        recompute(connection, pair).await?;
    }
    Ok(())
}

/// The one function that writes standings and coverage.
async fn recompute(connection: &mut PgConnection, pair @ (model, problem_id): Pair) -> Result<()> {
    let Json(problem): Json<Problem> = sqlx::query_scalar("SELECT problem FROM problems WHERE id = $1")
        .bind(problem_id)
        .fetch_one(&mut *connection)
        .await?;
    let row = |(place, standing): (usize, Standing)| {
        json!({
            "place": place,
            "role": standing.role,
        "leads_family": standing.leads_family,
            "config": standing.config,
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
    let rows: Vec<_> =
        rank(&showings(connection, pair).await?, quorum(connection).await?).into_iter().enumerate().map(row).collect();

    let clear = "WITH cleared AS (DELETE FROM coverage WHERE model_id = $1 AND problem_id = $2)
                 DELETE FROM standings WHERE model_id = $1 AND problem_id = $2";
    sqlx::query(clear).bind(model).bind(problem_id).execute(&mut *connection).await?;
    let fill = "WITH covered AS (
                    INSERT INTO coverage
                    SELECT $1, $2, campaign_id, volunteer_id, machine, record_id, count(DISTINCT final_id)
                    FROM counted_measurements
                    WHERE model_id = $1 AND problem_id = $2 AND final_id IS NOT NULL AND NOT drifted
                    GROUP BY campaign_id, volunteer_id, machine, record_id
                )
                INSERT INTO standings
                SELECT $1, $2, place, role, leads_family, c.id, evidence, gain, gflops, median_ms, low_ms, high_ms, volunteers, machines, result_id, volunteer_id, measured_at
                FROM jsonb_to_recordset($3) AS s (place int, role text, leads_family boolean, config jsonb, evidence text, gain float8, gflops float8, median_ms float8,
                                                  low_ms float8, high_ms float8, volunteers int, machines int, result_id uuid, volunteer_id uuid,
                                                  measured_at timestamptz)
                JOIN configs c ON c.config = s.config";
    sqlx::query(fill).bind(model).bind(problem_id).bind(Json(rows)).execute(connection).await.map(drop)
}

impl Store {
    /// A model's best for each problem if only one driver's finals counted.
    pub(crate) async fn best_under_driver(
        &self,
        model: i64,
        driver: &str,
        limit: u32,
    ) -> Result<Vec<(Problem, Standing)>> {
        let mut connection = self.0.acquire().await?;
        let sql = "SELECT DISTINCT p.id, p.problem FROM coverage k
                   JOIN device_records r ON r.id = k.record_id JOIN problems p ON p.id = k.problem_id
                   WHERE k.model_id = $1 AND r.driver = $2 ORDER BY p.problem LIMIT $3";
        let problems: Vec<(i64, Json<Problem>)> =
            sqlx::query_as(sql).bind(model).bind(driver).bind(i64::from(limit)).fetch_all(&mut *connection).await?;
        let (quorum, mut best) = (quorum(&mut connection).await?, Vec::new());
        for (id, Json(problem)) in problems {
            let mut showings = showings(&mut connection, (model, id)).await?;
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
                   UNION SELECT model_id, problem_id FROM standings UNION SELECT model_id, problem_id FROM coverage";
        let pairs: Vec<Pair> = sqlx::query_as(sql).fetch_all(&mut *transaction).await?;
        recompute_alone(&mut transaction, pairs).await?;
        let entries =
            sqlx::query_scalar("SELECT count(*) FROM standings WHERE place = 0").fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(entries)
    }

    /// The volunteers with a reproduced result that arrived in this period.
    pub(crate) async fn reproduced_between(&self, from: DateTime<Utc>, until: DateTime<Utc>) -> Result<BTreeSet<Uuid>> {
        let mut connection = self.0.acquire().await?;
        let sql = "SELECT model_id, problem_id, array_agg(id) FROM counted_measurements
                   WHERE final_id IS NOT NULL AND received_at >= $1 AND received_at < $2 GROUP BY 1, 2";
        let pairs: Vec<(i64, i64, Vec<Uuid>)> =
            sqlx::query_as(sql).bind(from).bind(until).fetch_all(&mut *connection).await?;
        let (quorum, mut volunteers) = (quorum(&mut connection).await?, BTreeSet::new());
        for (model, problem, arrived) in pairs {
            let (showings, arrived) =
                (showings(&mut connection, (model, problem)).await?, HashSet::<_>::from_iter(arrived));
            let reproduced = reproduced_votes(&showings, quorum);
            let counts = |showing: &&Showing| {
                arrived.contains(&showing.result) && reproduced.contains(&(showing.volunteer, showing.config.clone()))
            };
            volunteers.extend(showings.iter().filter(counts).map(|showing| showing.volunteer));
        }
        Ok(volunteers)
    }
}
