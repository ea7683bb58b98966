//! The server's choice of hints: little enough to send, and enough to learn a space's shape from.

use std::{collections::BTreeMap, sync::Arc};

use gemmcrowd_core::{
    Config, limits,
    protocol::{Hint, HintGroup},
    statistics::median,
};

use crate::top_and_spread;

/// The share of a group that is taken evenly from below its fastest.
const SPREAD: f64 = 0.25;

/// Times that can be compared with each other: one model's, for one problem.
#[derive(Debug, Clone, PartialEq)]
pub struct HintSource {
    pub same_model: bool,
    /// In any order, and each Config once.
    pub times_ms: Vec<(Arc<Config>, f64)>,
}

impl HintSource {
    /// For times in which a Config may occur more than once. It keeps its median.
    pub fn merged(self) -> Self {
        let mut times: BTreeMap<Arc<Config>, Vec<f64>> = BTreeMap::new();
        for (config, time_ms) in self.times_ms.into_iter().filter(|(_, time_ms)| is_usable(*time_ms)) {
            times.entry(config).or_default().push(time_ms);
        }
        Self { times_ms: times.into_iter().map(|(config, times)| (config, median(&times))).collect(), ..self }
    }
}

fn is_usable(time_ms: f64) -> bool {
    time_ms.is_finite() && time_ms > 0.0
}

/// A group for each source that has a usable time, fastest first, with at most [`limits::HINTS`] hints in all.
pub fn choose_hints(sources: &[HintSource]) -> Vec<HintGroup> {
    let rankings: Vec<_> = sources.iter().map(ranking).collect();
    let quotas = quotas(sources, &rankings.iter().map(Vec::len).collect::<Vec<_>>());
    let mut groups = Vec::new();
    for ((source, ranking), quota) in sources.iter().zip(rankings).zip(quotas) {
        let chosen = top_and_spread(ranking, quota, SPREAD);
        let Some(best) = chosen.first() else { continue };
        let hints = chosen.iter().map(|timed| timed.hint(best.time_ms)).collect();
        groups.push(HintGroup { same_model: source.same_model, hints });
    }
    groups
}

struct TimedConfig<'a> {
    config: &'a Arc<Config>,
    time_ms: f64,
}

impl TimedConfig<'_> {
    fn hint(&self, best_ms: f64) -> Hint {
        Hint { config: self.config.clone(), share: (best_ms / self.time_ms).max(f64::MIN_POSITIVE) }
    }
}

/// Fastest first.
fn ranking(source: &HintSource) -> Vec<TimedConfig<'_>> {
    let usable = source.times_ms.iter().filter(|(_, time_ms)| is_usable(*time_ms));
    let mut ranking: Vec<_> = usable.map(|(config, time_ms)| TimedConfig { config, time_ms: *time_ms }).collect();
    ranking.sort_unstable_by(|a, b| a.time_ms.total_cmp(&b.time_ms).then_with(|| a.config.cmp(b.config)));
    ranking
}

/// Deals the hints out in rounds until the sources or the limit run out. The same model draws as
/// many as all the others together.
fn quotas(sources: &[HintSource], available: &[usize]) -> Vec<usize> {
    let others = sources.iter().filter(|source| !source.same_model).count().max(1);
    let mut quotas = vec![0; sources.len()];
    let mut left = limits::HINTS.min(available.iter().sum());
    while left > 0 {
        for ((source, quota), available) in sources.iter().zip(&mut quotas).zip(available) {
            let per_round = if source.same_model { others } else { 1 };
            let drawn = per_round.min(available - *quota).min(left);
            *quota += drawn;
            left -= drawn;
        }
    }
    quotas
}
