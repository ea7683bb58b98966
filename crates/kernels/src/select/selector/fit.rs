//! From surveys to a selector. The client calls this on its journal, and the server on a model's counted surveys.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use gemmcrowd_core::{Config, Precision, Probed, Problem, limits};
use itertools::Itertools;

use super::{
    Gain, MOST_MEMBERS, Member, Pair, PerShape, Selector,
    agreement::{Agreed, FEWEST_SHAPES, Surveyed, TimedShape, agreed_record},
    chooser::{ReadyPair, coordinates, distance, penalty},
    pool::{Variants, fill_of, select_greedily, split_of},
    regression::{Sample, fitted},
};
use crate::{
    cost::Costs,
    plan::tiling::Tiling,
    select::{
        portfolio::Portfolio,
        suite::{self, TRANSPOSE_PAIRS, pair_of},
    },
    target::Target,
};

/// Programs besides the defaults', for each pair of transposes.
const MOST_NEW_PROGRAMS: usize = 16;
/// The gain is tested by cross-validation: each of so many parts of the shapes is predicted by a fit to the others.
const FOLDS: usize = 3;

/// What a model's surveys say.
#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    pub selector: Selector,
    /// The probe that the defaults were corrected by.
    pub probed: Option<Probed>,
    /// By the pair of transposes, what the next volunteer should time: the programs that beat the defaults, and those
    /// that do so for too few volunteers to count.
    pub rivals: BTreeMap<String, Vec<Config>>,
    /// The suite's searched problems, first those whose sort of shape lies furthest below the roofline.
    pub weakest: Vec<Problem>,
}

/// Each time in it was measured by at least `fewest_volunteers`. The order of the surveys does not matter. Those that
/// were timed with the matrices in the cache are left out, as no application runs so.
pub fn fit(precision: Precision, surveys: &[Surveyed], fewest_volunteers: usize) -> Option<Fitted> {
    let surveys: Vec<_> = surveys.iter().filter(|it| it.problem.precision == precision && it.survey.is_cold).collect();
    let device = agreed_record(&surveys)?;
    let (mut pairs, mut rivals, mut shapes) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (position, trans) in TRANSPOSE_PAIRS.into_iter().enumerate() {
        let like = Problem::new(precision, Problem::COMMON.size(), trans);
        if like.validate().is_err() {
            continue;
        }
        let target = Target::new(&device, &like);
        let of_pair: Vec<_> = surveys.iter().copied().filter(|it| pair_of(it.problem.trans) == position).collect();
        let agreed = Agreed::new(&target, &of_pair, fewest_volunteers);
        let programs = agreed.programs.iter().enumerate().filter_map(|(position, (unsplit, fills))| {
            Some(Program { position, variants: Variants::new(unsplit, fills, &target)? })
        });
        let programs: Vec<_> = programs.collect();
        let pair = (!agreed.shapes.is_empty()).then(|| Pair {
            gain: tested_gain(&target, &programs, &agreed.shapes),
            ..fit_pair(&target, &programs, &agreed.shapes.iter().collect_vec())
        });
        let (members, portfolio) = (pair.iter().flat_map(|pair| &pair.members), Portfolio::of(&target));
        let all = members.map(|member| &member.kernel).chain(&agreed.to_confirm).filter(|it| !portfolio.has(it));
        rivals.insert(trans.to_string(), all.unique().take(limits::RIVALS).cloned().collect());
        pairs.extend(pair);
        shapes.extend(agreed.shapes);
    }
    let weakest = weakest(precision, &shapes);
    Some(Fitted { selector: Selector { precision, pairs }, probed: device.probed, rivals, weakest })
}

struct Program {
    /// Among the agreed programs.
    position: usize,
    variants: Variants,
}

/// A program with its fitted cost model.
struct Modelled<'a> {
    program: &'a Program,
    costs: Costs,
}

