//! The two clocks: OpenCL's events, and the wall clock that keeps them honest.

use std::time::Instant;

use gemmcrowd_core::{Clock, Failure, KernelShare};
use gemmcrowd_engine::cl::Span;
use gemmcrowd_kernels::Launch;

/// A sample of the wall clock lasts at least this long, so that waiting for the device is a small part of it.
const SHORTEST_SAMPLE_MS: f64 = 10.0;

pub(crate) fn wall_ms(work: impl FnOnce() -> Result<(), Failure>) -> Result<f64, Failure> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The time of one call, from a sample of `calls` back-to-back ones. It raises `calls` until a sample is long enough.
pub(crate) fn wall_sample(calls: &mut u32, mut run: impl FnMut(u32) -> Result<(), Failure>) -> Result<f64, Failure> {
    loop {
        // Another library ran last, so the first call pays for cold caches and a switch of context.
        if *calls > 1 {
            run(1)?;
        }
        let elapsed = wall_ms(|| run(*calls))?;
        if elapsed >= SHORTEST_SAMPLE_MS {
            return Ok(elapsed / f64::from(*calls));
        }
        *calls = (f64::from(*calls) * (1.2 * SHORTEST_SAMPLE_MS / elapsed).min(100.0)).ceil() as u32;
    }
}

/// Which clock times a search's candidates. `launch` makes a short call, waits for it, and gives its end by the timer.
///
/// One short call cannot show a timer to be slow, as waking the host may have taken the rest of the time. So the timer
/// is read across a long stretch of calls. The host's clock then bounds the answer on both sides, however busy it is.
pub(crate) fn calibrate(mut launch: impl FnMut() -> Result<u64, Failure>) -> Result<Clock, Failure> {
    const STRETCH_MS: f64 = 20.0;
    const TOLERANCE: f64 = 1.05;
    let since_ms = |moment: Instant| moment.elapsed().as_secs_f64() * 1e3;
    let before_first = Instant::now();
    let first = launch()?;
    let after_first = Instant::now();
    while since_ms(after_first) < STRETCH_MS {
        launch()?;
    }
    let least_ms = since_ms(after_first);
    let by_timer_ms = launch()?.saturating_sub(first) as f64 / 1e6;
    let is_right = (least_ms / TOLERANCE..since_ms(before_first) * TOLERANCE).contains(&by_timer_ms);
    Ok(if is_right { Clock::Events } else { Clock::Wall })
}

pub(crate) struct Reading {
    pub samples_ms: Vec<f64>,
    pub clock: Clock,
    pub kernels: Vec<KernelShare>,
}

/// Reads the spans of back-to-back calls that took `wall_ms` together. `None` where the events cannot be right.
pub(crate) fn by_events(launches: &[Launch], spans: &[Span], wall_ms: f64) -> Option<Reading> {
    let milliseconds = |span: Span| span.end.saturating_sub(span.start) as f64 / 1e6;
    let whole = |call: &[Span]| Span { start: call[0].start, end: call[call.len() - 1].end };
    let samples_ms: Vec<_> = spans.chunks(launches.len()).map(whole).map(milliseconds).collect();
    if samples_ms.contains(&0.0) || samples_ms.iter().sum::<f64>() > 1.1 * wall_ms {
        return None;
    }
    let busy =
        |launch: usize| spans.iter().skip(launch).step_by(launches.len()).copied().map(milliseconds).sum::<f64>();
    let all_busy = (0..launches.len()).map(busy).sum::<f64>().max(f64::MIN_POSITIVE);
    let share = |(index, launch): (usize, &Launch)| KernelShare {
        kernel: launch.kernel.to_string(),
        share: busy(index) / all_busy,
        global: launch.global.clone(),
        local: launch.local.clone(),
    };
    Some(Reading { samples_ms, clock: Clock::Events, kernels: launches.iter().enumerate().map(share).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(scale: f64, wall_ms: f64) -> Option<Reading> {
        let launches = ["pack", "gemm"].map(|kernel| Launch {
            kernel: kernel.into(),
            global: vec![1],
            local: vec![1],
            args: vec![],
        });
        let nanoseconds = |ms: f64| (ms * scale * 1e6) as u64;
        let spans = [(0.0, 10.0), (12.0, 42.0), (50.0, 60.0), (60.0, 90.0)]
            .map(|(start, end)| Span { start: nanoseconds(start), end: nanoseconds(end) });
        by_events(&launches, &spans, wall_ms)
    }

    #[test]
    fn a_sample_spans_the_whole_routine() {
        let reading = read(1.0, 91.0).unwrap();
        assert_eq!(reading.samples_ms, [42.0, 40.0]);
        assert_eq!(reading.kernels.iter().map(|kernel| kernel.share).collect::<Vec<_>>(), [0.25, 0.75]);
    }

    #[test]
    fn events_that_cannot_be_right_are_dropped() {
        assert!([0.0, 3.0].into_iter().all(|scale| read(scale, 91.0).is_none()));
    }

    #[test]
    fn a_timer_that_stands_or_runs_slow_is_noticed_however_short_the_calls() {
        let start = Instant::now();
        let clocks = [1.0, 0.0, 1e-5].map(|scale| calibrate(|| Ok((start.elapsed().as_nanos() as f64 * scale) as u64)));
        assert_eq!(clocks, [Ok(Clock::Events), Ok(Clock::Wall), Ok(Clock::Wall)]);
    }
}
