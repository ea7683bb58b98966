//! Ids for problems and Configs, which are stored once each and never change.
//!
//! No id is ever given out twice, even if the database goes back in time. So a cached value is never wrong, but its
//! row may be gone.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use gemmcrowd_core::{Config, Problem};
use quick_cache::sync::Cache;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{PgConnection, types::Json};

use super::{Result, Store};

/// About 25 MB each way.
const REMEMBERED: usize = 20_000;

/// The Configs in recent use. Decoding them costs more than all else in an assignment.
pub(super) struct KnownConfigs {
    by_id: ById<Arc<Config>>,
    ids: Cache<Config, i64>,
}

/// Values that never change, each read from the database when it is first wanted.
pub(super) struct ById<T> {
    recent: Cache<i64, T>,
    /// Selects the id and the value, for an array of ids.
    sql: &'static str,
}

impl ById<Problem> {
    pub(super) fn problems() -> Self {
        Self { recent: Cache::new(REMEMBERED), sql: "SELECT id, problem FROM problems WHERE id = ANY($1)" }
    }
}

impl<T: Clone + DeserializeOwned + Send + Unpin + 'static> ById<T> {
    /// In the order of `ids`.
    pub(super) async fn get(&self, connection: &mut PgConnection, ids: &[i64]) -> Result<Vec<T>> {
        let known: Vec<_> = ids.iter().map(|id| self.recent.get(id)).collect();
        let missing: Vec<_> = ids.iter().zip(&known).filter(|(_, value)| value.is_none()).map(|(id, _)| *id).collect();
        let mut found = HashMap::new();
        if !missing.is_empty() {
            let rows: Vec<(i64, Json<T>)> = sqlx::query_as(self.sql).bind(missing).fetch_all(connection).await?;
            found.extend(rows.into_iter().map(|(id, value)| (id, value.0)));
            found.iter().for_each(|(&id, value)| self.recent.insert(id, value.clone()));
        }
        let value =
            |(id, known): (&i64, Option<_>)| known.or_else(|| found.get(id).cloned()).ok_or(sqlx::Error::RowNotFound);
        ids.iter().zip(known).map(value).collect()
    }
}

/// Some Configs and their ids, either way round.
#[derive(Default)]
pub(super) struct ConfigIds {
    configs: HashMap<i64, Arc<Config>>,
    ids: HashMap<Arc<Config>, i64>,
}

impl ConfigIds {
    pub(super) fn config(&self, id: i64) -> Arc<Config> {
        self.configs[&id].clone()
    }

    pub(super) fn id(&self, config: &Config) -> i64 {
        self.ids[config]
    }
}

impl KnownConfigs {
    pub(super) async fn with_ids(&self, connection: &mut PgConnection, ids: BTreeSet<i64>) -> Result<ConfigIds> {
        let ids = Vec::from_iter(ids);
        let configs = self.get(connection, &ids).await?;
        Ok(ConfigIds {
            ids: configs.iter().cloned().zip(ids.iter().copied()).collect(),
            configs: ids.into_iter().zip(configs).collect(),
        })
    }

    pub(super) fn new() -> Self {
        let by_id = ById { recent: Cache::new(REMEMBERED), sql: "SELECT id, config FROM configs WHERE id = ANY($1)" };
        Self { by_id, ids: Cache::new(REMEMBERED) }
    }

    /// In the order of `ids`.
    pub(super) async fn get(&self, connection: &mut PgConnection, ids: &[i64]) -> Result<Vec<Arc<Config>>> {
        self.by_id.get(connection, ids).await
    }
}

impl Store {
    pub(super) async fn problem_ids(
        connection: &mut PgConnection,
        problems: BTreeSet<Problem>,
    ) -> Result<BTreeMap<Problem, i64>> {
        let select = "SELECT problem, id FROM problems WHERE problem = ANY($1)";
        let insert = "INSERT INTO problems (problem) SELECT unnest($1) ON CONFLICT DO NOTHING";
        intern(connection, select, insert, problems).await
    }

    /// In the order of `configs`.
    pub(super) async fn config_ids(&self, connection: &mut PgConnection, configs: &[&Config]) -> Result<Vec<i64>> {
        let mut known: Vec<_> = configs.iter().map(|&config| self.configs.ids.get(config)).collect();
        let sql = "SELECT id FROM configs WHERE id = ANY($1)";
        let cached: Vec<_> = known.iter().flatten().copied().collect();
        if !cached.is_empty() {
            let stored =
                BTreeSet::<i64>::from_iter(sqlx::query_scalar(sql).bind(cached).fetch_all(&mut *connection).await?);
            known.iter_mut().for_each(|id| *id = id.filter(|id| stored.contains(id)));
        }
        let missing = configs.iter().zip(&known).filter(|(_, id)| id.is_none()).map(|(&config, _)| config.clone());
        let select = "SELECT config, id FROM configs WHERE config = ANY($1)";
        let insert = "INSERT INTO configs (config) SELECT unnest($1) ON CONFLICT DO NOTHING";
        let found = intern(connection, select, insert, missing.collect()).await?;
        found.iter().for_each(|(config, &id)| self.configs.ids.insert(config.clone(), id));
        Ok(configs.iter().zip(known).map(|(&config, id)| id.unwrap_or_else(|| found[config])).collect())
    }
}

/// Commits by itself and inserts in sorted order, so that two uploads cannot wait for each other.
async fn intern<T>(
    connection: &mut PgConnection,
    select: &'static str,
    insert: &'static str,
    mut missing: BTreeSet<T>,
) -> Result<BTreeMap<T, i64>>
where
    T: Ord + Serialize + DeserializeOwned + Send + Sync + Unpin + 'static,
{
    let mut ids = BTreeMap::new();
    for is_inserted in [false, true] {
        if missing.is_empty() {
            break;
        }
        if is_inserted {
            sqlx::query(insert).bind(as_json(&missing)).execute(&mut *connection).await?;
        }
        let rows: Vec<(Json<T>, i64)> =
            sqlx::query_as(select).bind(as_json(&missing)).fetch_all(&mut *connection).await?;
        ids.extend(rows.into_iter().map(|(value, id)| (value.0, id)));
        missing.retain(|value| !ids.contains_key(value));
    }
    Ok(ids)
}

fn as_json<T>(values: &BTreeSet<T>) -> Vec<Json<&T>> {
    values.iter().map(Json).collect()
}