/// `None` unless the mean is above 1 by more than twice its standard error, and several shapes gained.
fn tested_gain(target: &Target, programs: &[Program], shapes: &[TimedShape]) -> Option<Gain> {
    /// What is assumed of a choice that was not timed on the shape.
    const UNTIMED: f32 = 0.95;
    /// Fewer can all be luck, which a standard error does not show.
    const FEWEST_GAINS: usize = 6;
    if shapes.len() < FEWEST_SHAPES {
        return None;
    }
    let mut logarithms = Vec::new();
    for fold in 0..FOLDS {
        let (unseen, seen): (Vec<_>, Vec<_>) = shapes.iter().zip(0..).partition(|(_, at)| at % FOLDS == fold);
        let pair = fit_pair(target, programs, &seen.into_iter().map(|(shape, _)| shape).collect_vec());
        let ready = ReadyPair::new(&pair, *target, true);
        logarithms.extend(unseen.into_iter().map(|(shape, _)| {
            ready.corrections(&shape.problem).first().map_or(0.0, |chosen| {
                let program = programs.iter().find(|it| it.variants.unsplit() == chosen.variants.unsplit());
                program.and_then(|it| it.ratio(chosen.tiling, shape)).map_or(UNTIMED, f32::recip).ln()
            })
        }));
    }
    let count = logarithms.len() as f32;
    let mean = logarithms.iter().sum::<f32>() / count;
    let variance = logarithms.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / (count - 1.0);
    let least = logarithms.iter().copied().fold(f32::INFINITY, f32::min);
    let gain = Gain { mean: to_four_digits(mean.exp()), least: to_four_digits(least.exp()), shapes: count as u32 };
    let gains = logarithms.iter().filter(|logarithm| **logarithm > 0.0).count();
    (gains >= FEWEST_GAINS && mean > 2.0 * (variance / count).sqrt()).then_some(gain)
}

/// Untested.
fn fit_pair(target: &Target, programs: &[Program], shapes: &[&TimedShape]) -> Pair {
    let portfolio = Portfolio::of(target);
    let all = programs.iter().filter_map(|program| Some(Modelled { program, costs: program.costs(shapes)? }));
    let as_default =
        |it: &Modelled| shapes.iter().filter(|shape| shape.baseline.unsplit == *it.program.variants.unsplit()).count();
    let mut kept = all.sorted_by_cached_key(|it| Reverse(as_default(it))).collect_vec();
    let others = kept.split_off(kept.partition_point(|it| as_default(it) > 0).min(MOST_MEMBERS - MOST_NEW_PROGRAMS));

    let ratios = |modelled: &Modelled| -> Vec<f32> {
        let penalty = penalty(modelled.program.variants.unsplit(), &portfolio);
        shapes.iter().map(|shape| modelled.outcome(shape).map_or(f32::INFINITY, |(_, ratio)| penalty * ratio)).collect()
    };
    let least =
        |least: Vec<f32>, own: Vec<f32>| least.into_iter().zip(own).map(|(one, other)| one.min(other)).collect();
    let with_defaults = kept.iter().map(ratios).fold(vec![1.0; shapes.len()], least);
    let chosen = select_greedily(&others.iter().map(ratios).collect_vec(), with_defaults, MOST_NEW_PROGRAMS);
    let members: Vec<_> = kept.iter().chain(chosen.into_iter().map(|position| &others[position])).collect();

    let own = |shape: &&TimedShape| kept.iter().position(|it| *it.program.variants.unsplit() == shape.baseline.unsplit);
    let predict_default = |shape: &&TimedShape| {
        Some(shape.baseline.tiling.nanoseconds(&shape.problem, target.hardware(), &kept[own(shape)?].costs))
    };
    let defaults: Vec<_> = shapes.iter().map(predict_default).collect();
    let member = |modelled: &Modelled| {
        let residual = |(shape, default): (&&TimedShape, &Option<f32>)| {
            let (nanoseconds, ratio) = modelled.outcome(shape)?;
            Some((nanoseconds / (*default)? / ratio).ln())
        };
        let (variants, Costs { occupancy, coefficients }) = (&modelled.program.variants, modelled.costs);
        Member {
            kernel: variants.unsplit().clone(),
            fills: variants.all.iter().filter_map(|(config, _)| fill_of(config)).collect(),
            occupancy,
            coefficients: coefficients.to_array().map(to_four_digits),
            gains: PerShape::new(shapes.iter().map(|shape| modelled.outcome(shape).map(|(_, ratio)| -ratio.ln()))),
            residuals: PerShape::new(shapes.iter().zip(&defaults).map(residual)),
        }
    };
    Pair {
        trans: target.problem.trans,
        gain: None,
        shapes: shapes.iter().map(|shape| shape.problem.shape()).collect(),
        defaults: shapes.iter().map(|shape| own(shape).map(|position| position as u8)).collect(),
        members: members.into_iter().map(member).collect(),
    }
}

