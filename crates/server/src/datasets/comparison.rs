//! Two devices, or two drivers of one, side by side.

use gemmcrowd_core::{Problem, Stack, ranking::Standing};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    columns::{Column, PROBLEM},
    dataset::{Dataset, numbered, span},
    error::{Error, Result},
    leaderboard::Figures,
    query::Query,
};
use crate::store::{Entry, EntryFilter, List, Side, Span, Store, WhichVotes};

/// One side's best for a problem.
#[derive(Clone)]
pub(crate) struct Best {
    pub stack: Stack,
    pub standing: Standing,
    /// As in [`Entry`].
    pub faster: Option<(Stack, f64)>,
}

pub(crate) struct Pairing {
    pub problem: Problem,
    pub sides: [Option<Best>; 2],
}

impl Pairing {
    /// A's speed over B's.
    pub(crate) fn ratio(&self) -> Option<f64> {
        let [a, b] = self.sides.each_ref().map(|best| best.as_ref().map(|best| best.standing.tally.time_ms.median));
        Some(b? / a?)
    }
}

/// From `a` and `driver_a`, and from `b` and `driver_b`.
pub(crate) async fn sides(query: &Query, store: &Store) -> Result<[Option<Side>; 2]> {
    let side = async |name: &str| -> Result<_> {
        let driver = query.get(&format!("driver_{name}"))?;
        Ok(query.model(name, store).await?.map(|model| Side { model, driver }))
    };
    Ok([side("a").await?, side("b").await?])
}

/// Says so if the side's driver is not among `drivers`, which are its model's.
pub(crate) fn unknown_driver(side: &Side, drivers: &[(String, Vec<String>)]) -> Option<String> {
    let driver = side.driver.as_ref().filter(|driver| drivers.iter().all(|(known, _)| known != *driver))?;
    Some(format!("{} has no final under the driver {driver}", side.model.title))
}

/// In the order of `problems`.
async fn bests(store: &Store, side: &Side, problems: &[Problem]) -> Result<Vec<Option<Best>>> {
    let mut bests = Vec::new();
    if let Some(driver) = &side.driver {
        for problem in problems {
            let shown =
                store.rankings(side.model.id, problem, WhichVotes::UnderDriver(driver)).await?.into_iter().next();
            bests.push(shown.and_then(|it| {
                Some(Best { stack: it.stack, standing: it.ranking.entry()?.standing.clone(), faster: None })
            }));
        }
    } else {
        let filter = EntryFilter { among: Some(problems.to_vec()), ..EntryFilter::of_model(side.model.id) };
        let entries = store.entries(&filter, Span::ALL).await?.rows;
        let entry_for = |problem: &Problem| entries.iter().find(|entry| entry.problem == *problem);
        let best = |entry: &Entry| Best { stack: entry.stack, standing: entry.standing.clone(), faster: entry.faster };
        bests.extend(problems.iter().map(|problem| entry_for(problem).map(best)));
    }
    Ok(bests)
}

/// Each side's best for the problems that either has. Those that both have come first.
pub(crate) async fn compare(store: &Store, sides: &[Side; 2], span: Span) -> Result<List<Pairing>> {
    let problems = store.problems_of_either(sides, span).await?;
    let mut a = bests(store, &sides[0], &problems.rows).await?.into_iter();
    let mut b = bests(store, &sides[1], &problems.rows).await?.into_iter();
    Ok(problems.map(|problem| Pairing { problem, sides: [a.next().flatten(), b.next().flatten()] }))
}

pub(crate) struct Comparison([Side; 2]);

#[derive(Serialize, ToSchema)]
pub(crate) struct Compared {
    problem: Problem,
    a: Option<Figures>,
    b: Option<Figures>,
    a_stack: Option<Stack>,
    b_stack: Option<Stack>,
    /// A's speed over B's.
    ratio: Option<f64>,
}

impl Dataset for Comparison {
    const NAME: &str = "compare";
    const KEY: &str = "problems";
    const ABOUT: &str = "The best of two devices, or of two drivers, for each problem; those that both have come first";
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
            ("a_is_default", "/a/is_default", "A's best is the kernel that runs without tuning"),
            ("b_is_default", "/b/is_default", "Likewise for B"),
            ("a_stack", "/a_stack", "The software that drives A, such as rocm"),
            ("b_stack", "/b_stack", "Likewise for B"),
        ],
    ];

    type Row = Compared;
    type Cursor = u32;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        let [Some(a), Some(b)] = sides(query, store).await? else {
            return Err(Error::bad_parameter(
                "a and b: give the slugs of two devices, or one twice with driver_a and driver_b",
            ));
        };
        for side in [&a, &b] {
            if let Some(complaint) = unknown_driver(side, &store.drivers_of(side.model.id).await?) {
                return Err(Error::not_found(complaint));
            }
        }
        Ok(Self([a, b]))
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(Compared, u32)>> {
        let span = span(after, limit);
        let row = |pairing: Pairing| {
            let figures = |best: &Best| Figures::new(&pairing.problem, &best.standing);
            let [a, b] = pairing.sides.each_ref().map(|best| best.as_ref().map(figures));
            let [a_stack, b_stack] = pairing.sides.each_ref().map(|best| best.as_ref().map(|best| best.stack));
            Compared { problem: pairing.problem, a, b, a_stack, b_stack, ratio: pairing.ratio() }
        };
        Ok(numbered(compare(store, &self.0, span).await?.map(row).rows, span))
    }
}
