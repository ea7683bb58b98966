//! Reading what the summaries of one model and problem are derived from.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, statistics::Interval};
use serde::Serialize;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Result, Store, standings::Pair};
use crate::rules::{ranking::Showing, search_summary::Trial};

/// Of one volunteer's finals for a pair, only so many of the latest rows count. That is hundreds of machines.
const FINALISTS_EACH: i64 = 4_000;
/// A survey reads only the latest measurements of the trusted and the latest volunteers. So its cost stays level, and
/// nobody can crowd out the others by volume.
const SUMMARISED_VOLUNTEERS: usize = 12;
const MEASUREMENTS_EACH: i64 = 800;

#[derive(FromRow)]
struct Row {
    id: Uuid,
    position: i64,
    volunteer_id: Uuid,
    trusted: bool,
    machine: Uuid,
    record_id: i64,
    driver: String,
    campaign_id: Option<i64>,
    final_id: Uuid,
    config_id: i64,
    is_control: bool,
    is_abandoned: bool,
    measured_at: DateTime<Utc>,
    median_ms: Option<f64>,
    low_ms: Option<f64>,
    high_ms: Option<f64>,
}

/// Everything that counts from a pair's finals.
pub(super) struct Finals {
    pair: Pair,
    rows: Vec<Row>,
    pub configs: HashMap<i64, Arc<Config>>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Holder {
    campaign_id: Option<i64>,
    volunteer_id: Uuid,
    machine: Uuid,
    record_id: i64,
}

impl Store {
    pub(super) async fn finals(&self, connection: &mut PgConnection, pair: Pair) -> Result<Finals> {
        let sql = "SELECT id, position, volunteer_id, machine, record_id, campaign_id, final_id, config_id,
                          EXISTS (SELECT FROM volunteers v WHERE v.id = volunteer_id AND v.trusted) AS trusted,
                          (SELECT driver FROM device_records WHERE id = record_id), measured_at, median_ms, low_ms, high_ms,
                          purpose = 'control' AS is_control, status = 'abandoned' AS is_abandoned
                   FROM (SELECT *, row_number() OVER (PARTITION BY volunteer_id ORDER BY measured_at DESC, id) AS age
                         FROM counted_measurements WHERE model_id = $1 AND problem_id = $2 AND final_id IS NOT NULL AND NOT drifted) m
                   WHERE age <= $3";
        let rows: Vec<Row> =
            sqlx::query_as(sql).bind(pair.0).bind(pair.1).bind(FINALISTS_EACH).fetch_all(&mut *connection).await?;
        let ids: Vec<_> = rows.iter().map(|row| row.config_id).collect();
        let configs = ids.iter().copied().zip(self.configs.get(connection, &ids).await?).collect();
        Ok(Finals { pair, rows, configs })
    }
}

impl Finals {
    pub(super) fn showings(&self) -> Vec<Showing> {
        let final_of = |row: &Row| (row.volunteer_id, row.machine, row.record_id, row.final_id);
        let held = || self.rows.iter().filter(|row| !row.is_abandoned);
        let mut controls = HashMap::new();
        for (row, time_ms) in held().filter(|row| row.is_control).filter_map(|row| Some((row, row.median_ms?))) {
            let control = (time_ms, &self.configs[&row.config_id]);
            let fastest = controls.entry(final_of(row)).or_insert(control);
            if control < *fastest {
                *fastest = control;
            }
        }
        let showing = |row: &Row| {
            // Without its control, a final says nothing.
            let &(control_ms, control) = controls.get(&final_of(row))?;
            let time_ms = || Some(Interval { median: row.median_ms?, low: row.low_ms?, high: row.high_ms? });
            Some(Showing {
                result: row.id,
                volunteer: row.volunteer_id,
                is_trusted: row.trusted,
                machine: row.machine,
                driver: row.driver.clone(),
                config: self.configs[&row.config_id].clone(),
                measured_at: row.measured_at,
                control: control.clone(),
                score: time_ms().map(|time_ms| (control_ms / time_ms.median, time_ms)),
            })
        };
        held().filter_map(showing).collect()
    }

    /// Who has held how many.
    pub(super) fn coverage(&self) -> impl Iterator<Item = (Holder, usize)> {
        let mut finals = BTreeMap::<_, HashSet<_>>::new();
        for &Row { campaign_id, volunteer_id, machine, record_id, final_id, .. } in &self.rows {
            finals.entry(Holder { campaign_id, volunteer_id, machine, record_id }).or_default().insert(final_id);
        }
        finals.into_iter().map(|(holder, ids)| (holder, ids.len()))
    }

    /// Failures are left out, so that no report can bar a Config.
    pub(super) async fn trials(&self, connection: &mut PgConnection) -> Result<Vec<Trial>> {
        let mut latest_first: Vec<_> =
            self.rows.iter().map(|row| (row.trusted, row.position, row.volunteer_id)).collect();
        latest_first.sort_unstable_by(|one, other| other.cmp(one));
        let mut seen = HashSet::new();
        let volunteers = latest_first.into_iter().map(|(.., id)| id).filter(|id| seen.insert(*id));
        let sql = "SELECT own.* FROM unnest($3::uuid[]) AS heard (id), LATERAL (
                       SELECT volunteer_id, run, config_id, purpose = 'control' AS is_control, measured_at, median_ms, low_ms, high_ms
                       FROM counted_measurements
                       WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = heard.id AND NOT drifted AND median_ms IS NOT NULL
                       ORDER BY position DESC LIMIT $4
                   ) own";
        let volunteers: Vec<_> = volunteers.take(SUMMARISED_VOLUNTEERS).collect();
        sqlx::query_as(sql)
            .bind(self.pair.0)
            .bind(self.pair.1)
            .bind(volunteers)
            .bind(MEASUREMENTS_EACH)
            .fetch_all(connection)
            .await
    }
}
