//! A row's time, from its rounded figures.

use gemmcrowd_core::{Operand, Problem};

/// A printed number, and how far rounding may have moved it.
#[derive(Clone, Copy)]
pub(super) struct Rounded {
    value: f64,
    error: f64,
}

impl Rounded {
    /// The client prints at least `decimals`, of which a spreadsheet drops the zeros.
    pub(super) fn parse(text: &str, decimals: usize) -> Option<Self> {
        let value = text.parse().ok().filter(|value| (0.0..1e12).contains(value))?;
        // The exponent form pads with zeros, so its digits say nothing about the rounding.
        let shown = text.split_once('.').filter(|_| !text.contains(['e', 'E'])).map_or(0, |(_, shown)| shown.len());
        Some(Self { value, error: 0.5 / 10_f64.powi(shown.clamp(decimals, 15) as i32) })
    }

    /// The time in ms in which `amount` is done at this many billions a second.
    fn time_for(self, amount: f64) -> Self {
        let value = amount / self.value / 1e6;
        Self { value, error: value * self.error / self.value }
    }
}

/// The work that a table's rates stand for.
pub(super) struct Work {
    /// Each count that its writer may have used.
    operations: Vec<f64>,
    bytes: f64,
}

impl Work {
    pub(super) fn as_clblast_counts(problem: &Problem) -> Self {
        let [m, n, k] = problem.size().map(f64::from);
        let operations = m * n * if problem.precision.is_complex() { 8.0 * k - 2.0 } else { 2.0 * k - 1.0 };
        let operations_before_2021 = 2.0 * m * n * k;
        let bytes = (m * k + k * n + 2.0 * m * n) * f64::from(problem.precision.unit_bytes(Operand::C));
        Self { operations: vec![operations, operations_before_2021], bytes }
    }

    pub(super) fn as_we_count(problem: &Problem) -> Self {
        Self { operations: vec![problem.operations()], bytes: problem.bytes() as f64 }
    }
}

pub(super) struct Time {
    pub(super) ms: f64,
    /// A rate does not follow from `ms`, as happens under the wrong precision.
    pub(super) contradicted: bool,
}

/// `ms` has two decimals, which on a GPU may be one digit or none, but the rates come from the unrounded time.
/// Takes whichever has the most digits, among those that agree with `ms`.
pub(super) fn time(work: &Work, ms: Option<Rounded>, gflops: Option<Rounded>, gbs: Option<Rounded>) -> Option<Time> {
    let fits = |time: &Rounded| {
        time.value.is_normal() && ms.is_none_or(|ms| (time.value - ms.value).abs() <= ms.error + time.error)
    };
    let time_from = |rate: Option<Rounded>, amount| Some(rate?.time_for(amount)).filter(fits);
    let by_gflops = work.operations.iter().find_map(|operations| time_from(gflops, *operations));
    let by_gbs = time_from(gbs, work.bytes);

    let is_given = |rate: Option<Rounded>| rate.is_some_and(|rate| rate.value > 0.0);
    let contradicted = (is_given(gflops) && by_gflops.is_none()) || (is_given(gbs) && by_gbs.is_none());
    let times = [ms.filter(fits), by_gflops, by_gbs].into_iter().flatten();
    let most_exact = times.min_by(|one, other| one.error.total_cmp(&other.error))?;
    Some(Time { ms: most_exact.value, contradicted })
}
