//! Bringing what an earlier release derived under today's rules, which a migration cannot do in SQL.

use gemmcrowd_core::{
    DeviceRecord, ModelKey, Reported, import::ImportedDevice, protocol::display_name, text::likeness,
};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Model, Result, Store, descriptions, devices, merges::follow_links, volunteers};
use crate::rules::description::Report;

/// Raise this when the rules for ranking or the fields of a `Tally` change. Every site then derives its summaries anew.
const RULES: i32 = 1;
const FIRST_RELEASES_RULES: i32 = 0;

impl Store {
    pub(super) async fn upgrade(&self) -> Result<()> {
        let rules = "SELECT rules FROM settings";
        if sqlx::query_scalar::<_, i32>(rules).fetch_one(&self.pool).await? >= RULES {
            return Ok(());
        }
        let mut transaction = self.begin_moderation().await?;
        // Another server may have been faster.
        let stored: i32 = sqlx::query_scalar(rules).fetch_one(&mut *transaction).await?;
        if stored == FIRST_RELEASES_RULES {
            clean_names(&mut transaction).await?;
            remap_devices(&mut transaction).await?;
        }
        if stored < RULES {
            self.derive_everything(&mut transaction).await?;
            sqlx::query("UPDATE settings SET rules = $1").bind(RULES).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}

async fn clean_names(connection: &mut PgConnection) -> Result<()> {
    let sql = "SELECT id, name FROM volunteers WHERE name IS NOT NULL";
    let named: Vec<(Uuid, String)> = sqlx::query_as(sql).fetch_all(&mut *connection).await?;
    for (id, name) in named {
        volunteers::set_name(connection, id, display_name(&name).ok().as_deref()).await?;
    }
    let sql = "DELETE FROM device_aliases RETURNING name_key, model_id";
    let aliases: Vec<(String, i64)> = sqlx::query_as(sql).fetch_all(&mut *connection).await?;
    let (keys, models): (Vec<_>, Vec<_>) = aliases.into_iter().map(|(key, model)| (likeness(&key), model)).unzip();
    let sql = "INSERT INTO device_aliases SELECT * FROM unnest($1::text[], $2::bigint[]) ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(keys).bind(models).execute(connection).await.map(drop)
}

/// A record or an import, in the model that the first release gave it.
struct Placed {
    /// The statement that gives it a home, and its id.
    update: &'static str,
    id: i64,
    report: Report,
    model: i64,
    first_name_key: String,
}

/// The first release's models have no name keys yet. Each gets those of the first record that finds no other model.
async fn remap_devices(connection: &mut PgConnection) -> Result<()> {
    let mut successors = Vec::new();
    for placed in placed_in_order(connection).await? {
        let home = match devices::home_of(connection, &placed.report).await? {
            Some(home) => home.id,
            None => adopt_or_create(connection, &placed).await?,
        };
        sqlx::query(placed.update).bind(placed.id).bind(home).execute(&mut *connection).await?;
        successors.push((placed, home));
    }
    // A model whose records have all joined others lives on as an address.
    for (placed, home) in successors {
        if let Some(emptied) = unclaimed(connection, &placed).await? {
            replace(connection, emptied.id, home).await?;
        }
    }
    let sql = "SELECT * FROM device_models WHERE name_keys = '{}'";
    for model in sqlx::query_as::<_, Model>(sql).fetch_all(&mut *connection).await? {
        let named = ModelKey::new(Reported { vendor: &model.vendor, name: &model.title, ..Reported::default() });
        let key = ModelKey { name_keys: named.name_keys, ..model.key() };
        descriptions::name(connection, &model, &Report { key, kind: model.kind.parse().ok(), name: String::new() })
            .await?;
    }
    follow_links(connection).await.map(drop)
}

/// Records come before imports, and those that gave their model its name before those that a merge brought.
async fn placed_in_order(connection: &mut PgConnection) -> Result<Vec<Placed>> {
    let sql = "SELECT r.id, record, model_id, first_name_key FROM device_records r JOIN device_models d ON d.id = model_id ORDER BY r.id";
    let mut records: Vec<(i64, Json<DeviceRecord>, i64, String)> =
        sqlx::query_as(sql).fetch_all(&mut *connection).await?;
    records.sort_by_cached_key(|(_, record, _, models_key)| record.machine_name() != *models_key);
    let mut placed = Vec::new();
    for (id, Json(record), model, _) in records {
        let sql = "UPDATE device_records SET stack = $2 WHERE id = $1";
        sqlx::query(sql).bind(id).bind(record.stack().as_str()).execute(&mut *connection).await?;
        let update = "UPDATE device_records SET home_id = $2 WHERE id = $1";
        placed.push(Placed { update, id, report: (&record).into(), model, first_name_key: record.machine_name() });
    }
    let sql = "SELECT id, device, model_id FROM imports ORDER BY id";
    for (id, Json(device), model) in
        sqlx::query_as::<_, (i64, Json<ImportedDevice>, i64)>(sql).fetch_all(connection).await?
    {
        let ImportedDevice { name, vendor, architecture, .. } = device.clone();
        let as_record =
            DeviceRecord { name, vendor: vendor.unwrap_or_default(), architecture, ..DeviceRecord::default() };
        let update = "UPDATE imports SET home_id = $2 WHERE id = $1";
        placed.push(Placed { update, id, report: (&device).into(), model, first_name_key: as_record.machine_name() });
    }
    Ok(placed)
}

/// The first release's model of this one's name, if no record has given it keys. It may have been merged away.
async fn unclaimed(connection: &mut PgConnection, placed: &Placed) -> Result<Option<Model>> {
    let sql = "SELECT * FROM device_models WHERE name_keys = '{}' AND $1 IN (id, merged_into) AND first_name_key = $2
               ORDER BY merged_into NULLS FIRST, id LIMIT 1";
    sqlx::query_as(sql).bind(placed.model).bind(&placed.first_name_key).fetch_optional(connection).await
}

async fn adopt_or_create(connection: &mut PgConnection, placed: &Placed) -> Result<i64> {
    match unclaimed(connection, placed).await? {
        Some(model) => descriptions::name(connection, &model, &placed.report).await.map(|()| model.id),
        None => devices::create(connection, &placed.report).await.map(|model| model.id),
    }
}

/// Gives all that refers to one model to another, and deletes it.
async fn replace(connection: &mut PgConnection, old: i64, new: i64) -> Result<()> {
    let statements = [
        "UPDATE device_addresses SET model_id = $2 WHERE model_id = $1",
        "WITH moved AS (DELETE FROM device_aliases WHERE model_id = $1 RETURNING name_key)
         INSERT INTO device_aliases SELECT name_key, $2 FROM moved ON CONFLICT DO NOTHING",
        "UPDATE device_models SET merged_with = nullif($2, id), merged_into = nullif($2, id) WHERE $1 IN (merged_with, merged_into)",
        "UPDATE measurements SET model_id = $2 WHERE model_id = $1",
        "UPDATE device_records SET model_id = $2 WHERE model_id = $1",
        "UPDATE imports SET model_id = $2 WHERE model_id = $1",
        "DELETE FROM device_models WHERE id = $1 AND id <> $2",
    ];
    for sql in statements {
        sqlx::query(sql).bind(old).bind(new).execute(&mut *connection).await?;
    }
    Ok(())
}
