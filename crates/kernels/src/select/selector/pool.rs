//! The Configs that are worth a survey.

use std::{cmp::Reverse, sync::Arc};

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use itertools::Itertools;

use crate::{
    cost::Costs,
    families::family::Family,
    plan::tiling::Tiling,
    select::{defaults::defaults, regions::close_guesses},
    target::{Hardware, Target},
};

/// The values of `fill` that a survey tries. A selector keeps at most as many.
pub(super) const FILLS: [u32; 6] = [1, 2, 3, 4, 6, 8];

/// One program: a Config that never splits, and the same with some values of `fill`.
#[derive(Clone)]
pub struct Variants {
    /// The one that never splits comes first.
    pub(super) all: Vec<(Arc<Config>, Tiling)>,
    pub(super) hardware: Hardware,
    pub(super) prior: Costs,
}

/// The Config with the same program that splits only by this `fill`.
pub(super) fn with_fill(config: &Config, fill: u32, target: &Target) -> Option<(Config, Vec<u32>)> {
    let (family, mut point) = Family::locate(config, target.problem.precision).ok()?;
    let space = family.space(target.problem.precision);
    for (value, parameter) in point.iter_mut().zip(&space.parameters) {
        match parameter.name.as_str() {
            "fill" => *value = Some(fill).filter(|fill| parameter.values.contains(fill))?,
            "split_k" => *value = 1,
            _ => {}
        }
    }
    (family.fits)(&point, target).is_ok().then(|| (space.config(&point), point))
}

impl Variants {
    /// `None` unless it is one of ours that fits the device.
    pub(super) fn new(config: &Config, fills: &[u32], target: &Target) -> Option<Self> {
        let template = Family::named(&config.family).ok()?.template?;
        let (unsplit, point) = with_fill(config, 0, target)?;
        let mut all = vec![(Arc::new(unsplit), (template.tiling)(&point, target))];
        for (config, point) in fills.iter().take(FILLS.len()).filter_map(|&fill| with_fill(config, fill, target)) {
            if all.iter().all(|(known, _)| **known != config) {
                all.push((Arc::new(config), (template.tiling)(&point, target)));
            }
        }
        Some(Self { all, hardware: target.hardware(), prior: (template.prior_costs)(&point, target) })
    }

    pub fn unsplit(&self) -> &Config {
        &self.all[0].0
    }

    pub fn has(&self, config: &Config) -> bool {
        self.all.iter().any(|(variant, _)| **variant == *config)
    }

    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.unsplit() == self.unsplit())
    }

    /// The variant that splits most often, so that checking it covers the reduction too.
    pub fn most_split(&self) -> &Config {
        &self.all[self.all.len() - 1].0
    }

    /// The variant with the least time by `costs`, unless its copies would be too large.
    pub(super) fn fastest(&self, problem: &Problem, costs: &Costs) -> Option<(&Tiling, f32)> {
        let times = self.all.iter().map(|(_, tiling)| (tiling, tiling.nanoseconds(problem, self.hardware, costs)));
        times
            .min_by(|(_, one), (_, other)| one.total_cmp(other))
            .filter(|(tiling, _)| tiling.keeps_copies_small(problem))
    }

    fn prior_nanoseconds(&self, problem: &Problem) -> f32 {
        self.fastest(problem, &self.prior).map_or(f32::INFINITY, |(_, nanoseconds)| nanoseconds)
    }
}

/// The programs to survey on shapes of one precision and pair of transposes, those that matter most first.
pub struct Pool(pub Vec<Variants>);

impl Pool {
    /// A survey of fewer leaves whole sorts of shape without a kernel.
    pub const FEWEST: usize = 6;

