//! Volunteers' names, emails and tokens.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    protocol::{Profile, Registration},
    text::likeness,
};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Result, Store};

#[derive(Debug, Clone, FromRow)]
pub(crate) struct Volunteer {
    pub id: Uuid,
    pub name: Option<String>,
    pub has_email: bool,
    pub registered_at: DateTime<Utc>,
    pub trusted: bool,
    pub banned: bool,
    #[sqlx(try_from = "i32")]
    pub consent_version: u32,
}

macro_rules! select_volunteers {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, email IS NOT NULL AS has_email, registered_at, trusted, banned, consent_version FROM volunteers ",
            $rest
        )
    };
}
pub(super) use select_volunteers;

pub(super) async fn set_name(connection: &mut PgConnection, id: Uuid, name: Option<&str>) -> Result<()> {
    let sql = "UPDATE volunteers SET name = $2, name_key = $3,
                      renamed_at = CASE WHEN name = $2 OR name_key = $3 THEN renamed_at ELSE now() END WHERE id = $1";
    sqlx::query(sql).bind(id).bind(name).bind(name.map(name_key)).execute(connection).await.map(drop)
}

pub(super) async fn revoke_token(connection: &mut PgConnection, id: Uuid) -> Result<()> {
    let sql = "WITH noted AS (
            INSERT INTO revoked_tokens SELECT token_hash FROM volunteers WHERE id = $1 AND token_hash IS NOT NULL ON CONFLICT DO NOTHING
        ) UPDATE volunteers SET token_hash = NULL WHERE id = $1";
    sqlx::query(sql).bind(id).execute(connection).await.map(drop)
}

/// A name without letters, such as an emoji, is like only itself.
pub(super) fn name_key(name: &str) -> String {
    Some(likeness(name)).filter(|key| !key.is_empty()).unwrap_or_else(|| name.to_owned())
}

impl Store {
    /// If the token has been registered meanwhile, that volunteer stays.
    pub(crate) async fn register(&self, token_hash: &[u8], registration: &Registration) -> Result<Volunteer> {
        let sql = "INSERT INTO volunteers (id, token_hash, name, email, consent_version, name_key)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (token_hash) DO NOTHING";
        sqlx::query(sql)
            .bind(Uuid::new_v4())
            .bind(token_hash)
            .bind(&registration.profile.name)
            .bind(&registration.profile.email)
            .bind(registration.consent_version as i32)
            .bind(registration.profile.name.as_deref().map(name_key))
            .execute(&self.pool)
            .await?;
        self.volunteer_with_token(token_hash).await?.ok_or(sqlx::Error::RowNotFound)
    }

    pub(crate) async fn is_revoked(&self, token_hash: &[u8]) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM revoked_tokens WHERE token_hash = $1)";
        sqlx::query_scalar(sql).bind(token_hash).fetch_one(&self.pool).await
    }

    pub(crate) async fn volunteer_with_token(&self, token_hash: &[u8]) -> Result<Option<Volunteer>> {
        sqlx::query_as(select_volunteers!("WHERE token_hash = $1")).bind(token_hash).fetch_optional(&self.pool).await
    }

    pub(crate) async fn volunteer(&self, id: Uuid) -> Result<Option<Volunteer>> {
        sqlx::query_as(select_volunteers!("WHERE id = $1")).bind(id).fetch_optional(&self.pool).await
    }

    pub(crate) async fn change_profile(&self, id: Uuid, profile: &Profile) -> Result<()> {
        let mut connection = self.pool.acquire().await?;
        if profile.clear_name || profile.name.is_some() {
            set_name(&mut connection, id, profile.name.as_deref()).await?;
        }
        let sql = "UPDATE volunteers SET email = coalesce($2, email), consent_version = coalesce($3, consent_version) WHERE id = $1";
        sqlx::query(sql)
            .bind(id)
            .bind(&profile.email)
            .bind(profile.agrees_to.map(i64::from))
            .execute(&mut *connection)
            .await
            .map(drop)
    }

    /// As pages show them, for those who have one.
    pub(crate) async fn names(&self, ids: Vec<Uuid>) -> Result<HashMap<Uuid, String>> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = "SELECT id, name FROM shown_volunteers WHERE id = ANY($1) AND name IS NOT NULL";
        Ok(sqlx::query_as(sql).bind(ids).fetch_all(&self.pool).await?.into_iter().collect())
    }

    pub(crate) async fn holds_emails(&self) -> Result<bool> {
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM volunteers WHERE email IS NOT NULL)").fetch_one(&self.pool).await
    }

    /// Returns how many there were.
    pub(crate) async fn drop_emails(&self) -> Result<u64> {
        let dropped =
            sqlx::query("UPDATE volunteers SET email = NULL WHERE email IS NOT NULL").execute(&self.pool).await?;
        Ok(dropped.rows_affected())
    }

    /// Erases the name and email, and revokes the token. The results stay.
    pub(crate) async fn anonymise(&self, id: Uuid) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        revoke_token(&mut transaction, id).await?;
        let sql = "UPDATE volunteers SET name = NULL, name_key = NULL, email = NULL WHERE id = $1";
        sqlx::query(sql).bind(id).execute(&mut *transaction).await?;
        transaction.commit().await
    }

    /// The only reading of emails, for the admin who holds the draw.
    pub(crate) async fn emails(&self, ids: &[Uuid]) -> Result<Vec<(Uuid, Option<String>, String)>> {
        sqlx::query_as("SELECT id, name, email FROM volunteers WHERE id = ANY($1) AND email IS NOT NULL ORDER BY id")
            .bind(ids)
            .fetch_all(&self.pool)
            .await
    }
}
