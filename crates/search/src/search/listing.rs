//! The strategies that learn nothing: every point in order, or at random.

use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::{Config, Purpose, Region};

use crate::{Point, geometry::locate, walk::Walk};

pub(super) struct Listing {
    regions: Vec<ListedRegion>,
    /// Without it, the regions are walked in order.
    rng: Option<Rng>,
}

struct ListedRegion {
    region: Region,
    walk: Walk,
    told: HashSet<Point>,
}

impl Listing {
    pub(super) fn new(regions: Vec<Region>, seed: u64, mut rng: Option<Rng>) -> Self {
        let mut listed = Vec::new();
        for region in regions {
            let walk = match &mut rng {
                Some(rng) => Walk::shuffled(&region, rng),
                None => Walk::in_order(&region, seed),
            };
            listed.push(ListedRegion { region, walk, told: HashSet::new() });
        }
        Self { regions: listed, rng }
    }

    pub(super) fn ask(&mut self) -> Option<(Config, Purpose)> {
        let purpose = if self.rng.is_some() { Purpose::Random } else { Purpose::Search };
        loop {
            let ListedRegion { region, walk, told } = self.next_region()?;
            if let Some(point) = walk.next(region, 1).filter(|point| !told.contains(point)) {
                return Some((region.space.config(&point), purpose));
            }
        }
    }

    pub(super) fn tell(&mut self, config: &Config) {
        for listed in &mut self.regions {
            listed.told.extend(locate(&listed.region, config));
        }
    }

    /// Drawn in proportion to the points left, which makes every admitted point of every region equally likely.
    fn next_region(&mut self) -> Option<&mut ListedRegion> {
        let total = self.regions.iter().map(|listed| listed.walk.remaining()).fold(0, u64::saturating_add);
        let mut position = self.rng.as_mut().map_or(0, |rng| rng.u64(..total.max(1)));
        for listed in &mut self.regions {
            if position < listed.walk.remaining() {
                return Some(listed);
            }
            position -= listed.walk.remaining();
        }
        None
    }
}
