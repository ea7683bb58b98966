//! Made-up surveys of a GPU, in which each default has a rival.

use std::collections::BTreeMap;

use gemmcrowd_core::{Config, DeviceRecord, Problem, Speeds, observation::Survey};
use gemmcrowd_kernels::{defaults, selector::Pool, suite};

/// No default has it, and it does not change the predicted time.
const RIVALS_BAND: u32 = 4;

/// Whether it is a default's program but for its `band`.
pub fn is_rival(config: &Config) -> bool {
    config.parameters.get("band") == Some(&RIVALS_BAND)
}

/// The defaults and their rivals on the first `count` of the suite's shapes that are `like` this one. Only the rivals'
/// `speedup` sets them apart.
pub fn surveys(
    device: &DeviceRecord,
    like: Problem,
    count: usize,
    mut speedup: impl FnMut(&Problem) -> f32,
) -> Vec<Survey> {
    let mut shapes = suite::surveyed(device, &Speeds::default(), like.precision, like.trans);
    shapes.truncate(count);
    let rival = |shape| {
        let mut config = defaults(device, shape).remove(0);
        *config.parameters.get_mut("band")? = RIVALS_BAND;
        Some(config)
    };
    let mut pool = Pool::new(device, &shapes, &shapes.iter().filter_map(rival).collect::<Vec<_>>());
    let guesses = pool.programs.split_off(pool.defaults);
    pool.programs.extend(guesses.into_iter().filter(|program| is_rival(program.unsplit())));

    let mut surveys = BTreeMap::new();
    for shape in &shapes {
        let (default, speedup) = (defaults(device, shape).remove(0), speedup(shape));
        let default_ms = 0.005 + (shape.operations() / 1e10).hypot(shape.bytes() as f64 / 1e9) as f32;
        for kernel in pool.candidates(shape) {
            let is_like_the_default = |(name, value): (&String, &u32)| {
                ["band", "fill"].contains(&name.as_str()) || default.parameters.get(name) == Some(value)
            };
            let slowness = if kernel.parameters.iter().all(is_like_the_default) { 1.0 } else { 1.1 };
            let time_ms = slowness * default_ms / if is_rival(&kernel) { speedup } else { 1.0 };
            let empty = Survey { kernel: kernel.clone(), shapes: Vec::new(), times_ms: Vec::new(), is_cold: true };
            let survey = surveys.entry(kernel).or_insert(empty);
            survey.shapes.push(shape.shape());
            survey.times_ms.push(time_ms);
        }
    }
    surveys.into_values().collect()
}
