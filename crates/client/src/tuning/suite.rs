//! The library suite for one precision: search a spread of shapes, survey the winners on many more, and fit a selector.

use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{DeviceKind, Precision, Problem};
use gemmcrowd_kernels::{
    check_short_launches,
    selector::{Gain, Selector},
    suite,
};
use serde::Serialize;

use super::{Agenda, correct_claims, survey};
use crate::{device::Device, home::Home, journal::update_selector, terminal::progress};

/// A search whose calls take longer tries too few candidates in its share of the time.
const LONGEST_CALL_SECONDS: f64 = 0.15;

/// How a device's time is best divided.
struct Pace {
    searching_share: f64,
    shortest_search: Duration,
}

/// A CPU compiles on the cores that it is timed on, and its calls are long.
const ON_A_CPU: Pace = Pace { searching_share: 0.35, shortest_search: Duration::from_secs(12) };
const ON_A_GPU: Pace = Pace { searching_share: 0.4, shortest_search: Duration::from_secs(3) };

#[derive(Serialize)]
pub(crate) struct Fitted {
    precision: Precision,
    searches: usize,
    timings: usize,
    /// Kernels in the selector. There is none if this is 0.
    pub members: usize,
    /// `None` if the defaults are as fast.
    gain: Option<Gain>,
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
    correct_claims(home, device)?;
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

    let (mut timings, pairs) = (0, suite::transposes(precision));
    for (position, &trans) in pairs.iter().enumerate() {
        let left = time.saturating_sub(started.elapsed());
        // A pair of transposes without a survey gets the defaults.
        if position == 0 || !left.is_zero() {
            let like = Problem::new(precision, Problem::COMMON.size(), trans);
            let agenda = Agenda::of_suite(device, like, Vec::new());
            timings += survey(home, device, agenda, left / (pairs.len() - position) as u32)?;
        }
    }
    progress::subject(format!("Fitting the {} selector", precision.routine()));
    let selector = update_selector(home, &device.record, precision)?;
    let members = selector.as_ref().map_or(0, |selector| selector.kernels().count());
    Ok(Fitted { precision, searches, timings, members, gain: selector.as_ref().and_then(Selector::gain) })
}

impl fmt::Display for Fitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { precision, searches, timings, members, gain } = self;
        let routine = precision.routine();
        write!(f, "{routine}: a selector of {members} kernels, from {searches} searches and {timings} timings. ")?;
        match gain {
            Some(gain) => write!(f, "It gives {gain}."),
            None => write!(f, "On shapes that it had not seen it was no faster than the defaults, so those keep them."),
        }
    }
}
