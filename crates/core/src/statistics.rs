//! From samples to the figures that we show.

use std::{borrow::Cow, sync::OnceLock};

use serde::{Deserialize, Serialize};

use crate::{Problem, limits};

/// Samples further than this many standard deviations from the mean are pruned, unless told otherwise.
pub const PRUNE_DEVIATIONS: f64 = 2.0;

const RESAMPLES: usize = 200;
/// A 95% interval leaves out this share of the resamples at each end.
const TAIL_SHARE: f64 = 0.025;
/// Fixed, so that client and server get the same interval from the same samples.
const BOOTSTRAP_SEED: u64 = 0x6765_6d6d;

/// The middle of `values`, which must not be empty.
pub fn median(values: &[f64]) -> f64 {
    let sorted = sorted(values);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The positions, among the sorted samples, of a resample's two middle values. They are equal if the count is odd.
#[derive(Clone, Copy)]
struct Middle {
    lower: usize,
    upper: usize,
}

/// Resamples the positions of `count` samples. Sorted samples rise with their positions, so the values are not needed.
fn draw_middles(count: usize) -> Vec<Middle> {
    let mut rng = fastrand::Rng::with_seed(BOOTSTRAP_SEED);
    let mut positions = vec![0; count];
    let mut middles = Vec::with_capacity(RESAMPLES);
    for _ in 0..RESAMPLES {
        // Drawn as `u32`, so that the width of `usize` plays no part.
        positions.fill_with(|| rng.u32(..count as u32) as usize);
        let lower = nth_least(&mut positions, (count - 1) / 2);
        let upper = nth_least(&mut positions, count / 2);
        middles.push(Middle { lower, upper });
    }
    middles
}

fn nth_least(values: &mut [usize], n: usize) -> usize {
    let (_, nth, _) = values.select_nth_unstable(n);
    *nth
}

/// The middles depend on nothing but the count, so each count that a measurement can have is drawn only once.
fn cached_middles(count: usize) -> Cow<'static, [Middle]> {
    static BY_COUNT: [OnceLock<Vec<Middle>>; limits::SAMPLES + 1] = [const { OnceLock::new() }; _];
    match BY_COUNT.get(count) {
        Some(cached) => Cow::Borrowed(cached.get_or_init(|| draw_middles(count))),
        None => Cow::Owned(draw_middles(count)),
    }
}

/// A median with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Interval {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The percentile bootstrap of the median of `samples`, which must not be empty.
    pub fn of(samples: &[f64]) -> Self {
        let samples = sorted(samples);
        let middles = cached_middles(samples.len());
        let mut medians: Vec<_> =
            middles.iter().map(|middle| (samples[middle.lower] + samples[middle.upper]) / 2.0).collect();
        medians.sort_unstable_by(f64::total_cmp);
        let tail = (RESAMPLES as f64 * TAIL_SHARE).round() as usize;
        Self { median: median(&samples), low: medians[tail], high: medians[RESAMPLES - 1 - tail] }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    /// Applies a falling function, such as time to rate, which swaps the ends.
    pub fn inverted(&self, falling: impl Fn(f64) -> f64) -> Self {
        Self { median: falling(self.median), low: falling(self.high), high: falling(self.low) }
    }
}

/// A time and the rates that follow from it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Timing {
    pub time_ms: Interval,
    pub gflops: Interval,
    pub gbs: Interval,
}

impl Timing {
    pub fn new(problem: &Problem, time_ms: Interval) -> Self {
        Self {
            time_ms,
            gflops: time_ms.inverted(|time| problem.gflops(time)),
            gbs: time_ms.inverted(|time| problem.gbs(time)),
        }
    }
}

/// What is left of the samples after dropping those far from their mean.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pruned {
    pub min_ms: f64,
    pub mean_ms: f64,
    pub deviation_ms: f64,
    pub kept: usize,
    pub pruned: usize,
}

impl Pruned {
    /// `samples` must not be empty. `deviations` counts as at least 1, which always keeps a sample.
    pub fn of(samples: &[f64], deviations: f64) -> Self {
        let (mean, deviation) = mean_and_deviation(samples);
        let reach = deviations.max(1.0) * deviation;
        let kept: Vec<_> = samples.iter().copied().filter(|sample| (sample - mean).abs() <= reach).collect();
        let (mean_ms, deviation_ms) = mean_and_deviation(&kept);
        Self {
            min_ms: kept.iter().copied().fold(f64::INFINITY, f64::min),
            mean_ms,
            deviation_ms,
            kept: kept.len(),
            pruned: samples.len() - kept.len(),
        }
    }
}

fn mean_and_deviation(samples: &[f64]) -> (f64, f64) {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0).max(1.0)).sqrt())
}

/// A rate in GFLOP/s as people read it: three significant digits at least, thousands grouped.
pub fn format_rate(rate: f64) -> String {
    // 9.995 and 99.95 are where rounding carries into one more digit.
    match rate {
        ..0.1 => format!("{rate:.4}"),
        0.1..9.995 => format!("{rate:.2}"),
        9.995..99.95 => format!("{rate:.1}"),
        _ => group_thousands(format!("{rate:.0}")),
    }
}

pub fn format_count(count: i64) -> String {
    group_thousands(count.to_string())
}

fn group_thousands(mut digits: String) -> String {
    let mut ungrouped = digits.len();
    while ungrouped > 3 {
        ungrouped -= 3;
        digits.insert(ungrouped, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_ignores_order_and_outliers() {
        let samples = [5.0, 1.0, 4.0, 2.0, 3.0, 3.5, 2.5, 3.0, 900.0, 3.0];
        let interval = Interval::of(&samples);
        assert_eq!(interval.median, 3.0);
        assert!(interval.low < 3.0 && (3.0..=5.0).contains(&interval.high), "{interval:?}");
        assert_eq!(interval, Interval::of(&sorted(&samples)));
        assert_eq!(Interval::of(&[2.0]), Interval { median: 2.0, low: 2.0, high: 2.0 });
    }

    #[test]
    fn the_interval_covers_the_true_median_about_95_times_in_100() {
        let mut rng = fastrand::Rng::with_seed(1);
        let covers = |_: &i32| {
            let interval = Interval::of(&[(); 31].map(|()| rng.f64()));
            (interval.low..=interval.high).contains(&0.5)
        };
        let covered = (0..400).filter(covers).count();
        assert!((360..=394).contains(&covered), "{covered}");
    }

    #[test]
    fn pruning_drops_the_far_sample() {
        let pruned = Pruned::of(&[1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 2.0, 50.0], 2.0);
        assert_eq!(pruned, Pruned { min_ms: 1.0, mean_ms: 2.0, deviation_ms: 1.0, kept: 7, pruned: 1 });
        assert_eq!(Pruned::of(&[0.1; 3], 0.0).kept, 3);
    }

    #[test]
    fn rates_read_well_at_every_scale() {
        assert_eq!(
            [0.0123, 1.234, 74.26, 812.4, 48_712.3, 1_234_567.0].map(format_rate),
            ["0.0123", "1.23", "74.3", "812", "48,712", "1,234,567"]
        );
    }
}
