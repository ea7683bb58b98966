//! Fitting selectors to made-up times.

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceRecord, Precision, Probed, Problem, Speeds, observation::Survey};
use gemmcrowd_kernels::{
    Call, Recipe, Table, is_plausible,
    selector::{Fitted, Pool, Selector, Surveyed, fit},
    suite::{TRANSPOSE_PAIRS, surveyed},
};
use gemmcrowd_testbed::surveys::{is_rival, surveys};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::devices::{default, nvidia, problem};

const SHAPES: usize = 120;

fn device() -> DeviceRecord {
    nvidia("8.0")
}

/// One volunteer's survey run.
#[derive(Clone)]
struct Run {
    device: DeviceRecord,
    surveys: Vec<Survey>,
}

fn run(speedup: impl FnMut(&Problem) -> f32) -> Run {
    Run { device: device(), surveys: surveys(&device(), Problem::COMMON, SHAPES, speedup) }
}

fn as_surveyed(runs: &[Run]) -> Vec<Surveyed<'_>> {
    let all = runs.iter().zip(1..).flat_map(|(Run { device, surveys }, number)| {
        let (volunteer, problem) = (Uuid::from_u128(number), Problem::COMMON);
        surveys.iter().map(move |survey| Surveyed { volunteer, survey_run: volunteer, device, problem, survey })
    });
    all.collect()
}

fn fitted(runs: &[Run]) -> Fitted {
    fit(Precision::S, &as_surveyed(runs), 1).unwrap()
}

fn published(runs: &[Run]) -> Option<Selector> {
    fitted(runs).selector.published()
}

fn choice(selector: &Selector, problem: &Problem) -> Option<Config> {
    selector.for_device(&device()).corrections(problem).first().map(|config| Config::clone(config))
}

/// Shapes that no survey here has timed, and whose default has a rival.
fn unseen() -> Vec<Problem> {
    let shapes = surveyed(&device(), &Speeds::default(), Precision::S, Problem::COMMON.trans).split_off(SHAPES);
    shapes.into_iter().filter(|shape| default(&device(), shape).parameters.contains_key("band")).collect()
}

#[test]
fn it_leaves_the_default_only_near_shapes_that_showed_a_gain() {
    let selector = published(&[run(|shape| if shape.batch > 1 { 0.7 } else { 1.6 })]).unwrap();
    let (batches, singles): (Vec<_>, Vec<_>) = unseen().into_iter().partition(|shape| shape.batch > 1);
    let corrected = |shapes: &[Problem]| shapes.iter().filter_map(|it| choice(&selector, it)).filter(is_rival).count();
    assert!(2 * corrected(&singles) > singles.len(), "{} of {}", corrected(&singles), singles.len());
    assert!(batches.len() > 10 && corrected(&batches) <= 1, "{} of {}", corrected(&batches), batches.len());

    let gain = selector.gain().unwrap();
    assert!(gain.mean > 1.05 && gain.mean < 1.6 && gain.shapes == SHAPES as u32, "{gain:?}");
    assert_eq!(choice(&selector, &problem(Precision::S, [1024; 3], "tn")), None);
    assert_eq!(choice(&selector, &problem(Precision::S, [1 << 20, 1 << 10, 1], "nn")), None);
}

#[test]
fn a_steady_gain_of_four_percent_is_worth_a_correction() {
    let selector = published(&[run(|_| 1.04)]).unwrap();
    let shapes = unseen();
    let corrected = shapes.iter().filter_map(|shape| choice(&selector, shape)).filter(is_rival).count();
    assert!(3 * corrected > shapes.len(), "{corrected} of {}", shapes.len());
}

#[test]
fn noise_and_small_gains_are_not_published_and_correct_only_the_very_shapes_that_were_timed() {
    assert_eq!(published(&[run(|_| 1.02)]), None);

    let (mut rng, mut lucky) = (Rng::with_seed(1), Vec::new());
    let noisy = run(|shape| {
        let is_lucky = rng.bool();
        lucky.extend(is_lucky.then_some(*shape));
        if is_lucky { 1.4 } else { 0.6 }
    });
    let selector = fitted(&[noisy]).selector;
    assert_eq!(selector.gain(), None);
    assert!(unseen().iter().all(|shape| choice(&selector, shape).is_none()));
    assert!(lucky.iter().filter_map(|shape| choice(&selector, shape)).filter(is_rival).count() > 10);
}

