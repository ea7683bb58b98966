//! Which entries are wanted and in what order, and the SQL for that.

use std::{fmt, str::FromStr};

use gemmcrowd_core::{CLBLAST, Evidence, Invalid, OWN_PREFIX, Problem, ProblemFields, Stack, invalid, named_enum};
use sqlx::{Postgres, QueryBuilder, types::Json};
use uuid::Uuid;

use crate::store::{DeviceFilter, Span};

/// Orders the problems `p` as `Problem` does.
macro_rules! by_problem {
    () => {
        "array_position('{h,s,d,c,z,b,hs,bs,q8,q4}', p.problem ->> 'precision'), p.problem -> 'm', p.problem -> 'n', p.problem -> 'k', p.problem ->> 'trans', p.problem"
    };
}
pub(in crate::store) use by_problem;

named_enum! {
    pub(crate) enum Order {
        Speed = "speed",
        Gain = "gain",
        Name = "name",
        Problem = "problem",
        Evidence = "evidence",
        Machines = "machines",
        Date = "date",
    }
}

impl Order {
    /// Unless it is reversed.
    pub(crate) fn is_ascending(self) -> bool {
        matches!(self, Self::Name | Self::Problem)
    }

    /// What it sorts by before the speed.
    fn key(self) -> Option<&'static str> {
        Some(match self {
            Self::Speed => return None,
            Self::Gain => {
                "CASE WHEN (s.tally ->> 'ties_default')::boolean THEN 1 ELSE (s.tally ->> 'gain')::float8 END"
            }
            Self::Name => "lower(d.title)",
            Self::Problem => concat!("ROW(", by_problem!(), ")"),
            Self::Evidence => "array_position(ARRAY['single', 'reproduced', 'trusted'], s.evidence)",
            Self::Machines => "(s.tally ->> 'machines')::integer",
            Self::Date => "(s.tally ->> 'measured_at')::timestamptz",
        })
    }
}

/// Whose entries stand for a model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stacks {
    /// The one with the strongest evidence, then the fastest.
    Best,
    Each,
    Only(Stack),
}

impl FromStr for Stacks {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_lowercase().as_str() {
            "all" => Ok(Self::Each),
            "best" => Ok(Self::Best),
            _ => text.parse().map(Self::Only),
        }
    }
}

/// Which standings make a row.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Heads {
    Entries,
    BestOfFamily(String),
    /// The best of CLBlast's kernels, and of each researcher's own.
    BestOfOtherOrigins,
}

impl Heads {
    pub(crate) fn of(family: Option<String>) -> Self {
        family.map_or(Self::Entries, Self::BestOfFamily)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct EntryFilter {
    pub device: DeviceFilter,
    pub problem: ProblemFields,
    /// Only these problems.
    pub among: Option<Vec<Problem>>,
    pub only_squares: bool,
    pub heads: Heads,
    pub stacks: Stacks,
    pub least_evidence: Evidence,
    /// Only this volunteer's records: what they found, and what beats the default.
    pub found_by: Option<Uuid>,
    pub confirmed_by: Option<Uuid>,
    /// Without it they are only counted, which spares most of the rows.
    pub with_ties: bool,
    pub order: Order,
    pub is_reversed: bool,
    /// Only for falling speed: the GFLOP/s and the result of the entry before the first.
    pub after: Option<(f64, Uuid)>,
}

/// Where a list goes on.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cursor {
    /// In a list by falling speed.
    After {
        gflops: f64,
        result: Uuid,
    },
    Skip(u32),
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After { gflops, result } => write!(f, "{:x}.{}", gflops.to_bits(), result.simple()),
            Self::Skip(rows) => write!(f, "{rows}"),
        }
    }
}

impl FromStr for Cursor {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let after = |(bits, id): (&str, &str)| {
            Some(Self::After { gflops: f64::from_bits(u64::from_str_radix(bits, 16).ok()?), result: id.parse().ok()? })
        };
        let cursor = text.split_once('.').and_then(after).or_else(|| text.parse().ok().map(Self::Skip));
        cursor.ok_or_else(|| invalid!("pass the next_cursor of an earlier answer, unchanged"))
    }
}

/// Adds a condition on a column of problems' ids.
pub(in crate::store) fn restrict_problems(sql: &mut QueryBuilder<Postgres>, column: &str, fields: &ProblemFields) {
    if let Some(problem) = fields.whole_problem() {
        sql.push(format!(" AND {column} = (SELECT id FROM problems WHERE problem = "))
            .push_bind(Json(problem))
            .push(")");
    } else if *fields != ProblemFields::ANY {
        let spelt_out = r#"'{"batch": 1}' || problem"#;
        sql.push(format!(" AND {column} IN (SELECT id FROM problems WHERE {spelt_out} @> jsonb_strip_nulls("));
        sql.push_bind(fields.pattern()).push("))");
    }
}

