//! From surveys to a selector. The client calls this on its journal, and the server on a model's counted surveys.

use std::collections::{BTreeMap, BTreeSet};

use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, observation::Survey, statistics::median};
use uuid::Uuid;

use super::{
    MOST_MEMBERS, Member, Selector, pair_of,
    pool::{Bid, FILLS, Variants, covering, with_fill},
    regression::{Sample, fitted},
};
use crate::{cost::Costs, select::suite::TRANSPOSE_PAIRS, target::Target};

/// Fewer than there are prices will do, as the expected prices decide what the times leave open.
const FEWEST_TIMES: usize = 8;
/// Once there are three volunteers, a sitting that is this much faster or slower than the middle one counts for nothing.
const IMPLAUSIBLE: f64 = 2.0;

pub struct Surveyed<'a> {
    pub volunteer: Uuid,
    /// What one machine measured in one go shares its speed of the moment.
    pub sitting: Uuid,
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

/// Brings all sittings to one speed, by the cells that they share, and takes the middle volunteer's nanoseconds.
fn agreed_times<'a>(surveys: &[&Surveyed<'a>], like: Problem, fewest_volunteers: usize) -> BTreeMap<Cell<'a>, f32> {
    let mut logarithms = BTreeMap::<Cell, BTreeMap<(Uuid, Uuid), f64>>::new();
    for Surveyed { volunteer, sitting, survey, .. } in surveys {
        for (shape, time_ms) in survey.timings(like) {
            let known = logarithms
                .entry((&survey.kernel, shape))
                .or_default()
                .entry((*volunteer, *sitting))
                .or_insert(f64::INFINITY);
            *known = known.min(time_ms.ln());
        }
    }
    let mut deviations = BTreeMap::<_, Vec<_>>::new();
    for by_sitting in logarithms.values().filter(|by_sitting| by_sitting.len() > 1) {
        let middle = median(&by_volunteer(by_sitting.iter().map(|(sitting, time)| (sitting.0, *time))));
        by_sitting.iter().for_each(|(sitting, time)| deviations.entry(*sitting).or_default().push(time - middle));
    }
    let offsets: BTreeMap<_, _> = deviations.into_iter().map(|(sitting, all)| (sitting, median(&all))).collect();
    let volunteers: BTreeSet<_> = surveys.iter().map(|surveyed| surveyed.volunteer).collect();
    // Where others could be compared, a sitting that shares nothing with them is as implausible.
    let offset_of = |sitting| match offsets.get(sitting) {
        offset if volunteers.len() < 3 => Some(offset.copied().unwrap_or_default()),
        offset => offset.copied().filter(|offset| offset.abs() <= IMPLAUSIBLE.ln()),
    };

    let mut times = BTreeMap::new();
    for (cell, by_sitting) in &logarithms {
        let aligned =
            by_volunteer(by_sitting.iter().filter_map(|(sitting, time)| Some((sitting.0, time - offset_of(sitting)?))));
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
    let bids: Vec<_> = programs.iter().zip(&costs).map(|(program, costs)| program.bids(costs, &best)).collect();
    let member = |position: usize| {
        let (variants, Costs { resident, prices }) = (&programs[position].variants, costs[position]);
        Member {
            trans: target.problem.trans,
            kernel: variants.unsplit().clone(),
            fills: variants.all.iter().filter_map(|(config, _)| fill_of(config)).collect(),
            resident,
            prices: prices.to_array().map(to_four_digits),
        }
    };
    covering(&bids, MOST_MEMBERS).into_iter().map(member).collect()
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
    /// How many work-groups a unit holds is no price, so each likely number gets a fit of its own.
    fn costs(&self, best: &BTreeMap<Problem, f32>) -> Costs {
        let Variants { all, hardware, expected } = &self.variants;
        let fit_with = |resident: u32| {
            let mut samples = Vec::new();
            for (shape, times) in &self.times {
                samples.extend(times.iter().map(|&(position, nanoseconds)| Sample {
                    amounts: all[position].1.amounts(shape, *hardware, resident),
                    nanoseconds,
                    best: best[shape],
                }));
            }
            let (prices, loss) = fitted(&samples, &expected.prices);
            (Costs { resident, prices }, loss)
        };
        let likely = BTreeSet::from([expected.resident.div_ceil(2), expected.resident, 2 * expected.resident]);
        likely
            .into_iter()
            .map(fit_with)
            .min_by(|(_, one), (_, other)| one.total_cmp(other))
            .map_or(*expected, |(costs, _)| costs)
    }

    fn bids(&self, costs: &Costs, best: &BTreeMap<Problem, f32>) -> Vec<Bid> {
        /// A survey leaves out what is expected to be far behind, so that is taken to be at least this far.
        const UNTIMED: f32 = 1.3;
        /// A time that is further above the predicted one may be a hiccup, which must not cost a good program its place.
        const MOST_SURPRISE: f32 = 1.3;
        let all = &self.variants.all;
        let bid = |(shape, &best): (&Problem, &f32)| {
            let Some((chosen, predicted)) = self.variants.fastest(shape, costs) else {
                return Bid { predicted: f32::INFINITY, actual: f32::INFINITY };
            };
            let cut = chosen.cut(shape);
            let timed =
                self.times.get(shape).into_iter().flatten().find(|(position, _)| all[*position].1.cut(shape) == cut);
            let actual = timed.map_or(predicted.max(UNTIMED * best), |(_, time)| time.min(MOST_SURPRISE * predicted));
            Bid { predicted, actual }
        };
        best.iter().map(bid).collect()
    }
}
