//! Draws points from regions, which can be too large to list.

use std::collections::BTreeMap;

use gemmcrowd_core::{Config, DeviceRecord, Method, Problem, Region};

use crate::{
    families::family::Family,
    plan::{call::Call, recipe::Recipe},
    select::regions::regions,
};

/// The admitted points among some thousands of random ones.
fn admitted_points(region: &Region, seed: u64) -> impl Iterator<Item = Vec<u32>> {
    const DRAWS: usize = 20_000;
    let mut rng = fastrand::Rng::with_seed(seed);
    let draw = move |_| -> Option<Vec<u32>> {
        region.space.parameters.iter().map(|parameter| rng.choice(&parameter.values).copied()).collect()
    };
    (0..DRAWS).filter_map(draw).filter(|point| (region.admits)(point))
}

/// Whether a region has a good guess, or else a point that random draws find.
pub fn has_point(region: &Region) -> bool {
    !region.starts.is_empty() || admitted_points(region, 0).next().is_some()
}

impl Family {
    /// Random Configs that a search of this built-in family may visit: one for each sequence of kernels that they
    /// launch for `problem`, the longest first. With these, tests cover every helper kernel.
    pub fn samples(&self, device: &DeviceRecord, problem: &Problem, seed: u64) -> Vec<Config> {
        /// Enough to meet a sequence that few points launch.
        const POINTS: usize = 200;
        let method = Method { families: vec![self.name.to_owned()], ..Method::default() };
        let mut by_kernels = BTreeMap::new();
        for region in regions(device, problem, &method).unwrap_or_default() {
            for config in admitted_points(&region, seed).take(POINTS).map(|point| region.space.config(&point)) {
                let Ok(recipe) = Recipe::of(&config, problem, device) else { continue };
                let launches = recipe.schedule(&Call::tightly_packed(problem)).launches;
                let kernels: Vec<_> = launches.into_iter().map(|launch| launch.kernel).collect();
                by_kernels.entry((kernels.len(), kernels)).or_insert(config);
            }
        }
        by_kernels.into_values().rev().collect()
    }
}
