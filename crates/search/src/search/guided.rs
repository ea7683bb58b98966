//! The search proper: checks the best hints, then shares the turns among the regions by their promise.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use gemmcrowd_core::{Config, Purpose, Region, limits, protocol::HintGroup};

use crate::{Point, explorer::Explorer, terrain::locate, trials::Outcome};

/// Groups of hints that are heard. Each costs a model.
const HINT_GROUPS: usize = 8;
/// The search opens with so many hints: the same model's best, or else other devices' winners.
const OPENING: usize = 3;
/// After n outcomes a region is hoped to gain this over n + 1 on its best speed.
const HOPE: f64 = 3.0;
/// A region's turns go as its hoped-for share of the best speed, to this power.
const SELECTIVITY: i32 = 10;
/// Even a hopeless region gets this many turns for each of the best one's.
const LEAST_WEIGHT: f64 = 0.02;

pub(super) struct Guided {
    lanes: Vec<Lane>,
    /// Hints to check first, each with its lane.
    opening: VecDeque<(usize, Point)>,
}

struct Lane {
    explorer: Explorer,
    /// Turns that it is owed.
    credit: f64,
    /// It found nothing with a bounded effort, so it waits until no other region does.
    dry: bool,
}

impl Guided {
    pub(super) fn new(regions: Vec<Region>, groups: &[HintGroup], mut rng: Rng) -> Self {
        let lane = |region| Lane { explorer: Explorer::new(region, rng.fork()), credit: 0.0, dry: false };
        let mut guided = Self { lanes: regions.into_iter().map(lane).collect(), opening: VecDeque::new() };
        let mut groups: Vec<_> = groups.iter().collect();
        groups.sort_by_key(|group| !group.same_model);
        groups.into_iter().take(HINT_GROUPS).for_each(|group| guided.hear(group));
        guided
    }

    fn hear(&mut self, group: &HintGroup) {
        let plausible = group.hints.iter().take(limits::HINTS).filter(|hint| hint.share > 0.0 && hint.share <= 1.0);
        let mut hints: Vec<_> = plausible.filter_map(|hint| Some((self.locate(&hint.config)?, hint.share))).collect();
        hints.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut seen = HashSet::new();
        hints.retain(|(place, _)| seen.insert(place.clone()));

        for (place, _) in hints.iter().take(if group.same_model { OPENING } else { 1 }) {
            if self.opening.len() < OPENING && !self.opening.contains(place) {
                self.opening.push_back(place.clone());
            }
        }
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let here = hints.iter().filter(|((lane, _), _)| *lane == index);
            lane.explorer.hear(group.same_model, here.map(|((_, point), share)| (point.clone(), *share)).collect());
        }
    }

    pub(super) fn ask(&mut self) -> Option<(Config, Purpose)> {
        let (lane, point, purpose) = self.next_hint().or_else(|| self.next_proposal()).or_else(|| self.leftover())?;
        let explorer = &mut self.lanes[lane].explorer;
        let config = explorer.terrain.region.space.config(&point);
        explorer.trials.record(point, Outcome::Pending);
        Some((config, purpose))
    }

    pub(super) fn tell(&mut self, config: &Config, outcome: Outcome) {
        if let Some((lane, point)) = self.locate(config) {
            self.lanes[lane].explorer.trials.record(point, outcome);
        }
    }

    pub(super) fn leaders(&self) -> Vec<Config> {
        let mut estimates = Vec::new();
        for Lane { explorer, .. } in &self.lanes {
            let space = &explorer.terrain.region.space;
            estimates.extend(explorer.estimates().into_iter().map(|(point, speed)| (space.config(&point), speed)));
        }
        estimates.sort_by(|a, b| b.1.total_cmp(&a.1));
        estimates.into_iter().map(|(config, _)| config).collect()
    }

    fn locate(&self, config: &Config) -> Option<(usize, Point)> {
        let mut lanes = self.lanes.iter().enumerate();
        lanes.find_map(|(index, lane)| Some((index, locate(&lane.explorer.terrain.region, config)?)))
    }

    fn next_hint(&mut self) -> Option<(usize, Point, Purpose)> {
        self.opening.retain(|(lane, point)| self.lanes[*lane].explorer.trials.is_new(point));
        self.opening.pop_front().map(|(lane, point)| (lane, point, Purpose::Hint))
    }

    fn next_proposal(&mut self) -> Option<(usize, Point, Purpose)> {
        loop {
            let index = self.next_lane()?;
            match self.lanes[index].explorer.propose() {
                Some((point, purpose)) => return Some((index, point, purpose)),
                None => self.lanes[index].dry = true,
            }
        }
    }

    /// Looks through whole regions, however long that takes.
    fn leftover(&mut self) -> Option<(usize, Point, Purpose)> {
        self.lanes.iter_mut().enumerate().find_map(|(index, lane)| {
            let point = lane.explorer.draw(u64::MAX)?;
            lane.dry = false;
            Some((index, point, Purpose::Random))
        })
    }

    /// Weighted round robin, after every region has had a first turn.
    fn next_lane(&mut self) -> Option<usize> {
        let best = self.lanes.iter().filter_map(|lane| lane.explorer.trials.top_speed()).reduce(f64::max);
        let mut open: Vec<_> = self.lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.dry).collect();
        if let Some((index, _)) = open.iter().find(|(_, lane)| lane.explorer.trials.all().is_empty()) {
            return Some(*index);
        }
        let weights: Vec<_> = open.iter().map(|(_, lane)| lane.weight(best)).collect();
        let total: f64 = weights.iter().sum();
        open.iter_mut().zip(weights).for_each(|((_, lane), weight)| lane.credit += weight / total);
        let (index, lane) = open.into_iter().min_by(|a, b| b.1.credit.total_cmp(&a.1.credit))?;
        lane.credit -= 1.0;
        Some(index)
    }
}

impl Lane {
    fn weight(&self, best_speed: Option<f64>) -> f64 {
        let trials = &self.explorer.trials;
        let hope = HOPE / (trials.tells() + 1) as f64;
        let weight = match (trials.top_speed(), best_speed) {
            (Some(speed), Some(best)) => (speed / best * (1.0 + hope)).powi(SELECTIVITY),
            // Nothing has run here yet. A few failures say little about a region's speed.
            _ => hope.powi(2),
        };
        weight.clamp(LEAST_WEIGHT, 1.0)
    }
}
