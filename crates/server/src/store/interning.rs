//! Ids for problems and Configs, which are stored once each.

use std::collections::{BTreeMap, BTreeSet};

use gemmcrowd_core::{Config, Problem};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{PgPool, types::Json};

use super::{Result, Store};

impl Store {
    pub(super) async fn problem_ids(&self, problems: BTreeSet<Problem>) -> Result<BTreeMap<Problem, i64>> {
        let insert = "INSERT INTO problems (problem) SELECT value FROM jsonb_array_elements($1)
                      WHERE NOT EXISTS (SELECT FROM problems WHERE problem = value) ON CONFLICT DO NOTHING";
        intern(
            &self.0,
            insert,
            "SELECT problem, id FROM problems JOIN jsonb_array_elements($1) ON problem = value",
            problems,
        )
        .await
    }

    pub(super) async fn config_ids(&self, configs: BTreeSet<Config>) -> Result<BTreeMap<Config, i64>> {
        let insert = "INSERT INTO configs (config) SELECT value FROM jsonb_array_elements($1)
                      WHERE NOT EXISTS (SELECT FROM configs WHERE config = value) ON CONFLICT DO NOTHING";
        intern(
            &self.0,
            insert,
            "SELECT config, id FROM configs JOIN jsonb_array_elements($1) ON config = value",
            configs,
        )
        .await
    }
}

/// Commits by itself and inserts in sorted order, so that two uploads cannot wait for each other.
async fn intern<T>(
    pool: &PgPool,
    insert: &'static str,
    select: &'static str,
    values: BTreeSet<T>,
) -> Result<BTreeMap<T, i64>>
where
    T: Ord + Serialize + DeserializeOwned + Send + Sync + Unpin + 'static,
{
    sqlx::query(insert).bind(Json(&values)).execute(pool).await?;
    let rows: Vec<(Json<T>, i64)> = sqlx::query_as(select).bind(Json(&values)).fetch_all(pool).await?;
    Ok(rows.into_iter().map(|(value, id)| (value.0, id)).collect())
}
