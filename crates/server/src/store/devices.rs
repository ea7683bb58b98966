//! Device records, and the models that they map to.

use gemmcrowd_core::{DeviceKind, DeviceRecord, ModelKey, Vendor, import::ImportedDevice, protocol::DeviceLink};
use sha2::{Digest, Sha256};
use sqlx::{FromRow, PgConnection, types::Json};

use super::{Lock, Result, Store};

const UNKNOWN_KIND: &str = "unknown";

#[derive(Debug, Clone, FromRow, serde::Serialize, utoipa::ToSchema)]
pub(crate) struct Model {
    #[serde(skip)]
    pub id: i64,
    pub slug: String,
    #[serde(rename = "name")]
    pub title: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub vendor: String,
    pub architecture: Option<String>,
    pub compute_units: Option<i32>,
    #[serde(skip)]
    pub merged_into: Option<i64>,
}

impl Model {
    pub(crate) fn link(&self) -> DeviceLink {
        DeviceLink { name: self.title.clone(), slug: self.slug.clone() }
    }

    /// What tells it from other chips of its name.
    pub(crate) fn detail(&self) -> String {
        let units =
            self.compute_units.map(|units| format!("{units} compute unit{}", if units == 1 { "" } else { "s" }));
        [(self.kind != UNKNOWN_KIND).then(|| self.kind.to_uppercase()), self.architecture.clone(), units]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" · ")
    }

    /// An alias changes a name and nothing else: not the kind, a known maker or the chip.
    pub(super) fn can_be_alias_of(&self, key: &ModelKey, kind: Option<DeviceKind>) -> bool {
        kind.is_none_or(|kind| [kind.as_str(), UNKNOWN_KIND].contains(&self.kind.as_str()))
            && (key.vendor == self.vendor || key.vendor.parse::<Vendor>().is_err())
            && (key.architecture.is_none() || key.architecture == self.architecture)
            && self.chip_of(key).fits(key)
    }

    /// `key` as it would be for this model's chip.
    pub(crate) fn chip_of(&self, key: &ModelKey) -> ModelKey {
        ModelKey {
            architecture: self.architecture.clone(),
            compute_units: self.compute_units.map(|units| units as u32),
            ..key.clone()
        }
    }
}

pub(super) struct KnownRecord {
    pub id: i64,
    pub model: i64,
}

/// The model that `key` names: by an alias, else exactly, else the only one that fits.
async fn find(connection: &mut PgConnection, key: &ModelKey, kind: Option<DeviceKind>) -> Result<Option<Model>> {
    let aliased = "SELECT d.* FROM device_aliases a JOIN device_models d ON d.id = a.model_id WHERE a.name_key = $1 ORDER BY d.id";
    let mut aliased: Vec<Model> = sqlx::query_as(aliased).bind(&key.name_keys[0]).fetch_all(&mut *connection).await?;
    aliased.retain(|model| model.can_be_alias_of(key, kind));
    // Once a final that counts has named a model's chip, another chip of the same name no longer fits.
    let named = "SELECT id, slug, title, kind, vendor, compute_units, merged_into,
                        coalesce(architecture, (SELECT min(r.architecture) FROM coverage k JOIN device_records r ON r.id = k.record_id
                                                WHERE k.model_id = d.id)) AS architecture
                 FROM device_models d WHERE name_key = $1 AND vendor = $2 AND kind IN (coalesce($3, kind), 'unknown') ORDER BY id";
    let named: Vec<Model> = sqlx::query_as(named)
        .bind(&key.name_keys[0])
        .bind(&key.vendor)
        .bind(kind.map(DeviceKind::as_str))
        .fetch_all(&mut *connection)
        .await?;
    // A model without a final that counts, which anyone can make up, does not make a name ambiguous.
    let ids: Vec<_> = named.iter().chain(&aliased).map(|model| model.id).collect();
    let sql = "SELECT id FROM device_models d
               WHERE id = ANY($1) AND EXISTS (SELECT FROM coverage WHERE model_id = coalesce(merged_into, d.id))";
    let measured: Vec<i64> = sqlx::query_scalar(sql).bind(ids).fetch_all(connection).await?;
    Ok([aliased, named].into_iter().find_map(|mut models| {
        models.retain(|model| model.chip_of(key).fits(key));
        let exact = models.iter().position(|model| model.chip_of(key) == *key);
        if exact.is_none() && models.len() > 1 {
            models.retain(|model| measured.contains(&model.id));
        }
        exact.or((models.len() == 1).then_some(0)).map(|index| models.swap_remove(index))
    }))
}

