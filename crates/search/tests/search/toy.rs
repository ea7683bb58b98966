//! A made-up kernel of some thousand variants, whose fastest is known.

use gemmcrowd_core::{Config, Parameter, Purpose, Region, Space, Strategy, protocol::HintGroup};
use gemmcrowd_search::{HintSource, Search, choose_hints};

/// No other point takes only 1 ms.
pub(crate) const FASTEST: [u32; 7] = [64, 32, 8, 8, 4, 1, 0];

pub(crate) fn space(family: &str) -> Space {
    let (tiles, items) = (vec![8, 16, 32, 64, 128], vec![2, 4, 8, 16, 32]);
    let parameters = [
        ("tile_m", tiles.clone()),
        ("tile_n", tiles),
        ("items_m", items.clone()),
        ("items_n", items),
        ("vector", vec![1, 2, 4, 8]),
        ("pad", vec![0, 1]),
        ("swizzle", vec![0, 1]),
    ];
    let parameters = parameters.map(|(name, values)| Parameter { name: name.into(), values }).into();
    Space::new(family, parameters)
}

pub(crate) fn admits(point: &[u32]) -> bool {
    point[0] >= point[2] * point[4] && point[1] >= point[3]
}

pub(crate) fn region(family: &str) -> Region {
    Region {
        space: space(family),
        admits: Box::new(admits),
        traits: Box::new(|point| vec![f64::from(point[0] / point[2]), f64::from(point[2] * point[3])]),
        starts: vec![vec![32, 32, 4, 4, 1, 0, 1], vec![16, 64, 8, 16, 2, 0, 1]],
    }
}

/// 95 points.
pub(crate) fn small_region(family: &str) -> Region {
    let admits = |point: &[u32]| admits(point) && point[2] + point[3] == 4 && point[5] + point[6] == 0;
    Region { admits: Box::new(admits), starts: Vec::new(), ..region(family) }
}

/// The family `weak` is three times slower than any other.
pub(crate) fn time_ms(config: &Config) -> f64 {
    let point = space(&config.family).point(config).unwrap();
    let octaves = |axis: usize| (f64::from(point[axis]) / f64::from(FASTEST[axis])).log2();
    let sizes: f64 = (0..5).map(|axis| 1.0 + 0.08 * octaves(axis).powi(2)).product();
    let switches = 1.0 + 0.02 * (5..7).filter(|&axis| point[axis] != FASTEST[axis]).count() as f64;
    sizes * switches * if config.family == "weak" { 3.0 } else { 1.0 }
}

pub(crate) fn search(seed: u64, hints: &[HintGroup]) -> Search {
    Search::new(vec![region("toy")], Strategy::Search, seed, hints)
}

/// Asks and tells up to `evals` times.
pub(crate) fn run_with(
    search: &mut Search,
    evals: usize,
    mut time_ms: impl FnMut(&Config) -> Option<f64>,
) -> Vec<(Config, Purpose)> {
    let evaluate = || search.ask().inspect(|(config, _)| search.tell(config, time_ms(config)));
    std::iter::from_fn(evaluate).take(evals).collect()
}

pub(crate) fn run(search: &mut Search, evals: usize) -> Vec<Config> {
    run_with(search, evals, |config| Some(time_ms(config))).into_iter().map(|(config, _)| config).collect()
}

pub(crate) fn best_ms(tried: &[Config]) -> f64 {
    tried.iter().map(time_ms).fold(f64::INFINITY, f64::min)
}

pub(crate) fn all_configs() -> Vec<Config> {
    run(&mut Search::new(vec![region("toy")], Strategy::Exhaustive, 0, &[]), usize::MAX)
}

pub(crate) fn hints(same_model: bool, configs: &[Config], time_ms: impl Fn(&Config) -> f64) -> Vec<HintGroup> {
    let times_ms = configs.iter().map(|config| (config.clone().into(), time_ms(config))).collect();
    choose_hints(&[HintSource { same_model, times_ms }])
}
