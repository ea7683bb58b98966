//! Mapping stored records and imports to models anew, after the rules for device names have changed.
//!
//! A model that is out of date has no name keys. Each takes those of its first record that finds no other model, and
//! keeps its addresses, title and merges. Further chips get models of their own, and a model that is left empty lives
//! on as an address.

use std::collections::BTreeMap;

use gemmcrowd_core::{DeviceRecord, ModelKey, Reported, import::ImportedDevice};
use sqlx::{PgConnection, types::Json};

use super::{
    Model, Result, devices,
    merges::{follow_links, link},
    models,
};
use crate::rules::description::Report;

/// A record or an import, in the model that it has so far.
struct Placed {
    /// The statement that sets its reported model, and its id.
    update: &'static str,
    id: i64,
    report: Report,
    model: i64,
    /// By the rules of version 0.1.0, which moved a record when its model was merged. This key finds the original.
    first_name_key: String,
}

/// Uploads must be stopped.
pub(super) async fn remap_devices(connection: &mut PgConnection) -> Result<()> {
    let mut all = placed_in_order(connection).await?;
    let outdated = mark_outdated(connection, &all).await?;
    // The others stay, as placing them again could join two chips through a record that names no architecture.
    all.retain(|placed| outdated.contains(&placed.model));
    let mut successors = Vec::new();
    for placed in all {
        let successor = match devices::reported_model(connection, &placed.report).await? {
            Some(model) => model.id,
            None => adopt_or_create(connection, &placed).await?,
        };
        sqlx::query(placed.update).bind(placed.id).bind(successor).execute(&mut *connection).await?;
        successors.push((placed, successor));
    }
    for (placed, successor) in successors {
        if let Some(emptied) = unclaimed(connection, &placed).await? {
            replace(connection, &emptied, successor).await?;
        }
    }
    let sql = "SELECT * FROM device_models WHERE name_keys = '{}'";
    for model in sqlx::query_as::<_, Model>(sql).fetch_all(&mut *connection).await? {
        let named = ModelKey::new(Reported { vendor: &model.vendor, name: &model.title, ..Reported::default() });
        let key = ModelKey { name_keys: named.name_keys, ..model.key() };
        models::name(connection, &model, &Report { key, kind: model.kind.parse().ok(), name: String::new() }).await?;
    }
    follow_links(connection).await.map(drop)
}

/// Records come before imports, and those that gave their model its name before those that a merge brought.
async fn placed_in_order(connection: &mut PgConnection) -> Result<Vec<Placed>> {
    let sql = "SELECT r.id, record, d.id, first_name_key FROM device_records r JOIN device_models d ON d.id = reported_model_id ORDER BY r.id";
    let mut records: Vec<(i64, Json<DeviceRecord>, i64, Option<String>)> =
        sqlx::query_as(sql).fetch_all(&mut *connection).await?;
    records.sort_by_cached_key(|(_, record, _, key)| key.as_ref().is_some_and(|key| record.machine_name() != *key));
    let mut placed = Vec::new();
    for (id, Json(record), model, _) in records {
        let sql = "UPDATE device_records SET stack = $2 WHERE id = $1";
        sqlx::query(sql).bind(id).bind(record.stack().as_str()).execute(&mut *connection).await?;
        let update = "UPDATE device_records SET reported_model_id = $2 WHERE id = $1";
        placed.push(Placed { update, id, report: (&record).into(), model, first_name_key: record.machine_name() });
    }
    let sql = "SELECT id, device, reported_model_id FROM imports ORDER BY id";
    for (id, Json(device), model) in
        sqlx::query_as::<_, (i64, Json<ImportedDevice>, i64)>(sql).fetch_all(connection).await?
    {
        let ImportedDevice { name, vendor, architecture, .. } = device.clone();
        let as_record =
            DeviceRecord { name, vendor: vendor.unwrap_or_default(), architecture, ..DeviceRecord::default() };
        let update = "UPDATE imports SET reported_model_id = $2 WHERE id = $1";
        placed.push(Placed { update, id, report: (&device).into(), model, first_name_key: as_record.machine_name() });
    }
    Ok(placed)
}

