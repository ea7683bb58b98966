//! Two devices, or two drivers of one, side by side.

use std::collections::BTreeMap;

use gemmcrowd_core::Problem;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    columns::{Column, PROBLEM},
    dataset::{Dataset, slice},
    error::{Error, Result},
    leaderboard::Figures,
    query::Query,
};
use crate::{
    rules::ranking::Standing,
    store::{EntryFilter, Model, Store},
};

const MOST_PROBLEMS: u32 = 200;

#[derive(Clone)]
pub(crate) struct Side {
    pub model: Model,
    /// All drivers, if none is named.
    pub driver: Option<String>,
}

impl Side {
    /// From `a` and `driver_a`, and from `b` and `driver_b`.
    pub(crate) async fn both(query: &Query, store: &Store) -> Result<[Option<Self>; 2]> {
        let side = async |name: &str| -> Result<_> {
            let driver = query.get(&format!("driver_{name}"))?;
            Ok(query.model(name, store).await?.map(|model| Self { model, driver }))
        };
        Ok([side("a").await?, side("b").await?])
    }

    async fn best(&self, store: &Store) -> Result<Vec<(Problem, Standing)>> {
        if let Some(driver) = &self.driver {
            return Ok(store.best_under_driver(self.model.id, driver, MOST_PROBLEMS).await?);
        }
        let entries = store.entries(&EntryFilter::of_model(self.model.id), None, 0, MOST_PROBLEMS).await?;
        Ok(entries.into_iter().map(|entry| (entry.problem, entry.standing)).collect())
    }
}

/// Each side's best for every problem that either has.
pub(crate) async fn compare(store: &Store, sides: &[Side; 2]) -> Result<BTreeMap<Problem, [Option<Standing>; 2]>> {
    let mut problems = BTreeMap::<_, [_; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        for (problem, standing) in side.best(store).await? {
            problems.entry(problem).or_default()[index] = Some(standing);
        }
    }
    Ok(problems)
}

/// A's speed over B's.
pub(crate) fn ratio([a, b]: &[Option<Standing>; 2]) -> Option<f64> {
    Some(b.as_ref()?.time_ms.median / a.as_ref()?.time_ms.median)
}

pub(crate) struct Comparison([Side; 2]);

#[derive(Serialize, ToSchema)]
pub(crate) struct Compared {
    problem: Problem,
    a: Option<Figures>,
    b: Option<Figures>,
    /// A's speed over B's.
    ratio: Option<f64>,
}

impl Dataset for Comparison {
    const NAME: &str = "compare";
    const KEY: &str = "problems";
    const ABOUT: &str = "The best of two devices, or of two drivers, for each problem";
    const FILTERS: &[&[&str]] = &[&["a", "b", "driver_a", "driver_b"]];
    const COLUMNS: &[&[Column]] = &[
        PROBLEM,
        &[
            ("a_gflops", "/a/gflops/median", "A's best, in GFLOP/s"),
            ("a_evidence", "/a/evidence", "Its evidence"),
            ("a_result_id", "/a/result_id", "Its measurement"),
            ("b_gflops", "/b/gflops/median", "B's best, in GFLOP/s"),
            ("b_evidence", "/b/evidence", "Its evidence"),
            ("b_result_id", "/b/result_id", "Its measurement"),
            ("ratio", "/ratio", "A's speed over B's"),
        ],
    ];

    type Row = Compared;
    type Cursor = u32;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        match Side::both(query, store).await? {
            [Some(a), Some(b)] => Ok(Self([a, b])),
            _ => Err(Error::bad_parameter(
                "a and b: give the slugs of two devices, or one twice with driver_a and driver_b",
            )),
        }
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(Compared, u32)>> {
        let rows = compare(store, &self.0).await?.into_iter().map(|(problem, sides)| {
            let [a, b] =
                sides.each_ref().map(|standing| standing.as_ref().map(|standing| Figures::new(&problem, standing)));
            Compared { problem, a, b, ratio: ratio(&sides) }
        });
        Ok(slice(rows, after, limit))
    }
}
