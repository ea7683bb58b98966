//! Reading the leaderboard.

mod filter;

use std::collections::HashMap;

pub(crate) use filter::{Cursor, EntryFilter, Heads, Order, Stacks};
pub(super) use filter::{by_problem, restrict_problems};
use gemmcrowd_core::{
    Problem, Stack,
    ranking::{Role, Standing, Tally},
    statistics::Timing,
};
use sqlx::FromRow;

use super::{List, Model, Result, Span, Store, Total, parsed};

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub model: Model,
    pub problem: Problem,
    pub stack: Stack,
    /// It is the model's entry under its best stack.
    pub is_best_stack: bool,
    /// There were too many votes to read them all.
    pub is_sampled: bool,
    pub standing: Standing,
    /// False for a family's best where another family leads.
    pub is_overall_best: bool,
    /// The stack and the GFLOP/s of the model's fastest entry, where that is another.
    pub faster: Option<(Stack, f64)>,
    pub tie_count: usize,
    /// Whole only if the filter asks for them.
    pub ties: Vec<Standing>,
    pub claims: Vec<Standing>,
    /// The best of each family, the entry's own included.
    pub leaders: Vec<Standing>,
}

impl Entry {
    pub(crate) fn timing(&self, standing: &Standing) -> Timing {
        Timing::new(&self.problem, standing.tally.time_ms)
    }

    pub(crate) fn cursor(&self) -> Cursor {
        let tally = &self.standing.tally;
        Cursor::After { gflops: self.problem.gflops(tally.time_ms.median), result: tally.result_id }
    }
}

#[derive(FromRow)]
struct Row {
    model_id: i64,
    problem_id: i64,
    /// The first row of an entry.
    is_head: bool,
    stack: String,
    role: String,
    is_shown: bool,
    leads_family: bool,
    is_sampled: bool,
    faster_stack: Option<String>,
    faster_gflops: Option<f64>,
    tie_count: i32,
    config_id: i64,
    #[sqlx(json)]
    tally: Tally,
    total: i64,
}

impl Store {
    pub(crate) async fn entries(&self, filter: &EntryFilter, span: Span) -> Result<List<Entry>> {
        let mut connection = self.pool.acquire().await?;
        let rows: Vec<Row> = filter.select(span).build_query_as().fetch_all(&mut *connection).await?;
        let total = Total::Exactly(rows.first().map_or(0, |row| row.total));
        if rows.is_empty() {
            return Ok(List { rows: Vec::new(), total });
        }
        let ids = |id_of: fn(&Row) -> i64| rows.iter().map(id_of).collect::<Vec<_>>();
        let configs = self.configs.get(&mut connection, &ids(|row| row.config_id)).await?;
        let problems = self.problems.get(&mut connection, &ids(|row| row.problem_id)).await?;
        let heads: Vec<_> = rows.iter().filter(|row| row.is_head).map(|row| row.model_id).collect();
        let sql = "SELECT * FROM device_models WHERE id = ANY($1)";
        let models: Vec<Model> = sqlx::query_as(sql).bind(heads).fetch_all(&mut *connection).await?;
        let models: HashMap<_, _> = models.into_iter().map(|model| (model.id, model)).collect();

        let mut entries = Vec::<Entry>::new();
        for ((row, config), problem) in rows.into_iter().zip(configs).zip(problems) {
            let (standing, role) = (Standing { config, tally: row.tally }, parsed(&row.role)?);
            if row.is_head {
                entries.push(Entry {
                    // It is gone only if its last volunteer was erased since the first query.
                    model: models.get(&row.model_id).ok_or(sqlx::Error::RowNotFound)?.clone(),
                    problem,
                    stack: parsed(&row.stack)?,
                    is_best_stack: row.is_shown,
                    is_sampled: row.is_sampled,
                    standing: standing.clone(),
                    is_overall_best: role == Role::Entry,
                    faster: row.faster_stack.as_deref().map(parsed).transpose()?.zip(row.faster_gflops),
                    tie_count: row.tie_count as usize,
                    ties: Vec::new(),
                    claims: Vec::new(),
                    leaders: Vec::new(),
                });
            }
            let entry = entries.last_mut().expect("a head comes first");
            entry.leaders.extend(row.leads_family.then(|| standing.clone()));
            match role {
                _ if standing.config == entry.standing.config => {}
                Role::Tie => entry.ties.push(standing),
                Role::Claim => entry.claims.push(standing),
                Role::Entry | Role::RunnerUp => {}
            }
        }
        Ok(List { rows: entries, total })
    }

    /// The problems and stacks for which a model has an entry. A problem's first is the one that the model's row shows.
    pub(crate) async fn entry_keys(&self, model: i64) -> Result<Vec<(Problem, Stack)>> {
        let mut connection = self.pool.acquire().await?;
        let sql =
            "SELECT problem_id, stack FROM standings WHERE model_id = $1 AND place = 0 ORDER BY NOT is_shown, stack";
        let rows: Vec<(i64, String)> = sqlx::query_as(sql).bind(model).fetch_all(&mut *connection).await?;
        let problems = self.problems.get(&mut connection, &Vec::from_iter(rows.iter().map(|row| row.0))).await?;
        problems.into_iter().zip(rows).map(|(problem, (_, stack))| Ok((problem, parsed(&stack)?))).collect()
    }

    pub(crate) async fn entry(&self, filter: &EntryFilter) -> Result<Option<Entry>> {
        Ok(self.entries(filter, Span::first(1)).await?.rows.pop())
    }
}
