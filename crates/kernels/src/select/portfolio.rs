//! The few programs from which all defaults are chosen, for one device, precision and pair of transposes.
//!
//! A program takes seconds to build, so a few that cover all shapes beat many that are each slightly faster. The
//! candidates are the families' guesses. Those are kept that the cost model finds fastest over a fixed sample of shapes.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::{Arc, Mutex, PoisonError},
};

use gemmcrowd_core::{Config, Method, Problem, Space};

use super::{regions::narrowed_space, suite};
use crate::{
    cost::Costs,
    families::family::{Family, Points, TemplateFunctions, nearest_point},
    plan::tiling::Tiling,
    target::{Class, Target},
};

const MOST_ON_A_CPU: usize = 4;
const MOST_ON_A_GPU: usize = 12;

/// m, n and k of the shapes whose guesses are the candidates: squares, squares that are aligned to 4 and to 2
/// elements, and each short side.
const GUESSED_FOR: [[u32; 3]; 15] = [
    [4096, 4096, 4096],
    [1028, 1028, 1028],
    [514, 514, 514],
    [256, 256, 256],
    [32, 32, 4096],
    [4096, 1, 4096],
    [4096, 2, 4096],
    [4096, 4, 4096],
    [4096, 16, 4096],
    [1, 4096, 4096],
    [2, 4096, 4096],
    [4, 4096, 4096],
    [16, 4096, 4096],
    [8, 8, 4096],
    [64, 64, 64],
];

pub(super) struct Portfolio {
    /// At least one of them never copies A or B, so it can serve any call.
    pub members: Vec<Member>,
    /// For a driver that refuses those: the best single program of each family, and the portfolio without TMA.
    pub reserves: Vec<Member>,
}

/// One program.
#[derive(Clone)]
pub(super) struct Member {
    family: &'static Family,
    template: TemplateFunctions,
    space: Arc<Space>,
    /// Its Configs, which differ only in run-time parameters.
    variants: Vec<Variant>,
}

#[derive(Clone)]
struct Variant {
    point: Vec<u32>,
    tiling: Tiling,
    costs: Costs,
}

/// A variant with its predicted time on one shape.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    member: &'a Member,
    variant: &'a Variant,
    pub nanoseconds: f32,
}

impl Choice<'_> {
    pub(super) fn by_time(one: &Self, other: &Self) -> Ordering {
        one.nanoseconds.total_cmp(&other.nanoseconds)
    }

    pub(super) fn family(&self) -> &'static str {
        self.member.family.name
    }

    pub(super) fn tiling(&self) -> &Tiling {
        &self.variant.tiling
    }

    pub(super) fn config(&self) -> Config {
        self.member.space.config(&self.variant.point)
    }
}

impl Member {
    pub(super) fn fastest(&self, target: &Target, allowed: fn(&Tiling, &Problem) -> bool) -> Option<Choice<'_>> {
        /// The factor on a prediction that is known to be too optimistic.
        const HANDICAP: f32 = 1.5;
        let (first, hardware) = (&self.variants[0], target.hardware());
        // Run-time parameters do not change the copies.
        if !allowed(&first.tiling, &target.problem) {
            return None;
        }
        let is_handicapped = !(self.family.suits)(target) || (self.template.is_handicapped)(&first.point, target);
        let factor = if is_handicapped { HANDICAP } else { 1.0 };
        let choices = self.variants.iter().map(|variant| {
            let nanoseconds = factor * variant.tiling.nanoseconds(&target.problem, hardware, &variant.costs);
            Choice { member: self, variant, nanoseconds }
        });
        choices.min_by(Choice::by_time)
    }

    fn uses_tma(&self) -> bool {
        self.variants[0].tiling.uses_tma
    }

    fn has(&self, config: &Config) -> bool {
        let is_same = |point: Vec<u32>| {
            program_of(self.family, &self.template, &point)
                == program_of(self.family, &self.template, &self.variants[0].point)
        };
        config.family == self.family.name && self.space.point(config).is_ok_and(is_same)
    }
}

impl Portfolio {
    /// It does not depend on the target's shape. Working it out takes tens of milliseconds, so the latest are remembered.
    pub(super) fn of(target: &Target) -> Arc<Self> {
        const REMEMBERED: usize = 256;
        static LATEST: Mutex<VecDeque<(Target, Arc<Portfolio>)>> = Mutex::new(VecDeque::new());
        let latest = || LATEST.lock().unwrap_or_else(PoisonError::into_inner);

        let Problem { precision, trans, .. } = target.problem;
        // Conjugation does not change any prediction.
        let trans = suite::TRANSPOSE_PAIRS[suite::pair_of(trans)];
        let key = Target { problem: Problem::new(precision, Problem::COMMON.size(), trans), ..*target };
        if let Some((_, known)) = latest().iter().find(|(known, _)| *known == key) {
            return Arc::clone(known);
        }
        let portfolio = Arc::new(Self::new(&key));
        let mut latest = latest();
        latest.truncate(REMEMBERED - 1);
        latest.push_front((key, Arc::clone(&portfolio)));
        portfolio
    }

    /// Whether `config` runs on one of the members' programs.
    pub(super) fn has(&self, config: &Config) -> bool {
        self.members.iter().any(|member| member.has(config))
    }

