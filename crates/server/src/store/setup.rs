//! Making a database ready.

use anyhow::Context;
use sqlx::{
    Connection, FromRow, PgConnection,
    postgres::{PgConnectOptions, PgRow},
};

use super::Lock;

pub(crate) const READER_ROLE: &str = "gemmcrowd_reader";
pub(crate) const BEFORE_RESTORE: &str = include_str!("restore.sql");

/// A pool would retry in silence, and then report only that its time ran out.
async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let connection = PgConnection::connect_with(options).await;
    connection
        .map_err(|error| anyhow::anyhow!("cannot connect to Postgres ({error}): check that it runs, and DATABASE_URL"))
}

pub(super) async fn migrate(options: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connection = connect(options).await?;
    sqlx::migrate!("../../migrations")
        .run(&mut connection)
        .await
        .context("cannot migrate the database (a newer release may have used it)")?;
    let mut transaction = connection.begin().await?;
    Lock::Models.take(&mut transaction).await?;
    sqlx::raw_sql(include_str!("reader.sql")).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}

async fn ask<T>(options: &PgConnectOptions, sql: &'static str) -> anyhow::Result<T>
where
    (T,): for<'row> FromRow<'row, PgRow>,
    T: Send + Unpin,
{
    let mut connection = connect(options).await?;
    let answer = sqlx::query_scalar(sql).fetch_one(&mut connection).await?;
    Ok(connection.close().await.map(|()| answer)?)
}

/// Postgres's, such as 17.
pub(crate) async fn major_version(options: &PgConnectOptions) -> anyhow::Result<i32> {
    ask(options, "SELECT current_setting('server_version_num')::int / 10000").await
}

/// Whether any release has made its tables.
pub(crate) async fn is_set_up(options: &PgConnectOptions) -> anyhow::Result<bool> {
    ask(options, "SELECT to_regnamespace('internal') IS NOT NULL").await
}
