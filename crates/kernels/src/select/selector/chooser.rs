//! Where a selector leaves the default, and for what.
//!
//! The fitted cost models predict each member's gain over the default. The nearest surveyed shapes show how wrong that
//! prediction was there, and how much the error varies. A member is chosen only if it won there, and still
//! gains with a standard deviation of the error taken off.

use std::sync::Arc;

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
const NEIGHBOURS: usize = 6;
const FEWEST_NEIGHBOURS: usize = 3;
/// On so many of the nearest shapes it must have beaten the default. A prediction alone can be far off.
const FEWEST_WINS: usize = 2;
/// The greatest [`distance`] of a neighbour.
const REACH: f32 = 3.0;
/// The standard deviation of a gain that was measured on the very shape.
const NOISE: f32 = 0.015;
/// Whatever a selector says, nothing is chosen whose prior time is more than this multiple of the default's.
const FAR_BEHIND: f32 = 2.0;

/// A program that the defaults do not use costs another build, so its time counts as this much longer.
pub(super) fn penalty(config: &Config, portfolio: &Portfolio) -> f32 {
    if portfolio.has(config) { 1.0 } else { 1.03 }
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
    members: Vec<ReadyMember>,
}

struct ReadyMember {
    variants: Variants,
    costs: Costs,
    gains: PerShape,
    residuals: PerShape,
}

pub(super) struct Correction<'a> {
    pub variants: &'a Variants,
    pub config: &'a Arc<Config>,
    pub tiling: &'a Tiling,
}

/// The logarithms of m, n, k and the batch.
pub(super) type Coordinates = [f32; 4];

pub(super) fn coordinates([m, n, k, batch]: [u32; 4]) -> Coordinates {
    [m, n, k, batch].map(|length| (length.max(1) as f32).ln())
}

/// The choice of a kernel depends less on k and the batch than on the sides of C.
pub(super) fn distance(one: &Coordinates, other: &Coordinates) -> f32 {
    let weights = [1.0, 1.0, 0.6, 0.6];
    (0..4).map(|axis| (weights[axis] * (one[axis] - other[axis])).powi(2)).sum::<f32>().sqrt()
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
        let prepare = |Member { kernel, fills, occupancy, coefficients, gains, residuals }: &Member| {
            let variants = Variants::new(kernel, fills, &target)?;
            let is_sound = coefficients.iter().all(|coefficient| coefficient.is_finite() && *coefficient >= 0.0);
            let costs = Costs { occupancy: *occupancy.max(&1), coefficients: CostTerms::from_array(*coefficients) };
            is_sound.then(|| ReadyMember { variants, costs, gains: gains.clone(), residuals: residuals.clone() })
        };
        Self {
            target,
            is_tested,
            shapes: pair.shapes.iter().copied().take(MOST_SHAPES).map(coordinates).collect(),
            members: pair.members.iter().take(MOST_MEMBERS).filter_map(prepare).collect(),
        }
    }

    pub(super) fn corrections(&self, problem: &Problem) -> Vec<Correction<'_>> {
        let target = Target { problem: *problem, ..self.target };
        let Some(baseline) = Baseline::of(&target) else { return Vec::new() };
        let Some(own) = self.members.iter().find(|member| *member.variants.unsplit() == baseline.unsplit) else {
            return Vec::new();
        };
        let (hardware, portfolio) = (target.hardware(), Portfolio::of(&target));
        let default_nanoseconds = baseline.tiling.nanoseconds(problem, hardware, &own.costs);
        let (here, reach) = (coordinates(problem.shape()), if self.is_tested { REACH } else { 0.0 });
        let mut near: Vec<_> = self.shapes.iter().map(|shape| distance(shape, &here)).zip(0..).collect();
        near.retain(|(distance, _)| *distance <= reach);
        near.sort_by(|(one, _), (other, _)| one.total_cmp(other));

        let gains = self.members.iter().filter_map(|ReadyMember { variants, costs, gains, residuals }| {
            if !has_won(gains, &near) {
                return None;
            }
            let (config, tiling, nanoseconds) = variants.fastest(problem, costs)?;
            let is_far_behind =
                tiling.nanoseconds(problem, hardware, &variants.prior) > FAR_BEHIND * baseline.prior_nanoseconds;
            if is_far_behind || baseline.is(variants, tiling, problem) {
                return None;
            }
            let predicted = default_nanoseconds / (penalty(config, &portfolio) * nanoseconds);
            let least_gain = predicted.ln() + least_residual(residuals, &near)?;
            (least_gain > 0.0).then_some((least_gain, Correction { variants, config, tiling }))
        });
        gains.sorted_by(|(one, _), (other, _)| other.total_cmp(one)).map(|(_, correction)| correction).collect()
    }
}

/// Whether it beat the default on this very shape, or else on enough of the nearest.
fn has_won(gains: &PerShape, near: &[(f32, usize)]) -> bool {
    let won = |&(_, shape): &(f32, usize)| gains.get(shape).is_some_and(|gain| gain > NOISE);
    match near {
        [same @ (0.0, _), ..] => won(same),
        _ => near.iter().take(NEIGHBOURS).filter(|near| won(near)).count() >= FEWEST_WINS,
    }
}

/// The lower end of what the residual may be, from the shapes that are `near`, each with its distance and position.
fn least_residual(residuals: &PerShape, near: &[(f32, usize)]) -> Option<f32> {
    let timed = near.iter().filter_map(|&(distance, shape)| Some((distance, residuals.get(shape)?)));
    let timed: Vec<_> = timed.take(NEIGHBOURS).collect();
    match timed[..] {
        [(0.0, residual), ..] => Some(residual - NOISE),
        _ if timed.len() < FEWEST_NEIGHBOURS => None,
        _ => {
            let weight = |distance: f32| 1.0 / (distance + 0.5);
            let mean_of = |value: &dyn Fn(f32) -> f32| {
                let sum: f32 = timed.iter().map(|&(distance, residual)| weight(distance) * value(residual)).sum();
                sum / timed.iter().map(|&(distance, _)| weight(distance)).sum::<f32>()
            };
            let mean = mean_of(&|residual| residual);
            Some(mean - mean_of(&|residual| (residual - mean).powi(2)).sqrt().hypot(NOISE))
        }
    }
}
