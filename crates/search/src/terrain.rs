//! The geometry of a region: where its points lie for a model, and which are near each other.

use fastrand::Rng;
use gemmcrowd_core::{Config, Region};

use crate::{Point, sweep::Sweep};

/// Points drawn evenly from the region, so that a model can look everywhere.
const SURVEY_POINTS: usize = 1_000;
/// The survey ends here even if it found little, which keeps a sparse or empty region cheap.
const SURVEY_STEPS: u64 = 500_000;
/// Random changes tried before giving up on finding an admitted one.
const MUTATION_TRIES: usize = 24;

/// The point that `config` names, if it belongs to the region.
pub(crate) fn locate(region: &Region, config: &Config) -> Option<Point> {
    let space = &region.space;
    if config.family != space.family || config.revision != space.revision {
        return None;
    }
    space.point(config).ok().filter(|point| (region.admits)(point))
}

pub(crate) struct Terrain {
    pub(crate) region: Region,
    /// In random order.
    pub(crate) survey: Vec<Point>,
    /// The parameters that have a choice of values.
    free: Vec<usize>,
    /// For each trait that varies: its position, and the least value and range of its logarithm.
    trait_scales: Vec<(usize, f64, f64)>,
}

impl Terrain {
    pub(crate) fn new(region: Region, rng: &mut Rng) -> Self {
        let mut sweep = Sweep::shuffled(&region, rng);
        let end = sweep.remaining().saturating_sub(SURVEY_STEPS);
        let draw = || sweep.next(&region, sweep.remaining() - end);
        let survey: Vec<_> = std::iter::from_fn(draw).take(SURVEY_POINTS).collect();

        let traits: Vec<_> = survey.iter().chain(&region.starts).map(|point| log_traits(&region, point)).collect();
        let scale = |position: usize| {
            let column = || traits.iter().map(|traits| traits[position]);
            let (least, most) = (column().reduce(f64::min)?, column().reduce(f64::max)?);
            (most > least).then_some((position, least, most - least))
        };
        let trait_scales = (0..traits.first().map_or(0, Vec::len)).filter_map(scale).collect();
        let parameters = &region.space.parameters;
        let free = (0..parameters.len()).filter(|&axis| parameters[axis].values.len() > 1).collect();
        Self { region, survey, free, trait_scales }
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.free.len() + self.trait_scales.len()
    }

    /// Each free parameter's rank among its values, then each trait's logarithm, all scaled to about 0..1.
    pub(crate) fn coordinates(&self, point: &[u32]) -> Vec<f64> {
        let traits = log_traits(&self.region, point);
        let ranks = self.free.iter().map(|&axis| self.rank(point, axis) as f64 / (self.values(axis).len() - 1) as f64);
        let traits = self.trait_scales.iter().map(|&(position, least, range)| (traits[position] - least) / range);
        ranks.chain(traits).collect()
    }

    /// The admitted points that differ in one parameter. Where a constraint forbids a step to the
    /// next value, those that mend it by a step of a second parameter stand in.
    pub(crate) fn neighbours(&self, point: &[u32]) -> Vec<Point> {
        let admits = &self.region.admits;
        let mut neighbours = Vec::new();
        for &axis in &self.free {
            for &value in self.values(axis).iter().filter(|&&value| value != point[axis]) {
                let moved = with(point, axis, value);
                if admits(&moved) {
                    neighbours.push(moved);
                } else if self.steps(point, axis).any(|step| step == value) {
                    for &other in self.free.iter().filter(|&&other| other != axis) {
                        let mended = self.steps(point, other).map(|value| with(&moved, other, value));
                        neighbours.extend(mended.filter(|mended| admits(mended)));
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
            for _ in 0..rng.usize(1..=4) {
                let axis = *rng.choice(&self.free)?;
                moved[axis] = *rng.choice(self.values(axis))?;
            }
            if moved != point && (self.region.admits)(&moved) {
                return Some(moved);
            }
        }
        None
    }

    /// The values just below and above the point's.
    fn steps(&self, point: &[u32], axis: usize) -> impl Iterator<Item = u32> {
        let rank = self.rank(point, axis);
        [rank.wrapping_sub(1), rank + 1].into_iter().filter_map(move |rank| self.values(axis).get(rank).copied())
    }

    fn rank(&self, point: &[u32], axis: usize) -> usize {
        self.values(axis).partition_point(|&value| value < point[axis])
    }

    fn values(&self, axis: usize) -> &[u32] {
        &self.region.space.parameters[axis].values
    }
}

fn with(point: &[u32], axis: usize, value: u32) -> Point {
    let mut moved = point.to_vec();
    moved[axis] = value;
    moved
}

/// A trait of zero, such as no local memory, has no logarithm and counts as 1.
fn log_traits(region: &Region, point: &[u32]) -> Vec<f64> {
    let log = |value: f64| if value.is_normal() && value > 0.0 { value.ln() } else { 0.0 };
    (region.traits)(point).into_iter().map(log).collect()
}
