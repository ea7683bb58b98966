//! From finals to winners, for a client's tuned table and for a site's leaderboard alike.
//! `docs/volunteer/trust.md` gives the rules in words.
//!
//! [`finals`] keeps those that can rank, [`votes`] makes a volunteer's votes of them, and [`rank`] counts the votes of
//! one model, stack and problem. Nothing here depends on the order of its input.

mod ballot;
mod controls;
mod finals;
mod listing;
mod votes;

use std::{collections::BTreeMap, sync::Arc};

use ballot::{Ballot, ScaledVote};
pub use ballot::{Fate, Tally};
use chrono::{DateTime, Utc};
pub use finals::{Final, FinalResult, finals};
pub use listing::{Listed, Role};
use uuid::Uuid;
pub use votes::{Vote, votes};

use crate::{Config, Evidence, statistics::Interval};

/// Two gains agree if neither is more than this many times the other.
pub const AGREEMENT: f64 = 1.5;
/// Gains closer than this factor are a tie.
pub const TIE: f64 = 1.03;

/// A Config with the tally of its votes.
#[derive(Debug, Clone, PartialEq)]
pub struct Standing {
    pub config: Arc<Config>,
    pub tally: Tally,
}

#[derive(Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best first.
    standings: Vec<Judged>,
    /// What became of each vote, by the id of its result.
    pub fates: BTreeMap<Uuid, Fate>,
}

#[derive(Debug, PartialEq)]
struct Judged {
    standing: Standing,
    /// The gain, with the timing noise of its least noisy voter.
    gains: Interval,
    /// False for a Config that does not beat the default, however strong its evidence.
    is_worth_choosing: bool,
}

/// The best of some Configs, and those that cannot be told from it.
pub struct Winner<'a> {
    pub standing: &'a Standing,
    pub ties: Vec<&'a Standing>,
}

/// What all of a Config's measurements show, and the votes may not: a vote is only the latest under the latest driver,
/// and a site may read only a sample of them.
#[derive(Debug, Clone, Copy)]
pub struct History {
    pub found_by: Uuid,
    pub found_at: DateTime<Utc>,
    pub wrong_results: usize,
}

/// `quorum` volunteers must agree for [`Evidence::Reproduced`].
pub fn rank(votes: &[Vote], quorum: usize) -> Ranking {
    let mut ranking = Ranking::default();
    let (usual, odd) = controls::split_off_outliers(votes);
    ranking.fates.extend(odd.iter().map(|vote| (vote.result, Fate::OutlyingDefault)));
    let Some(scale) = controls::Scale::of(&usual) else { return ranking };

    let mut ballots = BTreeMap::<_, Ballot>::new();
    for vote in usual {
        ballots.entry(&vote.config).or_default().add(vote, scale.gain_of(vote));
    }
    let counts: BTreeMap<_, _> = ballots.into_iter().map(|(config, ballot)| (config, ballot.count(quorum))).collect();
    for (config, count) in &counts {
        ranking.fates.extend(count.fates());
        if let Some(tally) = count.tally(*config == scale.default, counts.get(scale.default)) {
            let gains = ScaledVote::noise_around(tally.gain, &count.voters);
            let standing = Standing { config: Arc::clone(config), tally };
            ranking.standings.push(Judged { standing, gains, is_worth_choosing: true });
        }
    }
    ranking.sort();
    ranking
}

impl Ranking {
    fn sort(&mut self) {
        let default = self.standings().find(|standing| standing.tally.is_default);
        let defaults_evidence = default.map_or(Evidence::Single, |default| default.tally.evidence);
        for Judged { standing: Standing { tally, .. }, is_worth_choosing, .. } in &mut self.standings {
            *is_worth_choosing =
                tally.is_default || tally.gain > TIE || (tally.gain > 1.0 && tally.evidence <= defaults_evidence);
        }
        // The sort is stable, so equal gains stay in the order of their Configs.
        self.standings.sort_by(|one, other| other.tier().cmp(&one.tier()).then(other.gain().total_cmp(&one.gain())));
    }

    pub fn standings(&self) -> impl Iterator<Item = &Standing> {
        self.standings.iter().map(|judged| &judged.standing)
    }

    /// Completes the tallies. It changes no place.
    pub fn add_histories(&mut self, history_of: impl Fn(&Config) -> Option<History>) {
        for Judged { standing: Standing { config, tally }, .. } in &mut self.standings {
            if let Some(History { found_by, found_at, wrong_results }) = history_of(config) {
                (tally.found_by, tally.found_at, tally.wrong_results) = (found_by, found_at, wrong_results);
            }
        }
    }

    pub fn best_among(&self, is_wanted: impl Fn(&Config) -> bool) -> Option<Winner<'_>> {
        let wanted: Vec<_> = self.standings.iter().filter(|judged| is_wanted(&judged.standing.config)).collect();
        let leader = *wanted.first()?;
        // Of the Configs within noise of the leader, the first in a fixed order wins, so that noise cannot change the winner.
        let may_be_as_fast = |other: &&Judged| {
            let is_beaten_default = other.standing.tally.is_default && leader.gain() > TIE;
            other.tier() == leader.tier() && other.gains.overlaps(&leader.gains) && !is_beaten_default
        };
        let fixed_order = |judged: &&Judged| (!judged.standing.tally.is_default, judged.standing.config.clone());
        let winner = wanted.iter().copied().filter(may_be_as_fast).min_by_key(fixed_order).unwrap_or(leader);

        let ties_the_leader = |other: &Judged| {
            other.standing.tally.evidence == leader.standing.tally.evidence
                && (leader.gain() <= TIE * other.gain() || other.gains.overlaps(&leader.gains))
        };
        let ties = wanted.into_iter().filter(|other| !std::ptr::eq(*other, winner) && ties_the_leader(other));
        Some(Winner { standing: &winner.standing, ties: ties.map(|tie| &tie.standing).collect() })
    }
}

impl Judged {
    /// Gains decide only within a tier.
    fn tier(&self) -> (bool, Evidence) {
        (self.is_worth_choosing, self.standing.tally.evidence)
    }

    fn gain(&self) -> f64 {
        self.standing.tally.gain
    }
}

#[cfg(test)]
mod tests;
