//! The strategies that learn nothing: every point in order, or at random.

use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::{Config, Purpose, Region};

use crate::{Point, sweep::Sweep, terrain::locate};

pub(super) struct Listing {
    walks: Vec<Walk>,
    /// Without it, the regions are walked in order.
    rng: Option<Rng>,
}

struct Walk {
    region: Region,
    sweep: Sweep,
    told: HashSet<Point>,
}

impl Listing {
    pub(super) fn new(regions: Vec<Region>, seed: u64, mut rng: Option<Rng>) -> Self {
        let walk = |region: Region| {
            let sweep =
                rng.as_mut().map_or_else(|| Sweep::in_order(&region, seed), |rng| Sweep::shuffled(&region, rng));
            Walk { region, sweep, told: HashSet::new() }
        };
        Self { walks: regions.into_iter().map(walk).collect(), rng }
    }

    pub(super) fn ask(&mut self) -> Option<(Config, Purpose)> {
        let purpose = if self.rng.is_some() { Purpose::Random } else { Purpose::Search };
        loop {
            let walk = self.next_walk()?;
            if let Some(point) = walk.sweep.next(&walk.region, 1).filter(|point| !walk.told.contains(point)) {
                return Some((walk.region.space.config(&point), purpose));
            }
        }
    }

    pub(super) fn tell(&mut self, config: &Config) {
        for walk in &mut self.walks {
            walk.told.extend(locate(&walk.region, config));
        }
    }

    /// Drawn in proportion to the points left, which makes every admitted point of every region equally likely.
    fn next_walk(&mut self) -> Option<&mut Walk> {
        let total = self.walks.iter().fold(0u64, |total, walk| total.saturating_add(walk.sweep.remaining()));
        let mut ticket = self.rng.as_mut().map_or(0, |rng| rng.u64(..total.max(1)));
        self.walks.iter_mut().find(|walk| {
            let wins = ticket < walk.sweep.remaining();
            ticket = ticket.saturating_sub(walk.sweep.remaining());
            wins
        })
    }
}