    /// The most frequent defaults, the `winners` of searches, further defaults, enough guesses to cover the shapes, and
    /// then the guesses that come close most often.
    pub fn new(device: &DeviceRecord, shapes: &[Problem], winners: &[Config]) -> Self {
        const MOST: usize = 48;
        /// A multiple of the best predicted time. The prior is often wrong by this much.
        const CLOSE: f32 = 1.3;
        let Some(target) = shapes.first().map(|shape| Target::new(device, shape)) else { return Self(Vec::new()) };
        let variants = |config: &Config| {
            let occupancy = Variants::new(config, &[], &target)?.prior.occupancy;
            Variants::new(config, &FILLS[..FILLS.partition_point(|&fill| fill <= occupancy)], &target)
        };
        let by_frequency = |of_shape: &dyn Fn(&Problem) -> Vec<Config>| -> Vec<Variants> {
            let unsplit =
                |shape| of_shape(shape).into_iter().filter_map(|it| Some(with_fill(&it, 0, &target)?.0)).unique();
            let counts = shapes.iter().flat_map(unsplit).counts();
            let sorted = counts.iter().sorted_by_key(|&(config, count)| (Reverse(count), config));
            sorted.filter_map(|(config, _)| variants(config)).collect()
        };
        let defaults = by_frequency(&|shape| defaults(device, shape).into_iter().take(1).collect());
        let guesses = by_frequency(&|shape| close_guesses(device, shape, CLOSE));
        let prior = |variants: &Variants| {
            shapes.iter().map(|shape| variants.prior_nanoseconds(shape)).map(Prediction::exact).collect()
        };
        let order = select_greedily(&guesses.iter().map(prior).collect::<Vec<_>>(), MOST / 2);
        let covering = order.into_iter().map(|position| &guesses[position]);

        let winners: Vec<_> = winners.iter().filter_map(variants).collect();
        let [first, further] = [Self::FEWEST, MOST / 4].map(|count| defaults.iter().take(count));
        let all = first.chain(&winners).chain(further).chain(covering).chain(&guesses);
        Self(all.unique_by(|variants| variants.unsplit()).take(MOST).cloned().collect())
    }

    /// The Configs that are worth timing on one shape. Of variants that split it the same way, only the first is
    /// listed.
    pub fn candidates(&self, problem: &Problem) -> Vec<Config> {
        /// A multiple of the best predicted time. It allows for errors of the prior, and measures where a kernel falls
        /// behind.
        const HOPELESS: f32 = 2.5;
        /// Likewise among one program's variants, whose predictions have the same errors.
        const HOPELESS_VARIANT: f32 = 1.35;
        let each: Vec<_> = self.0.iter().map(|variants| variants.prior_nanoseconds(problem)).collect();
        let least = each.iter().copied().fold(f32::INFINITY, f32::min);
        let mut candidates = Vec::new();
        for (variants, &its_least) in
            self.0.iter().zip(&each).filter(|(_, time)| time.is_finite() && **time <= HOPELESS * least)
        {
            let mut splits = Vec::new();
            for (config, tiling) in &variants.all {
                let has_a_chance =
                    tiling.nanoseconds(problem, variants.hardware, &variants.prior) <= HOPELESS_VARIANT * its_least;
                if has_a_chance && !splits.contains(&tiling.split_tiles(problem)) {
                    splits.push(tiling.split_tiles(problem));
                    candidates.push(Config::clone(config));
                }
            }
        }
        candidates
    }
}

/// A program's predicted and true time on one shape. Selection goes by the first, and is scored by the second.
#[derive(Clone, Copy)]
pub(super) struct Prediction {
    pub predicted: f32,
    pub actual: f32,
}

impl Prediction {
    fn exact(time: f32) -> Self {
        Self { predicted: time, actual: time }
    }
}

/// Greedy selection: repeatedly takes the program that most reduces the geometric mean of the shapes' times.
pub(super) fn select_greedily(programs: &[Vec<Prediction>], most: usize) -> Vec<usize> {
    /// The time of a shape that no program serves, and the least mean gain that is worth another program.
    const UNSERVED: f32 = 1e15;
    const LEAST_GAIN: f32 = 0.0003;
    let shapes = programs.first().map_or(0, Vec::len);
    let mut leading = vec![Prediction::exact(UNSERVED); shapes];
    let mut taken = Vec::new();
    while taken.len() < most {
        let gain = |predictions: &Vec<Prediction>| -> f32 {
            let won =
                predictions.iter().zip(&leading).filter(|(prediction, leader)| prediction.predicted < leader.predicted);
            won.map(|(prediction, leader)| (leader.actual / prediction.actual).ln()).sum()
        };
        let best = programs.iter().map(gain).enumerate().rev().max_by(|(_, one), (_, other)| one.total_cmp(other));
        let Some((position, _)) = best.filter(|(_, gain)| *gain > LEAST_GAIN * shapes as f32) else { break };
        for (leader, prediction) in leading
            .iter_mut()
            .zip(&programs[position])
            .filter(|(leader, prediction)| prediction.predicted < leader.predicted)
        {
            *leader = *prediction;
        }
        taken.push(position);
    }
    taken
}
