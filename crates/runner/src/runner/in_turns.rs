//! How often a survey times each kernel on one shape, and which time it reports.

use gemmcrowd_core::statistics::median;

/// A sample holds enough calls of the fastest to last this long, so that the wait at its end is a small part.
const SAMPLE_MS: f64 = 0.25;
const MOST_CALLS: u32 = 64;
const ROUNDS: u32 = 3;
/// One that takes this many times as long as the fastest is not timed again.
const HOPELESS: f64 = 1.4;
/// Calls shorter than this are timed once more, after all the others.
const HICCUP_MS: f64 = 1.0;
/// A lead is beyond doubt if it is this many times the usual gap between a kernel's median and its fastest sample.
const CLEAR_LEAD: i32 = 10;
/// Any other lead must hold in so many further rounds, which one in 32 ties does.
const CONFIRMING_ROUNDS: u32 = 5;

fn least(samples: &[f64]) -> f64 {
    samples.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The time of one call of each of `count` kernels. `sample` takes a kernel and a number of back-to-back calls, and gives
/// the time of one. The first kernel is the baseline, so it is timed in full however slow it is.
pub(super) fn times_ms<E>(count: usize, mut sample: impl FnMut(usize, u32) -> Result<f64, E>) -> Result<Vec<f64>, E> {
    // The first call may compile, or fault in scratch memory.
    let twice = |kernel| Ok(vec![sample(kernel, 1)?, sample(kernel, 1)?]);
    let mut alone: Vec<_> = (0..count).map(twice).collect::<Result<_, E>>()?;
    // A hiccup of the host can outlast two short calls, and would then make a good kernel look hopeless.
    for (kernel, samples) in alone.iter_mut().enumerate().filter(|(_, samples)| least(samples) < HICCUP_MS) {
        samples.push(sample(kernel, 1)?);
    }
    let alone_ms: Vec<_> = alone.iter().map(|samples| least(samples)).collect();

    let fastest_ms = least(&alone_ms);
    let calls = ((SAMPLE_MS / fastest_ms).ceil() as u32).clamp(1, MOST_CALLS);
    let hopeful: Vec<_> = (0..count).filter(|&it| it == 0 || alone_ms[it] <= HOPELESS * fastest_ms).collect();
    let (mut samples, rounds) = if calls > 1 { (vec![Vec::new(); count], ROUNDS) } else { (alone, 1) };
    for _ in 0..rounds {
        for &kernel in &hopeful {
            samples[kernel].push(sample(kernel, calls)?);
        }
    }

    // A call on its own also waits for the host to wake, which those that were timed both ways show.
    let waits_ms: Vec<_> = hopeful.iter().map(|&it| alone_ms[it] - median(&samples[it])).collect();
    let time_ms = |it| if hopeful.contains(&it) { median(&samples[it]) } else { alone_ms[it] - median(&waits_ms) };
    let mut times_ms: Vec<_> = (0..count).map(time_ms).collect();

    // Among several rivals, some lead by luck. A single one was not picked for its time, so that time is fair.
    if count > 2 {
        let noise = median(&hopeful.iter().map(|&it| times_ms[it] / least(&samples[it])).collect::<Vec<_>>());
        confirm_leaders(&mut times_ms, noise, |kernel| sample(kernel, calls))?;
    }
    Ok(times_ms)
}

/// Times the leaders afresh, the best first. Only the best is ever chosen, so those behind a proven one are spared.
fn confirm_leaders<E>(
    times_ms: &mut [f64],
    noise: f64,
    mut sample: impl FnMut(usize) -> Result<f64, E>,
) -> Result<(), E> {
    let (baseline_ms, mut proven_ms) = (times_ms[0], times_ms[0]);
    let mut rivals: Vec<_> = (1..times_ms.len()).collect();
    rivals.sort_by(|&one, &other| times_ms[one].total_cmp(&times_ms[other]));
    for kernel in rivals {
        if times_ms[kernel] >= proven_ms || times_ms[kernel] * noise.powi(CLEAR_LEAD) < baseline_ms {
            break;
        }
        times_ms[kernel] = baseline_ms * confirmed_ratio(|| Ok(sample(kernel)? / sample(0)?))?;
        proven_ms = proven_ms.min(times_ms[kernel]);
    }
    Ok(())
}

/// A leader's time over the baseline's, from fresh rounds. If it loses one of them, it at best ties.
fn confirmed_ratio<E>(mut round: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    let mut ratios = Vec::new();
    for _ in 0..CONFIRMING_ROUNDS {
        ratios.push(round()?);
        if ratios.iter().any(|&ratio| ratio >= 1.0) {
            return Ok(median(&ratios).max(1.0));
        }
    }
    Ok(median(&ratios))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    /// The reported times of kernels whose samples are up to `noise` longer or shorter, and the samples taken.
    fn survey(true_ms: &[f64], noise: f64, seed: u64) -> (Vec<f64>, usize) {
        let (mut rng, mut taken) = (fastrand::Rng::with_seed(seed), 0);
        let Ok(times_ms) = times_ms(true_ms.len(), |kernel, _| {
            taken += 1;
            Ok::<_, Infallible>(true_ms[kernel] * (1.0 + noise * (2.0 * rng.f64() - 1.0)))
        });
        (times_ms, taken)
    }

    #[test]
    fn on_a_noisy_device_slower_rivals_seldom_lead_and_a_faster_one_does() {
        for baseline_ms in [0.05, 0.5, 5.0] {
            let slower = [&[baseline_ms][..], &[1.05 * baseline_ms; 20]].concat();
            let is_misled = |times_ms: Vec<f64>| least(&times_ms) < times_ms[0];
            let misled = (0..100).filter(|&seed| is_misled(survey(&slower, 0.15, seed).0)).count();
            assert!(misled <= 15, "{misled} of 100 at {baseline_ms} ms");

            let with_a_faster = [&slower[..], &[0.7 * baseline_ms]].concat();
            let is_found = |times_ms: Vec<f64>| times_ms[21] < 0.9 * times_ms[0];
            assert!((0..100).all(|seed| is_found(survey(&with_a_faster, 0.15, seed).0)));
        }
    }

    #[test]
    fn on_a_quiet_device_clear_leads_cost_no_further_samples() {
        let (times_ms, taken) = survey(&[5.0, 4.5, 4.0, 20.0], 0.002, 1);
        assert_eq!(taken, 3 + 3 + 3 + 2);
        assert!(times_ms.iter().zip([5.0, 4.5, 4.0, 20.0]).all(|(time, truth)| (time / truth - 1.0).abs() < 0.01));
    }

    #[test]
    fn a_single_rivals_small_gain_is_reported_without_bias() {
        let ratios = (0..400).map(|seed| survey(&[5.0, 4.8], 0.15, seed).0).map(|times_ms| times_ms[1] / times_ms[0]);
        let mean = (ratios.map(f64::ln).sum::<f64>() / 400.0).exp();
        assert!((mean - 0.96).abs() < 0.012, "{mean}");
    }
}
