//! From surveys to a selector. The client calls this on its journal, and the server on a model's counted surveys.

use std::collections::{BTreeMap, BTreeSet};

use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, observation::Survey, statistics::median};
use uuid::Uuid;

use super::{
    MOST_MEMBERS, Member, Selector, penalty,
    pool::{FILLS, Prediction, Variants, select_greedily, with_fill},
    regression::{Sample, fitted},
};
use crate::{
    cost::Costs,
    select::{
        portfolio::Portfolio,
        suite::{TRANSPOSE_PAIRS, pair_of},
    },
    target::Target,
};

/// A fit needs fewer times than coefficients, as the prior determines the rest.
const FEWEST_TIMES: usize = 8;
/// With three or more volunteers, a survey run that is this much faster or slower than the median is dropped.
const IMPLAUSIBLE: f64 = 2.0;

pub struct Surveyed<'a> {
    pub volunteer: Uuid,
    /// Times from one survey run share the machine's speed at that moment.
    pub survey_run: Uuid,
    pub problem: Problem,
    pub survey: &'a Survey,
}

/// One Config on one shape.
type Cell<'a> = (&'a Config, Problem);

/// Each program in it was surveyed by at least `fewest_volunteers`. The order of the surveys does not matter.
pub fn fit(
    device: &DeviceRecord,
    precision: Precision,
    surveys: &[Surveyed],
    fewest_volunteers: usize,
) -> Option<Selector> {
    let mut members = Vec::new();
    for (pair, trans) in TRANSPOSE_PAIRS.into_iter().enumerate() {
        let like = Problem::new(precision, Problem::COMMON.size(), trans);
        let is_of_pair =
            |surveyed: &&Surveyed| (surveyed.problem.precision, pair_of(surveyed.problem.trans)) == (precision, pair);
        let surveys: Vec<_> = surveys.iter().filter(is_of_pair).collect();
        members.extend(fit_pair(&Target::new(device, &like), &agreed_times(&surveys, like, fewest_volunteers)));
    }
    (!members.is_empty()).then_some(Selector { precision, members })
}

/// Normalizes the survey runs to one speed, by the cells that they share, and takes the median over volunteers.
fn agreed_times<'a>(surveys: &[&Surveyed<'a>], like: Problem, fewest_volunteers: usize) -> BTreeMap<Cell<'a>, f32> {
    let mut logarithms = BTreeMap::<Cell, BTreeMap<(Uuid, Uuid), f64>>::new();
    for Surveyed { volunteer, survey_run, survey, .. } in surveys {
        for (shape, time_ms) in survey.timings(like) {
            let known = logarithms
                .entry((&survey.kernel, shape))
                .or_default()
                .entry((*volunteer, *survey_run))
                .or_insert(f64::INFINITY);
            *known = known.min(time_ms.ln());
        }
    }
    let mut deviations = BTreeMap::<_, Vec<_>>::new();
    for by_run in logarithms.values().filter(|by_run| by_run.len() > 1) {
        let middle = median(&by_volunteer(by_run.iter().map(|(survey_run, time)| (survey_run.0, *time))));
        by_run.iter().for_each(|(survey_run, time)| deviations.entry(*survey_run).or_default().push(time - middle));
    }
    let offsets: BTreeMap<_, _> = deviations.into_iter().map(|(survey_run, all)| (survey_run, median(&all))).collect();
    let volunteers: BTreeSet<_> = surveys.iter().map(|surveyed| surveyed.volunteer).collect();
    // With three or more volunteers, a run that shares no cell with another cannot be verified, and is dropped too.
    let offset_of = |survey_run| match offsets.get(survey_run) {
        offset if volunteers.len() < 3 => Some(offset.copied().unwrap_or_default()),
        offset => offset.copied().filter(|offset| offset.abs() <= IMPLAUSIBLE.ln()),
    };

    let mut times = BTreeMap::new();
    for (cell, by_run) in &logarithms {
        let aligned = by_volunteer(
            by_run.iter().filter_map(|(survey_run, time)| Some((survey_run.0, time - offset_of(survey_run)?))),
        );
        if aligned.len() >= fewest_volunteers.max(1) {
            times.insert(*cell, (median(&aligned).exp() * 1e6) as f32);
        }
    }
    times
}

/// One time for each volunteer, however often they have measured.
fn by_volunteer(times: impl Iterator<Item = (Uuid, f64)>) -> Vec<f64> {
    let mut each = BTreeMap::<_, Vec<_>>::new();
    times.for_each(|(volunteer, time)| each.entry(volunteer).or_default().push(time));
    each.values().map(|times| median(times)).collect()
}

/// One program with its times, each by the position of its variant.
struct Timed {
    variants: Variants,
    times: BTreeMap<Problem, Vec<(usize, f32)>>,
}

