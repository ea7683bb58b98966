//! Hopper's TMA pipeline, as far as it can be tested without the card.

use std::collections::{BTreeSet, HashSet};

use gemmcrowd_core::{Config, DeviceRecord, Method, Operand, Precision, Problem};
use gemmcrowd_kernels::{Argument, BufferName, Call, Family, Recipe, Rejection, Spacing, defaults, regions};

use crate::{
    compilers::{assemble_ptx, for_nvidia},
    devices::{default, nvidia, problem},
};

fn hopper() -> DeviceRecord {
    nvidia("9.0")
}

fn square(trans: &str) -> Problem {
    problem(Precision::H, [4096; 3], trans)
}

fn is_pipeline(config: &Config) -> bool {
    config.parameters.contains_key("pipeline")
}

fn changed(changes: &[(&str, u32)]) -> Config {
    let mut config = default(&hopper(), &square("nn"));
    config.parameters.extend(changes.iter().map(|&(name, value)| (name.to_owned(), value)));
    config
}

fn pipeline(teams: u32, tile_m: u32, tile_n: u32) -> Config {
    changed(&[("pipeline", teams), ("tile_m", tile_m), ("tile_n", tile_n), ("fill", 0)])
}

#[test]
fn each_program_assembles_without_spills_or_serialized_wgmma() {
    for (teams, tile_m, trans) in [(2, 128, "nt"), (2, 64, "tn"), (1, 128, "tt")] {
        let (config, problem) = (pipeline(teams, tile_m, 128), square(trans));
        let recipe = Recipe::for_device(&config, &problem, &hopper()).unwrap();
        let compiled = for_nvidia((9, 0), &recipe, &problem).unwrap_or_else(|refusal| panic!("{config}: {refusal}"));
        assert!(!compiled.spills && compiled.assembly.contains("cp.async.bulk.tensor"), "{config}");
    }
}

#[test]
fn assemblers_that_encode_strides_wrongly_refuse_it() {
    let recipe = Recipe::of(&pipeline(2, 128, 128), &square("nn"), &hopper()).unwrap();
    let older = for_nvidia((9, 0), &recipe, &square("nn")).unwrap().assembly.replace(".version 8.8", ".version 8.5");
    let refusal = assemble_ptx(older, "sm_90a", 320).unwrap_err();
    assert!(refusal.contains("requires PTX ISA .version 8.6"), "{refusal}");
}

#[test]
fn a_driver_that_refuses_it_falls_back_on_wgmma_without_tma() {
    let configs = defaults(&hopper(), &square("nn"));
    assert!(is_pipeline(&configs[0]) && !configs[1..].iter().any(is_pipeline), "{configs:?}");
    assert_eq!((configs[1].family.as_str(), configs[1].parameters["mma_m"]), ("tensor", 64));
    assert!(configs[1].parameters["tile_m"] * configs[1].parameters["tile_n"] >= 128 * 128, "{}", configs[1]);
}

#[test]
fn short_calls_and_other_cards_do_without_it() {
    assert!(!is_pipeline(&default(&hopper(), &problem(Precision::H, [128; 3], "nn"))));
    let with_48_kib = DeviceRecord { usable_local_memory_bytes: Some(48 << 10), ..hopper() };
    for card in [nvidia("8.9"), nvidia("10.0"), with_48_kib] {
        assert!(!defaults(&card, &square("nn")).iter().any(is_pipeline), "{card:?}");
        assert!(Recipe::for_device(&pipeline(2, 128, 128), &square("nn"), &card).is_err(), "{card:?}");
    }
}

#[test]
fn the_default_takes_the_width_that_fills_the_card_and_needs_no_other_program_for_it() {
    let (card, mut programs) = (hopper(), HashSet::new());
    for width in [80, 96, 112] {
        let problem = problem(Precision::H, [128 * 9, width * card.compute_units / 9, 4096], "tn");
        let config = default(&card, &problem);
        let (tile_m, tile_n) = (config.parameters["tile_m"], config.parameters["tile_n"]);
        assert_eq!(problem.m.div_ceil(tile_m) * problem.n.div_ceil(tile_n), card.compute_units, "{config}");
        programs.insert(Recipe::of(&pipeline(2, 128, width), &problem, &card).unwrap().program);
    }
    assert_eq!(programs.len(), 1);
}

