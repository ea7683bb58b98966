//! Which of one volunteer's votes a site keeps, so that nobody can fill a sample by themselves.

use std::collections::{BTreeMap, BTreeSet};

use gemmcrowd_core::{Origin, ranking::Vote};

/// Each of failures, researchers' own kernels, and the rest.
const MOST_OF_A_KIND: usize = 32;

pub(crate) struct Kept {
    pub vote: Vote,
    /// It is the volunteer's best of this origin.
    pub best_of_origin: Option<Origin>,
}

pub(crate) fn kept(votes: Vec<Vote>) -> Vec<Kept> {
    let (mut timed, mut failed): (Vec<_>, Vec<_>) = votes.into_iter().partition(|vote| vote.time_ms.is_some());
    failed.sort_by_key(|vote| std::cmp::Reverse(vote.measured_at));
    failed.truncate(MOST_OF_A_KIND);
    let gain = |vote: &Vote| vote.gain().unwrap_or_default();
    timed.sort_by(|one, other| gain(other).total_cmp(&gain(one)));

    // The defaults and each family's best come first, then each family's second, and so on.
    let (mut places, mut origins, mut placed) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for vote in timed {
        let origin = vote.config.origin();
        let place = places.entry(vote.config.family.clone()).and_modify(|place| *place += 1).or_insert(1);
        let place = if vote.is_for_its_control() { 0 } else { *place };
        placed.push((place, Kept { vote, best_of_origin: origins.insert(origin).then_some(origin) }));
    }
    placed.sort_by_key(|(place, kept)| (kept.best_of_origin.is_none(), *place));
    let (own, others): (Vec<_>, Vec<_>) =
        placed.into_iter().map(|(_, kept)| kept).partition(|kept| kept.vote.config.origin() == Origin::Own);
    let failed = failed.into_iter().map(|vote| Kept { vote, best_of_origin: None });
    others.into_iter().take(MOST_OF_A_KIND).chain(own.into_iter().take(MOST_OF_A_KIND)).chain(failed).collect()
}
