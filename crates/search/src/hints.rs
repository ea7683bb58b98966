//! The server's choice of hints: little enough to send, and enough to learn a space's shape from.

use std::{collections::HashMap, sync::Arc};

use gemmcrowd_core::{
    Config, limits,
    protocol::{Hint, HintGroup},
    statistics::median,
};

use crate::head_and_spread;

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
        let mut times: HashMap<Arc<Config>, Vec<f64>> = HashMap::new();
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
    let groups = sources.iter().zip(rankings).zip(quotas);
    groups.filter_map(|((source, ranking), quota)| group(source, head_and_spread(ranking, quota, SPREAD))).collect()
}

fn group(source: &HintSource, chosen: Vec<(&Arc<Config>, f64)>) -> Option<HintGroup> {
    let best_ms = chosen.first()?.1;
    let hint = |(config, time_ms): (&Arc<Config>, f64)| Hint {
        config: config.clone(),
        share: (best_ms / time_ms).max(f64::MIN_POSITIVE),
    };
    Some(HintGroup { same_model: source.same_model, hints: chosen.into_iter().map(hint).collect() })
}

/// Fastest first.
fn ranking(source: &HintSource) -> Vec<(&Arc<Config>, f64)> {
    let usable = source.times_ms.iter().filter(|(_, time_ms)| is_usable(*time_ms));
    let mut ranking: Vec<_> = usable.map(|(config, time_ms)| (config, *time_ms)).collect();
    ranking.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(b.0)));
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
            let drawn = if source.same_model { others } else { 1 }.min(available - *quota).min(left);
            *quota += drawn;
            left -= drawn;
        }
    }
    quotas
}
