//! The families that have run on no GPU of their kind: where they are offered, and what the makers' compilers make of
//! them.

use gemmcrowd_core::{Config, DeviceRecord, Method, Precision, Problem};
use gemmcrowd_kernels::{Program, Recipe, defaults, regions};

use crate::{
    compilers::{Compiled, for_amd, for_intel},
    devices::{self, cpu, intel, nvidia, problem, radeon, with_xmx},
};

const UNTRIED: [&str; 3] = ["subgroup", "wmma", "xmx"];

fn arc() -> DeviceRecord {
    with_xmx("dg2", &[8, 16, 32])
}

fn ponte_vecchio() -> DeviceRecord {
    with_xmx("pvc", &[16, 32])
}

fn halves(trans: &str) -> Problem {
    problem(Precision::H, [4096; 3], trans)
}

fn first_guess(family: &str, device: &DeviceRecord, problem: &Problem) -> Config {
    let method = Method { families: vec![family.into()], ..Method::default() };
    let region = regions(device, problem, &method).unwrap().remove(0);
    region.space.config(&region.starts[0])
}

fn offered(device: &DeviceRecord, problem: &Problem) -> Vec<String> {
    let regions = regions(device, problem, &Method::default()).unwrap();
    let families = regions.into_iter().filter(|region| !region.starts.is_empty()).map(|region| region.space.family);
    families.filter(|family| UNTRIED.contains(&family.as_str())).collect()
}

#[test]
fn they_are_offered_only_on_the_stacks_and_chips_that_have_them() {
    let on_windows = DeviceRecord { driver: "3617.0 (PAL,LC)".into(), ..radeon("gfx1201") };
    let under_rusticl = DeviceRecord { platform: "rusticl".into(), ..radeon("gfx1100") };
    let before_arc = DeviceRecord { extensions: vec!["cl_intel_subgroups".into()], ..intel("tgllp", 96) };
    let cases: [(DeviceRecord, &[&str]); 11] = [
        (radeon("gfx1100"), &["wmma"]),
        (radeon("gfx1200"), &["wmma"]),
        (on_windows, &["wmma"]),
        (under_rusticl, &[]),
        (radeon("gfx1030"), &[]),
        (radeon("gfx90a"), &[]),
        (arc(), &["subgroup", "xmx"]),
        (ponte_vecchio(), &["subgroup", "xmx"]),
        (before_arc, &["subgroup"]),
        (nvidia("9.0"), &[]),
        (cpu(8), &[]),
    ];
    for (device, families) in cases {
        assert_eq!(offered(&device, &halves("nn")), families, "on {} under {}", device.name, device.stack());
        assert!(offered(&device, &Problem::COMMON).iter().all(|family| family == "subgroup"), "on {}", device.name);
    }
}

#[test]
fn one_generations_layout_does_not_fit_another() {
    let pairs = [("wmma", radeon("gfx1100"), radeon("gfx1200")), ("xmx", arc(), ponte_vecchio())];
    for (family, one, other) in pairs {
        for (own, foreign) in [(&one, &other), (&other, &one)] {
            let config = first_guess(family, own, &halves("nn"));
            assert!(Recipe::serves(&config, &halves("nn"), own), "{config}");
            assert!(!Recipe::serves(&config, &halves("nn"), foreign), "{config}");
        }
    }
}

#[test]
fn gfx1170_gets_rdna_4s_instruction() {
    let generation = |chip| first_guess("wmma", &radeon(chip), &halves("nn")).parameters["rdna"];
    assert_eq!(["gfx1100", "gfx1151", "gfx1170", "gfx1200"].map(generation), [3, 3, 4, 4]);
}

fn mali(wave_width: Option<u32>, version: &str) -> DeviceRecord {
    DeviceRecord {
        name: "Mali-G52".into(),
        vendor: "ARM".into(),
        platform: "ARM Platform".into(),
        opencl_version: format!("OpenCL {version} v1"),
        extensions: vec!["cl_khr_subgroups".into()],
        wave_width,
        ..devices::amd(32)
    }
}

#[test]
fn a_mali_gets_only_the_size_of_sub_group_that_its_driver_reports() {
    for size in [4, 8, 16] {
        assert_eq!(first_guess("subgroup", &mali(Some(size), "3.0"), &Problem::COMMON).parameters["wave"], size);
    }
    assert!(offered(&mali(None, "2.0"), &Problem::COMMON).is_empty());
}

#[test]
fn sub_groups_are_built_in_a_language_that_the_device_must_have() {
    for (version, language) in [("2.1", "CL2.0"), ("3.0", "CL3.0"), ("3.1", "CL3.0")] {
        let device = mali(Some(16), version);
        let config = first_guess("subgroup", &device, &Problem::COMMON);
        let options = Recipe::of(&config, &Problem::COMMON, &device).unwrap().program.options;
        assert!(options.ends_with(&format!("-cl-std={language}")), "{options} for {version}");
    }
}

#[test]
fn none_is_ever_a_default_or_a_fallback() {
    for device in [radeon("gfx1100"), radeon("gfx1200"), arc(), ponte_vecchio()] {
        for problem in devices::problems() {
            let untried =
                defaults(&device, &problem).into_iter().find(|config| UNTRIED.contains(&config.family.as_str()));
            assert_eq!(untried, None, "for {problem} on {}", device.name);
        }
    }
}

/// Both ways in which a tile reaches local memory: as it is stored, and transposed.
fn assert_uses(instruction: &str, family: &str, device: &DeviceRecord, compile: impl Fn(&Program) -> Compiled) {
    for problem in [halves("tn"), halves("nt")] {
        let config = first_guess(family, device, &problem);
        let compiled = compile(&Recipe::for_device(&config, &problem, device).unwrap().program);
        let case = format!("{config} for {problem} on {}", device.name);
        assert!(compiled.assembly.contains(instruction), "no {instruction} in {case}");
        assert!(!compiled.spills, "{case} spills");
    }
}

#[test]
fn amds_compiler_emits_the_matrix_instruction_and_a_first_guess_does_not_spill() {
    for chip in ["gfx1100", "gfx1200"] {
        assert_uses("v_wmma_f32_16x16x16_f16", "wmma", &radeon(chip), |program| for_amd(chip, program));
    }
}

#[test]
fn intels_compiler_emits_the_matrix_instruction_and_a_first_guess_does_not_spill() {
    for (chip, device) in [("dg2", arc()), ("pvc", ponte_vecchio())] {
        assert_uses("dpas.8x8", "xmx", &device, |program| for_intel(chip, &device.extensions, program));
    }
}

#[test]
fn a_first_guess_of_subgroup_does_not_spill_on_intels_gpus() {
    for (chip, trans) in [("kbl", "nn"), ("tgllp", "tn"), ("dg2", "nt")] {
        let (device, problem) = (with_xmx(chip, &[8, 16, 32]), problem(Precision::S, [4096; 3], trans));
        let config = first_guess("subgroup", &device, &problem);
        let compiled =
            for_intel(chip, &device.extensions, &Recipe::for_device(&config, &problem, &device).unwrap().program);
        assert!(!compiled.spills, "{config} for {problem} on {chip}");
    }
}