#[test]
fn each_multiprocessor_gets_at_most_one_work_group_with_its_own_tensor_maps() {
    let card = hopper();
    for (size, groups) in [([4096; 3], card.compute_units), ([256, 384, 64], 6)] {
        let problem = square("nn").with_size(size);
        let schedule =
            Recipe::of(&pipeline(2, 128, 128), &problem, &card).unwrap().schedule(&Call::tightly_packed(&problem));
        let [launch] = &schedule.launches[..] else { panic!("{schedule:?}") };
        assert_eq!(launch.global[0] / launch.local[0], u64::from(groups));
        assert!(schedule.scratch[&BufferName::TensorMaps] >= u64::from(groups) * 5 * 128);
        assert!(schedule.keeps_copies_small(&problem.with_size([1; 3])));
    }
}

#[test]
fn tma_is_given_only_matrices_that_are_aligned_to_16_bytes() {
    let problem = square("nn").with_size([256; 3]).with_batch(2);
    let recipe = Recipe::of(&pipeline(2, 128, 128), &problem, &hopper()).unwrap();
    let changes: [fn(&mut Call, Operand, u32); 5] = [
        |call, operand, by| call.offsets[operand] += by,
        |call, operand, by| call.leading[operand] += by,
        |call, operand, by| call.spacing[operand] = Spacing::Stride(call.stride(operand) + by),
        |call, operand, by| call.spacing[operand] = Spacing::listed(&[0, call.stride(operand) + by]),
        |call, operand, by| call.set_buffer_address(operand, by as usize),
    ];
    for (change, operand, by) in itertools::iproduct!(changes, Operand::ALL, [4, 8]) {
        let mut call = Call::tightly_packed(&problem);
        change(&mut call, operand, by);
        let arguments = recipe.schedule(&call).launches.pop().unwrap().args;
        let takes_copy = |copy| arguments.contains(&Argument::Buffer(copy));
        let stores_by_items = arguments.last() == Some(&Argument::Int(0));
        let avoided = [takes_copy(BufferName::PackedA), takes_copy(BufferName::PackedB), stores_by_items];
        assert_eq!(avoided, Operand::ALL.map(|other| other == operand && by == 4), "{call:?}");
    }
}

#[test]
fn it_is_searched_as_a_region_of_its_own_and_only_it_needs_the_third_revision() {
    let method = Method { families: vec!["tensor".into()], ..Method::default() };
    let revisions = |card: &DeviceRecord| -> Vec<BTreeSet<bool>> {
        let all = regions(card, &square("nn"), &method).unwrap();
        all.iter()
            .map(|region| region.starts.iter().map(|at| region.space.config(at).revision == 3).collect())
            .collect()
    };
    assert_eq!(revisions(&hopper()), [[true].into(), [false].into()]);
    assert_eq!(revisions(&nvidia("8.0")), [[false].into()]);
}

#[test]
fn mixtures_of_it_and_the_other_kernel_are_invalid() {
    let without = |tile_n, stages| {
        [("pipeline", 0), ("warp_m", 128), ("warp_n", 16), ("tile_m", 128), ("tile_n", tile_n), ("stages", stages)]
    };
    assert_eq!(Family::validate(&changed(&without(128, 4)), Precision::H), Ok(()));
    let mixtures = [
        changed(&without(192, 4)),
        changed(&without(128, 0)),
        changed(&[("pipeline", 0)]),
        changed(&[("stages", 4)]),
        changed(&[("narrow_loads", 8)]),
        pipeline(2, 128, 144),
        pipeline(1, 64, 128),
        pipeline(1, 256, 128),
    ];
    for config in mixtures {
        assert!(matches!(Family::validate(&config, Precision::H), Err(Rejection::Invalid(_))), "{config}");
    }
    assert!(Family::validate(&pipeline(2, 128, 128), Precision::D).is_err());
}
