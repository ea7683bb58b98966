//! Defaults and regions keep to the device's limits.

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceRecord, Method, Precision, Problem, Region, Speeds};
use gemmcrowd_kernels::{BufferName, Call, Family, Recipe, defaults, regions, rough_seconds};

use crate::devices::{self, amd, cpu, default, nvidia, problem, turing};

fn assert_runnable(config: &Config, problem: &Problem, device: &DeviceRecord) {
    let case = format!("{config} for {problem} on {}", device.name);
    assert_eq!(Family::validate(config, problem.precision), Ok(()), "{case}");
    let recipe = Recipe::for_device(config, problem, device).unwrap_or_else(|error| panic!("{case}: {error}"));
    let schedule = recipe.schedule(&Call::tightly_packed(problem));
    assert!(schedule.keeps_copies_small(problem), "{case} takes {:?}", schedule.scratch);
    let kernels: Vec<_> = schedule.launches.iter().map(|launch| &launch.kernel).collect();
    assert_eq!(kernels.iter().filter(|kernel| ***kernel == "gemm").count(), 1, "{case} launches {kernels:?}");
    for launch in &schedule.launches {
        assert!(launch.local.iter().product::<u64>() <= device.max_work_group_size.into(), "{case}: {launch:?}");
        // OpenCL 1.2 has neither empty launches nor partial work-groups.
        let is_whole = |(global, local): (&u64, &u64)| *global > 0 && global.is_multiple_of(*local);
        assert!(launch.global.iter().zip(&launch.local).all(is_whole), "{case}: {launch:?}");
    }
}

fn runnable_cases() -> impl Iterator<Item = (DeviceRecord, Problem)> {
    let cases =
        devices::all().into_iter().flat_map(|device| devices::problems().map(move |problem| (device.clone(), problem)));
    cases.filter(|(device, problem)| device.can_run(problem).is_ok())
}

fn admitted_points(region: &Region, rng: &mut Rng) -> Vec<Vec<u32>> {
    let parameters = &region.space.parameters;
    let draw = |_| parameters.iter().map(|parameter| rng.choice(&parameter.values).copied()).collect();
    (0..400).filter_map(draw).filter(|point: &Vec<u32>| (region.admits)(point)).take(4).collect()
}

#[test]
fn every_device_has_defaults_that_fit_it_and_keep_copies_small() {
    for (device, problem) in runnable_cases() {
        let defaults = defaults(&device, &problem);
        assert!(!defaults.is_empty(), "no default for {problem} on {}", device.name);
        defaults.iter().for_each(|config| assert_runnable(config, &problem, &device));
    }
}

#[test]
fn admitted_points_validate_fit_and_keep_copies_small() {
    let (mut rng, mut families) = (Rng::with_seed(1), std::collections::BTreeSet::new());
    for (device, problem) in runnable_cases() {
        for region in regions(&device, &problem, &Method::default()).unwrap() {
            assert!(region.starts.iter().all(|start| (region.admits)(start)));
            for point in admitted_points(&region, &mut rng).iter().chain(region.starts.last()) {
                let config = region.space.config(point);
                assert_runnable(&config, &problem, &device);
                let traits = (region.traits)(point);
                assert!(traits.iter().all(|value| value.is_finite() && *value > 0.0), "{config}: {traits:?}");
                families.insert(config.family);
            }
        }
    }
    assert_eq!(families.len(), Family::ALL.len());
}

#[test]
fn the_default_family_follows_the_kind_of_device() {
    let large = problem(Precision::S, [2048; 3], "nn");
    for device in [cpu(4), cpu(16)] {
        assert!(["packed", "blocked"].contains(&default(&device, &large).family.as_str()), "on {}", device.name);
    }
    for device in [amd(64), nvidia("9.0")] {
        assert_eq!(default(&device, &large).family, "tiled", "on {}", device.name);
    }
    let one_column = problem(Precision::S, [8192, 1, 4096], "tn");
    assert_eq!(default(&nvidia("9.0"), &one_column).family, "skinny");
}

#[test]
fn tensor_is_the_default_where_the_compute_capability_has_fast_matrix_units() {
    for (device, expected) in [
        (turing("GTX 1660"), ""),
        (turing("RTX 2070"), "h"),
        (nvidia("8.0"), "hdzb"),
        (nvidia("8.6"), "hb"),
        (nvidia("9.0"), "hdzb"),
        (amd(32), ""),
    ] {
        let is_tensor =
            |precision: &Precision| default(&device, &problem(*precision, [4096; 3], "nn")).family == "tensor";
        let chosen: String = Precision::ALL.into_iter().filter(is_tensor).map(Precision::as_str).collect();
        assert_eq!(chosen, expected, "on {}", device.name);
    }
}

