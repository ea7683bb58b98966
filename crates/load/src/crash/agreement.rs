//! Whether the servers agree with each other, and the summaries with the measurements.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use sqlx::{AssertSqlSafe, PgConnection, raw_sql};

use crate::{
    api::Api,
    report::{Report, Target},
    site::Site,
};

#[derive(Deserialize)]
struct Page {
    entries: Vec<Value>,
    next_cursor: Option<String>,
}

pub(super) async fn compare_servers([one, other]: [&Api; 2], report: &mut Report) -> Result<()> {
    let (one, other) = (leaderboard(one).await?, leaderboard(other).await?);
    let places = one.len().max(other.len());
    report.check("Leaderboard entries", places as f64, Target::AtLeast(1.0));
    let differing = (0..places).filter(|&place| one.get(place) != other.get(place));
    report.check_none("Entries on which the servers differ", differing.count());
    Ok(())
}

async fn leaderboard(api: &Api) -> Result<Vec<Value>> {
    let (mut entries, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page: Page = serde_json::from_slice(&api.get(&format!("/api/v1/leaderboard?cursor={after}")).await?)?;
        entries.extend(page.entries);
        cursor = page.next_cursor;
    }
    Ok(entries)
}

/// Compares every table but the measurements, so that a new summary is covered too.
pub(super) async fn compare_with_rebuild(site: &Site, report: &mut Report) -> Result<()> {
    let mut connection = site.connect().await?;
    let mut surplus = HashMap::<_, isize>::new();
    rows(&mut connection).await?.into_iter().for_each(|row| *surplus.entry(row).or_default() += 1);
    // Otherwise a rebuild that did nothing would pass.
    raw_sql("TRUNCATE standings, votes, finals, search_summaries; UPDATE problems SET ranked_models = 0")
        .execute(&mut connection)
        .await?;
    site.rebuild().await?;
    rows(&mut connection).await?.into_iter().for_each(|row| *surplus.entry(row).or_default() -= 1);

    surplus.retain(|_, count| *count != 0);
    let examples: HashMap<_, _> = surplus.keys().cloned().collect();
    examples.iter().for_each(|(table, row)| eprintln!("{table} differs from its rebuild, as in {row}"));
    report.check_none("Rows that differ from a rebuild", surplus.values().map(|count| count.unsigned_abs()).sum());
    Ok(())
}

/// Each with its table's name.
async fn rows(connection: &mut PgConnection) -> Result<Vec<(String, String)>> {
    let sql = "SELECT string_agg(format('SELECT %L, t::text FROM %I t', tablename, tablename), ' UNION ALL ')
               FROM pg_tables WHERE schemaname = 'internal' AND tablename <> 'measurements'";
    let union: String = sqlx::query_scalar(sql).fetch_one(&mut *connection).await?;
    Ok(sqlx::query_as(AssertSqlSafe(union)).fetch_all(connection).await?)
}
