//! What NVIDIA's assembler makes of the kernels for each generation of its cards.

use std::collections::BTreeSet;

use gemmcrowd_core::{Config, DeviceRecord, Method, Precision, Problem};
use gemmcrowd_kernels::{Family, Recipe, defaults, regions};

use crate::{
    compilers::{Compiled, for_nvidia},
    devices::{default, nvidia, problem, turing},
};

fn cards() -> impl Iterator<Item = DeviceRecord> {
    [turing("RTX 2070")].into_iter().chain(["8.0", "8.6", "8.9", "9.0", "10.0", "12.0"].map(nvidia))
}

fn assemble(config: &Config, problem: &Problem, card: &DeviceRecord) -> Compiled {
    let recipe = Recipe::for_device(config, problem, card).unwrap();
    for_nvidia(card.compute_capability().unwrap(), &recipe, problem)
        .unwrap_or_else(|refusal| panic!("{config} for {problem} on {}: {refusal}", card.name))
}

/// A square and a skinny shape on each card. The transposes and the skinny shapes take turns.
fn assert_defaults_do_not_spill(precision: Precision) {
    const SKINNY: [[u32; 3]; 3] = [[7680, 1, 2560], [4096, 24, 4096], [8, 4096, 4096]];
    const TRANSPOSES: [&str; 4] = ["nn", "tn", "nt", "tt"];
    for (turn, card) in cards().enumerate() {
        for size in [[4096; 3], SKINNY[turn % SKINNY.len()]] {
            let problem = problem(precision, size, TRANSPOSES[turn % TRANSPOSES.len()]);
            let config = default(&card, &problem);
            assert!(!assemble(&config, &problem, &card).spills, "{config} for {problem} on {}", card.name);
        }
    }
}

#[test]
fn no_default_for_half_precision_spills() {
    assert_defaults_do_not_spill(Precision::H);
}

#[test]
fn no_default_for_bfloat16_or_for_weights_spills_and_bfloat16_gets_the_matrix_units_from_ampere_on() {
    let (hopper, square) = (nvidia("9.0"), problem(Precision::B, [4096; 3], "tn"));
    for card in [nvidia("8.0"), hopper.clone()] {
        let Compiled { assembly, spills, .. } = assemble(&default(&card, &square), &square, &card);
        assert!(assembly.contains(".f32.bf16.bf16") && !spills, "on {}", card.name);
    }
    assert_eq!(default(&turing("RTX 2070"), &square).family, "tiled");
    for (precision, columns) in [(Precision::Hs, 1), (Precision::Bs, 512), (Precision::Q8, 8), (Precision::Q4, 1)] {
        let layer = problem(precision, [8192, columns, 4096], "tn");
        assert!(!assemble(&default(&hopper, &layer), &layer, &hopper).spills, "{layer}");
    }
}

#[test]
fn no_default_for_single_precision_spills() {
    assert_defaults_do_not_spill(Precision::S);
}

#[test]
fn no_default_for_double_precision_spills() {
    assert_defaults_do_not_spill(Precision::D);
}

#[test]
fn samples_of_tensor_are_accepted_by_each_card_that_is_offered_them() {
    let tensor = Family::named("tensor").unwrap();
    for (seed, card) in (0..).zip(cards()) {
        // The second has columns that lie on 4 bytes, which brings the narrow loads.
        let problems = [
            problem(Precision::H, [2048; 3], "nt"),
            problem(Precision::H, [2050; 3], "tn"),
            problem([Precision::D, Precision::Z][seed as usize % 2], [2048; 3], "nn"),
        ];
        for problem in problems.iter().filter(|problem| tensor.suits(&card, problem)) {
            let config = tensor.samples(&card, problem, seed).remove(0);
            assert!(assemble(&config, problem, &card).assembly.contains("mma."), "{config} on {}", card.name);
        }
    }
}

#[test]
fn amperes_instructions_are_seen_to_be_refused_for_turing() {
    let (card, halves) = (nvidia("8.0"), problem(Precision::H, [4096; 3], "nn"));
    let recipe = Recipe::of(&default(&card, &halves), &halves, &card).unwrap();
    let refusal = for_nvidia((7, 5), &recipe, &halves).unwrap_err();
    assert!(refusal.contains("requires .target sm_80"), "{refusal}");
}

#[test]
fn a_turing_card_without_tensor_cores_loses_only_that_family() {
    let halves = problem(Precision::H, [4096, 32, 4096], "nn");
    let searched = |card: &DeviceRecord| -> BTreeSet<String> {
        regions(card, &halves, &Method::default()).unwrap().into_iter().map(|region| region.space.family).collect()
    };
    let (with, without) = (turing("RTX 2070"), turing("GTX 1660"));
    assert_eq!(Vec::from_iter(searched(&with).symmetric_difference(&searched(&without))), ["tensor"]);

    // A card whose name misleads falls back on the family that it would have been given.
    let large = problem(Precision::H, [4096; 3], "nn");
    let families: Vec<_> = defaults(&with, &large).into_iter().map(|config| config.family).collect();
    assert_eq!(families[..2], ["tensor".to_owned(), default(&without, &large).family]);
}
