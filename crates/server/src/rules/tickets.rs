//! Which votes earn a ticket in the prize draw.

use gemmcrowd_core::{
    Evidence,
    ranking::{Fate, Role, Standing, Vote, rank},
};

/// Those that a quorum agrees with, whoever is trusted. One for the default counts only where nothing claims to beat it.
pub(crate) fn reproduced(mut votes: Vec<Vote>, quorum: usize) -> Vec<Vote> {
    votes.iter_mut().for_each(|vote| vote.is_trusted = false);
    let ranking = rank(&votes, quorum);
    let listed = ranking.listed();
    let is_default_unbeaten = listed.first().is_some_and(|entry| entry.standing.tally.is_default)
        && listed.iter().all(|other| other.role != Role::Claim);
    let earns = |Standing { tally, .. }: &&Standing| {
        tally.evidence == Evidence::Reproduced && (is_default_unbeaten || !tally.is_default)
    };
    let configs: Vec<_> = ranking.standings().filter(earns).map(|standing| &standing.config).collect();
    votes.retain(|vote| ranking.fates[&vote.result] == Fate::Counted && configs.contains(&&vote.config));
    votes
}
