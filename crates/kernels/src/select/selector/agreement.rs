//! What a model's surveyors agree on: the device's record, and each Config's time over the default's.
//!
//! A survey is a claim. Times count only as ratios to the default in the same run. Once there are two surveyors, a ratio
//! needs both, and the less favourable one stands. So nobody can make a kernel look better than another found it.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use gemmcrowd_core::{Config, DeviceRecord, Problem, observation::Survey, statistics::median};
use itertools::Itertools;
use uuid::Uuid;

use super::{
    MOST_SHAPES,
    pool::{Baseline, Split, fill_of, split_of, tiling_of, with_fill},
};
use crate::target::Target;

/// Fewer test no gain. Nor are they a second opinion, or a glance would withdraw most of what another had surveyed.
pub const FEWEST_SHAPES: usize = 24;
/// For each pair of transposes. With [`MOST_SHAPES`], it bounds a fit's time and memory.
const MOST_PROGRAMS: usize = 80;

pub struct Surveyed<'a> {
    pub volunteer: Uuid,
    /// Times from one survey run share the machine's speed at that moment.
    pub survey_run: Uuid,
    pub device: &'a DeviceRecord,
    pub problem: Problem,
    pub survey: &'a Survey,
}

/// The record that most surveyors have, and of those the one that most of the surveyed Configs fit. Its probe is the
/// median of theirs.
pub(super) fn agreed_record(surveys: &[&Surveyed]) -> Option<DeviceRecord> {
    let claims = |record: &DeviceRecord| DeviceRecord { probed: None, driver: String::new(), ..record.clone() };
    let text = |record: &DeviceRecord| serde_json::to_string(record).expect("a record is plain data");
    let surveyors = surveys.iter().map(|surveyed| (surveyed.volunteer, surveyed.device)).dedup();
    let surveyors = surveyors.unique_by(|(volunteer, record)| (*volunteer, text(record)));
    let by_claims = surveyors.into_group_map_by(|(_, record)| text(&claims(record)));
    let kernels: BTreeSet<_> = surveys.iter().map(|surveyed| (&surveyed.survey.kernel, surveyed.problem)).collect();
    let support = |holders: &[(Uuid, &DeviceRecord)]| {
        let fits = |(kernel, like): &&(&Config, Problem)| tiling_of(kernel, &Target::new(holders[0].1, like)).is_some();
        (holders.iter().unique_by(|(volunteer, _)| volunteer).count(), kernels.iter().filter(fits).count())
    };
    let (_, holders) = by_claims.into_iter().max_by_key(|(claims, holders)| (support(holders), claims.clone()))?;
    let in_order = |(_, record): &(Uuid, &DeviceRecord)| {
        (record.probed.map(|probed| (probed.compute_units, probed.gflops)), text(record))
    };
    // Each volunteer has one say, and a record with a probe goes before one without.
    let each = holders.into_iter().sorted_by_key(in_order).rev().unique_by(|(volunteer, _)| *volunteer);
    let mut records: Vec<_> = each.map(|(_, record)| record).collect();
    records.truncate(records.iter().filter(|record| record.probed.is_some()).count().max(1));
    Some(records[(records.len() - 1) / 2].clone())
}

/// The agreed times for one pair of transposes.
pub(super) struct Agreed {
    /// Each Config that never splits, with the values of `fill` that it was timed with.
    pub programs: Vec<(Config, Vec<u32>)>,
    pub shapes: Vec<TimedShape>,
    /// Programs that beat the default for too few surveyors, the most promising first.
    pub to_confirm: Vec<Config>,
}

pub(super) struct TimedShape {
    pub problem: Problem,
    pub baseline: Baseline,
    pub default_nanoseconds: f32,
    /// Times over the default's.
    pub ratios: BTreeMap<Cell, f32>,
}

/// The position of a program, and how it split the shape. Configs that agree in both launch the same kernels.
pub(super) type Cell = (usize, Split);
/// One shape's times in milliseconds, by volunteer and survey run.
type Runs = BTreeMap<(Uuid, Uuid), BTreeMap<Cell, f64>>;