#[test]
fn what_is_slower_on_the_device_and_gains_only_on_a_slow_host_is_not_chosen_for_other_shapes() {
    let selector = published(&[run(|_| 1.6)]).unwrap();
    let mut text = serde_json::to_value(&selector).unwrap();
    for (member, kernel) in text["pairs"][0]["members"].as_array_mut().unwrap().iter_mut().zip(selector.kernels()) {
        let (launches, on_the_device) = member["coefficients"].as_array_mut().unwrap().split_last_mut().unwrap();
        match is_rival(kernel) {
            true => on_the_device.iter_mut().for_each(|it| *it = json!(4.0 * it.as_f64().unwrap())),
            false => *launches = json!(1e9),
        }
    }
    let host_bound: Selector = serde_json::from_value(text).unwrap();
    let gets_a_rival = |shape: &Problem| choice(&host_bound, shape).is_some_and(|config| is_rival(&config));
    assert!(!unseen().iter().any(gets_a_rival));
    assert!(surveyed(&device(), &Speeds::default(), Precision::S, Problem::COMMON.trans).iter().any(gets_a_rival));
}

#[test]
fn a_correction_adds_no_launch_to_a_call_that_a_slow_host_could_not_keep_up_with() {
    let selector = published(&[run(|_| 1.6)]).unwrap();
    let launches = |config: &Config, shape: &Problem| {
        Recipe::of(config, shape, &device()).unwrap().schedule(&Call::tightly_packed(shape)).launches.len()
    };
    let with_more_launches = |slowness: f64| {
        let mut text = serde_json::to_value(&selector).unwrap();
        for member in text["pairs"][0]["members"].as_array_mut().unwrap() {
            let coefficients = member["coefficients"].as_array_mut().unwrap();
            coefficients.iter_mut().for_each(|it| *it = json!(slowness * it.as_f64().unwrap()));
        }
        let scaled: Selector = serde_json::from_value(text).unwrap();
        let adds_one = |shape: &&Problem| {
            choice(&scaled, shape).is_some_and(|it| launches(&it, shape) > launches(&default(&device(), shape), shape))
        };
        unseen().iter().filter(adds_one).count()
    };
    assert!(with_more_launches(1e3) > 0);
    assert_eq!(with_more_launches(1e-3), 0);
}

#[test]
fn surveys_that_found_their_matrices_in_the_cache_count_for_nothing() {
    let mut hot = run(|_| 1.6);
    hot.surveys.iter_mut().for_each(|survey| survey.is_cold = false);
    assert_eq!(fit(Precision::S, &as_surveyed(&[hot]), 1), None);
}

#[test]
fn a_survey_that_lacks_the_default_corrects_nothing() {
    let mut alone = run(|_| 0.1);
    alone.surveys.retain(|survey| is_rival(&survey.kernel));
    assert_eq!(fitted(&[alone]).selector.kernels().count(), 0);
}

#[test]
fn a_gain_that_only_one_of_several_volunteers_found_is_handed_out_and_not_published() {
    let (honest, liar) = (run(|_| 0.5), run(|_| 20.0));
    assert_eq!(published(&[honest.clone(), liar.clone()]), None);

    let mut unaware = honest;
    unaware.surveys.retain(|survey| !is_rival(&survey.kernel));
    let Fitted { selector, rivals, .. } = fitted(&[unaware.clone(), unaware.clone(), unaware, liar]);
    assert!(!selector.kernels().any(is_rival));
    assert!(rivals["nn"].iter().any(is_rival));
}

