use gemmcrowd_core::{Purpose, Strategy};
use gemmcrowd_search::Search;

use crate::toy::{self, region, run, small_region, time_ms};

#[test]
fn random_sampling_is_even_over_all_regions() {
    let mut small = 0;
    let mut padded = 0;
    for seed in 0..2_000 {
        let mut search = Search::new(vec![small_region("small"), region("toy")], Strategy::Random, seed, &[]);
        let (config, purpose) = search.ask().unwrap();
        assert_eq!(purpose, Purpose::Random);
        small += usize::from(config.family == "small");
        padded += config.parameters["pad"];
    }
    let expected = 2_000 * 95 / (95 + toy::all_configs().len());
    assert!(small.abs_diff(expected) < 20, "{small} against {expected}");
    assert!((900..1_060).contains(&padded), "{padded}");
}

#[test]
fn listing_strategies_ignore_hints_and_skip_what_was_told() {
    let hints = toy::hints(true, &toy::all_configs(), time_ms);
    for strategy in [Strategy::Random, Strategy::Exhaustive] {
        let order = run(&mut Search::new(vec![region("toy")], strategy, 1, &[]), 10);
        let mut search = Search::new(vec![region("toy")], strategy, 1, &hints);
        search.tell(&order[0], None);
        assert_eq!(run(&mut search, 9), order[1..]);
    }
}

#[test]
fn exhaustive_searches_with_different_seeds_begin_apart_and_cover_the_same() {
    let [mut first, mut second] =
        [1, 2].map(|seed| run(&mut Search::new(vec![region("toy")], Strategy::Exhaustive, seed, &[]), usize::MAX));
    assert!(first[..10].iter().all(|config| !second[..10].contains(config)));
    first.sort();
    second.sort();
    assert_eq!(first, second);
}
