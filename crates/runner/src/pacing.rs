//! Predicting a call from a small probe, so that a slow candidate costs little and no launch resets a display.

use gemmcrowd_core::Failure;
use gemmcrowd_kernels::{Call, Recipe, Schedule};

use crate::launcher::Launcher;

/// Where even a contender takes this long, a slow candidate is first tried on a fraction of k.
const PROBE_ABOVE_MS: f64 = 20.0;
const PROBE_FRACTION: u32 = 8;
/// The first probe on a watched device must be short even for a candidate that is far slower than any guess.
const CAUTIOUS_FRACTION: u32 = 64;
const SHALLOWEST_PROBE: u32 = 16;

/// A schedule, and how to hand it to the driver.
#[derive(Clone)]
pub(crate) struct Paced {
    pub schedule: Schedule,
    /// Drivers join launches into one job for the watchdog to time, unless each is flushed.
    pub flushes: bool,
    pub is_in_slabs: bool,
}

impl From<Schedule> for Paced {
    fn from(schedule: Schedule) -> Self {
        Self { schedule, flushes: false, is_in_slabs: false }
    }
}

impl Launcher<'_> {
    /// The launches for the fixture's call, or the estimate of a candidate that is far beyond `limit_ms`.
    pub(crate) fn pace(
        &mut self,
        recipe: &Recipe,
        limit_ms: f64,
        longest_ms: Option<f64>,
    ) -> Result<Result<Paced, f64>, Failure> {
        let (call, problem) = (self.fixture.case.call, self.fixture.case.problem);
        // Some drivers finish compiling at the first launch, which must not count.
        let small = Call { size: call.size.map(|size| size.min(64 + size % 8)), ..call };
        self.run(&recipe.schedule(&small).into(), 1)?;

        let may_abandon = (PROBE_ABOVE_MS..f64::INFINITY).contains(&limit_ms) && problem.k >= 64 * PROBE_FRACTION;
        let (shallow, deep) =
            ((problem.k / CAUTIOUS_FRACTION).max(SHALLOWEST_PROBE.min(problem.k)), problem.k / PROBE_FRACTION);
        let estimate_ms = match longest_ms {
            None if !may_abandon => return Ok(Ok(recipe.schedule(&call).into())),
            None => self.probe(recipe, deep)?,
            Some(longest_ms) => {
                let rough_ms = self.probe(recipe, shallow)?;
                let is_safe = deep > shallow && rough_ms / f64::from(PROBE_FRACTION) < longest_ms;
                if is_safe && (may_abandon || rough_ms > longest_ms / 2.0) {
                    self.probe(recipe, deep)?
                } else {
                    rough_ms
                }
            }
        };
        // The fixed costs were multiplied too, so the estimate gets the benefit of the doubt.
        if may_abandon && estimate_ms > 2.0 * limit_ms {
            return Ok(Err(estimate_ms));
        }
        let has_room_for_offsets = problem.shapes().iter().all(|shape| shape.elements() < 1 << 31);
        let slabs = longest_ms
            .filter(|_| has_room_for_offsets)
            .map_or(1, |longest_ms| (1.25 * estimate_ms / longest_ms).ceil() as u32);
        Ok(Ok(Paced {
            schedule: recipe.schedule_in_slabs(&call, problem.trans, slabs),
            flushes: longest_ms.is_some() && estimate_ms > PROBE_ABOVE_MS,
            is_in_slabs: slabs > 1,
        }))
    }

    /// The whole call's time, from one with only `depth` terms in each sum.
    fn probe(&mut self, recipe: &Recipe, depth: u32) -> Result<f64, Failure> {
        let call = self.fixture.case.call;
        let [m, n, k] = call.size;
        let probe = recipe.schedule(&Call { size: [m, n, depth], ..call });
        Ok(self.sample(&probe.into(), 1)?.samples_ms[0] * f64::from(k) / f64::from(depth))
    }
}
