//! The search proper: checks the best hints, then shares the turns among the regions by their promise.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use gemmcrowd_core::{Config, Purpose, Region, limits, protocol::HintGroup};

use crate::{Point, geometry::locate, hint_prior::HintedPoint, region_search::RegionSearch, trials::TrialState};

/// Groups of hints that are used. Each costs a Gaussian process.
const HINT_GROUPS: usize = 8;
/// The search opens with so many hints: the same model's best, or else other devices' winners.
const OPENING_HINTS: usize = 3;
/// After n outcomes, a region's best speed is assumed to grow by this over n + 1.
const OPTIMISM: f64 = 3.0;
/// A region's turns go as its assumed share of the best speed, to this power.
const SELECTIVITY: i32 = 10;
/// Even the slowest region gets this many turns for each of the best one's.
const LEAST_WEIGHT: f64 = 0.02;

pub(super) struct Guided {
    regions: Vec<ScheduledRegion>,
    /// Hints to check first.
    opening: VecDeque<Location>,
}

struct ScheduledRegion {
    search: RegionSearch,
    turns_owed: f64,
    /// It found nothing with a bounded effort, so it waits until no other region does.
    is_stalled: bool,
}

/// Where a Config lies.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Location {
    /// An index into the regions.
    region: usize,
    point: Point,
}

struct LocatedHint {
    location: Location,
    share: f64,
}

impl Guided {
    pub(super) fn new(regions: Vec<Region>, groups: &[HintGroup], mut rng: Rng) -> Self {
        let regions = regions.into_iter().map(|region| ScheduledRegion::new(region, rng.fork())).collect();
        let mut guided = Self { regions, opening: VecDeque::new() };
        let mut groups: Vec<_> = groups.iter().collect();
        groups.sort_by_key(|group| !group.same_model);
        for group in groups.into_iter().take(HINT_GROUPS) {
            guided.add_hints(group);
        }
        guided
    }

    fn add_hints(&mut self, group: &HintGroup) {
        let hints = self.usable_hints(group);
        for hint in hints.iter().take(if group.same_model { OPENING_HINTS } else { 1 }) {
            if self.opening.len() < OPENING_HINTS && !self.opening.contains(&hint.location) {
                self.opening.push_back(hint.location.clone());
            }
        }
        let mut by_region = vec![Vec::new(); self.regions.len()];
        for LocatedHint { location, share } in hints {
            by_region[location.region].push(HintedPoint { point: location.point, share });
        }
        for (region, hints) in self.regions.iter_mut().zip(by_region) {
            region.search.add_hints(group.same_model, hints);
        }
    }

    /// Those that lie in a region and have a possible share: each once, and the fastest first.
    fn usable_hints(&self, group: &HintGroup) -> Vec<LocatedHint> {
        let mut hints = Vec::new();
        for hint in group.hints.iter().take(limits::HINTS).filter(|hint| hint.share > 0.0 && hint.share <= 1.0) {
            if let Some(location) = self.locate(&hint.config) {
                hints.push(LocatedHint { location, share: hint.share });
            }
        }
        hints.sort_by(|a, b| b.share.total_cmp(&a.share));
        let mut seen = HashSet::new();
        hints.retain(|hint| seen.insert(hint.location.clone()));
        hints
    }

    pub(super) fn ask(&mut self) -> Option<(Config, Purpose)> {
        let (location, purpose) = self.next_hint().or_else(|| self.next_proposal()).or_else(|| self.any_untried())?;
        let search = &mut self.regions[location.region].search;
        let config = search.geometry.region.space.config(&location.point);
        search.trials.record(location.point, TrialState::Pending);
        Some((config, purpose))
    }

    pub(super) fn tell(&mut self, config: &Config, state: TrialState) {
        if let Some(Location { region, point }) = self.locate(config) {
            self.regions[region].search.trials.record(point, state);
        }
    }

    pub(super) fn leaders(&self) -> Vec<Config> {
        let mut estimates: Vec<_> = self.regions.iter().flat_map(|region| region.search.estimates()).collect();
        estimates.sort_by(|a, b| b.speed.total_cmp(&a.speed));
        estimates.into_iter().map(|estimate| estimate.config).collect()
    }

    fn locate(&self, config: &Config) -> Option<Location> {
        self.regions.iter().enumerate().find_map(|(index, region)| {
            let point = locate(&region.search.geometry.region, config)?;
            Some(Location { region: index, point })
        })
    }

    fn next_hint(&mut self) -> Option<(Location, Purpose)> {
        self.opening.retain(|hint| self.regions[hint.region].search.trials.is_new(&hint.point));
        Some((self.opening.pop_front()?, Purpose::Hint))
    }

    fn next_proposal(&mut self) -> Option<(Location, Purpose)> {
        loop {
            let region = self.next_region()?;
            match self.regions[region].search.propose() {
                Some((point, purpose)) => return Some((Location { region, point }, purpose)),
                None => self.regions[region].is_stalled = true,
            }
        }
    }

    /// Looks through whole regions, however long that takes.
    fn any_untried(&mut self) -> Option<(Location, Purpose)> {
        for (index, region) in self.regions.iter_mut().enumerate() {
            if let Some(point) = region.search.draw(u64::MAX) {
                region.is_stalled = false;
                return Some((Location { region: index, point }, Purpose::Random));
            }
        }
        None
    }

    /// Weighted round robin, after every region has had a first turn.
    fn next_region(&mut self) -> Option<usize> {
        let regions = &mut self.regions;
        let active: Vec<_> = (0..regions.len()).filter(|&index| !regions[index].is_stalled).collect();
        if let Some(&untried) = active.iter().find(|&&index| regions[index].search.trials.all().is_empty()) {
            return Some(untried);
        }
        let best_speed = regions.iter().filter_map(|region| region.search.trials.top_speed()).reduce(f64::max);
        let weights: Vec<_> = active.iter().map(|&index| regions[index].weight(best_speed)).collect();
        let total: f64 = weights.iter().sum();
        for (&index, weight) in active.iter().zip(weights) {
            regions[index].turns_owed += weight / total;
        }
        // Reversed, because `max_by` takes the last of equals and the first should win.
        let most_owed =
            active.into_iter().rev().max_by(|&a, &b| regions[a].turns_owed.total_cmp(&regions[b].turns_owed))?;
        regions[most_owed].turns_owed -= 1.0;
        Some(most_owed)
    }
}

impl ScheduledRegion {
    fn new(region: Region, rng: Rng) -> Self {
        Self { search: RegionSearch::new(region, rng), turns_owed: 0.0, is_stalled: false }
    }

    fn weight(&self, best_speed: Option<f64>) -> f64 {
        let trials = &self.search.trials;
        let optimism = OPTIMISM / (trials.tells() + 1) as f64;
        let weight = match (trials.top_speed(), best_speed) {
            (Some(speed), Some(best)) => (speed / best * (1.0 + optimism)).powi(SELECTIVITY),
            // Nothing has run here yet. A few failures say little about a region's speed.
            _ => optimism.powi(2),
        };
        weight.clamp(LEAST_WEIGHT, 1.0)
    }
}
