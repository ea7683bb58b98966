//! Keeping a model's name, address and details equal to what the records and imports that count say.

use std::collections::BTreeSet;

use gemmcrowd_core::{DeviceRecord, import::ImportedDevice};
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::{
    Result, Store,
    devices::MOST_BELIEVABLE_FIRST,
    models::{self, name},
};
use crate::rules::description::{Report, combined, searchable};

const MOST_REPORTS: i64 = 50;

/// Those that count for a model or for one that was merged into it, each with the id of its reported model.
async fn reports(connection: &mut PgConnection, model: i64) -> Result<Vec<(i64, Report)>> {
    let sql = format!(
        "SELECT reported_model_id, record FROM device_records WHERE (reported_model_id = $1 OR model_id = $1)
           AND (volunteers > 0 OR id = (SELECT record_id FROM counted_measurements WHERE model_id = $1 ORDER BY position LIMIT 1))
         {MOST_BELIEVABLE_FIRST} LIMIT {MOST_REPORTS}"
    );
    let records: Vec<(i64, Json<DeviceRecord>)> =
        sqlx::query_as(AssertSqlSafe(sql)).bind(model).fetch_all(&mut *connection).await?;
    let mut reports: Vec<_> = records.iter().map(|(reported, record)| (*reported, Report::from(&record.0))).collect();
    // A driver knows better than a file.
    if reports.iter().all(|(reported, _)| *reported != model) {
        let sql =
            "SELECT reported_model_id, device FROM counted_imports i WHERE (reported_model_id = $1 OR model_id = $1)
                     AND EXISTS (SELECT FROM import_leaders WHERE import_id = i.id) ORDER BY id LIMIT $2";
        let imports: Vec<(i64, Json<ImportedDevice>)> =
            sqlx::query_as(sql).bind(model).bind(MOST_REPORTS).fetch_all(connection).await?;
        reports.extend(imports.iter().map(|(reported, device)| (*reported, Report::from(&device.0))));
    }
    Ok(reports)
}

/// The models are locked in order.
pub(super) async fn describe(connection: &mut PgConnection, models: BTreeSet<i64>) -> Result<()> {
    for id in models {
        let (model, reports) = (models::model(connection, id).await?, reports(connection, id).await?);
        let own: Vec<_> = reports.iter().filter(|(reported, _)| *reported == id).map(|(_, report)| report).collect();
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

/// Deletes the records that no remaining volunteer has sent, and the models that hold nothing and that no admin has
/// touched. Uploads must be stopped.
pub(super) async fn drop_unused(connection: &mut PgConnection) -> Result<()> {
    let sql = "DELETE FROM device_records r WHERE NOT EXISTS (SELECT FROM record_senders WHERE record_id = r.id)";
    sqlx::query(sql).execute(&mut *connection).await?;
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
        let title = models::model(&mut transaction, model).await?.title;
        transaction.commit().await.map(|()| title)
    }
}
