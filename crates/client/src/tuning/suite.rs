//! The library suite for one precision: search a spread of shapes, survey the winners on many more, and fit a selector.

use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{DeviceKind, Precision, Problem};
use gemmcrowd_kernels::{
    check_short_launches,
    suite::{self, TRANSPOSE_PAIRS},
};
use serde::Serialize;

use super::{Programs, survey};
use crate::{device::Device, home::Home, journal::update_selector};

/// A search whose calls take longer tries too few candidates in its share of the time.
const LONGEST_CALL_SECONDS: f64 = 0.15;

/// How a device's time is best divided.
struct Pace {
    searching_share: f64,
    shortest_search: Duration,
}

/// A CPU compiles on the cores that it is timed on, and its calls are long.
const ON_A_CPU: Pace = Pace { searching_share: 0.35, shortest_search: Duration::from_secs(12) };
const ON_A_GPU: Pace = Pace { searching_share: 0.6, shortest_search: Duration::from_secs(3) };

#[derive(Serialize)]
pub(crate) struct Fitted {
    precision: Precision,
    searches: usize,
    timings: usize,
    /// Kernels in the selector. There is none if this is 0.
    pub members: usize,
}

/// `search` tunes one problem for so long.
pub(crate) fn run(
    home: &Home,
    device: &mut Device,
    precision: Precision,
    time: Duration,
    mut search: impl FnMut(&Device, Problem, Duration) -> Result<()>,
) -> Result<Fitted> {
    let pace = if device.record.kind == DeviceKind::Cpu { ON_A_CPU } else { ON_A_GPU };
    let (started, problems, mut searches) = (Instant::now(), suite::searched(precision), 0);
    for (position, problem) in problems.iter().enumerate() {
        let is_small_enough = |problem: &&Problem| {
            check_short_launches(&device.record, &device.speeds, problem, LONGEST_CALL_SECONDS).is_ok()
        };
        let left = time.mul_f64(pace.searching_share).saturating_sub(started.elapsed());
        if left < pace.shortest_search / 2 {
            break;
        }
        if is_small_enough(&problem) {
            let share = left / problems[position..].iter().filter(is_small_enough).count() as u32;
            search(device, *problem, share.max(pace.shortest_search).min(left))?;
            device.recall_speeds(home);
            searches += 1;
        }
    }

    let mut timings = 0;
    for (position, trans) in TRANSPOSE_PAIRS.into_iter().enumerate() {
        let left = time.saturating_sub(started.elapsed());
        // A pair of transposes without a survey gets the defaults.
        if position == 0 || !left.is_zero() {
            let like = Problem::new(precision, Problem::COMMON.size(), trans);
            timings += survey(home, device, like, Programs::All, left / (TRANSPOSE_PAIRS.len() - position) as u32)?;
        }
    }
    let members = update_selector(home, device, precision)?.map_or(0, |selector| selector.kernels().count());
    Ok(Fitted { precision, searches, timings, members })
}

impl fmt::Display for Fitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { precision, searches, timings, members } = self;
        write!(
            f,
            "{}: a selector of {members} kernels, from {searches} searches and {timings} timings on other shapes.",
            precision.routine()
        )
    }
}
