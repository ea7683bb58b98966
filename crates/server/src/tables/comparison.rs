use gemmcrowd_core::Problem;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Column, PROBLEM, Table, leaderboard::Figures, slice};
use crate::{
    comparison::{Side, compare, ratio},
    error::{Error, Result},
    query::Query,
    store::Store,
};

pub(crate) struct Comparison([Side; 2]);

#[derive(Serialize, ToSchema)]
pub(crate) struct Compared {
    problem: Problem,
    a: Option<Figures>,
    b: Option<Figures>,
    /// A's speed over B's.
    ratio: Option<f64>,
}

impl Table for Comparison {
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
            _ => Err(Error::bad_request(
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