/// Letters, digits and hyphens only, whatever the name holds.
fn slug(parts: &[&str]) -> String {
    const LONGEST: usize = 80;
    let text = parts.join(" ").to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(LONGEST).collect();
    if slug.is_empty() { "device".to_owned() } else { slug }
}

async fn create(connection: &mut PgConnection, key: &ModelKey, kind: Option<DeviceKind>) -> Result<i64> {
    const LONGEST_TITLE: usize = 100;
    let title: String = key.title().chars().take(LONGEST_TITLE).collect();
    let (architecture, units) =
        (key.architecture.as_deref().unwrap_or_default(), format!("{}cu", key.compute_units.unwrap_or(0)));
    let fullest = slug(&[&title, architecture, &units]);
    let unique = format!("{fullest}-{}", &uuid::Uuid::new_v4().to_string()[..8]);
    let sql = "INSERT INTO device_models (slug, title, kind, vendor, name_key, architecture, compute_units)
               SELECT wanted, $2, $3, $4, $5, $6, $7 FROM unnest($1::text[]) WITH ORDINALITY AS slugs (wanted, preference)
               WHERE NOT EXISTS (SELECT FROM device_models WHERE slug = wanted) ORDER BY preference LIMIT 1
               RETURNING id";
    sqlx::query_scalar(sql)
        .bind([slug(&[&title]), slug(&[&title, architecture]), fullest, unique])
        .bind(&title)
        .bind(kind.map_or(UNKNOWN_KIND, DeviceKind::as_str))
        .bind(&key.vendor)
        .bind(&key.name_keys[0])
        .bind(&key.architecture)
        .bind(key.compute_units.map(|units| units as i32))
        .fetch_one(connection)
        .await
}

async fn known(connection: &mut PgConnection, fingerprint: &[u8]) -> Result<Option<KnownRecord>> {
    let row: Option<(i64, i64)> = sqlx::query_as("SELECT id, model_id FROM device_records WHERE fingerprint = $1")
        .bind(fingerprint)
        .fetch_optional(connection)
        .await?;
    Ok(row.map(|(id, model)| KnownRecord { id, model }))
}

/// For a caller that holds [`Lock::Models`].
async fn find_or_create(connection: &mut PgConnection, key: &ModelKey, kind: Option<DeviceKind>) -> Result<i64> {
    match find(connection, key, kind).await? {
        Some(model) => Ok(model.merged_into.unwrap_or(model.id)),
        None => create(connection, key, kind).await,
    }
}

pub(super) async fn admit_imported(connection: &mut PgConnection, device: &ImportedDevice) -> Result<i64> {
    Lock::Models.take(connection).await?;
    find_or_create(connection, &device.model(), device.kind).await
}

