//! Where a selector leaves the default, and for what.
//!
//! The fitted cost models predict each member's gain over the default. The nearest surveyed shapes on which both of
//! these programs were timed show how wrong that prediction is for the two, and how much the error varies. A member is
//! chosen only if it won there, and still gains with a margin for that variation taken off.

use std::sync::{Arc, OnceLock};

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use itertools::Itertools;

use super::{
    MOST_MEMBERS, MOST_SHAPES, Member, Pair, PerShape, Selector,
    pool::{Baseline, Variants},
};
use crate::{
    cost::{CostTerms, Costs},
    plan::tiling::Tiling,
    select::{
        portfolio::Portfolio,
        suite::{TRANSPOSE_PAIRS, pair_of},
    },
    target::Target,
};

/// The nearest shapes that speak for a member, and the fewest that will do.
const NEIGHBOURS: usize = 20;
const FEWEST_NEIGHBOURS: usize = 3;
/// On so many of the nearer half it must have beaten the default's program. A prediction alone can be far off.
const FEWEST_WINS: usize = 2;
/// In standard deviations of the prediction's error. With less, losses rise far faster than the mean gain does.
const MARGIN: f32 = 0.8;

/// The greatest [`distance`] of a neighbour.
const REACH: f32 = 3.0;
/// The standard deviation of a gain that was measured on the very shape.
const NOISE: f32 = 0.015;
/// Whatever a selector says, nothing is chosen whose prior time is more than this multiple of the default's.
const FAR_BEHIND: f32 = 2.0;
/// A slow or busy host takes this multiple of the usual time to enqueue a launch.
const SLOW_HOST: f32 = 2.0;

/// A program that the defaults do not use costs another build, so its time counts as this much longer.
pub(super) fn penalty(config: &Config, portfolio: &Portfolio) -> f32 {
    if portfolio.has(config) { 1.0 } else { 1.01 }
}

/// A selector that is ready for one device.
pub struct Chooser {
    /// In the order of [`TRANSPOSE_PAIRS`].
    by_pair: [Option<ReadyPair>; 4],
}

pub(super) struct ReadyPair {
    target: Target,
    is_tested: bool,
    shapes: Vec<Coordinates>,
    defaults: Vec<Option<u8>>,
    members: Vec<ReadyMember>,
}

struct ReadyMember {
    /// Among the selector's members, of which the device may lack some.
    position: u8,

    variants: Variants,
    costs: Costs,
    gains: PerShape,
    residuals: PerShape,
    /// It needs the portfolio, which is only worked out for the transposes that a program calls.
    penalty: OnceLock<f32>,
}

/// How a member did against the default's program on one surveyed shape. The gain and its residual are logarithms.
struct Comparison {
    distance: f32,
    gain: f32,
    residual: f32,
}

pub(super) struct Correction<'a> {
    pub variants: &'a Variants,
    pub config: &'a Arc<Config>,
    pub tiling: &'a Tiling,
}

/// The logarithms of m, n, k and the batch. Even a batch of two is a sort of its own, so it counts as one of eight.
pub(super) type Coordinates = [f32; 4];

pub(super) fn coordinates([m, n, k, batch]: [u32; 4]) -> Coordinates {
    [m, n, k, if batch > 1 { batch.saturating_mul(4) } else { 1 }].map(|length| (length.max(1) as f32).ln())
}

pub(super) fn distance(one: &Coordinates, other: &Coordinates) -> f32 {
    one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt()
}

impl Selector {
    /// A selector is untrusted input. A Config that this release does not know, or that does not fit, is left out.
    pub fn for_device(&self, device: &DeviceRecord) -> Chooser {
        let of_pair = |position: usize| {
            let pair = self.pairs.iter().find(|pair| pair_of(pair.trans) == position)?;
            let like = Problem::new(self.precision, Problem::COMMON.size(), TRANSPOSE_PAIRS[position]);
            Some(ReadyPair::new(pair, Target::new(device, &like), pair.gain.is_some()))
        };
        Chooser { by_pair: std::array::from_fn(of_pair) }
    }
}

impl Chooser {
    /// Whether problems of these transposes were surveyed, so that to keep the default is a choice too.
    pub fn covers(&self, problem: &Problem) -> bool {
        self.by_pair[pair_of(problem.trans)].is_some()
    }

    /// The Configs that beat the default, the best first. Mostly there are none.
    pub fn corrections(&self, problem: &Problem) -> Vec<Arc<Config>> {
        let corrections = self.by_pair[pair_of(problem.trans)].iter().flat_map(|pair| pair.corrections(problem));
        corrections.map(|correction| Arc::clone(correction.config)).collect()
    }
}

impl ReadyPair {
    pub(super) fn new(pair: &Pair, target: Target, is_tested: bool) -> Self {
        let prepare =
            |(Member { kernel, fills, occupancy, coefficients, gains, residuals }, position): (&Member, u8)| {
                let variants = Variants::new(kernel, fills, &target)?;
                let is_sound = coefficients.iter().all(|coefficient| coefficient.is_finite() && *coefficient >= 0.0);
                let costs = Costs { occupancy: *occupancy.max(&1), coefficients: CostTerms::from_array(*coefficients) };
                is_sound.then(|| ReadyMember {
                    position,
                    variants,
                    costs,
                    gains: gains.clone(),
                    residuals: residuals.clone(),
                    penalty: OnceLock::new(),
                })
            };
        Self {
            target,
            is_tested,
            shapes: pair.shapes.iter().copied().take(MOST_SHAPES).map(coordinates).collect(),
            defaults: pair.defaults.iter().copied().take(MOST_SHAPES).collect(),
            members: pair.members.iter().take(MOST_MEMBERS).zip(0..).filter_map(prepare).collect(),
        }
    }