#[test]
fn tensor_has_no_point_for_single_precision_even_when_asked_for() {
    let method = Method { families: vec!["tensor".into()], ..Method::default() };
    let halves = default(&nvidia("9.0"), &problem(Precision::H, [4096; 3], "nn"));
    for precision in [Precision::S, Precision::C] {
        let region = regions(&nvidia("9.0"), &problem(precision, [4096; 3], "nn"), &method).unwrap().remove(0);
        assert!(region.starts.is_empty() && admitted_points(&region, &mut Rng::with_seed(1)).is_empty());
        assert!(Family::validate(&halves, precision).is_err());
    }
}

#[test]
fn hoppers_instructions_do_not_fit_other_devices() {
    for precision in [Precision::H, Precision::D] {
        let problem = problem(precision, [4096; 3], "nn");
        let config = default(&nvidia("9.0"), &problem);
        for device in [nvidia("8.0"), nvidia("7.5"), amd(32), cpu(8)] {
            assert!(Recipe::for_device(&config, &problem, &device).is_err(), "{config} on {}", device.name);
        }
    }
}

#[test]
fn a_config_beyond_a_limit_of_the_device_does_not_fit() {
    let problem = problem(Precision::S, [4097; 3], "nn");
    for (device, words) in [
        (DeviceRecord { local_memory_bytes: 1024, ..amd(64) }, "local memory"),
        (DeviceRecord { max_work_group_size: 16, ..amd(64) }, "work-group"),
    ] {
        assert!(Recipe::for_device(&default(&amd(64), &problem), &problem, &device).unwrap_err().0.contains(words));
    }
    let cramped = DeviceRecord { max_allocation_bytes: 1 << 20, ..cpu(8) };
    let packed = defaults(&cpu(8), &problem).into_iter().find(|config| config.family == "packed").unwrap();
    assert!(Recipe::for_device(&packed, &problem, &cramped).unwrap_err().0.contains("scratch"));
}

#[test]
fn the_rough_time_grows_with_the_work_and_with_slow_double_precision() {
    let seconds =
        |precision, size| rough_seconds(&nvidia("8.6"), &Speeds::default(), &problem(precision, [size; 3], "nn"));
    assert!(seconds(Precision::S, 2048) > 4.0 * seconds(Precision::S, 1024));
    assert!(seconds(Precision::D, 1024) > 4.0 * seconds(Precision::S, 1024));
}

#[test]
fn only_nvidias_own_driver_is_given_ptx() {
    let (own, problem) = (nvidia("9.0"), problem(Precision::H, [2048; 3], "nn"));
    let layered = DeviceRecord { platform: "Portable Computing Language".into(), ..own.clone() };
    assert_eq!([own, layered].map(|device| default(&device, &problem).family), ["tensor", "tiled"]);
}

#[test]
fn a_cpus_last_resort_has_groups_of_one() {
    let last = defaults(&cpu(8), &problem(Precision::S, [1, 1024, 1024], "nn")).pop().unwrap();
    assert_eq!([last.parameters["group_m"], last.parameters["group_n"]], [1, 1]);
}

#[test]
fn a_measurement_replaces_the_guess_for_a_gpu_that_cannot_count_its_units() {
    let layered = DeviceRecord { platform: "clvk".into(), compute_units: 1, ..amd(32) };
    let large = problem(Precision::S, [4096; 3], "nn");
    let speeds = Speeds::of([(Problem::COMMON, 8000.0), (problem(Precision::S, [16; 3], "nn"), 1.0)]);
    let is_small_enough = |speeds| gemmcrowd_kernels::check_short_launches(&layered, &speeds, &large, 0.5).is_ok();
    assert_eq!([Speeds::default(), speeds].map(is_small_enough), [false, true]);

    let thin = problem(Precision::S, [128, 128, 65_536], "nn");
    let recipe = Recipe::of(&default(&layered, &thin), &thin, &layered).unwrap();
    assert!(recipe.schedule(&Call::tightly_packed(&thin)).scratch.contains_key(&BufferName::PartialSums));
}

#[test]
fn without_a_trial_no_nvidia_card_before_hopper_is_given_all_of_its_48_kib() {
    let halves = problem(Precision::H, [4096; 3], "nn");
    let deep = default(&DeviceRecord { usable_local_memory_bytes: Some(99 << 10), ..nvidia("8.6") }, &halves);
    assert!(Recipe::for_device(&deep, &halves, &nvidia("8.6")).is_err());

    let singles = problem(Precision::S, [4096; 3], "nt");
    let mut exact = default(&nvidia("9.0"), &singles);
    let sizes = [("tile_m", 256), ("tile_n", 128), ("tile_k", 16), ("item_m", 16), ("item_n", 8), ("buffers", 2)];
    exact.parameters.extend(sizes.map(|(name, value)| (name.to_owned(), value)));
    assert_eq!(["9.0", "8.6"].map(|card| Recipe::serves(&exact, &singles, &nvidia(card))), [true, false]);
}
