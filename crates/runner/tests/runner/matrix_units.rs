//! `wmma` and `xmx` on runtimes that lack their instructions, where the twins in plain OpenCL stand in.

use gemmcrowd_core::{DeviceRecord, Stack};
use gemmcrowd_kernels::Family;
use gemmcrowd_testbed::Runtime;

use crate::{
    built::{Built, open_only_device},
    sample::{HALVES, Sample, samples},
    trial::{LARGE, SMALL},
};

fn radeon(chip: &str, device: &DeviceRecord) -> DeviceRecord {
    DeviceRecord { stack: Some(Stack::Rocm.to_string()), architecture: Some(chip.into()), ..device.clone() }
}

fn with_xmx(smallest_sub_group: u32, device: &DeviceRecord) -> DeviceRecord {
    let extensions =
        ["cl_intel_subgroups", "cl_intel_required_subgroup_size", "cl_intel_subgroup_matrix_multiply_accumulate"];
    DeviceRecord {
        stack: Some(Stack::Neo.to_string()),
        extensions: extensions.map(String::from).into(),
        sub_group_sizes: vec![smallest_sub_group, 32],
        ..device.clone()
    }
}

/// For each layout of the lanes, a sample for each pair of transposes.
fn samples_by_layout(device: &DeviceRecord, side: u32) -> [Vec<Sample>; 4] {
    [
        ("wmma", radeon("gfx1100", device)),
        ("wmma", radeon("gfx1200", device)),
        ("xmx", with_xmx(8, device)),
        ("xmx", with_xmx(16, device)),
    ]
    .map(|(family, claimed)| samples(Family::named(family).unwrap(), &claimed, side, HALVES))
}

#[test]
fn the_twins_are_right_for_every_layout_and_pair_of_transposes() {
    Runtime::Intel.run(|| {
        let (queue, device) = open_only_device();
        for sample in samples_by_layout(&device, 127).iter().flatten() {
            let mut built = Built::new(&queue, sample);
            built.check_all(&[SMALL, LARGE].concat());
            built.check_repeats(&SMALL[0]);
        }
    });
}

#[test]
fn the_twins_run_clean_under_oclgrind() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        // A twin needs local memory of its own, beside the tiles.
        let device = DeviceRecord { usable_local_memory_bytes: Some(device.local_memory_bytes / 2), ..device };
        // The transposes take turns.
        for (turn, samples) in samples_by_layout(&device, 31).iter().enumerate() {
            let mut built = Built::new(&queue, &samples[turn]);
            built.check(&SMALL[0]);
            built.check(&SMALL[3]);
        }
    });
}

/// The twins must not share their idea of the layout with the kernel around them, or they could not catch its faults.
#[test]
fn a_kernel_that_takes_its_sums_for_other_rows_is_found_wrong() {
    Runtime::Intel.run(|| {
        let (queue, device) = open_only_device();
        for samples in samples_by_layout(&device, 127) {
            let (sample, trial) = (&samples[0], SMALL[0]);
            let (mut recipe, case) = (sample.recipe(), trial.case(&sample.problem));
            let schedule = recipe.schedule(&case.call);
            recipe.program.source =
                recipe.program.source.replace("row_of_accumulator(r, lane)", "row_of_accumulator(r ^ 1, lane)");
            let c = Built::from_recipe(&queue, sample, recipe).run(&schedule, &case, &[]);
            assert!(case.check(&c).is_err(), "{sample}");
        }
    });
}
