//! The geometry of a region: where its points lie for a surrogate, and which are near each other.

use fastrand::Rng;
use gemmcrowd_core::{Config, Region};

use crate::{Point, walk::Walk};

/// Points drawn evenly from the region, so that a surrogate can look everywhere.
const RANDOM_POINTS: usize = 1_000;
/// The drawing ends here even if it found little, which keeps a sparse or empty region cheap.
const RANDOM_STEPS: u64 = 500_000;
/// Random changes tried before giving up on finding an admitted one.
const MUTATION_TRIES: usize = 24;
/// A mutation draws new values for at most so many parameters.
const MUTATED_PARAMETERS: usize = 4;

/// The point that `config` names, if it belongs to the region.
pub(crate) fn locate(region: &Region, config: &Config) -> Option<Point> {
    let space = &region.space;
    if !space.includes(config) {
        return None;
    }
    space.point(config).ok().filter(|point| (region.admits)(point))
}

pub(crate) struct Geometry {
    pub(crate) region: Region,
    /// In random order.
    pub(crate) random_points: Vec<Point>,
    /// The parameters that have a choice of values.
    free_axes: Vec<usize>,
    trait_scales: Vec<TraitScale>,
}

/// Maps the logarithm of a trait to about 0..1.
struct TraitScale {
    /// Among the region's traits.
    position: usize,
    least: f64,
    range: f64,
}

impl Geometry {
    pub(crate) fn new(region: Region, rng: &mut Rng) -> Self {
        let random_points = random_points(&region, rng);
        let trait_scales = trait_scales(&region, &random_points);
        let parameters = &region.space.parameters;
        let free_axes = (0..parameters.len()).filter(|&axis| parameters[axis].values.len() > 1).collect();
        Self { region, random_points, free_axes, trait_scales }
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.free_axes.len() + self.trait_scales.len()
    }

    /// Each free parameter's rank among its values, then each trait's logarithm, all scaled to about 0..1.
    pub(crate) fn coordinates(&self, point: &[u32]) -> Vec<f64> {
        let traits = log_traits(&self.region, point);
        let ranks =
            self.free_axes.iter().map(|&axis| self.rank(point, axis) as f64 / (self.values(axis).len() - 1) as f64);
        let traits = self.trait_scales.iter().map(|scale| (traits[scale.position] - scale.least) / scale.range);
        ranks.chain(traits).collect()
    }

    /// The admitted points that differ in one parameter. Where a constraint forbids a step to the
    /// next value, those that mend it by a step of a second parameter stand in.
    pub(crate) fn neighbours(&self, point: &[u32]) -> Vec<Point> {
        let admits = &self.region.admits;
        let mut neighbours = Vec::new();
        for &axis in &self.free_axes {
            for &value in self.values(axis).iter().filter(|&&value| value != point[axis]) {
                let moved = with_value(point, axis, value);
                if admits(&moved) {
                    neighbours.push(moved);
                } else if self.adjacent_values(point, axis).any(|step| step == value) {
                    for &other in self.free_axes.iter().filter(|&&other| other != axis) {
                        let moved_twice =
                            self.adjacent_values(point, other).map(|value| with_value(&moved, other, value));
                        neighbours.extend(moved_twice.filter(|moved_twice| admits(moved_twice)));
                    }
                }
            }
        }
        neighbours
    }

    /// An admitted point that differs in a few parameters.
    pub(crate) fn mutate(&self, point: &[u32], rng: &mut Rng) -> Option<Point> {
        let mut moved = point.to_vec();
        for _ in 0..MUTATION_TRIES {
            moved.copy_from_slice(point);
            for _ in 0..rng.usize(1..=MUTATED_PARAMETERS) {
                let axis = *rng.choice(&self.free_axes)?;
                moved[axis] = *rng.choice(self.values(axis))?;
            }
            if moved != point && (self.region.admits)(&moved) {
                return Some(moved);
            }
        }
        None
    }

    /// The values just below and above the point's.
    fn adjacent_values(&self, point: &[u32], axis: usize) -> impl Iterator<Item = u32> {
        let rank = self.rank(point, axis);
        let values = self.values(axis);
        let (below, above) = (values[..rank].last(), values.get(rank + 1));
        below.into_iter().chain(above).copied()
    }

    fn rank(&self, point: &[u32], axis: usize) -> usize {
        self.values(axis).partition_point(|&value| value < point[axis])
    }

    fn values(&self, axis: usize) -> &[u32] {
        &self.region.space.parameters[axis].values
    }
}

fn random_points(region: &Region, rng: &mut Rng) -> Vec<Point> {
    let mut walk = Walk::shuffled(region, rng);
    let left_unvisited = walk.remaining().saturating_sub(RANDOM_STEPS);
    let mut points = Vec::new();
    while points.len() < RANDOM_POINTS
        && let Some(point) = walk.next(region, walk.remaining() - left_unvisited)
    {
        points.push(point);
    }
    points
}

/// A scale for each trait that varies among `points` and the region's starts.
fn trait_scales(region: &Region, points: &[Point]) -> Vec<TraitScale> {
    let traits: Vec<_> = points.iter().chain(&region.starts).map(|point| log_traits(region, point)).collect();
    let mut scales = Vec::new();
    for position in 0..traits.first().map_or(0, Vec::len) {
        let values = traits.iter().map(|of_point| of_point[position]);
        let least = values.clone().fold(f64::INFINITY, f64::min);
        let most = values.fold(f64::NEG_INFINITY, f64::max);
        if most > least {
            scales.push(TraitScale { position, least, range: most - least });
        }
    }
    scales
}

fn with_value(point: &[u32], axis: usize, value: u32) -> Point {
    let mut moved = point.to_vec();
    moved[axis] = value;
    moved
}

/// A trait of zero, such as no local memory, has no logarithm and counts as 1.
fn log_traits(region: &Region, point: &[u32]) -> Vec<f64> {
    let log = |value: f64| if value.is_normal() && value > 0.0 { value.ln() } else { 0.0 };
    (region.traits)(point).into_iter().map(log).collect()
}
