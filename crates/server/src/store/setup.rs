//! Making a database ready, and clearing an unused one for a backup.

use anyhow::Context;
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

use super::{Lock, Result, Store};

pub(crate) const READER_ROLE: &str = "gemmcrowd_reader";

pub(super) async fn migrate(options: &PgConnectOptions) -> anyhow::Result<()> {
    // A pool would retry in silence, and then report only that its time ran out.
    let connection = PgConnection::connect_with(options).await;
    let mut connection = connection.map_err(|error| {
        anyhow::anyhow!("cannot connect to Postgres ({error}): check that it runs, and DATABASE_URL")
    })?;
    sqlx::migrate!()
        .run(&mut connection)
        .await
        .context("cannot migrate the database (a newer release may have used it)")?;
    let mut transaction = connection.begin().await?;
    Lock::Models.take(&mut transaction).await?;
    sqlx::raw_sql(include_str!("reader.sql")).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}

impl Store {
    /// Drops every table, unless anyone has joined or a campaign was added. Running servers then know no Config's id.
    pub(crate) async fn remove_if_unused(&self) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("LOCK volunteers, configs, campaigns").execute(&mut *transaction).await?;
        let sql = "SELECT EXISTS (SELECT FROM volunteers) OR EXISTS (SELECT FROM configs) OR (SELECT count(*) > 1 FROM campaigns)";
        if sqlx::query_scalar(sql).fetch_one(&mut *transaction).await? {
            return Ok(false);
        }
        sqlx::raw_sql("DROP SCHEMA internal CASCADE; DROP TABLE _sqlx_migrations").execute(&mut *transaction).await?;
        transaction.commit().await.map(|()| true)
    }
}
