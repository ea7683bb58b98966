//! Reading the leaderboard.

use std::{collections::HashMap, fmt, str::FromStr, sync::Arc};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, DeviceKind, Evidence, Invalid, Problem, ProblemFields, invalid, named_enum,
    statistics::{Interval, Timing},
};
use sqlx::{FromRow, Postgres, QueryBuilder, types::Json};
use uuid::Uuid;

use super::{Model, Result, Store, parsed};
use crate::rules::ranking::{Role, Standing};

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
    pub problem: ProblemFields,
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
        problem: ProblemFields::ANY,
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
        Self { problem: ProblemFields::of(problem), ..self }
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

#[derive(FromRow)]
struct Row {
    model_id: i64,
    /// With the first row of an entry.
    problem: Option<Json<Problem>>,
    role: String,
    leads_family: bool,
    config_id: i64,
    evidence: String,
    gain: f64,
    median_ms: f64,
    low_ms: f64,
    high_ms: f64,
    volunteers: i32,
    machines: i32,
    volunteer_id: Uuid,
    result_id: Uuid,
    measured_at: DateTime<Utc>,
}

impl Row {
    fn standing(&self, config: Arc<Config>) -> Result<Standing> {
        Ok(Standing {
            role: parsed(&self.role)?,
            leads_family: self.leads_family,
            config,
            evidence: parsed(&self.evidence)?,
            gain: self.gain,
            time_ms: Interval { median: self.median_ms, low: self.low_ms, high: self.high_ms },
            volunteers: self.volunteers as usize,
            machines: self.machines as usize,
            volunteer: self.volunteer_id,
            result: self.result_id,
            measured_at: self.measured_at,
        })
    }
}

/// Only the conditions that apply are written, so that each shape of query keeps a plan that suits it.
fn select(filter: &EntryFilter, after: Option<Cursor>, offset: u32, limit: u32) -> QueryBuilder<Postgres> {
    let mut sql = QueryBuilder::new(
        "WITH chosen AS MATERIALIZED (
             SELECT s.model_id, s.problem_id, s.place AS head FROM standings s LEFT JOIN device_models d ON d.id = s.model_id WHERE ",
    );
    match &filter.family {
        Some(family) => sql.push("s.leads_family AND s.family = ").push_bind(family),
        None => sql.push("s.place = 0"),
    };
    if let Some(problem) = filter.problem.whole_problem() {
        sql.push(" AND s.problem_id = (SELECT id FROM problems WHERE problem = ").push_bind(Json(problem)).push(")");
    } else if filter.problem != ProblemFields::ANY {
        sql.push(" AND s.problem_id IN (SELECT id FROM problems WHERE problem @> jsonb_strip_nulls(");
        sql.push_bind(filter.problem.pattern()).push("))");
    }
    let quoted = |evidence: &Evidence| format!("'{evidence}'");
    let enough: Vec<_> =
        Evidence::ALL.iter().filter(|&&evidence| evidence >= filter.least_evidence).map(quoted).collect();
    sql.push(format!(" AND s.evidence IN ({})", enough.join(", ")));
    if let Some(vendor) = &filter.vendor {
        sql.push(" AND lower(d.vendor) = lower(").push_bind(vendor).push(")");
    }
    if let Some(kind) = filter.kind {
        sql.push(" AND d.kind = ").push_bind(kind.as_str());
    }
    if let Some(name) = &filter.name {
        sql.push(" AND strpos(lower(d.title), lower(").push_bind(name).push(")) > 0");
    }
    if let Some(model) = filter.model {
        sql.push(" AND s.model_id = ").push_bind(model);
    }
    if let Some(Cursor { gflops, result }) = after {
        sql.push(" AND (s.gflops, s.result_id) < (").push_bind(gflops).push(", ").push_bind(result).push(")");
    }
    let first = match filter.order {
        Order::Speed => String::new(),
        Order::Gain => "s.gain DESC,".into(),
        Order::Name => "lower(d.title),".into(),
        Order::Evidence => format!("array_position(ARRAY[{}], s.evidence) DESC,", enough.join(", ")),
        Order::Machines => "s.machines DESC,".into(),
        Order::Date => "s.measured_at DESC,".into(),
    };
    sql.push(format!(
        " ORDER BY {first} s.gflops DESC, s.result_id DESC OFFSET {offset} LIMIT {limit})
         SELECT s.*, (SELECT problem FROM problems WHERE id = s.problem_id AND s.place = head)
         FROM (SELECT *, row_number() OVER () AS line FROM chosen) chosen, LATERAL (
             SELECT * FROM standings WHERE model_id = chosen.model_id AND problem_id = chosen.problem_id AND head IN (0, place) OFFSET 0
         ) s ORDER BY line, place"
    ));
    sql
}

impl Store {
    pub(crate) async fn entries(
        &self,
        filter: &EntryFilter,
        after: Option<Cursor>,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let mut connection = self.pool.acquire().await?;
        let rows: Vec<Row> = select(filter, after, offset, limit).build_query_as().fetch_all(&mut *connection).await?;
        let configs =
            self.configs.get(&mut connection, &rows.iter().map(|row| row.config_id).collect::<Vec<_>>()).await?;
        let heads: Vec<_> = rows.iter().filter(|row| row.problem.is_some()).map(|row| row.model_id).collect();
        let models: Vec<Model> = sqlx::query_as("SELECT * FROM device_models WHERE id = ANY($1)")
            .bind(heads)
            .fetch_all(&mut *connection)
            .await?;
        let models: HashMap<_, _> = models.into_iter().map(|model| (model.id, model)).collect();

        let mut entries = Vec::<Entry>::new();
        for (row, config) in rows.into_iter().zip(configs) {
            let standing = row.standing(config)?;
            if let Some(Json(problem)) = row.problem {
                entries.push(Entry {
                    model: models[&row.model_id].clone(),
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
                _ if standing.result == entry.standing.result => {}
                Role::Tie => entry.ties.push(standing),
                Role::Claim => entry.claims.push(standing),
                Role::Entry | Role::RunnerUp => {}
            }
        }
        Ok(entries)
    }

    /// The problems that have entries, each with its number of models, the best covered first.
    pub(crate) async fn ranked_problems(&self, limit: u32) -> Result<Vec<(Problem, i64)>> {
        let sql = "SELECT problem, ranked_models FROM problems WHERE ranked_models > 0 ORDER BY ranked_models DESC, problem LIMIT $1";
        let rows: Vec<(Json<Problem>, i64)> = sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(problem, models)| (problem.0, models)).collect())
    }
}
