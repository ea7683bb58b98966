//! A model has one row, and a ranking for each of its stacks.

use std::cmp::Ordering;

use gemmcrowd_core::{
    Stack,
    ranking::{Ranking, Standing},
};

pub(crate) struct StackRanking {
    pub stack: Stack,
    pub ranking: Ranking,
    /// There were too many votes to read them all.
    pub is_sampled: bool,
}

/// Gains under different stacks are over different defaults, so speed decides.
pub(crate) fn better_first(one: &Standing, other: &Standing) -> Ordering {
    let (one, other) = (&one.tally, &other.tally);
    other.evidence.cmp(&one.evidence).then(one.time_ms.median.total_cmp(&other.time_ms.median))
}

/// Those that have an entry. The first is the one that the model's row shows.
pub(crate) fn shown_first(rankings: Vec<StackRanking>) -> Vec<StackRanking> {
    let with_entry = |of_stack: StackRanking| Some((of_stack.ranking.entry()?.standing.clone(), of_stack));
    let mut rankings: Vec<_> = rankings.into_iter().filter_map(with_entry).collect();
    rankings.sort_by(|one, other| better_first(&one.0, &other.0).then(one.1.stack.cmp(&other.1.stack)));
    rankings.into_iter().map(|(_, of_stack)| of_stack).collect()
}
