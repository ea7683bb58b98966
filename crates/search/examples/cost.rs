//! What choosing candidates costs in time and memory, on a made-up region of a million points.
//!
//! `cargo run --release -p gemmcrowd-search --example cost`

use std::{collections::VecDeque, time::Instant};

use fastrand::Rng;
use gemmcrowd_core::{Config, Parameter, Region, Space, Strategy, protocol::HintGroup};
use gemmcrowd_search::{HintSource, Search, choose_hints};

/// The first parameters take 1, 2, 4 or 8; the others are switches. That makes 2²⁷ combinations.
const SIZES: usize = 10;
const PARAMETERS: usize = 17;
/// Candidates asked before the first is told, as when a GPU's are compiled in parallel.
const PIPELINE: usize = 16;
const EVALUATIONS: usize = 3_000;
const STRETCH: usize = 500;
const DEVICES: u64 = 7;
/// Enough to fill the limit on hints.
const RESULTS_PER_DEVICE: usize = 600;

fn main() {
    let mut all = Search::new(vec![region()], Strategy::Exhaustive, 0, &[]);
    println!("{} admitted points", std::iter::from_fn(|| all.ask()).count());
    tune("cold", &[]);
    let sources: Vec<_> = (0..DEVICES).map(results_of).collect();
    tune("hinted", &choose_hints(&sources));
}

fn tune(label: &str, hints: &[HintGroup]) {
    let mut rng = Rng::with_seed(0);
    let started = Instant::now();
    let mut search = Search::new(vec![region()], Strategy::Search, 0, hints);
    println!("{label}: ready in {:.0?}", started.elapsed());
    let mut pending: VecDeque<_> = std::iter::from_fn(|| search.ask()).take(PIPELINE).collect();
    let mut best_ms = f64::INFINITY;
    for done in (STRETCH..=EVALUATIONS).step_by(STRETCH) {
        let started = Instant::now();
        for _ in 0..STRETCH {
            let (config, _) = pending.pop_front().expect("the region outlasts the run");
            let time_ms = time_ms(&config, 0);
            best_ms = best_ms.min(time_ms);
            search.tell(&config, Some(time_ms * (0.99 + 0.02 * rng.f64())));
            pending.extend(search.ask());
        }
        let each = started.elapsed() / STRETCH as u32;
        println!("{label}: up to {done} evaluations, {each:.1?} for each ask and tell; best {best_ms:.3}");
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("known on Linux only");
    println!("{label}: peak memory {}", peak.trim());
}

/// Device 0 is the same model.
fn results_of(device: u64) -> HintSource {
    let mut sample = Search::new(vec![region()], Strategy::Random, device, &[]);
    let result = || sample.ask().map(|(config, _)| (config.clone().into(), time_ms(&config, device)));
    let times_ms = std::iter::from_fn(result).take(RESULTS_PER_DEVICE).collect();
    HintSource { same_model: device == 0, times_ms }
}

fn region() -> Region {
    let values = |axis| if axis < SIZES { vec![1, 2, 4, 8] } else { vec![0, 1] };
    let parameters = (0..PARAMETERS).map(|axis| Parameter { name: format!("p{axis:02}"), values: values(axis) });
    let admits = |p: &[u32]| p[0] * p[1] == p[2] * p[3] && p[4] == p[5] && p[6] * p[7] == 8 && p[8] * p[9] <= 16;
    Region {
        space: Space::new("made-up", parameters.collect()),
        admits: Box::new(admits),
        traits: Box::new(|p| [p[0] * p[1], p[2] * p[4], p[6] * p[8], p[1] * p[9]].map(f64::from).into()),
        starts: Vec::new(),
    }
}

/// Every parameter has a best value, and matters less than the one before. Devices differ in one of them.
fn time_ms(config: &Config, device: u64) -> f64 {
    let best = [4, 2, 2, 4, 2, 2, 4, 2, 4, 1, 1, 0, 0, 1, 1, 0, 1];
    let slowdown = |(axis, (&value, best)): (usize, (&u32, u32))| {
        let best = if device > 0 && axis as u64 == device { 8 } else { best };
        let steps = f64::from((2 * value).max(1).ilog2().abs_diff((2 * best).max(1).ilog2()));
        1.0 + 0.3 * steps / (1 + axis) as f64
    };
    config.parameters.values().zip(best).enumerate().map(slowdown).product()
}
