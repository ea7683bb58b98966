//! Fitting selectors to made-up times.

use std::slice::from_ref;

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, Speeds, Transposes, observation::Survey};
use gemmcrowd_kernels::{
    Call, Family, Recipe, Table,
    selector::{Pool, Selector, Surveyed, fit},
    suite::{TRANSPOSE_PAIRS, surveyed},
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::devices::{cpu, default, nvidia, problem};

fn device() -> DeviceRecord {
    nvidia("9.0")
}

fn shapes(trans: Transposes) -> Vec<Problem> {
    surveyed(&device(), &Speeds::default(), Precision::S, trans)
}

/// One volunteer's survey.
struct Entry {
    volunteer: Uuid,
    like: Problem,
    survey: Survey,
}

fn entry(volunteer: u128, config: &Config, shapes: &[Problem], time_ms: impl FnMut(&Problem) -> f32) -> Entry {
    let survey = Survey {
        kernel: config.clone(),
        shapes: shapes.iter().map(|shape| [shape.m, shape.n, shape.k, shape.batch]).collect(),
        times_ms: shapes.iter().map(time_ms).collect(),
    };
    Entry { volunteer: Uuid::from_u128(volunteer), like: shapes[0], survey }
}

fn fitted(entries: &[Entry], fewest_volunteers: usize) -> Option<Selector> {
    let surveys: Vec<_> = (entries.iter())
        .map(|Entry { volunteer, like, survey }| Surveyed {
            volunteer: *volunteer,
            survey_run: *volunteer,
            problem: *like,
            survey,
        })
        .collect();
    fit(&device(), Precision::S, &surveys, fewest_volunteers)
}

/// A Config of `simple` whose work-group has a square tile of 8 `item`s. No later release can take it away.
fn square(item: u32) -> Config {
    let parameters = [
        ("item_m", item),
        ("item_n", item),
        ("vector", 1),
        ("unroll", 4),
        ("barrier", 0),
        ("group_m", 8),
        ("group_n", 8),
    ];
    Config {
        family: "simple".into(),
        revision: 1,
        parameters: parameters.map(|(name, value)| (name.into(), value)).into(),
    }
}

/// A launch, and the tiles of the busiest compute unit one after the other.
fn tiled_ms(item: u32, nanoseconds_per_k_step: f32, shape: &Problem) -> f32 {
    let tiles = shape.m.div_ceil(8 * item) * shape.n.div_ceil(8 * item) * shape.batch;
    0.005 + tiles.div_ceil(device().compute_units) as f32 * shape.k as f32 * nanoseconds_per_k_step * 1e-6
}

/// The small tile has a 64th of the large one's work, and takes an eighth of its time.
fn small_and_large(volunteer: u128, slowness: f32) -> [Entry; 2] {
    let shapes = shapes(Transposes::NN);
    [(1, 10.0), (8, 80.0)].map(|(item, k_step)| {
        entry(volunteer, &square(item), &shapes, |shape| slowness * tiled_ms(item, k_step, shape))
    })
}

fn unsplit(mut config: Config) -> Config {
    config.parameters.entry("fill".into()).and_modify(|fill| *fill = 0);
    Family::current(&config, Precision::S).unwrap()
}

fn choice(selector: &Selector, problem: &Problem) -> Option<Config> {
    selector.for_device(&device()).choose(problem, |_| true).map(|config| Config::clone(config))
}

#[test]
fn it_finds_the_faster_config_on_shapes_that_were_never_timed() {
    let selector = fitted(&small_and_large(1, 1.0), 1).unwrap();
    let (mut rng, mut wins) = (Rng::with_seed(1), [0, 0]);
    for _ in 0..300 {
        let size = [(); 3].map(|()| 2_f32.powf(13.0 * rng.f32()) as u32);
        let shape = problem(Precision::S, size, "nn").with_batch(rng.u32(1..=3).pow(3));
        let (small_ms, large_ms) = (tiled_ms(1, 10.0, &shape), tiled_ms(8, 80.0, &shape));
        // A close race may go either way.
        if small_ms.max(large_ms) > 1.3 * small_ms.min(large_ms) {
            let is_small = small_ms < large_ms;
            assert_eq!(choice(&selector, &shape), Some(square(if is_small { 1 } else { 8 })), "{shape}");
            wins[usize::from(is_small)] += 1;
        }
    }
    assert!(wins.iter().all(|&count| count > 20), "{wins:?}");
}

#[test]
fn the_times_decide_and_not_what_was_expected_of_a_config() {
    let shapes = shapes(Transposes::NN);
    for (fast, slow) in [(1, 8), (8, 1)] {
        let entries = [(fast, 1.0), (slow, 1000.0)]
            .map(|(item, slowness)| entry(1, &square(item), &shapes, |shape| slowness * tiled_ms(item, 10.0, shape)));
        assert_eq!(Vec::from_iter(fitted(&entries, 1).unwrap().kernels()), [&square(fast)]);
    }
}

#[test]
fn a_program_outside_the_defaults_is_chosen_only_for_a_clear_gain() {
    let usual = unsplit(default(&device(), &Problem::COMMON.with_size([4096; 3])));
    let mut other = usual.clone();
    other.parameters.insert("band".into(), 4);
    let (shapes, recipe) = (shapes(Transposes::NN), Recipe::of(&usual, &Problem::COMMON, &device()).unwrap());
    for (speedup, expected) in [(1.05, &usual), (1.2, &other)] {
        let entries = [(&usual, 1.0), (&other, speedup)]
            .map(|(config, speedup)| entry(1, config, &shapes, |shape| busiest_unit_ms(&recipe, shape) / speedup));
        assert_eq!(Vec::from_iter(fitted(&entries, 1).unwrap().kernels().take(1)), [expected], "at {speedup}");

        // A stored selector may hold both, whatever today's fit would keep.
        let member = |entry| serde_json::to_value(fitted(from_ref(entry), 1)).unwrap()["members"][0].clone();
        let both =
            serde_json::from_value(json!({"precision": "s", "members": entries.each_ref().map(member)})).unwrap();
        assert_eq!(choice(&both, &Problem::COMMON).as_ref(), Some(expected), "at {speedup}");
    }
}

#[test]
fn the_same_surveys_in_any_order_give_the_same_selector() {
    let mut rng = Rng::with_seed(2);
    let mut entries: Vec<_> = (1..=3).flat_map(|volunteer| small_and_large(volunteer, 1.0)).collect();
    for time_ms in entries.iter_mut().flat_map(|entry| &mut entry.survey.times_ms) {
        *time_ms *= 1.0 + 0.2 * rng.f32();
    }
    let first = fitted(&entries, 2);
    assert!(first.is_some());
    for _ in 0..3 {
        rng.shuffle(&mut entries);
        assert_eq!(fitted(&entries, 2), first);
    }
}

#[test]
fn a_config_needs_enough_volunteers_and_an_implausible_one_does_not_count() {
    let crowd = |slownesses: &[f32]| -> Vec<Entry> {
        (1..).zip(slownesses).flat_map(|(volunteer, slowness)| small_and_large(volunteer, *slowness)).collect()
    };
    assert_eq!(fitted(&crowd(&[1.0]), 2), None);
    assert!(fitted(&crowd(&[1.0, 1.1, 0.9]), 3).is_some());
    assert_eq!(fitted(&crowd(&[1.0, 1.1, 0.1]), 3), None);
}

#[test]
fn it_chooses_only_what_is_allowed_and_only_for_the_transposes_that_were_timed() {
    let chooser = fitted(&small_and_large(1, 1.0), 1).unwrap().for_device(&device());
    assert_eq!(chooser.choose(&Problem::COMMON, |_| true), Some(&square(8).into()));
    assert_eq!(chooser.choose(&Problem::COMMON, |config| *config != square(8)), Some(&square(1).into()));
    assert_eq!(chooser.choose(&Problem::COMMON, |_| false), None);
    assert_eq!(chooser.choose(&problem(Precision::S, [1024; 3], "tn"), |_| true), None);
}

#[test]
fn a_member_that_is_unknown_unsound_or_too_large_for_the_device_is_passed_over() {
    let selector = fitted(&small_and_large(1, 1.0), 1).unwrap();
    let large = selector.kernels().position(|config| *config == square(8)).unwrap();
    for (pointer, value) in [("/kernel/family", json!("future")), ("/prices/0", json!(-1.0))] {
        let mut text: Value = serde_json::to_value(&selector).unwrap();
        *text["members"][large].pointer_mut(pointer).unwrap() = value;
        assert_eq!(choice(&serde_json::from_value(text).unwrap(), &Problem::COMMON), Some(square(1)), "{pointer}");
    }
    let cramped = DeviceRecord { max_work_group_size: 32, ..cpu(4) };
    assert_eq!(selector.for_device(&cramped).choose(&Problem::COMMON, |_| true), None);
}

/// Each program gets a time that grows with its work-groups, so that each tile has shapes that it wins.
fn busiest_unit_ms(recipe: &Recipe, shape: &Problem) -> f32 {
    let groups = |shape: &Problem| {
        let main =
            recipe.schedule(&Call::tightly_packed(shape)).launches.into_iter().find(|it| it.kernel == "gemm").unwrap();
        (main.global.iter().product::<u64>() / main.local.iter().product::<u64>()) as f32
    };
    // A larger tile takes longer, but not in proportion.
    let tile = (4096.0 * 4096.0 / groups(&Problem::COMMON.with_size([4096; 3]))).powf(0.7);
    0.005 + (groups(shape) / device().compute_units as f32).ceil() * shape.k as f32 * tile * 1e-7
}

#[test]
fn a_selector_from_a_whole_suite_serves_its_shapes_and_is_under_50_kb() {
    let mut entries = Vec::new();
    for trans in TRANSPOSE_PAIRS {
        let shapes = shapes(trans);
        let pool = Pool::new(&device(), &shapes, &[]);
        assert!(pool.0.len() >= Pool::FEWEST);
        let has_default =
            |shape| pool.0.iter().any(|variants| variants.unsplit() == &unsplit(default(&device(), shape)));
        assert!(shapes.iter().all(has_default));
        assert!(shapes.iter().all(|shape| !pool.candidates(shape).is_empty()));
        for variants in &pool.0 {
            let recipe = Recipe::of(variants.unsplit(), &shapes[0], &device()).unwrap();
            entries.push(entry(1, variants.unsplit(), &shapes, |shape| busiest_unit_ms(&recipe, shape)));
        }
    }
    let selector = fitted(&entries, 1).unwrap();
    assert!(selector.kernels().count() > 2 * TRANSPOSE_PAIRS.len());
    let chooser = selector.for_device(&device());
    for shape in TRANSPOSE_PAIRS.into_iter().flat_map(shapes) {
        assert!(chooser.choose(&shape, |config| Recipe::serves(config, &shape, &device())).is_some(), "{shape}");
    }

    let text = serde_json::to_string(&selector).unwrap();
    assert!(text.len() < 50_000, "{} bytes", text.len());
    assert_eq!(serde_json::from_str::<Selector>(&text).unwrap(), selector);
}

/// The sample is three members of a selector that was fitted on that card.
#[test]
fn a_table_of_format_1_opens_and_its_coefficients_keep_their_meaning() {
    let card = DeviceRecord { name: "NVIDIA H100 80GB HBM3".into(), compute_units: 132, ..device() };
    let table = Table::parse(include_bytes!("table-format-1.json")).unwrap();
    let chooser = table.selectors_of(&card)[0].for_device(&card);
    let chosen = |size| chooser.choose(&Problem::new(Precision::S, size, Transposes::NN), |_| true).unwrap();
    assert_eq!(chosen([8192; 3]).parameters["tile_m"], 256);
    assert_eq!(chosen([704, 704, 256]).parameters["tile_m"], 64);
    assert_eq!(chosen([2, 2, 4096]).family, "skinny");
    assert!(chosen([128, 128, 65_536]).parameters["fill"] > 0);
}