impl EntryFilter {
    pub(crate) const ANY: Self = Self {
        device: DeviceFilter::ANY,
        problem: ProblemFields::ANY,
        among: None,
        only_squares: false,
        heads: Heads::Entries,
        stacks: Stacks::Best,
        least_evidence: Evidence::Single,
        found_by: None,
        confirmed_by: None,
        with_ties: false,
        order: Order::Speed,
        is_reversed: false,
        after: None,
    };

    pub(crate) fn of_model(model: i64) -> Self {
        Self { device: DeviceFilter { model: Some(model), ..DeviceFilter::ANY }, ..Self::ANY }
    }

    pub(crate) fn for_problem(self, problem: &Problem) -> Self {
        Self { problem: ProblemFields::of(problem), ..self }
    }

    pub(crate) fn family(&self) -> Option<&str> {
        if let Heads::BestOfFamily(family) = &self.heads { Some(family) } else { None }
    }

    /// Only the conditions that apply are written, so that each shape of query keeps a plan that suits it.
    pub(super) fn select(&self, span: Span) -> QueryBuilder<Postgres> {
        let total = if span.needs_total { "count(*) OVER ()" } else { "0::bigint" };
        let mut sql = QueryBuilder::new(format!(
            "WITH chosen AS MATERIALIZED (
                 SELECT s.model_id, s.problem_id, s.stack, s.place AS head, {total} AS total FROM standings s
                 LEFT JOIN device_models d ON d.id = s.model_id LEFT JOIN problems p ON p.id = s.problem_id WHERE "
        ));
        self.choose_heads(&mut sql);
        self.restrict(&mut sql);
        let direction = |is_ascending: bool| if is_ascending != self.is_reversed { "ASC" } else { "DESC" };
        let first = self.order.key().into_iter().map(|key| format!("{key} {}", direction(self.order.is_ascending())));
        let last = ["s.gflops", "s.result_id"].map(|key| format!("{key} {}", direction(false)));
        sql.push(format!(" ORDER BY {}", first.chain(last).collect::<Vec<_>>().join(", "))).push(span.as_sql());
        let wanted = if self.with_ties { "true" } else { "role <> 'tie' OR leads_family" };
        sql.push(format!(
            ") SELECT s.*, total, chosen.problem_id, s.place = head AS is_head
               FROM (SELECT *, row_number() OVER () AS line FROM chosen) chosen, LATERAL (
                   SELECT model_id, stack, place, role, is_shown, leads_family, is_sampled, tie_count, config_id, tally,
                          faster_stack, faster_gflops FROM standings
                   WHERE (model_id, problem_id, stack) = (chosen.model_id, chosen.problem_id, chosen.stack)
                     AND head IN (0, place) AND ({wanted}) OFFSET 0
               ) s ORDER BY line, place"
        ));
        sql
    }

    fn choose_heads(&self, sql: &mut QueryBuilder<Postgres>) {
        sql.push(match (&self.heads, self.stacks) {
            (Heads::Entries, Stacks::Best) => "s.is_shown",
            (Heads::Entries, _) => "s.place = 0",
            (_, Stacks::Best) => "s.leads_family_of_model",
            _ => "s.leads_family",
        });
        match &self.heads {
            Heads::Entries => sql,
            Heads::BestOfFamily(family) => sql.push(" AND s.family = ").push_bind(family),
            Heads::BestOfOtherOrigins => {
                sql.push(format!(" AND (s.family = '{CLBLAST}' OR s.family LIKE '{OWN_PREFIX}%')"))
            }
        };
    }

    fn restrict(&self, sql: &mut QueryBuilder<Postgres>) {
        self.device.restrict(sql, "s.model_id");
        restrict_problems(sql, "s.problem_id", &self.problem);
        if let Stacks::Only(stack) = self.stacks {
            sql.push(" AND s.stack = ").push_bind(stack.as_str());
        }
        if let Some(problems) = &self.among {
            sql.push(" AND p.problem = ANY(")
                .push_bind(problems.iter().copied().map(Json).collect::<Vec<_>>())
                .push(")");
        }
        if self.only_squares {
            sql.push(
                " AND p.problem -> 'm' = p.problem -> 'n' AND p.problem -> 'n' = p.problem -> 'k' AND p.problem -> 'batch' IS NULL",
            );
        }
        for weaker in Evidence::ALL.iter().filter(|&&evidence| evidence < self.least_evidence) {
            sql.push(format!(" AND s.evidence <> '{weaker}'"));
        }
        if let Some(volunteer) = self.found_by {
            sql.push(" AND NOT (s.tally ->> 'ties_default')::boolean AND s.found_by = ").push_bind(volunteer);
        }
        if let Some(volunteer) = self.confirmed_by {
            sql.push(
                " AND (s.model_id, s.problem_id, s.stack) IN (SELECT model_id, problem_id, stack FROM confirmations",
            );
            sql.push(" WHERE volunteer_id = ").push_bind(volunteer).push(")");
        }
        if let Some((gflops, result)) = self.after {
            sql.push(" AND (s.gflops, s.result_id) < (").push_bind(gflops).push(", ").push_bind(result).push(")");
        }
    }
}
