//! Device records, and the models that they map to.

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use sha2::{Digest, Sha256};
use sqlx::{FromRow, PgConnection, Postgres, QueryBuilder, types::Json};

use super::{
    List, Lock, Model, Result, Span, Store,
    lists::Counted,
    models::{self, model},
};
use crate::rules::description::Report;

/// Orders device records.
pub(super) const MOST_BELIEVABLE_FIRST: &str = "
    ORDER BY id IN (SELECT record_id FROM record_volunteers WHERE volunteer_id = ANY(ARRAY(SELECT id FROM volunteers WHERE trusted))) DESC,
             volunteers DESC, id";

#[derive(Debug, Clone)]
pub(crate) struct DeviceFilter {
    pub model: Option<i64>,
    pub vendor: Option<String>,
    pub kind: Option<DeviceKind>,
    /// From [`search_words`](crate::rules::description::search_words).
    pub words: Vec<String>,
}

impl DeviceFilter {
    pub(crate) const ANY: Self = Self { model: None, vendor: None, kind: None, words: Vec::new() };

    /// Adds conditions on the model `d`, whose id is in `id_column` too.
    pub(super) fn restrict(&self, sql: &mut QueryBuilder<Postgres>, id_column: &str) {
        if let Some(model) = self.model {
            sql.push(format!(" AND {id_column} = ")).push_bind(model);
        }
        if let Some(vendor) = &self.vendor {
            sql.push(" AND lower(d.vendor) = lower(").push_bind(vendor).push(")");
        }
        if let Some(kind) = self.kind {
            sql.push(" AND d.kind = ").push_bind(kind.as_str());
        }
        if !self.words.is_empty() {
            // The words hold only letters and digits.
            let patterns: Vec<_> = self.words.iter().map(|word| format!("%{word}%")).collect();
            sql.push(" AND d.search_text LIKE ALL (").push_bind(patterns).push(")");
        }
    }
}

/// The model of that very name and chip, else the only one that fits. It may have been merged into another.
pub(super) async fn reported_model(connection: &mut PgConnection, report: &Report) -> Result<Option<Model>> {
    let sql =
        "SELECT * FROM device_models WHERE name_keys && $1 AND kind IN (coalesce($2, kind), 'unknown') ORDER BY id";
    let query = sqlx::query_as(sql).bind(&report.key.name_keys).bind(report.kind.map(DeviceKind::as_str));
    let mut models: Vec<Model> = query.fetch_all(&mut *connection).await?;
    let find = |models: &[Model]| {
        let keys: Vec<_> = models.iter().map(Model::key).collect();
        report.key.find_among(&keys).map(|position| models[position].clone())
    };
    if let Some(found) = find(&models) {
        return Ok(Some(found));
    }
    // A model without a final that counts does not make a name ambiguous.
    let sql = "SELECT reported_model_id FROM device_records WHERE reported_model_id = ANY($1) AND volunteers > 0";
    let ids: Vec<_> = models.iter().map(|model| model.id).collect();
    let measured: Vec<i64> = sqlx::query_scalar(sql).bind(ids).fetch_all(connection).await?;
    models.retain(|model| measured.contains(&model.id));
    Ok(find(&models))
}

/// The model that an admin has given this name to.
async fn aliased(connection: &mut PgConnection, report: &Report) -> Result<Option<Model>> {
    let sql = "SELECT d.* FROM device_aliases a JOIN device_models d ON d.id = a.model_id WHERE a.name_key = ANY($1) ORDER BY d.id";
    let models: Vec<Model> = sqlx::query_as(sql).bind(&report.key.name_keys).fetch_all(connection).await?;
    Ok(models.into_iter().find(|model| model.can_be_alias_of(&report.key, report.kind)))
}

/// The id of the model that would hold its results.
async fn find(connection: &mut PgConnection, report: &Report) -> Result<Option<i64>> {
    match reported_model(connection, report).await? {
        Some(reported) => Ok(Some(reported.root())),
        None => Ok(aliased(connection, report).await?.map(|model| model.root())),
    }
}

/// A name with an alias gets a model of its own too, so that the alias can be undone like any merge.
pub(super) async fn create(connection: &mut PgConnection, report: &Report) -> Result<Model> {
    let target = aliased(connection, report).await?;
    let sql = "INSERT INTO device_models (slug, title, kind, vendor, merged_with, merged_into)
               VALUES (gen_random_uuid(), '', '', '', $1, $2) RETURNING *";
    let query = sqlx::query_as(sql).bind(target.as_ref().map(|it| it.id)).bind(target.as_ref().map(Model::root));
    let blank: Model = query.fetch_one(&mut *connection).await?;
    models::name(connection, &blank, report).await?;
    model(connection, blank.id).await
}

pub(super) async fn find_or_create(connection: &mut PgConnection, report: &Report) -> Result<Model> {
    Lock::Models.take(connection).await?;
    match reported_model(connection, report).await? {
        Some(reported) => Ok(reported),
        None => create(connection, report).await,
    }
}

#[derive(FromRow)]
pub(super) struct KnownRecord {
    pub id: i64,
    pub reported_model_id: i64,
    pub model_id: i64,
}

