//! Ask what to try, and tell how it went.

mod guided;
mod listing;

use fastrand::Rng;
use gemmcrowd_core::{Config, Purpose, Region, Strategy, protocol::HintGroup};
use guided::Guided;
use listing::Listing;

use crate::trials::TrialState;

/// Chooses candidates from several regions. The same seed and timings give the same order.
pub struct Search(Chooser);

enum Chooser {
    Guided(Guided),
    Listing(Listing),
}

impl Search {
    /// `hints` need no checking. Only [`Strategy::Search`] uses them, and the regions' starts.
    pub fn new(regions: Vec<Region>, strategy: Strategy, seed: u64, hints: &[HintGroup]) -> Self {
        let rng = Rng::with_seed(seed);
        Self(match strategy {
            Strategy::Search => Chooser::Guided(Guided::new(regions, hints, rng)),
            Strategy::Random => Chooser::Listing(Listing::new(regions, seed, Some(rng))),
            Strategy::Exhaustive => Chooser::Listing(Listing::new(regions, seed, None)),
        })
    }

    /// The next candidate and why, or `None` when nothing is left. Never one that was asked or told before.
    ///
    /// Several may be asked before any is told.
    pub fn ask(&mut self) -> Option<(Config, Purpose)> {
        match &mut self.0 {
            Chooser::Guided(guided) => guided.ask(),
            Chooser::Listing(listing) => listing.ask(),
        }
    }

    /// Records a time, or with `None` a failure, in place of any earlier one.
    ///
    /// `config` need not have been asked. One that lies in no region is ignored.
    pub fn tell(&mut self, config: &Config, time_ms: Option<f64>) {
        match &mut self.0 {
            Chooser::Guided(guided) => guided.tell(config, TrialState::of(time_ms)),
            Chooser::Listing(listing) => listing.tell(config),
        }
    }

    /// The contenders among the Configs told, likeliest to be fastest first, for a final to decide between.
    ///
    /// The least of many noisy times is often a lucky one, so each is weighed against those of similar
    /// Configs. Hints play no part. Only [`Strategy::Search`] has a surrogate, and so any leaders.
    pub fn leaders(&self) -> Vec<Config> {
        match &self.0 {
            Chooser::Guided(guided) => guided.leaders(),
            Chooser::Listing(_) => Vec::new(),
        }
    }
}
