//! Replays the real search, with the server's choice of hints, on a recorded space.

mod recording;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use fastrand::Rng;
use gemmcrowd_core::{Config, Invalid, Strategy, invalid, statistics::median};
use recording::Replay;
pub use recording::{Recorded, Recording};
use serde::Serialize;

use crate::{HintSource, Search, choose_hints};

#[derive(Debug, Clone, PartialEq)]
pub struct Simulation {
    /// Evaluations for each volunteer.
    pub budgets: Vec<usize>,
    pub repeats: usize,
    /// Volunteers of one model who search in turn, each hinted by those before.
    pub volunteers: usize,
    /// Makes the hints false, by dealing each source's times out to its Configs at random.
    pub shuffle_hints: bool,
    pub strategy: Strategy,
    pub seed: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// Ascending.
    pub budgets: Vec<Budget>,
    /// One for each repeat. With several volunteers, one for each repeat and budget.
    pub runs: Vec<Run>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Budget {
    pub evals: usize,
    /// The chosen Config's true speed over the space's best, averaged over the repeats.
    pub mean: f64,
    /// The same in the worst repeat.
    pub worst: f64,
    /// The share of evaluations that an earlier volunteer had made already.
    pub repeated: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Run {
    /// Keys in the order tried, one volunteer after the other.
    pub tried: Vec<String>,
    /// By budget, the key that led by the samples seen. None if nothing ran.
    pub chosen: BTreeMap<usize, Option<String>>,
}

struct Evaluation {
    config: Config,
    /// The one sample that was seen, or `None` for a failure.
    sample_ms: Option<f64>,
}

/// Searches `space`, with what other devices recorded as `hints`.
pub fn simulate(space: &Recording, hints: &[Recording], simulation: &Simulation) -> Result<Report, Invalid> {
    let Simulation { repeats, volunteers, .. } = *simulation;
    let mut evals = simulation.budgets.clone();
    evals.sort_unstable();
    evals.dedup();
    if evals.first().is_none_or(|&least| least == 0) || repeats == 0 || volunteers == 0 {
        return Err(invalid!("evaluations, repeats and volunteers must each be at least 1"));
    }
    let replay = Replay::new(space)?;
    let mut sources = vec![HintSource { same_model: true, times_ms: Vec::new() }];
    for other in hints {
        sources.push(HintSource { same_model: false, times_ms: replay.translate(other)? });
    }

    let mut budgets: Vec<_> =
        evals.iter().map(|&evals| Budget { evals, mean: 0.0, worst: 1.0, repeated: 0.0 }).collect();
    let mut runs = Vec::new();
    let mut seeds = Rng::with_seed(simulation.seed);
    // A lone volunteer's shorter searches are the beginnings of the longest. A crowd's are not.
    let budgets_per_run = if volunteers == 1 { budgets.len() } else { 1 };
    for _ in 0..repeats {
        let seed = seeds.u64(..);
        for budgets in budgets.chunks_mut(budgets_per_run) {
            let longest = budgets[budgets.len() - 1].evals;
            let seen = run_crowd(&replay, &mut sources, simulation, longest, Rng::with_seed(seed));
            runs.push(score_run(&replay, simulation, &seen, budgets));
        }
    }
    Ok(Report { budgets, runs })
}

/// Chooses from as much of `seen` as each budget allows, and adds the result to that budget's figures.
fn score_run(replay: &Replay, simulation: &Simulation, seen: &[Evaluation], budgets: &mut [Budget]) -> Run {
    let repeats = simulation.repeats as f64;
    let mut chosen = BTreeMap::new();
    for budget in budgets {
        let allowed = budget.evals.saturating_mul(simulation.volunteers);
        let seen = &seen[..seen.len().min(allowed)];
        let choice = choose(replay, seen).map(|config| replay.trial(&config));
        let share = choice.map_or(0.0, |trial| replay.share(trial));
        let distinct: HashSet<_> = seen.iter().map(|evaluation| &evaluation.config).collect();
        budget.mean += share / repeats;
        budget.worst = budget.worst.min(share);
        budget.repeated += (1.0 - distinct.len() as f64 / seen.len() as f64) / repeats;
        chosen.insert(budget.evals, choice.map(|trial| trial.key.clone()));
    }
    let tried = seen.iter().map(|evaluation| replay.trial(&evaluation.config).key.clone()).collect();
    Run { tried, chosen }
}

/// The first of `sources` is the same model's, which the crowd fills as it goes.
fn run_crowd(
    replay: &Replay,
    sources: &mut [HintSource],
    simulation: &Simulation,
    evals: usize,
    mut rng: Rng,
) -> Vec<Evaluation> {
    let mut seen = Vec::new();
    for _ in 0..simulation.volunteers {
        sources[0] = HintSource { same_model: true, times_ms: times_of(&seen) }.merged();
        let hints = match simulation.shuffle_hints {
            true => choose_hints(&sources.iter().map(|source| shuffled(source, &mut rng)).collect::<Vec<_>>()),
            false => choose_hints(sources),
        };
        let mut search = Search::new(vec![replay.region()], simulation.strategy, rng.u64(..), &hints);
        for _ in 0..evals {
            let Some((config, _)) = search.ask() else { break };
            let sample_ms = replay.trial(&config).draw_sample(&mut rng);
            search.tell(&config, sample_ms);
            seen.push(Evaluation { config, sample_ms });
        }
    }
    seen
}

fn shuffled(source: &HintSource, rng: &mut Rng) -> HintSource {
    let (configs, mut times): (Vec<_>, Vec<_>) = source.times_ms.iter().cloned().unzip();
    rng.shuffle(&mut times);
    HintSource { same_model: source.same_model, times_ms: configs.into_iter().zip(times).collect() }
}

fn times_of(seen: &[Evaluation]) -> Vec<(Arc<Config>, f64)> {
    seen.iter().filter_map(|Evaluation { config, sample_ms }| Some((config.clone().into(), (*sample_ms)?))).collect()
}

/// The leader of a search that is told these samples alone, by their median where a Config has several.
fn choose(replay: &Replay, seen: &[Evaluation]) -> Option<Config> {
    let mut samples: BTreeMap<&Config, Vec<f64>> = BTreeMap::new();
    for Evaluation { config, sample_ms } in seen {
        samples.entry(config).or_default().extend(sample_ms);
    }
    let mut search = Search::new(vec![replay.region()], Strategy::Search, 0, &[]);
    for (config, samples_ms) in samples {
        search.tell(config, (!samples_ms.is_empty()).then(|| median(&samples_ms)));
    }
    search.leaders().into_iter().next()
}
