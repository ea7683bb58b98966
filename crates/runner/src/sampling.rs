//! How a candidate is timed.

use serde::{Deserialize, Serialize};

pub(crate) const FEWEST_SAMPLES: u32 = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// A candidate whose first launch takes longer is abandoned.
    pub abandon_above_ms: Option<f64>,
    /// Without it, slow candidates get fewer than fast ones.
    pub repetitions: Option<u32>,
    pub check_every_repetition: bool,
}

impl Sampling {
    pub(crate) fn limit_ms(&self) -> f64 {
        self.abandon_above_ms.unwrap_or(f64::INFINITY)
    }
}