    fn new(target: &Target) -> Self {
        let candidates: Vec<_> = Family::ALL.iter().flat_map(|family| candidates(family, target)).collect();
        let Problem { precision, trans, .. } = target.problem;
        // The searched shapes are the ones that matter most, so they count twice.
        let searched = suite::SEARCHED.map(|shape| target.problem.with_shape(shape));
        let mut shapes = [&suite::sample(precision, trans)[..], &searched, &searched].concat();
        if precision.has_weights() {
            // Weights mostly multiply a few tokens, so such layers count four times.
            let few_tokens: Vec<_> = shapes.iter().copied().filter(|it| suite::is_layer(it) && it.n <= 8).collect();
            shapes.extend(few_tokens.repeat(3));
        }
        let log_times: Vec<_> = candidates.iter().map(|candidate| log_times(candidate, &shapes, target)).collect();
        let most = if target.class == Class::Cpu { MOST_ON_A_CPU } else { MOST_ON_A_GPU };
        let best_among = |is_eligible: fn(&Member) -> bool| -> Vec<Member> {
            let (eligible, rows): (Vec<_>, Vec<_>) =
                candidates.iter().zip(log_times.clone()).filter(|(candidate, _)| is_eligible(candidate)).unzip();
            best_subset(&rows, most).into_iter().map(|position| eligible[position].clone()).collect()
        };
        let members = best_among(|_| true);

        let reserve = |family: &Family| {
            let own = candidates.iter().zip(&log_times).filter(|(candidate, _)| candidate.family.name == family.name);
            let totals = own.map(|(candidate, times)| (candidate, times[..shapes.len()].iter().sum::<f32>()));
            totals.min_by(|(_, one), (_, other)| one.total_cmp(other)).map(|(candidate, _)| candidate.clone())
        };
        let mut reserves: Vec<_> = Family::ALL.iter().filter_map(reserve).collect();
        if members.iter().any(Member::uses_tma) {
            reserves.extend(best_among(|candidate| !candidate.uses_tma()));
        }
        Self { members, reserves }
    }
}

/// The values of a point's compile-time parameters.
fn program_of(family: &Family, template: &TemplateFunctions, point: &[u32]) -> Vec<u32> {
    let (values, at_run_time) = (point.iter().zip(family.parameters), (template.run_time_parameters)(point));
    values.filter(|(_, (name, _))| !at_run_time.contains(name)).map(|(value, _)| *value).collect()
}

/// The family's guesses for [`GUESSED_FOR`], grouped by program.
fn candidates(family: &'static Family, like: &Target) -> Vec<Member> {
    let Some(template) = family.template.filter(|template| template.may_be_default) else { return Vec::new() };
    let mut programs = BTreeMap::<_, BTreeSet<_>>::new();
    for size in GUESSED_FOR {
        let target = Target { problem: like.problem.with_size(size), ..*like };
        let space = narrowed_space(family, &target, &Method::default()).filter(|_| (family.suits)(&target));
        let Some(space) = space else { continue };
        let region = (family.region)(space, target, Points::Promising);
        for point in (template.guesses)(&target).into_iter().filter_map(|guess| nearest_point(&region.space, guess)) {
            if (region.admits)(&point) {
                programs.entry(program_of(family, &template, &point)).or_default().insert(point);
            }
        }
    }
    let space = Arc::new(family.space(like.problem.precision));
    let variant = |point: Vec<u32>| Variant {
        tiling: (template.tiling)(&point, like),
        costs: (template.prior_costs)(&point, like),
        point,
    };
    let member = |points: BTreeSet<_>| Member {
        family,
        template,
        space: Arc::clone(&space),
        variants: points.into_iter().map(variant).collect(),
    };
    programs.into_values().map(member).collect()
}

/// The logarithm of its time on each shape, and then on an imaginary one that only a program without copies serves.
fn log_times(candidate: &Member, shapes: &[Problem], like: &Target) -> Vec<f32> {
    /// Outweighs any gain in speed on all other shapes together.
    const UNSERVED: f32 = 1e4;
    let on_shape = |&problem: &Problem| {
        let choice = candidate.fastest(&Target { problem, ..*like }, Tiling::keeps_copies_small);
        choice.map_or(UNSERVED, |choice| choice.nanoseconds.ln())
    };
    let without_copies = if candidate.variants[0].tiling.never_copies() { 0.0 } else { UNSERVED };
    shapes.iter().map(on_shape).chain([without_copies]).collect()
}

/// At most `most` rows whose column minima have a small sum: greedy selection, then exchanges while they gain.
fn best_subset(rows: &[Vec<f32>], most: usize) -> Vec<usize> {
    /// The least mean gain that is worth another program, or an exchange.
    const LEAST_GAIN: f64 = 0.0005;
    let columns = rows.first().map_or(0, Vec::len);
    let best_addition = |taken: &[usize]| {
        let least = |column| taken.iter().map(|&row| rows[row][column]).fold(f32::INFINITY, f32::min);
        let minima: Vec<f32> = (0..columns).map(least).collect();
        let mean = |row: &Vec<f32>| {
            row.iter().zip(&minima).map(|(time, least)| f64::from(time.min(*least))).sum::<f64>() / columns as f64
        };
        rows.iter().map(mean).enumerate().min_by(|(_, one), (_, other)| one.total_cmp(other))
    };
    let (mut taken, mut mean) = (Vec::new(), f64::INFINITY);
    while taken.len() < most {
        let Some((row, with_it)) = best_addition(&taken).filter(|(_, with_it)| *with_it < mean - LEAST_GAIN) else {
            break;
        };
        taken.push(row);
        mean = with_it;
    }
    // Each row in turn is dropped and the best one added, until a whole turn changes nothing.
    let mut unchanged = 0;
    while unchanged < taken.len() {
        let dropped = taken.remove(0);
        let exchange = best_addition(&taken).filter(|(_, with_it)| *with_it < mean - LEAST_GAIN / 10.0);
        unchanged = if exchange.is_some() { 0 } else { unchanged + 1 };
        let (row, with_it) = exchange.unwrap_or((dropped, mean));
        taken.push(row);
        mean = with_it;
    }
    taken
}
