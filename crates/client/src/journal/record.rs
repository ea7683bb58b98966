//! What one volunteer's runs of one problem add up to.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Config, Outcome,
    ranking::{self, FinalResult, Ranking, Standing},
};
use uuid::Uuid;

use super::Run;

#[derive(Default)]
pub(crate) struct Record {
    /// Each Config's latest.
    pub outcomes: BTreeMap<Config, Outcome>,
    results: Vec<FinalResult>,
}

/// As a site would rank them, if nobody else had voted.
pub(crate) fn rank_alone(results: &[FinalResult]) -> Ranking {
    const ANY_QUORUM: usize = 2;
    ranking::rank(&ranking::votes(&ranking::finals(results), Uuid::nil(), false), ANY_QUORUM)
}

impl Record {
    /// Runs must come oldest first.
    pub(super) fn add(&mut self, Run { header, measurements, .. }: Run) {
        for measurement in measurements {
            self.results.extend(FinalResult::of(&measurement, header.machine, &header.device.driver));
            self.outcomes.insert(measurement.config, measurement.outcome);
        }
    }

    /// A Config that failed when it last ran is passed over, also if that was in no final that ranks.
    pub(crate) fn winner(&self, among: impl Fn(&Config) -> bool) -> Option<Standing> {
        let is_sound = |config: &Config| !matches!(self.outcomes.get(config), Some(Outcome::Failed(_)));
        let ranking = rank_alone(&self.results);
        ranking.best_among(|config| among(config) && is_sound(config)).map(|winner| winner.standing.clone())
    }
}
