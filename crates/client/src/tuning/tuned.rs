//! How a run ended, as JSON and for people.

use gemmcrowd_core::{
    Config, Failure, KernelShare, Precision, Problem, Timed,
    observation::{Energy, LibraryTiming},
    statistics::{Interval, PRUNE_DEVIATIONS, Pruned, Timing, format_rate},
};
use gemmcrowd_kernels::{HALF_SUMS, Origin};
use serde::Serialize;

use crate::terminal::{count, range};

/// A Config with its figures.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Finalist {
    #[serde(flatten)]
    pub config: Config,
    #[serde(flatten)]
    pub timing: Timing,
    #[serde(flatten)]
    pub pruned: Pruned,
    pub kernels: Vec<KernelShare>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tuned {
    pub problem: Problem,
    pub evaluations: u32,
    pub best: Option<Finalist>,
    /// Those that cannot be told from the best.
    pub ties: Vec<Finalist>,
    /// Without it, the final ranks nothing.
    pub default: Option<Finalist>,
    /// The machine would not hold still, so this final does not rank.
    pub drifted: bool,
    /// Why candidates failed, if any did. Of several reasons, it is a compiler's message or a wrong result.
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<LibraryTiming>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub energy: Vec<Energy>,
    /// Everyone who finished, the control first.
    #[serde(skip)]
    pub finalists: Vec<Finalist>,
}

impl Finalist {
    pub(super) fn new(problem: &Problem, config: Config, timed: Timed) -> Self {
        let timing = Timing::new(problem, Interval::of(&timed.samples_ms));
        Self { config, timing, pruned: Pruned::of(&timed.samples_ms, PRUNE_DEVIATIONS), kernels: timed.kernels }
    }
}

impl std::fmt::Display for Tuned {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(default) = &self.default else {
            write!(f, "{}: the default failed in the final, so nothing could be compared with it.", self.problem)?;
            return self.failure.iter().try_for_each(|failure| write!(f, "\n  {failure}"));
        };
        let Some(best) = &self.best else {
            write!(
                f,
                "{}: none of {} candidates built and computed the right result.",
                self.problem, self.evaluations
            )?;
            return self.failure.iter().try_for_each(|failure| write!(f, "\n  {failure}"));
        };
        let rate = &best.timing.gflops;
        write!(f, "{}: {} GFLOP/s ({})", self.problem, format_rate(rate.median), range(rate))?;
        if default.config == best.config {
            write!(f, ", the default")?;
        } else {
            let default = default.timing.gflops.median;
            write!(f, ", {:.2}x the default's {}", rate.median / default, format_rate(default))?;
        }
        // Libraries are timed beside what programs get, which after a narrowed search may be the default.
        for LibraryTiming { library, time_ms, kernel, winner_ms, .. } in &self.libraries {
            let behind = if *kernel == best.config { 1.0 } else { rate.median / default.timing.gflops.median };
            write!(f, ", {:.2}x {}", behind * time_ms / winner_ms, library.title())?;
        }
        write!(f, "\n  {} ({}", best.config, count(self.evaluations as usize, "candidate"))?;
        match (self.ties.len(), self.ties.iter().any(|tie| tie.config == default.config)) {
            (0, _) => write!(f, ")")?,
            (1, true) => write!(f, ", ties with the default)")?,
            (ties, true) => write!(f, ", ties with the default and {})", count(ties - 1, "other"))?,
            (ties, false) => write!(f, ", ties with {})", count(ties, "other"))?,
        }
        for Energy { kernel, time_ms, joules, uncertainty_joules, .. } in &self.energy {
            let (watts, share) = (joules / time_ms * 1e3, 100.0 * uncertainty_joules / joules);
            write!(f, "\n  {:.4} mJ a call (± {share:.1}%) at {watts:.0} W: {kernel}", joules * 1e3)?;
        }
        match (best.config.origin(), &self.failure) {
            (Origin::Clblast, _) if self.problem.precision == Precision::H => write!(f, "\n  {HALF_SUMS}")?,
            (Origin::Own, Some(failure)) => write!(f, "\n  Some candidates failed, such as: {failure}")?,
            _ => {}
        }
        if self.drifted {
            write!(
                f,
                "\n  The machine's speed kept changing, so this result does not rank and is not kept for programs. Let it cool, close other programs, and run again."
            )?;
        }
        Ok(())
    }
}
