//! The part of a ranking that a leaderboard shows.

use std::collections::BTreeSet;

use super::{Ranking, Standing, TIE, Winner};
use crate::{Evidence, Origin, named_enum};

const MOST_TIES: usize = 8;
const MOST_CLAIMS: usize = 32;
const MOST_OWN_KERNELS: usize = 16;

named_enum! {
    pub enum Role {
        Entry = "entry",
        Tie = "tie",
        /// One volunteer's winner, which may be better than the entry once others have timed it.
        Claim = "claim",
        /// None of those, but the best of its family.
        RunnerUp = "runner_up",
    }
}

pub struct Listed<'a> {
    pub role: Role,
    pub leads_family: bool,
    pub standing: &'a Standing,
}

impl Ranking {
    /// A researcher's own kernel is never the entry, because nobody without its source can confirm or refute it.
    pub fn entry(&self) -> Option<Winner<'_>> {
        self.best_among(|config| config.origin() != Origin::Own)
    }

    /// The entry, then its ties, the claims, and the best of each family that is not among those.
    pub fn listed(&self) -> Vec<Listed<'_>> {
        let Some(entry) = self.entry() else { return Vec::new() };
        let leaders = self.leaders();
        let roles = [
            (Role::Entry, vec![entry.standing]),
            (Role::Tie, entry.ties.iter().copied().take(MOST_TIES).collect()),
            (Role::Claim, self.claims(entry.standing, &entry.ties)),
            (Role::RunnerUp, leaders.clone()),
        ];
        let mut listed = Vec::<Listed>::new();
        for (role, standings) in roles {
            for standing in standings {
                if listed.iter().all(|earlier| earlier.standing.config != standing.config) {
                    // A tie can be broken otherwise within a family, but the entry's family is led by the entry.
                    let is_entrys_family = standing.config.family == entry.standing.config.family;
                    let leads_family = if is_entrys_family { role == Role::Entry } else { leaders.contains(&standing) };
                    if leads_family || role != Role::RunnerUp {
                        listed.push(Listed { role, leads_family, standing });
                    }
                }
            }
        }
        listed
    }

    fn leaders(&self) -> Vec<&Standing> {
        let mut seen = BTreeSet::new();
        let families = self.standings().map(|standing| &standing.config.family).filter(|family| seen.insert(*family));
        let (own, others): (Vec<_>, Vec<_>) = families.partition(|family| Origin::of(family) == Origin::Own);
        let shown = others.into_iter().chain(own.into_iter().take(MOST_OWN_KERNELS));
        shown.filter_map(|family| Some(self.best_among(|config| config.family == *family)?.standing)).collect()
    }

    /// One for each volunteer, the highest gain first.
    fn claims(&self, entry: &Standing, ties: &[&Standing]) -> Vec<&Standing> {
        // While the entry rests on one volunteer, every other winner that beats the default is a claim.
        let is_open = entry.tally.evidence == Evidence::Single;
        let to_beat = if is_open { TIE } else { TIE * entry.tally.gain };
        let mut claims: Vec<_> = self
            .standings()
            .filter(|other| other.config.origin() != Origin::Own && other.tally.gain > to_beat)
            .collect();
        claims.sort_by(|one, other| other.tally.gain.total_cmp(&one.tally.gain));
        let mut claimants = BTreeSet::new();
        claims.retain(|claim| claimants.insert(claim.tally.measured_by) && *claim != entry && !ties.contains(claim));
        claims.truncate(MOST_CLAIMS);
        claims
    }
}
