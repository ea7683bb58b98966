//! The Configs that are worth a survey.

use std::{cmp::Reverse, iter, sync::Arc};

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use itertools::Itertools;

use crate::{
    cost::Costs,
    families::family::Family,
    plan::{split::SplitTiles, tiling::Tiling},
    select::{defaults::default_choice, regions::close_guesses},
    target::{Hardware, Target},
};

/// The values of `fill` that a survey tries. A selector keeps at most as many.
const FILLS: [u32; 6] = [1, 2, 3, 4, 6, 8];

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

pub(super) fn fill_of(config: &Config) -> Option<u32> {
    config.parameters.get("fill").copied().filter(|fill| FILLS.contains(fill))
}

/// `None` unless it is one of ours that fits the device.
pub(super) fn tiling_of(config: &Config, target: &Target) -> Option<Tiling> {
    let (family, point) = Family::locate(config, target.problem.precision).ok()?;
    (family.fits)(&point, target).ok()?;
    Some((family.template?.tiling)(&point, target))
}

/// The tiles that are split, and the slices of each.
pub(super) type Split = [u64; 2];

pub(super) fn split_of(tiling: &Tiling, problem: &Problem) -> Split {
    let SplitTiles { tiles, slices } = tiling.split_tiles(problem);
    if tiles == 0 || slices == 1 { [0, 1] } else { [tiles, slices] }
}

/// The default for one shape, which every survey times and every gain is relative to.
pub(super) struct Baseline {
    pub config: Config,
    pub unsplit: Config,
    pub tiling: Tiling,
    pub prior_nanoseconds: f32,
}

impl Baseline {
    /// `None` on a device that only the last resort fits.
    pub(super) fn of(target: &Target) -> Option<Self> {
        let (config, tiling, prior_nanoseconds) = default_choice(target)?;
        let (unsplit, _) = with_fill(&config, 0, target)?;
        Some(Self { config, unsplit, tiling, prior_nanoseconds })
    }

    /// Whether that variant would launch the same kernels.
    pub(super) fn is(&self, variants: &Variants, tiling: &Tiling, problem: &Problem) -> bool {
        *variants.unsplit() == self.unsplit && split_of(tiling, problem) == split_of(&self.tiling, problem)
    }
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

    /// Whether `config` is its program, however it splits.
    pub fn has(&self, config: &Config) -> bool {
        let unsplit = self.unsplit();
        let is_same = |(name, value): (&String, &u32)| {
            ["fill", "split_k"].contains(&name.as_str()) || unsplit.parameters.get(name) == Some(value)
        };
        (&config.family, config.revision) == (&unsplit.family, unsplit.revision)
            && config.parameters.iter().all(is_same)
    }

    /// The variant that splits most often, so that checking it covers the reduction too.
    pub fn most_split(&self) -> &Config {
        &self.all[self.all.len() - 1].0
    }

    /// Those with a chance on this shape by the prior. Only these are timed, so only these are chosen. There are none
    /// if its copies would be too large.
    fn likely(&self, problem: &Problem) -> impl Iterator<Item = &(Arc<Config>, Tiling)> {
        /// A multiple of the best variant's predicted time. It is small, as their predictions have the same errors.
        const HOPELESS: f32 = 1.35;
        let most = HOPELESS * self.prior_nanoseconds(problem);
        let has_a_chance = move |tiling: &Tiling| tiling.nanoseconds(problem, self.hardware, &self.prior) <= most;
        self.all.iter().filter(move |(_, tiling)| most.is_finite() && has_a_chance(tiling))
    }

    /// The likely variant with the least time by `costs`.
    pub(super) fn fastest(&self, problem: &Problem, costs: &Costs) -> Option<(&Arc<Config>, &Tiling, f32)> {
        let times =
            self.likely(problem).map(|(it, tiling)| (it, tiling, tiling.nanoseconds(problem, self.hardware, costs)));
        times.min_by(|(.., one), (.., other)| one.total_cmp(other))
    }

    fn prior_nanoseconds(&self, problem: &Problem) -> f32 {
        let allowed = self.all.iter().map(|(_, tiling)| tiling).filter(|tiling| tiling.keeps_copies_small(problem));
        allowed.map(|tiling| tiling.nanoseconds(problem, self.hardware, &self.prior)).fold(f32::INFINITY, f32::min)
    }
}

/// The programs to survey on shapes of one precision and pair of transposes, those that matter most first.
pub struct Pool {
    pub programs: Vec<Variants>,
    /// How many of the first are the defaults'.
    pub defaults: usize,
    like: Target,
}

