use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::{
    Config, Purpose, Strategy, limits,
    protocol::{Hint, HintGroup},
};
use gemmcrowd_search::{HintSource, Search, choose_hints};

use crate::toy::{FASTEST, all_configs, best_ms, hints, region, run, run_with, search, space, time_ms};

fn source(same_model: bool, configs: &[Config]) -> HintSource {
    HintSource { same_model, times_ms: configs.iter().map(|config| (config.clone().into(), time_ms(config))).collect() }
}

#[test]
fn hints_fill_the_limit_and_favour_the_same_model() {
    let all = all_configs();
    let groups = choose_hints(&[source(true, &all), source(false, &[]), source(false, &all), source(false, &all[..9])]);
    let sizes: Vec<_> = groups.iter().map(|group| group.hints.len()).collect();
    assert_eq!((sizes.len(), sizes.iter().sum::<usize>(), sizes[2]), (3, limits::HINTS, 9));
    assert!(groups[0].same_model && sizes[0] > sizes[1]);
    assert_eq!(groups[1].hints[0], Hint { config: space("toy").config(&FASTEST).into(), share: 1.0 });
    assert!(groups[1].hints.last().unwrap().share < 0.2, "slow Configs are hinted too");
}

#[test]
fn the_choice_of_hints_does_not_depend_on_the_order_of_results() {
    let mut source = source(true, &all_configs());
    let before = choose_hints(std::slice::from_ref(&source));
    Rng::with_seed(1).shuffle(&mut source.times_ms);
    assert_eq!(choose_hints(&[source]), before);
}

#[test]
fn a_config_is_hinted_once_by_the_median_of_its_possible_times() {
    let all = all_configs();
    let times = [(0, 0.001), (0, 4.0), (0, 5.0), (1, 2.0), (2, f64::NAN), (3, 0.0), (4, f64::INFINITY)];
    let times_ms = times.map(|(index, time_ms)| (all[index].clone().into(), time_ms)).into();
    let expected =
        [Hint { config: all[1].clone().into(), share: 1.0 }, Hint { config: all[0].clone().into(), share: 0.5 }];
    assert_eq!(choose_hints(&[HintSource { same_model: true, times_ms }.merged()])[0].hints, expected);
}

#[test]
fn volunteers_check_the_best_hints_and_then_do_different_new_work() {
    let first = run(&mut search(0, &[]), 40);
    let hints = hints(true, &first, time_ms);
    let [second, third] = [1, 2].map(|seed| run_with(&mut search(seed, &hints), 25, |config| Some(time_ms(config))));
    assert_eq!((time_ms(&second[0].0), second[0].1), (best_ms(&first), Purpose::Hint));
    assert_eq!(second[..3], third[..3]);
    assert!(second[3..].iter().filter(|(config, _)| first.contains(config)).count() <= 3);
    let shared = second[3..].iter().filter(|asked| third.contains(asked)).count();
    assert!(shared <= 11, "{shared}");
}

#[test]
fn each_family_opens_with_its_best_hint() {
    let regions = || vec![region("toy"), region("weak")];
    let weak_best = space("weak").config(&FASTEST);
    let mut known = run(&mut Search::new(regions(), Strategy::Search, 0, &[]), 30);
    known.push(weak_best.clone());
    let tried = run(&mut Search::new(regions(), Strategy::Search, 1, &hints(true, &known, time_ms)), 4);
    assert_eq!(tried[3], weak_best);
}

#[test]
fn a_similar_device_gives_a_head_start_and_its_quirk_is_unlearnt() {
    let similar = |config: &Config| time_ms(config) * if config.parameters["vector"] == 2 { 0.8 } else { 1.0 };
    let hints = hints(false, &all_configs(), similar);
    for seed in 0..3 {
        let tried = run(&mut search(seed, &hints), 50);
        assert!(best_ms(&tried[..5]) < best_ms(&run(&mut search(seed, &[]), 5)));
        assert!(time_ms(&tried[0]) > 1.05 && best_ms(&tried) == 1.0, "seed {seed}: {}", best_ms(&tried));
    }
}

#[test]
fn hints_that_turn_the_space_upside_down_do_not_hide_the_best() {
    for same_model in [false, true] {
        let hints = hints(same_model, &all_configs(), |config| time_ms(config).recip());
        assert_eq!(best_ms(&run(&mut search(1, &hints), 120)), 1.0, "same model: {same_model}");
    }
}

#[test]
fn a_lie_among_true_hints_cannot_bar_the_best() {
    let fastest = space("toy").config(&FASTEST);
    let mut known = all_configs();
    known.retain(|config| time_ms(config) < 1.5);
    let hints = hints(true, &known, |config| if *config == fastest { 100.0 } else { time_ms(config) });
    assert!(run(&mut search(2, &hints), 120).contains(&fastest));
}

#[test]
fn nonsense_hints_change_nothing() {
    let fastest = space("toy").config(&FASTEST);
    let mut nonsense: Vec<_> = [f64::NAN, f64::INFINITY, -1.0, 0.0, 7.0].map(|share| (fastest.clone(), share)).into();
    let outside = [
        space("unknown").config(&FASTEST),
        space("toy").config(&[8, 8, 32, 32, 8, 0, 0]),
        space("toy").config(&[u32::MAX; 7]),
        space("toy").config(&FASTEST[..3]),
        Config { revision: 9, ..fastest },
    ];
    nonsense.extend(outside.map(|config| (config, 1.0)));
    let hints: Vec<_> = nonsense.into_iter().map(|(config, share)| Hint { config: config.into(), share }).collect();
    let groups = [true, false].map(|same_model| HintGroup { same_model, hints: hints.clone() });
    assert_eq!(run(&mut search(3, &groups), 20), run(&mut search(3, &[]), 20));
}

#[test]
fn a_hint_given_many_times_is_asked_once() {
    let hint = Hint { config: space("toy").config(&FASTEST).into(), share: f64::MIN_POSITIVE };
    let groups = vec![HintGroup { same_model: true, hints: vec![hint; 50] }; 50];
    assert_eq!(run(&mut search(4, &groups), 20).iter().collect::<HashSet<_>>().len(), 20);
}