/// Takes the keys from each model that one of its reports no longer fits, or whose keys none of them gives.
async fn mark_outdated(connection: &mut PgConnection, all: &[Placed]) -> Result<Vec<i64>> {
    let mut by_model = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|placed| by_model.entry(placed.model).or_default().push(&placed.report.key));
    let mut outdated = Vec::new();
    for (id, keys) in by_model {
        let stored = models::model(connection, id).await?.key();
        if !(keys.iter().all(|key| key.fits(&stored)) && keys.iter().any(|key| key.name_keys == stored.name_keys)) {
            outdated.push(id);
        }
    }
    // The first release's key no longer counts for a model that has had keys since.
    let sql =
        "UPDATE device_models SET name_keys = '{}', first_name_key = NULL WHERE id = ANY($1) AND name_keys <> '{}'";
    sqlx::query(sql).bind(&outdated).execute(connection).await.map(|_| outdated)
}

/// Its earlier model, if no record has given that keys yet.
async fn unclaimed(connection: &mut PgConnection, placed: &Placed) -> Result<Option<Model>> {
    let sql = "SELECT * FROM device_models WHERE name_keys = '{}'
        AND CASE WHEN first_name_key IS NULL THEN id = $1 ELSE $1 IN (id, merged_into) AND first_name_key = $2 END
        ORDER BY merged_into NULLS FIRST, id LIMIT 1";
    sqlx::query_as(sql).bind(placed.model).bind(&placed.first_name_key).fetch_optional(connection).await
}

async fn adopt_or_create(connection: &mut PgConnection, placed: &Placed) -> Result<i64> {
    if let Some(model) = unclaimed(connection, placed).await? {
        return models::name(connection, &model, &placed.report).await.map(|()| model.id);
    }
    let (earlier, created) =
        (models::model(connection, placed.model).await?, devices::create(connection, &placed.report).await?);
    if let Some(target) = earlier.merged_with {
        keep_merge(connection, created.id, target).await?;
    }
    Ok(created.id)
}

/// Makes sure that two models count as one.
async fn keep_merge(connection: &mut PgConnection, from: i64, into: i64) -> Result<()> {
    let from = root(connection, from).await?;
    if from == root(connection, into).await? { Ok(()) } else { link(connection, from, Some(into)).await }
}

async fn root(connection: &mut PgConnection, mut model: i64) -> Result<i64> {
    while let Some(next) = models::model(connection, model).await?.merged_with {
        model = next;
    }
    Ok(model)
}

/// Gives all that refers to one model to another, and deletes it.
async fn replace(connection: &mut PgConnection, old: &Model, new: i64) -> Result<()> {
    let sql = "UPDATE device_models SET merged_with = NULL WHERE merged_with = $1 RETURNING id";
    let merged_with_old: Vec<i64> = sqlx::query_scalar(sql).bind(old.id).fetch_all(&mut *connection).await?;
    let statements = [
        "UPDATE device_addresses SET model_id = $2 WHERE model_id = $1",
        "WITH moved AS (DELETE FROM device_aliases WHERE model_id = $1 RETURNING name_key)
         INSERT INTO device_aliases SELECT name_key, $2 FROM moved ON CONFLICT DO NOTHING",
        "UPDATE device_models SET merged_into = nullif($2, id) WHERE merged_into = $1",
        "UPDATE measurements SET model_id = $2 WHERE model_id = $1",
        "UPDATE device_records SET model_id = $2 WHERE model_id = $1",
        "UPDATE imports SET model_id = $2 WHERE model_id = $1",
        "DELETE FROM device_models WHERE id = $1 AND id <> $2",
    ];
    for sql in statements {
        sqlx::query(sql).bind(old.id).bind(new).execute(&mut *connection).await?;
    }
    let merges = old
        .merged_with
        .map(|target| (new, target))
        .into_iter()
        .chain(merged_with_old.into_iter().map(|model| (model, new)));
    for (from, into) in merges {
        keep_merge(connection, from, into).await?;
    }
    Ok(())
}
