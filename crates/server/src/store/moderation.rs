//! Changing whose results count, and for which model. Each change brings the leaderboard up to date.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{DeviceRecord, ModelKey, import::ImportedDevice};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Model, Result, Store, Volunteer, standings::Pair, volunteers::select_volunteers};

/// Volunteers who meet every condition that is given.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// Ids or their beginnings.
    pub ids: Vec<String>,
    pub registered_after: Option<DateTime<Utc>>,
    pub registered_before: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Change {
    Trust(bool),
    Ban(bool),
    /// The only deletion: the volunteer, their token and all of their results.
    Erase,
}

impl Store {
    pub(crate) async fn select_volunteers(&self, selection: &Selection) -> Result<Vec<Volunteer>> {
        let sql = select_volunteers!(
            "WHERE (cardinality($1::text[]) = 0 OR EXISTS (SELECT FROM unnest($1) AS start WHERE starts_with(id::text, start)))
               AND registered_at >= coalesce($2, '-infinity'::timestamptz) AND registered_at < coalesce($3, 'infinity'::timestamptz)
             ORDER BY registered_at, id"
        );
        sqlx::query_as(sql)
            .bind(&selection.ids)
            .bind(selection.registered_after)
            .bind(selection.registered_before)
            .fetch_all(&self.pool)
            .await
    }

    pub(crate) async fn measurement_counts(&self, volunteers: &[Uuid]) -> Result<Vec<(Uuid, i64)>> {
        sqlx::query_as("SELECT volunteer_id, count(*) FROM measurements WHERE volunteer_id = ANY($1) GROUP BY 1")
            .bind(volunteers)
            .fetch_all(&self.pool)
            .await
    }

