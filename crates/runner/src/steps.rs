//! Finding the steps in a device's timings that show its compute units and its cache. No device is needed here.

use gemmcrowd_core::limits;

/// Whatever disturbs a sample only slows it, so each time is the least of so many.
const SAMPLES: u32 = 5;
const ATTEMPTS: u32 = 3;
/// Ideally a full wave takes as long as one work-group, and two waves twice as long. A busy chip lowers its clock.
const ONE_WAVE_AT_MOST: f64 = 1.3;
const TWO_WAVES_AT_LEAST: f64 = 1.5;
/// The L2 cache of a GPU with HBM is only about a quarter faster than its memory.
const CACHE_GAIN: f64 = 1.15;

/// The work-groups that run side by side at full speed. `time` launches so many, each of which saturates a compute
/// unit. That makes a staircase, and the answer is the width of its steps, unless they are not sharp and even.
pub(crate) fn compute_units<E>(mut time: impl FnMut(u32) -> Result<f64, E>) -> Result<Option<u32>, E> {
    // One work-group is timed in turn with the others, as the clock may rise or fall meanwhile.
    let mut waves = |groups: u32| {
        let (mut one, mut all) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..SAMPLES {
            (one, all) = (one.min(time(1)?), all.min(time(groups)?));
        }
        Ok(all / one)
    };
    let threshold = ONE_WAVE_AT_MOST.midpoint(TWO_WAVES_AT_LEAST);
    for _ in 0..ATTEMPTS {
        let (mut fits, mut too_many) = (1, 2);
        while waves(too_many)? < threshold {
            if too_many >= limits::DEVICE_COUNT {
                return Ok(None);
            }
            (fits, too_many) = (too_many, 2 * too_many);
        }
        while too_many - fits > 1 {
            let middle = fits.midpoint(too_many);
            if waves(middle)? < threshold { fits = middle } else { too_many = middle }
        }
        let (full, one_more, twice_full) = (waves(fits)?, waves(fits + 1)?, waves(2 * fits)?);
        if full < ONE_WAVE_AT_MOST && one_more > TWO_WAVES_AT_LEAST && twice_full < ONE_WAVE_AT_MOST * one_more {
            return Ok(Some(fits));
        }
    }
    Ok(None)
}

/// The largest working set that is read clearly faster than memory, as the next smaller one is too. `rates` has each
/// working set's bytes and rate, the largest first, which is taken to lie in memory.
pub(crate) fn cache_bytes(rates: &[(u64, f64)]) -> Option<u64> {
    let is_cached = |&(_, rate): &(u64, f64)| rate > CACHE_GAIN * rates[0].1;
    rates.windows(2).find(|pair| pair.iter().all(is_cached)).map(|pair| pair[0].0)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    /// With a launch's own cost, jitter, a hiccup in one sample of five, and a clock that keeps rising.
    fn found(seed: u64, waves: impl Fn(f64) -> f64) -> Option<u32> {
        let (mut rng, mut slowness) = (fastrand::Rng::with_seed(seed), 2.0);
        let time = |groups: u32| {
            slowness = f64::max(1.0, 0.99 * slowness);
            let hiccup = if rng.f64() < 0.2 { 3.0 * rng.f64() } else { 0.0 };
            Ok::<_, Infallible>(0.1 + slowness * waves(groups.into()) * (1.0 + 0.05 * rng.f64()) + hiccup)
        };
        compute_units(time).unwrap()
    }

    #[test]
    fn a_noisy_staircase_gives_its_units_exactly() {
        for (seed, units) in (0..400).zip([1, 2, 7, 16, 60, 128, 132, 304].into_iter().cycle()) {
            let throttling = |groups: f64| 1.0 + 0.1 * (groups / f64::from(units)).min(1.0);
            assert_eq!(found(seed, |groups| (groups / f64::from(units)).ceil() * throttling(groups)), Some(units));
        }
    }

    #[test]
    fn a_ramp_a_shallow_step_and_a_flat_line_are_inconclusive() {
        for seed in 0..50 {
            assert_eq!(found(seed, |groups| (groups / 40.0).max(1.0)), None);
            assert_eq!(found(seed, |groups| 1.0 + 0.25 * ((groups / 40.0).ceil() - 1.0)), None);
            assert_eq!(found(seed, |_| 1.0), None);
        }
    }

    #[test]
    fn the_cache_ends_where_reading_slows_to_the_rate_of_memory() {
        let cache =
            |rates: [f64; 6]| cache_bytes(&[256, 128, 64, 32, 16, 8].into_iter().zip(rates).collect::<Vec<_>>());
        assert_eq!(cache([4.3, 4.2, 4.5, 5.4, 5.7, 9.0]), Some(32));
        assert_eq!(cache([4.3, 5.1, 4.3, 4.4, 5.7, 5.6]), Some(16));
        assert_eq!(cache([4.3, 4.2, 4.4, 4.3, 4.5, 4.4]), None);
    }
}