fn fingerprint(record: &DeviceRecord) -> Vec<u8> {
    Sha256::digest(serde_json::to_vec(record).expect("a record is plain data")).to_vec()
}

async fn known(connection: &mut PgConnection, record: &DeviceRecord) -> Result<Option<KnownRecord>> {
    let sql = "SELECT id, reported_model_id, model_id FROM device_records WHERE fingerprint = $1";
    sqlx::query_as(sql).bind(fingerprint(record)).fetch_optional(connection).await
}

/// The id of the model that would hold its results, without storing anything.
pub(super) async fn model_of(connection: &mut PgConnection, record: &DeviceRecord) -> Result<Option<i64>> {
    match known(connection, record).await? {
        Some(known) => Ok(Some(known.model_id)),
        None => find(connection, &record.into()).await,
    }
}

/// Stores a record once, and maps it to a model, which it creates if need be.
pub(super) async fn admit(connection: &mut PgConnection, record: &DeviceRecord) -> Result<KnownRecord> {
    if let Some(known) = known(connection, record).await? {
        return Ok(known);
    }
    Lock::Models.take(connection).await?;
    if let Some(known) = known(connection, record).await? {
        return Ok(known);
    }
    let reported = find_or_create(connection, &record.into()).await?;
    let sql = "INSERT INTO device_records (fingerprint, record, driver, stack, reported_model_id, model_id)
               VALUES ($1, $2, $3, $4, $5, $6) RETURNING id, reported_model_id, model_id";
    let query = sqlx::query_as(sql).bind(fingerprint(record)).bind(Json(record)).bind(&record.driver);
    query.bind(record.stack().as_str()).bind(reported.id).bind(reported.root()).fetch_one(connection).await
}

/// A record under which finals were held.
#[derive(FromRow)]
pub(crate) struct UsedRecord {
    #[sqlx(json)]
    pub record: DeviceRecord,
    pub volunteers: i32,
}

#[derive(FromRow)]
pub(crate) struct ListedModel {
    #[sqlx(flatten)]
    pub model: Model,
    pub reported_names: Vec<String>,
    pub problems: i64,
}

impl Store {
    /// By any slug that it has had. It may have been merged into another, or have no results.
    pub(crate) async fn model_at(&self, slug: &str) -> Result<Option<Model>> {
        let sql = "SELECT d.* FROM device_addresses a JOIN device_models d ON d.id = a.model_id WHERE a.slug = $1";
        sqlx::query_as(sql).bind(slug).fetch_optional(&self.pool).await
    }

    pub(crate) async fn model_named(&self, report: &Report) -> Result<Option<Model>> {
        let mut connection = self.pool.acquire().await?;
        match find(&mut connection, report).await? {
            Some(id) => model(&mut connection, id).await.map(Some),
            None => Ok(None),
        }
    }

    /// The model that a slug leads to, through any merge, if it has a result that counts.
    pub(crate) async fn public_model(&self, slug: &str) -> Result<Option<Model>> {
        let sql = "SELECT d.* FROM device_addresses a JOIN device_models named ON named.id = a.model_id
                   JOIN device_models d ON d.id = coalesce(named.merged_into, named.id) WHERE a.slug = $1 AND d.is_counted";
        sqlx::query_as(sql).bind(slug).fetch_optional(&self.pool).await
    }

    /// The most believable first. Without a model, those of all.
    pub(crate) async fn records_of(&self, model: Option<i64>, span: Span) -> Result<List<UsedRecord>> {
        let mut sql = QueryBuilder::new(
            "SELECT record, volunteers, count(*) OVER () AS total FROM device_records WHERE volunteers > 0",
        );
        if let Some(model) = model {
            sql.push(" AND model_id = ").push_bind(model);
        }
        sql.push(MOST_BELIEVABLE_FIRST).push(span.as_sql());
        sql.build_query_as::<Counted<_>>().fetch_all(&self.pool).await.map(List::from)
    }

    /// The versions under which finals were held, each with the stacks that have it.
    pub(crate) async fn drivers_of(&self, model: i64) -> Result<Vec<(String, Vec<String>)>> {
        let sql = "SELECT driver, array_agg(DISTINCT stack) FROM device_records WHERE model_id = $1 AND volunteers > 0 GROUP BY 1 ORDER BY 2, 1";
        sqlx::query_as(sql).bind(model).fetch_all(&self.pool).await
    }

    /// Those that something counted names, and those that an admin has merged.
    pub(crate) async fn all_models(&self) -> Result<Vec<ListedModel>> {
        let sql = "SELECT d.*,
                          array(SELECT DISTINCT record ->> 'name' FROM device_records WHERE model_id = d.id AND volunteers > 0 ORDER BY 1)
                              AS reported_names,
                          (SELECT count(*) FROM standings WHERE model_id = d.id AND is_shown) AS problems
                   FROM device_models d WHERE is_counted OR merged_with IS NOT NULL OR id IN (SELECT merged_with FROM device_models)
                   ORDER BY slug";
        sqlx::query_as(sql).fetch_all(&self.pool).await
    }
}