    pub(crate) async fn change_volunteers(&self, ids: &[Uuid], change: Change) -> Result<()> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "SELECT DISTINCT model_id, problem_id FROM measurements WHERE volunteer_id = ANY($1) AND final_id IS NOT NULL";
        let pairs: Vec<Pair> = sqlx::query_as(sql).bind(ids).fetch_all(&mut *transaction).await?;
        let query = match change {
            Change::Trust(trusted) => {
                sqlx::query("UPDATE volunteers SET trusted = $2 WHERE id = ANY($1)").bind(ids).bind(trusted)
            }
            Change::Ban(banned) => {
                sqlx::query("UPDATE volunteers SET banned = $2 WHERE id = ANY($1)").bind(ids).bind(banned)
            }
            Change::Erase => sqlx::query("DELETE FROM volunteers WHERE id = ANY($1)").bind(ids),
        };
        query.execute(&mut *transaction).await?;
        self.recompute_alone(&mut transaction, pairs).await?;
        transaction.commit().await
    }

    /// Changes all of the results and imports, or none and returns an id that is unknown.
    pub(crate) async fn set_withdrawn(&self, ids: &[Uuid], withdrawn: bool) -> Result<Option<Uuid>> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "UPDATE measurements SET withdrawn = $2 WHERE id = ANY($1) RETURNING id, model_id, problem_id";
        let changed: Vec<(Uuid, i64, i64)> =
            sqlx::query_as(sql).bind(ids).bind(withdrawn).fetch_all(&mut *transaction).await?;
        let sql = "UPDATE imports SET withdrawn = $2 WHERE public_id = ANY($1) RETURNING public_id";
        let imports: Vec<Uuid> = sqlx::query_scalar(sql).bind(ids).bind(withdrawn).fetch_all(&mut *transaction).await?;
        if let Some(unknown) =
            ids.iter().find(|id| changed.iter().all(|(known, ..)| known != *id) && !imports.contains(id))
        {
            return Ok(Some(*unknown));
        }
        self.recompute_alone(&mut transaction, changed.into_iter().map(|(_, model, problem)| (model, problem))).await?;
        transaction.commit().await.map(|()| None)
    }

    /// Gives `into` all that `from` has and will get. `from` stays, so that its address redirects.
    pub(crate) async fn merge(&self, from: &Model, into: &Model) -> Result<()> {
        let mut transaction = self.begin_moderation().await?;
        sqlx::query(
            "WITH moved AS (UPDATE imports SET model_id = $2 WHERE model_id = $1)
                     UPDATE device_models SET merged_into = $2 WHERE $1 IN (id, merged_into)",
        )
        .bind(from.id)
        .bind(into.id)
        .execute(&mut *transaction)
        .await?;
        let records: Vec<i64> = sqlx::query_scalar("SELECT id FROM device_records WHERE model_id = $1")
            .bind(from.id)
            .fetch_all(&mut *transaction)
            .await?;
        self.remap(&mut transaction, &records, into.id).await?;
        transaction.commit().await
    }

    /// Maps a name to a model, now and from now on, unless the chip differs. A model that was merged away
    /// stands on its own again. Returns the number of records that moved.
    pub(crate) async fn alias(&self, name: &ModelKey, model: &Model) -> Result<usize> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "SELECT d.* FROM device_aliases a JOIN device_models d ON d.id = a.model_id WHERE a.name_key = $1";
        let earlier: Vec<Model> = sqlx::query_as(sql).bind(&name.name_keys[0]).fetch_all(&mut *transaction).await?;
        let replaced: Vec<_> = earlier
            .iter()
            .filter(|other| other.chip_of(name).fits(&model.chip_of(name)))
            .map(|other| other.id)
            .collect();
        sqlx::query("DELETE FROM device_aliases WHERE name_key = $1 AND model_id = ANY($2)")
            .bind(&name.name_keys[0])
            .bind(replaced)
            .execute(&mut *transaction)
            .await?;
        let sql = "WITH revived AS (UPDATE device_models SET merged_into = NULL WHERE id = $2) INSERT INTO device_aliases VALUES ($1, $2)";
        sqlx::query(sql).bind(&name.name_keys[0]).bind(model.id).execute(&mut *transaction).await?;

        let others: Vec<(i64, Json<DeviceRecord>)> =
            sqlx::query_as("SELECT id, record FROM device_records WHERE model_id <> $1")
                .bind(model.id)
                .fetch_all(&mut *transaction)
                .await?;
        let is_meant = |key: ModelKey, kind| key.shares_a_name_with(name) && model.can_be_alias_of(&key, kind);
        let imports: Vec<(i64, Json<ImportedDevice>)> =
            sqlx::query_as("SELECT id, device FROM imports").fetch_all(&mut *transaction).await?;
        let imports: Vec<_> =
            imports.into_iter().filter(|(_, device)| is_meant(device.model(), device.kind)).map(|(id, _)| id).collect();
        sqlx::query("UPDATE imports SET model_id = $2 WHERE id = ANY($1)")
            .bind(imports)
            .bind(model.id)
            .execute(&mut *transaction)
            .await?;
        let records: Vec<_> = others
            .into_iter()
            .filter(|(_, record)| is_meant(record.model(), Some(record.kind)))
            .map(|(id, _)| id)
            .collect();
        let emptied = self.remap(&mut transaction, &records, model.id).await?;
        let sql = "UPDATE device_models SET merged_into = $2
                   WHERE coalesce(merged_into, id) = ANY($1)
                     AND NOT EXISTS (SELECT FROM device_records WHERE model_id = coalesce(merged_into, device_models.id))";
        sqlx::query(sql).bind(emptied).bind(model.id).execute(&mut *transaction).await?;
        let sql = "UPDATE imports SET model_id = merged_into FROM device_models d WHERE d.id = model_id AND merged_into IS NOT NULL";
        sqlx::query(sql).execute(&mut *transaction).await?;
        transaction.commit().await.map(|()| records.len())
    }

    /// Returns the models that the records left.
    async fn remap(&self, connection: &mut PgConnection, records: &[i64], model: i64) -> Result<Vec<i64>> {
        let left: Vec<i64> = sqlx::query_scalar("SELECT DISTINCT model_id FROM device_records WHERE id = ANY($1)")
            .bind(records)
            .fetch_all(&mut *connection)
            .await?;
        let sql = "WITH records AS (UPDATE device_records SET model_id = $2 WHERE id = ANY($1)),
                    moved AS (UPDATE measurements SET model_id = $2 WHERE model_id = ANY($3) AND record_id = ANY($1) RETURNING problem_id)
               SELECT DISTINCT problem_id FROM moved";
        let problems: Vec<i64> =
            sqlx::query_scalar(sql).bind(records).bind(model).bind(&left).fetch_all(&mut *connection).await?;
        let pairs: Vec<_> = left
            .iter()
            .chain([&model])
            .flat_map(|&model| problems.iter().map(move |&problem| (model, problem)))
            .collect();
        self.recompute_alone(connection, pairs).await?;
        Ok(left)
    }
}