impl Pool {
    /// The defaults' programs, the `wanted` ones, enough guesses to cover the shapes, and then the guesses that come
    /// close most often. There must be a shape.
    pub fn new(device: &DeviceRecord, shapes: &[Problem], wanted: &[Config]) -> Self {
        /// Besides the defaults'. Four times as many take four times as long, and gain about 1% more.
        const MOST_RIVALS: usize = 36;
        const MOST_COVERING: usize = 24;
        /// A multiple of the best predicted time. The prior is often wrong by this much.
        const CLOSE: f32 = 1.3;
        /// The time of a shape that no program serves.
        const UNSERVED: f32 = 1e15;
        let like = Target::new(device, &shapes[0]);
        let variants = |config: &Config| {
            let occupancy = Variants::new(config, &[], &like)?.prior.occupancy;
            Variants::new(config, &FILLS[..FILLS.partition_point(|&fill| fill <= occupancy)], &like)
        };
        let by_frequency = |of_shape: &dyn Fn(&Problem) -> Vec<Config>| -> Vec<Variants> {
            let unsplit =
                |shape| of_shape(shape).into_iter().filter_map(|it| Some(with_fill(&it, 0, &like)?.0)).unique();
            let counts = shapes.iter().flat_map(unsplit).counts();
            let sorted = counts.iter().sorted_by_key(|&(config, count)| (Reverse(count), config));
            sorted.filter_map(|(config, _)| variants(config)).collect()
        };
        let default = |&problem: &Problem| Baseline::of(&Target { problem, ..like }).map(|baseline| baseline.config);
        let defaults = by_frequency(&|shape| default(shape).into_iter().collect());
        let guesses = by_frequency(&|shape| close_guesses(device, shape, CLOSE));
        let prior = |variants: &Variants| shapes.iter().map(|shape| variants.prior_nanoseconds(shape)).collect();
        let order =
            select_greedily(&guesses.iter().map(prior).collect_vec(), vec![UNSERVED; shapes.len()], MOST_COVERING);
        let covering = order.into_iter().map(|position| &guesses[position]);

        let wanted: Vec<_> = wanted.iter().filter_map(variants).collect();
        let all = defaults.iter().chain(&wanted).chain(covering).chain(&guesses);
        let programs =
            all.unique_by(|variants| variants.unsplit()).take(defaults.len() + MOST_RIVALS).cloned().collect();
        Self { programs, defaults: defaults.len(), like }
    }

    /// The Configs that are worth timing on one shape, the default first. Of those that launch the same kernels, only
    /// the first is listed. There are none if the default's program is not in the pool.
    pub fn candidates(&self, problem: &Problem) -> Vec<Config> {
        /// A multiple of the default's predicted time. It allows for errors of the prior, and measures where a kernel
        /// falls behind.
        const HOPELESS: f32 = 2.5;
        /// On a large shape only the most promising are timed, or a few such shapes would take most of a survey.
        const MOST_NANOSECONDS: f32 = 4e7;
        const FEWEST: usize = 24;
        let baseline = Baseline::of(&Target { problem: *problem, ..self.like });
        let Some(baseline) = baseline.filter(|it| self.programs.iter().any(|program| *program.unsplit() == it.unsplit))
        else {
            return Vec::new();
        };
        let mut others = Vec::new();
        for variants in &self.programs {
            if variants.prior_nanoseconds(problem) <= HOPELESS * baseline.prior_nanoseconds {
                let distinct = variants.likely(problem).unique_by(|(_, tiling)| split_of(tiling, problem));
                others.extend(
                    distinct.filter(|(_, tiling)| !baseline.is(variants, tiling, problem)).map(|(config, tiling)| {
                        (tiling.nanoseconds(problem, variants.hardware, &variants.prior), config)
                    }),
                );
            }
        }
        others.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        others.truncate(FEWEST.max((MOST_NANOSECONDS / baseline.prior_nanoseconds) as usize));
        iter::once(baseline.config).chain(others.into_iter().map(|(_, config)| Config::clone(config))).collect()
    }
}

/// Greedy selection: repeatedly takes the program that most reduces the geometric mean of the shapes' `least` times.
pub(super) fn select_greedily(programs: &[Vec<f32>], mut least: Vec<f32>, most: usize) -> Vec<usize> {
    /// The least mean gain that is worth another program.
    const LEAST_GAIN: f32 = 0.0005;
    let mut taken = Vec::new();
    while taken.len() < most {
        let gain = |times: &Vec<f32>| -> f32 {
            times.iter().zip(&least).map(|(own, least)| (least / own).ln().max(0.0)).sum()
        };
        let best = programs.iter().map(gain).enumerate().rev().max_by(|(_, one), (_, other)| one.total_cmp(other));
        let Some((position, _)) = best.filter(|(_, gain)| *gain > LEAST_GAIN * least.len() as f32) else { break };
        least.iter_mut().zip(&programs[position]).for_each(|(least, own)| *least = least.min(*own));
        taken.push(position);
    }
    taken
}