fn to_four_digits(value: f32) -> f32 {
    format!("{value:.3e}").parse().expect("it was just written as a number")
}

impl Program {
    /// Its measured time over the default's, if it was timed with this tiling's split.
    fn ratio(&self, tiling: &Tiling, shape: &TimedShape) -> Option<f32> {
        shape.ratios.get(&(self.position, split_of(tiling, &shape.problem))).copied()
    }

    /// Occupancy is an integer and no coefficient, so each likely value is fitted separately, and the best fit is kept.
    /// The prior determines what few times cannot. `None` if there are no times at all.
    fn costs(&self, shapes: &[&TimedShape]) -> Option<Costs> {
        let Variants { all, hardware, prior } = &self.variants;
        let fit_with = |occupancy: u32| {
            let mut samples = Vec::new();
            for shape @ TimedShape { problem, baseline, default_nanoseconds, .. } in shapes {
                let as_default = Some(&baseline.tiling).filter(|_| baseline.unsplit == *self.variants.unsplit());
                let tilings = all.iter().map(|(_, tiling)| tiling).chain(as_default);
                samples.extend(tilings.unique_by(|tiling| split_of(tiling, problem)).filter_map(|tiling| {
                    Some(Sample {
                        nanoseconds: self.ratio(tiling, shape)? * default_nanoseconds,
                        features: tiling.features(problem, *hardware, occupancy),
                        best: shape.least_nanoseconds(),
                    })
                }));
            }
            let (coefficients, loss) = (!samples.is_empty()).then(|| fitted(&samples, &prior.coefficients))?;
            Some((Costs { occupancy, coefficients }, loss))
        };
        let likely = BTreeSet::from([prior.occupancy.div_ceil(2), prior.occupancy, 2 * prior.occupancy]);
        let fits = likely.into_iter().filter_map(fit_with);
        fits.min_by(|(_, one), (_, other)| one.total_cmp(other)).map(|(costs, _)| costs)
    }
}

impl Modelled<'_> {
    /// For the variant that its model picks, the predicted time, and the measured time over the default's.
    fn outcome(&self, shape: &TimedShape) -> Option<(f32, f32)> {
        let (_, tiling, nanoseconds) = self.program.variants.fastest(&shape.problem, &self.costs)?;
        Some((nanoseconds, self.program.ratio(tiling, shape)?))
    }
}

impl TimedShape {
    fn least_nanoseconds(&self) -> f32 {
        self.ratios.values().copied().fold(1.0, f32::min) * self.default_nanoseconds
    }
}

/// The roofline is the least time of any call, plus the larger of the times at the best rates of arithmetic and of
/// memory traffic that any shape reached. A problem stands for the surveyed shapes that are nearer to it than to another.
fn weakest(precision: Precision, shapes: &[TimedShape]) -> Vec<Problem> {
    let work = |shape: &TimedShape| [1.0, shape.problem.operations() as f32, shape.problem.bytes() as f32];
    let least_per = |unit: usize| {
        shapes.iter().map(|shape| shape.least_nanoseconds() / work(shape)[unit]).fold(f32::INFINITY, f32::min)
    };
    let [per_call, per_flop, per_byte] = [0, 1, 2].map(least_per);
    let searched = suite::searched(precision);
    let (mut shortfalls, surveyed) = (vec![0.0; searched.len()], shapes.iter().counts_by(|it| it.problem.trans));
    for shape in shapes {
        let ([_, flops, bytes], here) = (work(shape), coordinates(shape.problem.shape()));
        let roofline = per_call + (flops * per_flop).max(bytes * per_byte);
        let alike = searched.iter().zip(&mut shortfalls).filter(|(it, _)| it.trans == shape.problem.trans);
        let distances = alike.map(|(it, shortfall)| (distance(&coordinates(it.shape()), &here), shortfall));
        if let Some((_, shortfall)) = distances.min_by(|(one, _), (other, _)| one.total_cmp(other)) {
            // A mean, or the pair of transposes that was surveyed furthest would get every further turn.
            *shortfall += (shape.least_nanoseconds() / roofline).ln().max(0.0) / surveyed[&shape.problem.trans] as f32;
        }
    }
    let short = searched.into_iter().zip(shortfalls).filter(|(_, shortfall)| *shortfall > 0.0);
    short.sorted_by(|(_, one), (_, other)| other.total_cmp(one)).map(|(problem, _)| problem).collect()
}
