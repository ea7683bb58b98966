use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::{Config, Parameter, Region, Space, Strategy};
use gemmcrowd_search::Search;

use crate::toy::{self, FASTEST, best_ms, region, run, run_with, search, small_region, space, time_ms};

#[test]
fn the_same_seed_and_timings_give_the_same_order() {
    let hints = toy::hints(false, &toy::all_configs(), time_ms);
    let order = |seed| run(&mut search(seed, &hints), 50);
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn starts_come_first_and_a_short_noisy_run_improves_on_them() {
    for seed in 0..5 {
        let mut rng = Rng::with_seed(seed);
        let noisy = |config: &Config| Some(time_ms(config) * (0.92 + 0.16 * rng.f64()));
        let (tried, _): (Vec<_>, Vec<_>) = run_with(&mut search(seed, &[]), 30, noisy).into_iter().unzip();
        assert_eq!(tried[0], space("toy").config(&region("toy").starts[0]));
        assert_eq!(tried[1], space("toy").config(&region("toy").starts[1]));
        assert!(best_ms(&tried[..2]) > 1.6 && best_ms(&tried) < 1.2, "seed {seed}: {}", best_ms(&tried));
    }
}

#[test]
fn the_best_point_is_refined_down_to_its_switches() {
    for seed in 0..5 {
        let mut search = search(seed, &[]);
        run(&mut search, 80);
        assert_eq!(search.leaders()[0], space("toy").config(&FASTEST), "seed {seed}");
    }
}

#[test]
fn one_lucky_time_does_not_make_a_leader() {
    let mut search = search(0, &[]);
    let mut rng = Rng::with_seed(0);
    let near_top = toy::all_configs().into_iter().filter(|config| time_ms(config) < 1.3);
    near_top.for_each(|config| search.tell(&config, Some(time_ms(&config) * (0.95 + 0.1 * rng.f64()))));
    let lucky = space("toy").config(&[128, 64, 8, 8, 4, 0, 1]);
    search.tell(&lucky, Some(0.94));
    assert!(time_ms(&search.leaders()[0]) < 1.05);
}

#[test]
fn a_weak_family_gets_few_turns_but_some() {
    let tried = run(&mut Search::new(vec![region("weak"), region("toy")], Strategy::Search, 3, &[]), 100);
    let weak = tried.iter().filter(|config| config.family == "weak").count();
    assert!((2..=10).contains(&weak), "{weak}");
}

#[test]
fn the_search_learns_where_candidates_fail() {
    let fails = |config: &Config| config.parameters["tile_m"] == 128 || config.parameters["items_n"] >= 16;
    let mut search = search(4, &[]);
    let tried = run_with(&mut search, 100, |config| (!fails(config)).then(|| time_ms(config)));
    // Half of the region fails.
    assert!(tried.iter().filter(|(config, _)| fails(config)).count() < 25);
    assert_eq!(search.leaders()[0], space("toy").config(&FASTEST));
    assert!(!search.leaders().iter().any(fails));
}

#[test]
fn pending_candidates_spread_out_and_a_pipeline_still_finds_the_best() {
    let mut search = search(5, &[]);
    let mut tried: Vec<_> = (0..16).map(|_| search.ask().unwrap().0).collect();
    let tiles = |config: &Config| (config.parameters["tile_m"], config.parameters["tile_n"]);
    assert!(tried.iter().map(tiles).collect::<HashSet<_>>().len() >= 6);
    for oldest in 0..120 {
        search.tell(&tried[oldest], Some(time_ms(&tried[oldest])));
        tried.push(search.ask().unwrap().0);
    }
    assert_eq!(tried.iter().collect::<HashSet<_>>().len(), tried.len());
    assert_eq!(best_ms(&tried), 1.0);
}

#[test]
fn every_strategy_visits_each_point_once_and_then_ends_whatever_it_is_told() {
    let times = [Some(1.0), None, Some(f64::NAN), Some(0.0), Some(-1.0), Some(1e-300), Some(1e300)];
    for &strategy in Strategy::ALL {
        let empty = Region { admits: Box::new(|_| false), ..small_region("empty") };
        let fixed = Space::new("fixed", Vec::new());
        let single =
            Region { space: fixed, admits: Box::new(|_| true), traits: Box::new(|_| vec![1.0]), starts: vec![] };
        let mut search = Search::new(vec![empty, small_region("toy"), single], strategy, 6, &[]);
        let mut times = times.iter().cycle();
        let tried = run_with(&mut search, usize::MAX, |_| *times.next().unwrap());
        assert_eq!(tried.len(), 96, "{strategy}");
        assert_eq!(tried.iter().map(|(config, _)| config).collect::<HashSet<_>>().len(), 96, "{strategy}");
        assert_eq!(search.ask(), None);
        assert_eq!(Search::new(Vec::new(), strategy, 6, &[]).ask(), None);
    }
}

#[test]
fn a_journal_is_built_on_and_never_repeated() {
    let fastest = space("toy").config(&FASTEST);
    let mut journal = toy::all_configs();
    journal.retain(|config| config.parameters["swizzle"] == 1 || config.parameters["vector"] == 1);
    let mut search = search(7, &[]);
    journal.iter().for_each(|config| search.tell(config, Some(time_ms(config))));
    search.tell(&Config { revision: 2, ..fastest.clone() }, None);
    search.tell(&space("other").config(&FASTEST), None);
    let tried = run(&mut search, 15);
    assert!(journal.len() > 2_000 && tried.iter().all(|config| !journal.contains(config)));
    assert!(tried.contains(&fastest));
}

#[test]
fn a_huge_empty_region_does_not_hold_up_the_others() {
    let parameters = (0..17).map(|axis| Parameter { name: format!("p{axis}"), values: vec![1, 2, 4, 8] }).collect();
    let space = Space::new("empty", parameters);
    let empty = Region { space, admits: Box::new(|_| false), traits: Box::new(|_| Vec::new()), starts: Vec::new() };
    let mut search = Search::new(vec![empty, region("toy")], Strategy::Search, 8, &[]);
    let tried = run_with(&mut search, 60, |config| Some(time_ms(config)));
    assert_eq!(tried.len(), 60);
}
