//! Bringing what an earlier release derived under today's rules, which a migration cannot do in SQL.

use gemmcrowd_core::{protocol::display_name, text::likeness};
use sqlx::PgConnection;
use uuid::Uuid;

use super::{Result, Store, remapping::remap_devices, volunteers};

/// Raise this when the rules for ranking, the fields of a `Tally` or the keys of device names change. Every site then
/// maps its devices and derives its summaries anew.
const RULES: i32 = 2;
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
        }
        if stored < RULES {
            remap_devices(&mut transaction).await?;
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
