//! Draws points from regions, which can be too large to list.

use gemmcrowd_core::Region;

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
