//! Noticing that the machine changed under a measurement: heat, another program, or sleep.

use std::time::{Duration, Instant, SystemTime};

use gemmcrowd_core::statistics::{Interval, median};

use crate::interrupt::pauses;

/// The control may change by this factor. Boost clocks alone move it by a few percent.
const TOLERANCE: f64 = 1.1;

pub(super) fn has_moved(before_ms: f64, after_ms: f64) -> bool {
    before_ms.max(after_ms) > TOLERANCE * before_ms.min(after_ms)
}

/// Whether the later samples differ from the earlier ones by more than the tolerance, and more than their noise.
pub(super) fn drifts(samples_ms: &[f64]) -> bool {
    let (early, late) = samples_ms.split_at(samples_ms.len() / 2);
    !early.is_empty() && has_moved(median(early), median(late)) && !Interval::of(early).overlaps(&Interval::of(late))
}

/// Counts time by two clocks. On most systems only the calendar's runs on while the machine sleeps.
pub(super) struct Stopwatch {
    pub began: Instant,
    by_calendar: SystemTime,
    pauses_before: usize,
}

impl Stopwatch {
    pub(super) fn begin() -> Self {
        Self { began: Instant::now(), by_calendar: SystemTime::now(), pauses_before: pauses() }
    }

    pub(super) fn held_sleep(&self) -> bool {
        pauses() > self.pauses_before
            || self.by_calendar.elapsed().is_ok_and(|elapsed| elapsed > self.began.elapsed() + Duration::from_secs(2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_change_is_drift_and_noise_is_not() {
        assert!(drifts(&[10.0, 10.1, 9.9, 10.0, 12.0, 12.2, 12.1, 11.9]));
        assert!(!drifts(&[10.0, 10.1, 9.9, 10.0, 10.5, 10.6, 30.0, 10.5]));
        assert!(!drifts(&[10.0, 14.0, 10.0, 10.0, 14.0, 10.0, 14.0, 14.0]));
    }

    #[test]
    fn a_calendar_that_ran_ahead_means_sleep() {
        assert!(!Stopwatch::begin().held_sleep());
        assert!(
            Stopwatch { by_calendar: SystemTime::now() - Duration::from_secs(60), ..Stopwatch::begin() }.held_sleep()
        );
    }
}
