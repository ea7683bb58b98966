//! Predicting a call from a small probe, so that a slow candidate costs little and no launch resets a display.

use gemmcrowd_core::Failure;
use gemmcrowd_kernels::{Call, Recipe, Schedule};

use crate::{
    fixture::{Fixture, Paced},
    launcher::Launcher,
};

/// Where even a contender takes this long, a slow candidate is first tried on a fraction of k.
const PROBE_ABOVE_MS: f64 = 20.0;
const PROBE_FRACTION: u32 = 8;
/// The first probe on a watched device must be short even for a candidate that is far slower than any guess.
const CAUTIOUS_FRACTION: u32 = 64;
const SHALLOWEST_PROBE: u32 = 16;

/// The fixed costs were multiplied too, so an estimate must be this many times the limit to count against a candidate.
const BENEFIT_OF_THE_DOUBT: f64 = 2.0;

/// What a probe has found.
pub(crate) enum Probed<T> {
    Worthwhile(T),
    /// Far beyond the limit, so the whole call is never made.
    TooSlow {
        estimate_ms: f64,
    },
}

impl Launcher<'_> {
    /// The launches for the fixture's call, none of them longer than `longest_ms`.
    pub(crate) fn pace(
        &mut self,
        recipe: &Recipe,
        limit_ms: f64,
        longest_ms: Option<f64>,
    ) -> Result<Probed<Paced>, Failure> {
        let problem = self.fixture.case.problem;
        let may_abandon = (PROBE_ABOVE_MS..f64::INFINITY).contains(&limit_ms) && problem.k >= 64 * PROBE_FRACTION;
        let estimate_ms = match longest_ms {
            Some(longest_ms) => self.probe_cautiously(recipe, longest_ms, may_abandon)?,
            None if may_abandon => self.probe(recipe, problem.k / PROBE_FRACTION)?,
            None => return Ok(Probed::Worthwhile(self.on_each_copy(|call| recipe.schedule(call)))),
        };
        if may_abandon && estimate_ms > BENEFIT_OF_THE_DOUBT * limit_ms {
            return Ok(Probed::TooSlow { estimate_ms });
        }
        let has_room_for_offsets =
            problem.extents().into_iter().all(|extent| extent.units() * u64::from(problem.batch) < 1 << 30);
        let slabs = match longest_ms {
            Some(longest_ms) if has_room_for_offsets => (1.25 * estimate_ms / longest_ms).ceil() as u32,
            _ => 1,
        };
        Ok(Probed::Worthwhile(Paced {
            flushes: longest_ms.is_some() && estimate_ms > PROBE_ABOVE_MS,
            is_in_slabs: slabs > 1,
            ..self.on_each_copy(|call| recipe.schedule_in_slabs(call, problem.trans, slabs))
        }))
    }

    fn on_each_copy(&self, schedule: impl Fn(&Call) -> Schedule) -> Paced {
        let Fixture { case, copies, .. } = &*self.fixture;
        let on_copies = (1..copies.count).map(|copy| schedule(&copies.call(case, copy))).collect();
        Paced { on_copies, ..schedule(&case.call).into() }
    }

    /// A shallow probe, and then a deeper one if that is safe and could change a decision.
    fn probe_cautiously(&mut self, recipe: &Recipe, longest_ms: f64, may_abandon: bool) -> Result<f64, Failure> {
        let k = self.fixture.case.problem.k;
        let shallow = (k / CAUTIOUS_FRACTION).max(SHALLOWEST_PROBE.min(k));
        let deep = k / PROBE_FRACTION;
        let rough_ms = self.probe(recipe, shallow)?;
        let is_safe = deep > shallow && rough_ms / f64::from(PROBE_FRACTION) < longest_ms;
        let is_useful = may_abandon || rough_ms > longest_ms / 2.0;
        if is_safe && is_useful { self.probe(recipe, deep) } else { Ok(rough_ms) }
    }

    /// The whole call's time, from one with only `depth` terms in each sum.
    fn probe(&mut self, recipe: &Recipe, depth: u32) -> Result<f64, Failure> {
        let call = self.fixture.case.call;
        let [m, n, k] = call.size;
        let depth = self.fixture.case.problem.with_size([m, n, depth]).in_whole_blocks().k;
        let probe = recipe.schedule(&Call { size: [m, n, depth], ..call });
        Ok(self.sample(&probe.into(), 1)?.samples_ms[0] * f64::from(k) / f64::from(depth))
    }
}
