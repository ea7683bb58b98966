//! Reading the leaderboard.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, DeviceKind, Evidence, Invalid, Precision, Problem, Transposes, invalid, named_enum,
    statistics::{Interval, Timing},
};
use serde_json::json;
use sqlx::{FromRow, Row, postgres::PgRow, types::Json};
use uuid::Uuid;

use super::{Model, Result, Store, parsed};
use crate::ranking::{Role, Standing};

named_enum! {
    pub(crate) enum Order {
        Speed = "speed",
        Gain = "gain",
        Name = "name",
        Evidence = "evidence",
        Machines = "machines",
        Date = "date",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct EntryFilter {
    pub precision: Option<Precision>,
    pub size: Option<[u32; 3]>,
    pub trans: Option<Transposes>,
    pub vendor: Option<String>,
    pub kind: Option<DeviceKind>,
    pub family: Option<String>,
    pub least_evidence: Evidence,
    /// Part of the device's name.
    pub name: Option<String>,
    pub model: Option<i64>,
    pub order: Order,
}

impl EntryFilter {
    pub(crate) const ANY: Self = Self {
        precision: None,
        size: None,
        trans: None,
        vendor: None,
        kind: None,
        family: None,
        least_evidence: Evidence::Single,
        name: None,
        model: None,
        order: Order::Speed,
    };

    pub(crate) fn of_model(model: i64) -> Self {
        Self { model: Some(model), ..Self::ANY }
    }

    pub(crate) fn for_problem(self, problem: &Problem) -> Self {
        Self { precision: Some(problem.precision), size: Some(problem.size()), trans: Some(problem.trans), ..self }
    }

    /// The part of a problem's JSON that is fixed.
    pub(super) fn problem_pattern(&self) -> serde_json::Value {
        let [m, n, k] = [0, 1, 2].map(|dimension| self.size.map(|size| size[dimension]));
        json!({ "precision": self.precision, "m": m, "n": n, "k": k, "trans": self.trans })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub model: Model,
    pub problem: Problem,
    pub standing: Standing,
    pub ties: Vec<Standing>,
    pub claims: Vec<Standing>,
    /// The best of each family, the entry's own included.
    pub leaders: Vec<Standing>,
}

/// Where a list by falling speed goes on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor {
    gflops: f64,
    result: Uuid,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}.{}", self.gflops.to_bits(), self.result.simple())
    }
}

impl FromStr for Cursor {
    type Err = Invalid;

    fn from_str(text: &str) -> std::result::Result<Self, Invalid> {
        let parse = |(bits, id): (&str, &str)| {
            Some(Self { gflops: f64::from_bits(u64::from_str_radix(bits, 16).ok()?), result: id.parse().ok()? })
        };
        text.split_once('.')
            .and_then(parse)
            .ok_or_else(|| invalid!("pass the next_cursor of an earlier answer, unchanged"))
    }
}

impl Entry {
    pub(crate) fn timing(&self, standing: &Standing) -> Timing {
        Timing::new(&self.problem, standing.time_ms)
    }

    pub(crate) fn cursor(&self) -> Cursor {
        Cursor { gflops: self.problem.gflops(self.standing.time_ms.median), result: self.standing.result }
    }
}

fn standing(row: &PgRow) -> Result<Standing> {
    Ok(Standing {
        role: parsed(row.try_get("role")?)?,
        leads_family: row.try_get("leads_family")?,
        config: row.try_get::<Json<Config>, _>("config")?.0,
        evidence: parsed(row.try_get("evidence")?)?,
        gain: row.try_get("gain")?,
        time_ms: Interval {
            median: row.try_get("median_ms")?,
            low: row.try_get("low_ms")?,
            high: row.try_get("high_ms")?,
        },
        volunteers: row.try_get::<i32, _>("volunteers")? as usize,
        machines: row.try_get::<i32, _>("machines")? as usize,
        volunteer: row.try_get("volunteer_id")?,
        result: row.try_get("result_id")?,
        measured_at: row.try_get::<DateTime<Utc>, _>("measured_at")?,
    })
}

