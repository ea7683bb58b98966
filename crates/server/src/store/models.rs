//! A model's row, and giving it a name.

use gemmcrowd_core::{DeviceKind, ModelKey, protocol::DeviceLink};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::Result;
use crate::rules::description::{Report, slugs};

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
    pub name_keys: Vec<String>,
    #[serde(skip)]
    pub is_counted: bool,
    #[serde(skip)]
    pub merged_with: Option<i64>,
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

    /// Its name where models of one name may stand side by side.
    pub(crate) fn full_title(&self) -> String {
        match self.detail() {
            detail if detail.is_empty() => self.title.clone(),
            detail => format!("{} ({detail})", self.title),
        }
    }

    pub(crate) fn key(&self) -> ModelKey {
        ModelKey {
            vendor: self.vendor.clone(),
            name: self.title.strip_prefix(&self.vendor).unwrap_or(&self.title).trim().to_owned(),
            name_keys: self.name_keys.clone(),
            architecture: self.architecture.clone(),
            compute_units: self.compute_units.map(|units| units as u32),
        }
    }

    /// The model that holds its results.
    pub(super) fn root(&self) -> i64 {
        self.merged_into.unwrap_or(self.id)
    }

    /// An alias changes a name and nothing else: not the kind, a known maker or the chip.
    pub(super) fn can_be_alias_of(&self, key: &ModelKey, kind: Option<DeviceKind>) -> bool {
        kind.is_none_or(|kind| [kind.as_str(), UNKNOWN_KIND].contains(&self.kind.as_str()))
            && key.can_be_alias_of(&self.key())
    }
}

pub(super) async fn model(connection: &mut PgConnection, id: i64) -> Result<Model> {
    sqlx::query_as("SELECT * FROM device_models WHERE id = $1").bind(id).fetch_one(connection).await
}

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