/// Stores a record once, and maps it to a model, which it creates if need be.
pub(super) async fn admit(connection: &mut PgConnection, record: &DeviceRecord) -> Result<KnownRecord> {
    let fingerprint = Sha256::digest(serde_json::to_vec(record).expect("a record is plain data")).to_vec();
    if let Some(known) = known(connection, &fingerprint).await? {
        return Ok(known);
    }
    Lock::Models.take(connection).await?;
    if let Some(known) = known(connection, &fingerprint).await? {
        return Ok(known);
    }
    let key = record.model();
    let model = find_or_create(connection, &key, Some(record.kind)).await?;
    // The first driver to describe a model that only imports have named fills in what they left out.
    let sql = "UPDATE device_models SET kind = $2, architecture = coalesce(architecture, $3), compute_units = coalesce(compute_units, $4)
               WHERE id = $1 AND NOT EXISTS (SELECT FROM device_records WHERE model_id = $1)";
    let units = key.compute_units.map(|units| units as i32);
    sqlx::query(sql)
        .bind(model)
        .bind(record.kind.as_str())
        .bind(&key.architecture)
        .bind(units)
        .execute(&mut *connection)
        .await?;
    let sql = "INSERT INTO device_records (fingerprint, record, driver, architecture, model_id)
               VALUES ($1, $2, $3, $4, $5) RETURNING id";
    let id = sqlx::query_scalar(sql)
        .bind(fingerprint)
        .bind(Json(record))
        .bind(&record.driver)
        .bind(&key.architecture)
        .bind(model)
        .fetch_one(connection)
        .await?;
    Ok(KnownRecord { id, model })
}

#[derive(FromRow)]
pub(crate) struct ListedModel {
    #[sqlx(flatten)]
    pub model: Model,
    pub reported_names: Vec<String>,
    pub problems: i64,
}

impl Store {
    pub(crate) async fn model(&self, id: i64) -> Result<Model> {
        sqlx::query_as("SELECT * FROM device_models WHERE id = $1").bind(id).fetch_one(&self.pool).await
    }

    /// Also one that was merged into another, or that has no results.
    pub(crate) async fn model_at(&self, slug: &str) -> Result<Option<Model>> {
        sqlx::query_as("SELECT * FROM device_models WHERE slug = $1").bind(slug).fetch_optional(&self.pool).await
    }

    pub(crate) async fn model_named(&self, key: &ModelKey, kind: Option<DeviceKind>) -> Result<Option<Model>> {
        let found = find(&mut *self.pool.acquire().await?, key, kind).await?;
        match found.as_ref().and_then(|model| model.merged_into) {
            Some(id) => self.model(id).await.map(Some),
            None => Ok(found),
        }
    }

    /// The model that a slug leads to, through any merge, if it has a result that counts.
    pub(crate) async fn public_model(&self, slug: &str) -> Result<Option<Model>> {
        let sql =
            "SELECT d.* FROM device_models named JOIN device_models d ON d.id = coalesce(named.merged_into, named.id)
                   WHERE named.slug = $1 AND (EXISTS (SELECT FROM coverage WHERE model_id = d.id)
                                              OR EXISTS (SELECT FROM counted_measurements WHERE model_id = d.id)
                                              OR EXISTS (SELECT FROM counted_imports WHERE model_id = d.id))";
        sqlx::query_as(sql).bind(slug.replace('\0', " ")).fetch_optional(&self.pool).await
    }

    /// The records under which finals were held, each with its number of machines, the most believable first.
    pub(crate) async fn records_of(&self, model: i64) -> Result<Vec<(Json<DeviceRecord>, i64)>> {
        let sql = "SELECT (SELECT record FROM device_records WHERE id = record_id), count(*)
                   FROM (SELECT DISTINCT record_id, volunteer_id, machine FROM coverage WHERE model_id = $1) c GROUP BY record_id
                   ORDER BY bool_or(EXISTS (SELECT FROM volunteers WHERE id = volunteer_id AND trusted)) DESC,
                            count(DISTINCT volunteer_id) DESC, record_id LIMIT 50";
        sqlx::query_as(sql).bind(model).fetch_all(&self.pool).await
    }

    pub(crate) async fn all_models(&self) -> Result<Vec<ListedModel>> {
        let sql = "SELECT d.*,
                          array(SELECT DISTINCT record ->> 'name' FROM device_records WHERE model_id = d.id ORDER BY 1) AS reported_names,
                          (SELECT count(*) FROM standings WHERE model_id = d.id AND place = 0) AS problems
                   FROM device_models d ORDER BY slug";
        sqlx::query_as(sql).fetch_all(&self.pool).await
    }
}
