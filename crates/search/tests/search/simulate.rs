use gemmcrowd_core::{Config, Strategy};
use gemmcrowd_search::{Recorded, Recording, Simulation, simulate};

use crate::toy::{all_configs, space, time_ms};

/// Candidates with the widest vectors fail.
fn recording() -> Recording {
    let space = space("toy");
    let trial = |config: &Config| {
        let time_ms = (config.parameters["vector"] < 8).then(|| time_ms(config));
        let samples_ms = time_ms.map_or(Vec::new(), |time_ms| vec![time_ms * 0.99, time_ms * 1.01]);
        Recorded { key: config.settings(), values: space.point(config).unwrap(), time_ms, samples_ms }
    };
    let trials = all_configs().iter().map(trial).collect();
    Recording { parameters: space.parameters.into_iter().map(|parameter| parameter.name).collect(), trials }
}

fn simulation(budgets: &[usize]) -> Simulation {
    let budgets = budgets.to_vec();
    Simulation { budgets, repeats: 3, volunteers: 1, shuffle_hints: false, strategy: Strategy::Search, seed: 0 }
}

#[test]
fn the_mean_follows_from_the_runs_which_choose_among_what_they_tried() {
    let recording = recording();
    let report = simulate(&recording, &[], &simulation(&[40, 10])).unwrap();
    assert_eq!(report, simulate(&recording, &[], &simulation(&[10, 40])).unwrap());
    assert!(report.runs.len() == 3 && report.runs.iter().all(|run| run.tried.len() == 40));
    for budget in &report.budgets {
        let shares = report.runs.iter().map(|run| {
            let key = run.chosen[&budget.evals].as_ref().unwrap();
            assert!(run.tried[..budget.evals].contains(key));
            recording.trials.iter().find(|trial| trial.key == *key).unwrap().time_ms.unwrap().recip()
        });
        assert!((shares.sum::<f64>() / 3.0 - budget.mean).abs() < 1e-12);
        assert_eq!(budget.repeated, 0.0);
    }
}

#[test]
fn the_search_sees_samples_and_never_the_true_times() {
    let mut reversed = recording();
    reversed.trials.iter_mut().for_each(|trial| trial.time_ms = trial.time_ms.map(f64::recip));
    let runs = |recording| simulate(recording, &[], &simulation(&[20])).unwrap().runs;
    assert_eq!(runs(&reversed), runs(&recording()));
}

#[test]
fn true_hints_help_and_shuffled_ones_do_not() {
    let mean = |shuffle_hints| {
        let simulation = Simulation { shuffle_hints, ..simulation(&[3]) };
        simulate(&recording(), &[recording()], &simulation).unwrap().budgets[0].mean
    };
    assert!(mean(false) > 0.97 && mean(true) < 0.8);
}

#[test]
fn a_crowd_beats_one_volunteer_and_repeats_little() {
    let report = |volunteers| simulate(&recording(), &[], &Simulation { volunteers, ..simulation(&[15]) }).unwrap();
    let (alone, crowd) = (report(1), report(4));
    assert_eq!(crowd.runs[0].tried.len(), 60);
    assert!(crowd.budgets[0].mean > alone.budgets[0].mean);
    assert!((0.1..0.25).contains(&crowd.budgets[0].repeated), "{:?}", crowd.budgets);
}

#[test]
fn a_budget_beyond_the_space_tries_all_of_it() {
    let mut small = recording();
    small.trials.truncate(12);
    let report = simulate(&small, &[], &simulation(&[usize::MAX])).unwrap();
    assert_eq!(report.runs[0].tried.len(), 12);
}

#[test]
fn what_cannot_be_simulated_is_refused_with_its_reason() {
    let refusal = |space: &Recording, hints: &[Recording], evals| {
        simulate(space, hints, &simulation(&[evals])).unwrap_err().to_string()
    };
    assert!(refusal(&recording(), &[], 0).contains("at least 1"));
    assert!(refusal(&Recording { trials: Vec::new(), ..recording() }, &[], 5).contains("no configuration that ran"));
    let mut other_kernel = recording();
    other_kernel.parameters[0] = "block".into();
    assert_eq!(refusal(&recording(), &[other_kernel], 5), "the hints lack the parameter tile_m");
}