    pub(super) fn corrections(&self, problem: &Problem) -> Vec<Correction<'_>> {
        let target = Target { problem: *problem, ..self.target };
        let Some(baseline) = Baseline::of(&target) else { return Vec::new() };
        let Some(own) = self.members.iter().find(|member| *member.variants.unsplit() == baseline.unsplit) else {
            return Vec::new();
        };
        let hardware = target.hardware();
        let device_nanoseconds =
            |tiling: &Tiling, costs: &Costs| tiling.nanoseconds(problem, hardware, &costs.on_the_device());
        let default_nanoseconds = baseline.tiling.nanoseconds(problem, hardware, &own.costs);
        let default_device_nanoseconds = device_nanoseconds(&baseline.tiling, &own.costs);
        let launches = |tiling: &Tiling| tiling.features(problem, hardware, own.costs.occupancy).launches;
        let launches_without_loss =
            launches(&baseline.tiling).max(default_nanoseconds / (SLOW_HOST * target.enqueue_nanoseconds));
        let (here, reach) = (coordinates(problem.shape()), if self.is_tested { REACH } else { 0.0 });
        let mut near: Vec<_> = self.shapes.iter().map(|shape| distance(shape, &here)).zip(0..).collect();
        near.retain(|(distance, _)| *distance <= reach);
        near.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        let was_timed = near.first().is_some_and(|(distance, _)| *distance == 0.0);

        let gains = self.members.iter().filter_map(|member @ ReadyMember { variants, costs, .. }| {
            let comparisons = near.iter().filter_map(|&(distance, shape)| self.compare(member, own, distance, shape));
            let residual = least_residual(&comparisons.take(NEIGHBOURS).collect_vec())?;
            let (config, tiling, nanoseconds) = variants.fastest(problem, costs)?;
            let is_far_behind =
                tiling.nanoseconds(problem, hardware, &variants.prior) > FAR_BEHIND * baseline.prior_nanoseconds;
            if is_far_behind || baseline.is(variants, tiling, problem) {
                return None;
            }
            let mut predicted = default_nanoseconds / nanoseconds;
            // The program's host may not be the surveyor's. A kernel that adds a launch to a short call is slower on a
            // slow host, and one that gains only by saving a launch is slower on a fast host.
            if !was_timed {
                if launches(tiling) > launches_without_loss {
                    return None;
                }
                predicted = predicted.min(default_device_nanoseconds / device_nanoseconds(tiling, costs));
            }
            let penalty = member.penalty.get_or_init(|| penalty(variants.unsplit(), &Portfolio::of(&target)));
            let least_gain = (predicted / penalty).ln() + residual;
            (least_gain > 0.0).then_some((least_gain, Correction { variants, config, tiling }))
        });
        gains.sorted_by(|(one, _), (other, _)| other.total_cmp(one)).map(|(_, correction)| correction).collect()
    }

    /// A member's figures are relative to each shape's own default, which may be a third program. That cancels out.
    fn compare(&self, member: &ReadyMember, own: &ReadyMember, distance: f32, shape: usize) -> Option<Comparison> {
        let figures = |member: &ReadyMember| Some((member.gains.get(shape)?, member.residuals.get(shape)?));
        let (gain, residual) = figures(member)?;
        let (own_gain, own_residual) = match *self.defaults.get(shape)? == Some(own.position) {
            true => (0.0, 0.0),
            // Only where it is the default was it timed with the default's split, which its other splits are to beat.
            false if member.position == own.position => return None,
            false => figures(own)?,
        };
        Some(Comparison { distance, gain: gain - own_gain, residual: residual - own_residual })
    }
}

/// The lower end of what the residual may be. `None` unless it won on this very shape, or else on enough of the nearest.
fn least_residual(nearest_first: &[Comparison]) -> Option<f32> {
    let has_won = |comparison: &&Comparison| comparison.gain > NOISE;
    if let Some(same) = nearest_first.first().filter(|nearest| nearest.distance == 0.0) {
        return has_won(&same).then_some(same.residual - NOISE);
    }
    let wins = nearest_first.iter().take(NEIGHBOURS / 2).filter(has_won).count();
    if nearest_first.len() < FEWEST_NEIGHBOURS || wins < FEWEST_WINS {
        return None;
    }
    let weight = |comparison: &Comparison| (comparison.distance + 0.5).powi(-2);
    let mean_of = |value: &dyn Fn(f32) -> f32| {
        let sum: f32 = nearest_first.iter().map(|comparison| weight(comparison) * value(comparison.residual)).sum();
        sum / nearest_first.iter().map(weight).sum::<f32>()
    };
    let mean = mean_of(&|residual| residual);
    Some(mean - MARGIN * mean_of(&|residual| (residual - mean).powi(2)).sqrt().hypot(NOISE))
}