impl Agreed {
    pub(super) fn new(target: &Target, surveys: &[&Surveyed], fewest_volunteers: usize) -> Self {
        let shapes_of =
            |surveyed: &&Surveyed| surveyed.survey.timings(target.problem).map(|(shape, _)| shape).collect_vec();
        let timed = surveys.iter().flat_map(|it| shapes_of(it).into_iter().map(|shape| (it.volunteer, shape)));
        let mut timed: BTreeSet<_> = timed.collect();
        let mut surveyors = timed.iter().counts_by(|(volunteer, _)| *volunteer);
        if surveyors.values().any(|&count| count >= FEWEST_SHAPES) {
            surveyors.retain(|_, count| *count >= FEWEST_SHAPES);
        }
        timed.retain(|(volunteer, _)| surveyors.contains_key(volunteer));
        let surveys: Vec<_> = surveys.iter().copied().filter(|it| surveyors.contains_key(&it.volunteer)).collect();
        let needed = fewest_volunteers.max(surveyors.len().min(2));

        let programs = most_surveyed_programs(target, &surveys);
        let counts = timed.iter().counts_by(|(_, shape)| *shape);
        let shapes = counts.into_iter().sorted_by_key(|&(shape, count)| (Reverse(count), shape)).take(MOST_SHAPES);
        let mut runs: BTreeMap<_, _> = shapes.map(|(shape, _)| (shape, Runs::new())).collect();
        surveys.iter().for_each(|surveyed| add_times(&mut runs, &programs, target, surveyed));

        let (mut shapes, mut promise) = (Vec::new(), vec![0.0; programs.len()]);
        for (problem, runs) in runs {
            let Some(baseline) = Baseline::of(&Target { problem, ..*target }) else { continue };
            let Some(program) = programs.iter().position(|(it, _)| *it == baseline.unsplit) else { continue };
            let (default_ms, claims) = relative_to((program, split_of(&baseline.tiling, &problem)), &runs);
            let mut ratios = BTreeMap::new();
            for (cell, claimed) in claims {
                let ratio = claimed[claimed.len() / 2] as f32;
                if claimed.len() >= needed {
                    ratios.insert(cell, ratio);
                } else {
                    promise[cell.0] += (1.0 - ratio).max(0.0);
                }
            }
            if !ratios.is_empty() {
                let default_nanoseconds = (median(&default_ms) * 1e6) as f32;
                shapes.push(TimedShape { problem, baseline, default_nanoseconds, ratios });
            }
        }
        let promising = programs.iter().zip(promise).filter(|(_, promise)| *promise > 0.0);
        let to_confirm =
            promising.sorted_by(|(_, one), (_, other)| other.total_cmp(one)).map(|((it, _), _)| it.clone());
        Self { to_confirm: to_confirm.collect(), programs, shapes }
    }
}

/// Those that more volunteers have timed come first, so that one who sends thousands crowds out nobody else's.
fn most_surveyed_programs(target: &Target, surveys: &[&Surveyed]) -> Vec<(Config, Vec<u32>)> {
    let mut all = BTreeMap::<Config, (BTreeMap<Uuid, usize>, BTreeSet<u32>)>::new();
    for Surveyed { volunteer, survey, .. } in surveys {
        if let Some((unsplit, _)) = with_fill(&survey.kernel, 0, target) {
            let (timings, fills) = all.entry(unsplit).or_default();
            *timings.entry(*volunteer).or_default() += survey.shapes.len();
            fills.extend(fill_of(&survey.kernel));
        }
    }
    let all = all.into_iter().sorted_by_key(|(_, (it, _))| Reverse((it.len(), it.values().sum::<usize>())));
    all.take(MOST_PROGRAMS).map(|(unsplit, (_, fills))| (unsplit, fills.into_iter().collect())).collect()
}

fn add_times(
    runs: &mut BTreeMap<Problem, Runs>,
    programs: &[(Config, Vec<u32>)],
    target: &Target,
    surveyed: &Surveyed,
) {
    let Surveyed { volunteer, survey_run, device, survey, .. } = surveyed;
    let unsplit = with_fill(&survey.kernel, 0, target).map(|(unsplit, _)| unsplit);
    let Some(program) = programs.iter().position(|(it, _)| Some(it) == unsplit.as_ref()) else { return };
    // How a Config splits depends on the compute units that the surveyor's own record gave.
    let Some(tiling) = tiling_of(&survey.kernel, &Target::new(device, &target.problem)) else { return };
    for (shape, time_ms) in survey.timings(target.problem) {
        if let Some(runs) = runs.get_mut(&shape) {
            let cells = runs.entry((*volunteer, *survey_run)).or_default();
            let known = cells.entry((program, split_of(&tiling, &shape))).or_insert(time_ms);
            *known = known.min(time_ms);
        }
    }
}

/// The default's times, and each cell's ratios to it in rising order. Both have one entry for each volunteer, however
/// often they have measured.
fn relative_to(default: Cell, runs: &Runs) -> (Vec<f64>, BTreeMap<Cell, Vec<f64>>) {
    let (mut default_ms, mut claims) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let with_default = runs.iter().filter(|(_, cells)| cells.contains_key(&default));
    for (_, own) in &with_default.chunk_by(|((volunteer, _), _)| *volunteer) {
        let own: Vec<_> = own.map(|(_, cells)| cells).collect();
        default_ms.push(median(&own.iter().map(|cells| cells[&default]).collect_vec()));
        let ratios =
            own.iter().flat_map(|cells| cells.iter().map(|(cell, time_ms)| (*cell, time_ms / cells[&default])));
        ratios.into_group_map().into_iter().for_each(|(cell, all)| claims.entry(cell).or_default().push(median(&all)));
    }
    claims.values_mut().for_each(|claimed| claimed.sort_by(f64::total_cmp));
    (default_ms, claims)
}