fn fit_pair(target: &Target, times: &BTreeMap<Cell, f32>) -> Vec<Member> {
    let programs = by_program(target, times);
    let mut best = BTreeMap::<Problem, f32>::new();
    for (shape, times) in programs.iter().flat_map(|program| &program.times) {
        let least = best.entry(*shape).or_insert(f32::INFINITY);
        *least = times.iter().fold(*least, |least, (_, time)| least.min(*time));
    }
    let costs: Vec<_> = programs.iter().map(|program| program.costs(&best)).collect();
    let predictions = |(program, costs): (&Timed, &Costs)| {
        program.predictions(costs, &best, penalty(program.variants.unsplit(), &Portfolio::of(target)))
    };
    let predictions: Vec<_> = programs.iter().zip(&costs).map(predictions).collect();
    let member = |position: usize| {
        let (variants, Costs { occupancy, coefficients }) = (&programs[position].variants, costs[position]);
        Member {
            trans: target.problem.trans,
            kernel: variants.unsplit().clone(),
            fills: variants.all.iter().filter_map(|(config, _)| fill_of(config)).collect(),
            occupancy,
            coefficients: coefficients.to_array().map(to_four_digits),
        }
    };
    select_greedily(&predictions, MOST_MEMBERS).into_iter().map(member).collect()
}

fn fill_of(config: &Config) -> Option<u32> {
    config.parameters.get("fill").copied().filter(|fill| FILLS.contains(fill))
}

fn to_four_digits(value: f32) -> f32 {
    format!("{value:.3e}").parse().expect("it was just written as a number")
}

fn by_program(target: &Target, times: &BTreeMap<Cell, f32>) -> Vec<Timed> {
    let mut fills = BTreeMap::<Config, BTreeSet<u32>>::new();
    for config in times.keys().map(|(config, _)| *config).collect::<BTreeSet<_>>() {
        if let Some((unsplit, _)) = with_fill(config, 0, target) {
            fills.entry(unsplit).or_default().extend(fill_of(config));
        }
    }
    let mut programs = Vec::new();
    for (unsplit, fills) in fills {
        let Some(variants) = Variants::new(&unsplit, &Vec::from_iter(fills), target) else { continue };
        let mut own = BTreeMap::<_, Vec<_>>::new();
        for (position, (config, _)) in variants.all.iter().enumerate() {
            let first = (&**config, target.problem.with_size([0; 3]));
            for ((_, shape), time) in times.range(first..).take_while(|((other, _), _)| **other == **config) {
                own.entry(*shape).or_default().push((position, *time));
            }
        }
        if own.values().map(Vec::len).sum::<usize>() >= FEWEST_TIMES {
            programs.push(Timed { variants, times: own });
        }
    }
    programs
}

impl Timed {
    /// Occupancy is an integer and no coefficient, so each likely value is fitted separately, and the best fit is kept.
    fn costs(&self, best: &BTreeMap<Problem, f32>) -> Costs {
        let Variants { all, hardware, prior } = &self.variants;
        let fit_with = |occupancy: u32| {
            let mut samples = Vec::new();
            for (shape, times) in &self.times {
                samples.extend(times.iter().map(|&(position, nanoseconds)| Sample {
                    features: all[position].1.features(shape, *hardware, occupancy),
                    nanoseconds,
                    best: best[shape],
                }));
            }
            let (coefficients, loss) = fitted(&samples, &prior.coefficients);
            (Costs { occupancy, coefficients }, loss)
        };
        let likely = BTreeSet::from([prior.occupancy.div_ceil(2), prior.occupancy, 2 * prior.occupancy]);
        likely
            .into_iter()
            .map(fit_with)
            .min_by(|(_, one), (_, other)| one.total_cmp(other))
            .map_or(*prior, |(costs, _)| costs)
    }

    fn predictions(&self, costs: &Costs, best: &BTreeMap<Problem, f32>, penalty: f32) -> Vec<Prediction> {
        /// A survey skips what is predicted to be slow, so an untimed shape is assumed to take at least this multiple
        /// of the best time.
        const UNTIMED: f32 = 1.3;
        /// A time is capped at this multiple of the prediction, so that one outlier cannot exclude a good program.
        const MOST_SURPRISE: f32 = 1.3;
        let all = &self.variants.all;
        let prediction = |(shape, &best): (&Problem, &f32)| {
            let Some((chosen, predicted)) = self.variants.fastest(shape, costs) else {
                return Prediction { predicted: f32::INFINITY, actual: f32::INFINITY };
            };
            let split = chosen.split_tiles(shape);
            let timed = self
                .times
                .get(shape)
                .into_iter()
                .flatten()
                .find(|(position, _)| all[*position].1.split_tiles(shape) == split);
            let actual = timed.map_or(predicted.max(UNTIMED * best), |(_, time)| time.min(MOST_SURPRISE * predicted));
            Prediction { predicted: penalty * predicted, actual: penalty * actual }
        };
        best.iter().map(prediction).collect()
    }
}
