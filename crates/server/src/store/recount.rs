//! Keeping the derived tables equal to what the measurements say.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Lock, Result, Store, descriptions, imports};

/// Volunteers whose measurements for a model and problem have come, gone, or changed in how they count.
#[derive(FromRow, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Changed {
    pub model_id: i64,
    pub problem_id: i64,
    pub volunteers: Vec<Uuid>,
}

/// Selects what is [`Changed`] if some measurements are.
macro_rules! select_changed {
    ($condition:literal) => {
        concat!(
            "SELECT model_id, problem_id, array_agg(DISTINCT volunteer_id) AS volunteers FROM measurements WHERE ",
            $condition,
            " GROUP BY 1, 2 ORDER BY 1, 2"
        )
    };
}
pub(super) use select_changed;

impl Store {
    /// For uploads and erasures, which run side by side. Everything is locked in order, so none waits for another in a
    /// circle. Returns the models whose records have gained or lost volunteers.
    pub(super) async fn recount(
        &self,
        connection: &mut PgConnection,
        mut changed: Vec<Changed>,
    ) -> Result<BTreeSet<i64>> {
        changed.sort();
        let key = |changed: &Changed| Lock::Standing { model: changed.model_id, problem: changed.problem_id }.key();
        let sql = "SELECT pg_advisory_xact_lock(key) FROM unnest($1::bigint[]) AS key";
        sqlx::query(sql).bind(changed.iter().map(key).collect::<Vec<_>>()).execute(&mut *connection).await?;
        self.derive(connection, &changed).await
    }

    /// For a caller that has stopped all uploads. It takes no locks, of which Postgres has room for only thousands.
    pub(super) async fn recount_alone(&self, connection: &mut PgConnection, changed: Vec<Changed>) -> Result<()> {
        let mut models = self.derive(connection, &changed).await?;
        models.extend(changed.iter().map(|changed| changed.model_id));
        descriptions::describe(connection, models).await
    }

    async fn derive(&self, connection: &mut PgConnection, changed: &[Changed]) -> Result<BTreeSet<i64>> {
        let basis = self.ranking_basis(connection, &changed.iter().map(|it| it.problem_id).collect::<Vec<_>>()).await?;
        let mut newly_ranked = BTreeMap::<i64, i64>::new();
        for Changed { model_id, problem_id, volunteers } in changed {
            let pair = (*model_id, *problem_id);
            self.store_votes(connection, pair, volunteers).await?;
            *newly_ranked.entry(*problem_id).or_default() += self.store_standings(connection, pair, &basis).await?;
        }
        // Once for each problem: every update leaves a dead row, which all readers of that small table would wade through.
        for (problem, models) in newly_ranked.into_iter().filter(|(_, models)| *models != 0) {
            let sql = "UPDATE problems SET ranked_models = ranked_models + $2 WHERE id = $1";
            sqlx::query(sql).bind(problem).bind(models).execute(&mut *connection).await?;
        }
        count_volunteers(connection, changed.iter().flat_map(|it| &it.volunteers).copied().collect()).await
    }

    /// Uploads must be stopped.
    pub(super) async fn derive_everything(&self, connection: &mut PgConnection) -> Result<()> {
        let clear = "DELETE FROM votes; DELETE FROM finals; DELETE FROM standings; DELETE FROM search_summaries;
                     DELETE FROM record_volunteers; UPDATE device_records SET volunteers = 0; UPDATE problems SET ranked_models = 0;
                     -- These tables fill faster than their statistics do, which would make a whole scan look cheap.
                     SET LOCAL enable_seqscan = off";
        let changed: Vec<Changed> =
            sqlx::query_as(select_changed!("final_id IS NOT NULL")).fetch_all(&mut *connection).await?;
        let files: Vec<i64> = sqlx::query_scalar("SELECT id FROM imports").fetch_all(&mut *connection).await?;
        imports::find_leaders(connection, &files).await?;
        sqlx::raw_sql(clear).execute(&mut *connection).await?;
        self.derive(connection, &changed).await?;
        let models: Vec<i64> = sqlx::query_scalar("SELECT id FROM device_models").fetch_all(&mut *connection).await?;
        descriptions::describe(connection, models.into_iter().collect()).await?;
        descriptions::drop_unused(connection).await
    }

    /// Derives everything anew, under a new quorum if one is given. Returns the number of entries.
    pub(crate) async fn rebuild(&self, quorum: Option<u16>) -> Result<i64> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "UPDATE settings SET quorum = coalesce($1, quorum)";
        sqlx::query(sql).bind(quorum.map(i32::from)).execute(&mut *transaction).await?;
        self.derive_everything(&mut transaction).await?;
        let sql = "SELECT count(*) FROM standings WHERE is_shown";
        let entries = sqlx::query_scalar(sql).fetch_one(&mut *transaction).await?;
        transaction.commit().await.map(|()| entries)
    }
}

/// Notes under which records these volunteers now have finals. Returns the models for which that has changed.
async fn count_volunteers(connection: &mut PgConnection, volunteers: BTreeSet<Uuid>) -> Result<BTreeSet<i64>> {
    let sql = "WITH now AS (SELECT DISTINCT volunteer_id, record_id FROM finals WHERE volunteer_id = ANY($1)),
                    gone AS (DELETE FROM record_volunteers WHERE (volunteer_id, record_id) IN (
                                 SELECT volunteer_id, record_id FROM record_volunteers WHERE volunteer_id = ANY($1) EXCEPT TABLE now
                             ) RETURNING record_id, -1 AS change),
                    come AS (INSERT INTO record_volunteers TABLE now ON CONFLICT DO NOTHING RETURNING record_id, 1 AS change)
               UPDATE device_records SET volunteers = volunteers + total
               FROM (SELECT record_id, sum(change) AS total FROM (TABLE gone UNION ALL TABLE come) changes GROUP BY 1) totals
               WHERE id = record_id RETURNING reported_model_id, model_id";
    let models: Vec<(i64, i64)> = sqlx::query_as(sql).bind(Vec::from_iter(volunteers)).fetch_all(connection).await?;
    Ok(models.into_iter().flat_map(|(reported, model)| [reported, model]).collect())
}