impl Store {
    pub(crate) async fn entries(
        &self,
        filter: &EntryFilter,
        after: Option<Cursor>,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let sql = "WITH chosen AS (
                       SELECT s.model_id, s.problem_id, s.place AS head, p.problem, row_number() OVER (
                           ORDER BY CASE $8 WHEN 'name' THEN lower(d.title) END,
                                    CASE $8 WHEN 'evidence' THEN array_position($5, s.evidence) WHEN 'gain' THEN s.gain
                                            WHEN 'machines' THEN s.machines WHEN 'date' THEN extract(epoch FROM s.measured_at) END DESC,
                                    s.gflops DESC, s.result_id DESC) AS line
                       FROM standings s
                       JOIN problems p ON p.id = s.problem_id
                       JOIN device_models d ON d.id = s.model_id
                       JOIN configs c ON c.id = s.config_id
                       WHERE p.problem @> jsonb_strip_nulls($1) AND s.evidence = ANY($5)
                         AND ($2::text IS NULL OR lower(d.vendor) = lower($2))
                         AND ($3::text IS NULL OR d.kind = $3)
                         AND CASE WHEN $4::text IS NULL THEN s.place = 0 ELSE s.leads_family AND c.config ->> 'family' = $4 END
                         AND ($6::text IS NULL OR strpos(lower(d.title), lower($6)) > 0)
                         AND ($7::bigint IS NULL OR s.model_id = $7)
                         AND ($9::float8 IS NULL OR (s.gflops, s.result_id) < ($9, $10))
                       ORDER BY line OFFSET $11 LIMIT $12
                   )
                   SELECT d.*, s.*, chosen.problem, chosen.head, c.config
                   FROM chosen JOIN standings s USING (model_id, problem_id)
                   JOIN device_models d ON d.id = s.model_id
                   JOIN configs c ON c.id = s.config_id
                   WHERE head IN (0, s.place)
                   ORDER BY line, place";
        let evidence: Vec<_> = Evidence::ALL
            .iter()
            .filter(|&&evidence| evidence >= filter.least_evidence)
            .map(|evidence| evidence.as_str())
            .collect();
        let rows = sqlx::query(sql)
            .bind(filter.problem_pattern())
            .bind(&filter.vendor)
            .bind(filter.kind.map(DeviceKind::as_str))
            .bind(&filter.family)
            .bind(evidence)
            .bind(&filter.name)
            .bind(filter.model)
            .bind(filter.order.as_str())
            .bind(after.map(|cursor| cursor.gflops))
            .bind(after.map(|cursor| cursor.result))
            .bind(i64::from(offset))
            .bind(i64::from(limit))
            .fetch_all(&self.0)
            .await?;

        let mut entries = Vec::<Entry>::new();
        for row in &rows {
            let standing = standing(row)?;
            if row.try_get::<i32, _>("place")? == row.try_get::<i32, _>("head")? {
                let (model, Json(problem)) = (Model::from_row(row)?, row.try_get("problem")?);
                entries.push(Entry {
                    model,
                    problem,
                    standing: standing.clone(),
                    ties: Vec::new(),
                    claims: Vec::new(),
                    leaders: Vec::new(),
                });
            }
            let entry = entries.last_mut().expect("a head comes first");
            entry.leaders.extend(standing.leads_family.then(|| standing.clone()));
            match standing.role {
                _ if standing == entry.standing => {}
                Role::Tie => entry.ties.push(standing),
                Role::Claim => entry.claims.push(standing),
                Role::Entry | Role::RunnerUp => {}
            }
        }
        Ok(entries)
    }

    /// The problems that have entries, each with its number of models, the best covered first.
    pub(crate) async fn ranked_problems(&self, limit: u32) -> Result<Vec<(Problem, i64)>> {
        let sql = "SELECT p.problem, count(*) FROM standings s JOIN problems p ON p.id = s.problem_id
                   WHERE s.place = 0 GROUP BY p.id ORDER BY count(*) DESC, p.problem LIMIT $1";
        let rows: Vec<(Json<Problem>, i64)> = sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(&self.0).await?;
        Ok(rows.into_iter().map(|(problem, models)| (problem.0, models)).collect())
    }
}
