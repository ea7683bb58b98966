//! Counting several models as one, and undoing that.
//!
//! Records and imports remember their own model, and a merge is one link between two models. So any can be undone.

use std::collections::BTreeSet;

use gemmcrowd_core::ModelKey;
use sqlx::PgConnection;

use super::{Model, Result, Store, descriptions::describe, recount::Changed};

/// Moves everything to where the links now lead, and returns what that changes. Uploads must be stopped.
pub(super) async fn follow_links(connection: &mut PgConnection) -> Result<Vec<Changed>> {
    let sql = "WITH RECURSIVE chain (id, root) AS (
                   SELECT id, id FROM device_models WHERE merged_with IS NULL
                   UNION ALL SELECT d.id, root FROM device_models d JOIN chain ON chain.id = d.merged_with
               ), models AS (
                   UPDATE device_models d SET merged_into = nullif(root, d.id) FROM chain
                   WHERE chain.id = d.id AND merged_into IS DISTINCT FROM nullif(root, d.id)
               ), files AS (
                   UPDATE imports SET model_id = root FROM chain WHERE chain.id = reported_model_id AND model_id <> root
               ), moving AS (
                   SELECT r.id, model_id AS left_model, root FROM device_records r JOIN chain ON chain.id = reported_model_id WHERE model_id <> root
               ), records AS (
                   UPDATE device_records r SET model_id = root FROM moving WHERE moving.id = r.id
               ), moved AS (
                   UPDATE measurements SET model_id = root FROM moving WHERE model_id = left_model AND record_id = moving.id
                   RETURNING left_model, root, problem_id, volunteer_id
               )
               SELECT model_id, problem_id, array_agg(DISTINCT volunteer_id) AS volunteers
               FROM moved, unnest(ARRAY[left_model, root]) AS model_id GROUP BY 1, 2";
    sqlx::query_as(sql).fetch_all(connection).await
}

pub(super) async fn link(connection: &mut PgConnection, model: i64, with: Option<i64>) -> Result<()> {
    let sql = "UPDATE device_models SET merged_with = $2 WHERE id = $1";
    sqlx::query(sql).bind(model).bind(with).execute(connection).await.map(drop)
}

impl Store {
    async fn settle(&self, connection: &mut PgConnection, models: BTreeSet<i64>) -> Result<()> {
        let changed = follow_links(connection).await?;
        self.recount_alone(connection, changed).await?;
        describe(connection, models).await
    }

    /// Gives `into` all that `from` has and will get. False if either has been merged already.
    pub(crate) async fn merge(&self, from: &Model, into: &Model) -> Result<bool> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "SELECT bool_and(merged_with IS NULL) FROM device_models WHERE id = ANY($1)";
        if !sqlx::query_scalar(sql).bind([from.id, into.id]).fetch_one(&mut *transaction).await? {
            return Ok(false);
        }
        link(&mut transaction, from.id, Some(into.id)).await?;
        self.settle(&mut transaction, [from.id, into.id].into()).await?;
        transaction.commit().await.map(|()| true)
    }

    /// It takes back its own results, and those of the models that were merged into it.
    pub(crate) async fn unmerge(&self, model: &Model) -> Result<()> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "DELETE FROM device_aliases WHERE name_key = ANY($1) AND model_id = $2";
        sqlx::query(sql).bind(&model.name_keys).bind(model.merged_with).execute(&mut *transaction).await?;
        link(&mut transaction, model.id, None).await?;
        self.settle(&mut transaction, [model.id, model.root()].into()).await?;
        transaction.commit().await
    }

    /// Merges the models of a name into `target`, now and from now on, unless their chips differ. Returns their slugs.
    pub(crate) async fn alias(&self, name: &ModelKey, target: &Model) -> Result<Vec<String>> {
        let mut transaction = self.begin_moderation().await?;
        let sql =
            "SELECT d.* FROM device_aliases a JOIN device_models d ON d.id = a.model_id WHERE a.name_key = ANY($1)";
        let mut replaced: Vec<Model> = sqlx::query_as(sql).bind(&name.name_keys).fetch_all(&mut *transaction).await?;
        replaced.retain(|earlier| earlier.key().has_chip_like(&target.key()));
        let replaced: Vec<_> = replaced.iter().map(|earlier| earlier.id).collect();
        let sql = "DELETE FROM device_aliases WHERE name_key = ANY($1) AND model_id = ANY($2)";
        sqlx::query(sql).bind(&name.name_keys).bind(&replaced).execute(&mut *transaction).await?;
        let sql = "INSERT INTO device_aliases SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING";
        sqlx::query(sql).bind(&name.name_keys).bind(target.id).execute(&mut *transaction).await?;

        let sql = "SELECT * FROM device_models WHERE name_keys && $1 ORDER BY id";
        let mut named: Vec<Model> = sqlx::query_as(sql).bind(&name.name_keys).fetch_all(&mut *transaction).await?;
        // One that is already in the same row as the target could otherwise close a circle.
        named.retain(|model| {
            model.root() != target.root() && target.can_be_alias_of(&model.key(), model.kind.parse().ok())
        });
        let mut touched = BTreeSet::from([target.root()]);
        for model in &named {
            link(&mut transaction, model.id, Some(target.id)).await?;
            touched.extend([model.id, model.root()]);
        }
        self.settle(&mut transaction, touched).await?;
        transaction.commit().await.map(|()| named.into_iter().map(|model| model.slug).collect())
    }
}
