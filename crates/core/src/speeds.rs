//! How fast a machine has shown itself to be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Precision, Problem, limits};

/// Its best GFLOP/s, by the letter of the precision.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Speeds(BTreeMap<String, f64>);

impl Speeds {
    /// From problems with their GFLOP/s.
    pub fn of(measured: impl IntoIterator<Item = (Problem, f64)>) -> Self {
        /// A problem with a shorter side shows the speed of launches or of memory, and not of arithmetic.
        const SHORTEST_SIDE: u32 = 512;
        let mut best = BTreeMap::<_, f64>::new();
        for (problem, gflops) in measured {
            if problem.size().iter().all(|&side| side >= SHORTEST_SIDE) {
                let so_far = best.entry(problem.precision.to_string()).or_default();
                *so_far = so_far.max(gflops);
            }
        }
        Self(best)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Strangers send these too, so one that no device can have counts as unknown.
    pub fn gflops(&self, precision: Precision) -> Option<f64> {
        self.0.get(precision.as_str()).copied().filter(|gflops| (1e-6..=limits::GFLOPS).contains(gflops))
    }
}
