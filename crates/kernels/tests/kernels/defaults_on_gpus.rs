//! What AMD's and Intel's compilers make of the defaults for their GPUs.

use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Program, Recipe};

use crate::{
    compilers::{Compiled, for_amd, for_intel},
    devices::{default, intel, problem, radeon},
};

fn problems() -> [Problem; 4] {
    [(Precision::S, "nn"), (Precision::S, "nt"), (Precision::S, "tn"), (Precision::H, "tt")]
        .map(|(precision, trans)| problem(precision, [4096; 3], trans))
}

fn assert_comfortable(device: &DeviceRecord, compile: impl Fn(&Program) -> Compiled) {
    for problem in problems() {
        let config = default(device, &problem);
        let Compiled { assembly, spills, occupancy } = compile(&Recipe::of(&config, &problem, device).unwrap().program);
        let case = format!("{problem} on {}: {config}", device.name);
        assert!(config.parameters["item_m"] * config.parameters["item_n"] >= 32, "too few accumulators for {case}");
        assert!(
            !spills && occupancy.is_none_or(|occupancy| occupancy >= 2),
            "spills {spills}, occupancy {occupancy:?} for {case}"
        );
        let fused = ["v_fma", "v_mac_f32", "v_pk_fma", "v_dual_fmac", " mad ("];
        assert!(fused.iter().any(|instruction| assembly.contains(instruction)), "no multiply-add for {case}");
    }
}

#[test]
fn amds_defaults_do_not_spill_and_leave_room_for_two_warps() {
    for chip in ["gfx803", "gfx906", "gfx90a", "gfx1030", "gfx1100"] {
        assert_comfortable(&radeon(chip), |program| for_amd(chip, program));
    }
}

#[test]
fn intels_defaults_do_not_spill() {
    for (chip, units) in [("kbl", 24), ("tgllp", 96), ("dg2", 512)] {
        assert_comfortable(&intel(chip, units), |program| for_intel(chip, &[], program));
    }
}

#[test]
fn a_kernel_with_too_many_accumulators_is_seen_to_spill() {
    let problem = problem(Precision::S, [4096; 3], "nn");
    let mut config = default(&radeon("gfx803"), &problem);
    let greedy = [("tile_m", 256), ("tile_n", 128), ("tile_k", 8), ("item_m", 16), ("item_n", 16), ("lanes_m", 8)];
    config.parameters.extend(greedy.map(|(name, value)| (name.to_owned(), value)));
    let program = Recipe::of(&config, &problem, &radeon("gfx803")).unwrap().program;
    assert!(for_amd("gfx803", &program).spills && for_intel("kbl", &[], &program).spills);
}