#[test]
fn the_majority_outvotes_a_liar_and_a_glance_withdraws_nothing() {
    let (honest, doubter) = (run(|_| 1.6), run(|_| 0.1));
    let alone = published(std::slice::from_ref(&honest)).unwrap();
    assert!(published(&[honest.clone(), doubter, honest.clone()]).unwrap().gain().unwrap().mean > 1.1);

    let glance = Run { device: device(), surveys: surveys(&device(), Problem::COMMON, 5, |_| 0.1) };
    assert_eq!(published(&[glance, honest.clone()]), Some(alone));
    assert_eq!(fit(Precision::S, &as_surveyed(&[honest]), 2).unwrap().selector.published(), None);
}

#[test]
fn a_strangers_record_with_tiny_limits_takes_no_kernel_away() {
    let (honest, tiny) = (run(|_| 1.6), DeviceRecord { max_work_group_size: 1, local_memory_bytes: 1, ..device() });
    let stranger = Run { device: tiny.clone(), surveys: surveys(&tiny, Problem::COMMON, 5, |_| 1.0) };
    assert!(!stranger.surveys.is_empty());
    assert_eq!(published(&[stranger, honest.clone()]), Some(published(&[honest]).unwrap()));
}

#[test]
fn the_same_surveys_in_any_order_give_the_same_selector() {
    let mut rng = Rng::with_seed(2);
    let runs = [(); 3].map(|()| run(|_| 1.5 + 0.2 * rng.f32()));
    let mut all = as_surveyed(&runs);
    let first = fit(Precision::S, &all, 2);
    assert!(first.as_ref().unwrap().selector.gain().is_some());
    rng.shuffle(&mut all);
    assert_eq!(fit(Precision::S, &all, 2), first);
}

#[test]
fn whatever_a_selector_says_nothing_unknown_unsound_or_far_behind_is_chosen() {
    let selector = published(&[run(|_| 1.6)]).unwrap();
    let shape = unseen().into_iter().find(|it| it.operations() > 1e10 && choice(&selector, it).is_some()).unwrap();
    let config = json!({"item_m": 1, "item_n": 1, "vector": 1, "unroll": 4, "barrier": 0, "group_m": 8, "group_n": 8});
    let poor = json!({"family": "simple", "revision": 1, "config": config});
    for (pointer, value) in [("/kernel/family", json!("future")), ("/coefficients/0", json!(-1.0)), ("/kernel", poor)] {
        let mut text: Value = serde_json::to_value(&selector).unwrap();
        for (member, kernel) in text["pairs"][0]["members"].as_array_mut().unwrap().iter_mut().zip(selector.kernels()) {
            if is_rival(kernel) {
                *member.pointer_mut(pointer).unwrap() = value.clone();
                member["residuals"] = json!("~".repeat(SHAPES));
            }
        }
        assert_eq!(choice(&serde_json::from_value(text).unwrap(), &shape), None, "{pointer}");
    }
}

#[test]
fn each_shape_of_a_survey_times_its_default_first() {
    for trans in TRANSPOSE_PAIRS {
        let shapes = surveyed(&device(), &Speeds::default(), Precision::S, trans);
        let pool = Pool::new(&device(), &shapes, &[]);
        assert!(shapes.iter().all(|shape| pool.candidates(shape)[0] == default(&device(), shape)));
    }
}

#[test]
fn a_probe_from_elsewhere_may_find_more_than_the_driver_claims_but_not_far_less() {
    let (large, small) = (Probed::new(132, 6e4, 4e3, 5e4, 2e3), Probed::new(1, 100.0, 10.0, 64.0, 2e3));
    let unknown = DeviceRecord { name: "G1".into(), vendor: "Example".into(), architecture: None, ..device() };
    assert!(is_plausible(&DeviceRecord { compute_units: 16, ..unknown }, &large));
    assert!(!is_plausible(&device(), &small));
}

/// The sample is three members of a selector that was fitted on that card.
#[test]
fn a_table_of_format_1_opens_and_its_untested_selectors_choose_nothing() {
    let card = DeviceRecord { name: "NVIDIA H100 80GB HBM3".into(), compute_units: 132, ..nvidia("9.0") };
    let table = Table::parse(include_bytes!("table-format-1.json")).unwrap();
    assert_eq!((table.models.len(), table.entries_of(&card).count()), (1, 0));
}
