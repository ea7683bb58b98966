//! Keeping a model's name, address and details equal to what the records and imports that count say.

use std::collections::BTreeSet;

use gemmcrowd_core::{DeviceKind, DeviceRecord, import::ImportedDevice};
use sqlx::{AssertSqlSafe, PgConnection, types::Json};
use uuid::Uuid;

use super::{
    Model, Result, Store,
    devices::{self, UNKNOWN_KIND},
};
use crate::rules::description::{Report, combined, searchable, slugs};

/// Orders device records.
pub(super) const MOST_BELIEVABLE_FIRST: &str = "
    ORDER BY id IN (SELECT record_id FROM record_volunteers WHERE volunteer_id = ANY(ARRAY(SELECT id FROM volunteers WHERE trusted))) DESC,
             volunteers DESC, id";
const REPORTS_HEARD: i64 = 50;

/// Gives a model the name and details of a report. Its slug stays while it suits them.
pub(super) async fn name(
    connection: &mut PgConnection,
    model: &Model,
    Report { key, kind, .. }: &Report,
) -> Result<()> {
    let mut slugs = slugs(key).to_vec();
    if model.slug == slugs[0] || model.slug.starts_with(&format!("{}-", slugs[0])) {
        slugs = vec![model.slug.clone()];
    }
    slugs.push(format!("{}-{}", slugs[slugs.len() - 1], &Uuid::new_v4().to_string()[..8]));
    let sql = "WITH free AS (
                   SELECT wanted FROM unnest($2::text[]) WITH ORDINALITY AS slugs (wanted, preference)
                   WHERE NOT EXISTS (SELECT FROM device_addresses WHERE slug = wanted AND model_id <> $1) ORDER BY preference LIMIT 1
               ), kept AS (INSERT INTO device_addresses SELECT wanted, $1 FROM free ON CONFLICT DO NOTHING)
               UPDATE device_models SET (slug, title, kind, vendor, name_keys, architecture, compute_units)
                                      = (wanted, coalesce(chosen_title, $3), $4, $5, $6, $7, $8)
               FROM free WHERE id = $1 AND (slug, title, kind, vendor, name_keys, architecture, compute_units)
                          IS DISTINCT FROM (wanted, coalesce(chosen_title, $3), $4, $5, $6, $7, $8)";
    sqlx::query(sql)
        .bind(model.id)
        .bind(slugs)
        .bind(key.title())
        .bind(kind.map_or(UNKNOWN_KIND, DeviceKind::as_str))
        .bind(&key.vendor)
        .bind(&key.name_keys)
        .bind(&key.architecture)
        .bind(key.compute_units.map(|units| units as i32))
        .execute(connection)
        .await
        .map(drop)
}

/// Those that count for a model or for one that was merged into it, each with the id of its home.
async fn reports(connection: &mut PgConnection, model: i64) -> Result<Vec<(i64, Report)>> {
    let sql = format!(
        "SELECT home_id, record FROM device_records WHERE (home_id = $1 OR model_id = $1)
           AND (volunteers > 0 OR id = (SELECT record_id FROM counted_measurements WHERE model_id = $1 ORDER BY position LIMIT 1))
         {MOST_BELIEVABLE_FIRST} LIMIT {REPORTS_HEARD}"
    );
    let records: Vec<(i64, Json<DeviceRecord>)> =
        sqlx::query_as(AssertSqlSafe(sql)).bind(model).fetch_all(&mut *connection).await?;
    let mut reports: Vec<_> = records.iter().map(|(home, record)| (*home, Report::from(&record.0))).collect();
    // A driver knows better than a file.
    if reports.iter().all(|(home, _)| *home != model) {
        let sql = "SELECT home_id, device FROM counted_imports i WHERE (home_id = $1 OR model_id = $1)
                     AND EXISTS (SELECT FROM import_leaders WHERE import_id = i.id) ORDER BY id LIMIT $2";
        let imports: Vec<(i64, Json<ImportedDevice>)> =
            sqlx::query_as(sql).bind(model).bind(REPORTS_HEARD).fetch_all(connection).await?;
        reports.extend(imports.iter().map(|(home, device)| (*home, Report::from(&device.0))));
    }
    Ok(reports)
}

/// The models are locked in order.
pub(super) async fn describe(connection: &mut PgConnection, models: BTreeSet<i64>) -> Result<()> {
    for id in models {
        let (model, reports) = (devices::model(connection, id).await?, reports(connection, id).await?);
        let own: Vec<_> = reports.iter().filter(|(home, _)| *home == id).map(|(_, report)| report).collect();
        if let Some(report) = combined(&own) {
            name(connection, &model, &report).await?;
        }
        let names_of = |(_, Report { key, name, .. }): &(i64, Report)| {
            [key.title(), name.clone(), key.architecture.clone().unwrap_or_default()].map(|name| searchable(&name))
        };
        let mut names: BTreeSet<_> = reports.iter().flat_map(names_of).collect();
        let sql = "SELECT title FROM device_models WHERE id = $1";
        names.insert(searchable(&sqlx::query_scalar::<_, String>(sql).bind(id).fetch_one(&mut *connection).await?));
        let sql = "UPDATE device_models SET (is_counted, search_text) = ($2, $3) WHERE id = $1 AND (is_counted, search_text) <> ($2, $3)";
        let query = sqlx::query(sql).bind(id).bind(!reports.is_empty()).bind(Vec::from_iter(names).join(" "));
        query.execute(&mut *connection).await?;
    }
    Ok(())
}

/// Deletes the models that hold nothing, and that no admin has touched. Uploads must be stopped.
pub(super) async fn drop_unused(connection: &mut PgConnection) -> Result<()> {
    let sql = "WITH unused AS (
                   SELECT id FROM device_models d WHERE NOT is_counted AND merged_with IS NULL AND chosen_title IS NULL
                     AND NOT EXISTS (SELECT FROM measurements WHERE model_id = d.id)
                     AND NOT EXISTS (SELECT FROM observations o JOIN device_records r ON r.id = o.record_id WHERE r.model_id = d.id)
                     AND NOT EXISTS (SELECT FROM imported_results r JOIN imports i ON i.id = r.import_id WHERE i.model_id = d.id)
                     AND NOT EXISTS (SELECT FROM device_models WHERE merged_with = d.id)
                     AND NOT EXISTS (SELECT FROM device_aliases WHERE model_id = d.id)
               ), records AS (DELETE FROM device_records WHERE model_id IN (TABLE unused)),
               files AS (DELETE FROM imports WHERE model_id IN (TABLE unused))
               DELETE FROM device_models WHERE id IN (TABLE unused)";
    sqlx::query(sql).execute(connection).await.map(drop)
}

impl Store {
    /// Without a title, the model takes its records' again. Returns the title that it has now.
    pub(crate) async fn rename_model(&self, model: i64, title: Option<&str>) -> Result<String> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "UPDATE device_models SET chosen_title = $2, title = coalesce($2, title) WHERE id = $1";
        sqlx::query(sql).bind(model).bind(title).execute(&mut *transaction).await?;
        describe(&mut transaction, [model].into()).await?;
        let title = devices::model(&mut transaction, model).await?.title;
        transaction.commit().await.map(|()| title)
    }
}
