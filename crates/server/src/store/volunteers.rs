use chrono::{DateTime, Utc};
use gemmcrowd_core::protocol::{Profile, Registration};
use sqlx::FromRow;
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
}

macro_rules! select_volunteers {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, email IS NOT NULL AS has_email, registered_at, trusted, banned FROM volunteers ",
            $rest
        )
    };
}
pub(super) use select_volunteers;

impl Store {
    pub(crate) async fn register(&self, token_hash: &[u8], registration: &Registration) -> Result<Uuid> {
        let sql = "INSERT INTO volunteers (id, token_hash, name, email, consent_version)
                   VALUES ($1, $2, btrim($3), $4, $5) RETURNING id";
        sqlx::query_scalar(sql)
            .bind(Uuid::new_v4())
            .bind(token_hash)
            .bind(&registration.profile.name)
            .bind(&registration.profile.email)
            .bind(registration.consent_version as i32)
            .fetch_one(&self.pool)
            .await
    }

    pub(crate) async fn volunteer_with_token(&self, token_hash: &[u8]) -> Result<Option<Volunteer>> {
        sqlx::query_as(select_volunteers!("WHERE token_hash = $1")).bind(token_hash).fetch_optional(&self.pool).await
    }

    pub(crate) async fn volunteer(&self, id: Uuid) -> Result<Option<Volunteer>> {
        sqlx::query_as(select_volunteers!("WHERE id = $1")).bind(id).fetch_optional(&self.pool).await
    }

    pub(crate) async fn change_profile(&self, id: Uuid, profile: &Profile) -> Result<()> {
        let sql = "UPDATE volunteers SET name = coalesce(btrim($2), name), email = coalesce($3, email) WHERE id = $1";
        sqlx::query(sql).bind(id).bind(&profile.name).bind(&profile.email).execute(&self.pool).await.map(drop)
    }

    /// Erases the name and email, and revokes the token. The results stay.
    pub(crate) async fn anonymise(&self, id: Uuid) -> Result<()> {
        sqlx::query("UPDATE volunteers SET name = NULL, email = NULL, token_hash = NULL WHERE id = $1")
            .bind(id)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// The only reading of emails, for the admin who holds the draw.
    pub(crate) async fn emails(&self, ids: &[Uuid]) -> Result<Vec<(Uuid, Option<String>, String)>> {
        sqlx::query_as("SELECT id, name, email FROM volunteers WHERE id = ANY($1) AND email IS NOT NULL ORDER BY id")
            .bind(ids)
            .fetch_all(&self.pool)
            .await
    }
}
