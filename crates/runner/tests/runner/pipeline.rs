//! Hopper's TMA pipeline computes the right result at each width, in each of its programs.

use gemmcrowd_core::{DeviceRecord, Precision, Problem, Stack};
use gemmcrowd_engine::{
    cl::{Platform, Queue},
    describe,
};
use gemmcrowd_kernels::defaults;

use crate::{
    built::Built,
    sample::{HALVES, Sample},
    trial::{Arrangement, LARGE, SMALL, Trial},
};

/// `pipeline`, `tile_m` and the largest `tile_n`.
const PROGRAMS: [[u32; 3]; 3] = [[2, 128, 128], [2, 64, 256], [1, 128, 256]];

/// All are aligned, so that TMA stores C too. Each call has other buffers, which a stale tensor map would miss.
const ALIGNED: &[Trial] = &[
    Trial::single([328, 296, 200], 8),
    Trial::single([328, 296, 200], 16).overwriting(),
    // Narrow operands, which cp.async loads if they are MN-major.
    Trial::single([8, 264, 328], 0).overwriting(),
    Trial::single([136, 8, 136], 8),
    Trial::batch([32, 16, 72], 2, 0, Arrangement::Strided),
    // Lines that run on into the next column, until the last ones must not.
    Trial::single([40, 56, 264], 0),
    Trial::single([24, 136, 328], 0),
    // More jobs for each work-group than its queue holds.
    Trial::batch([8, 8, 72], 211, 0, Arrangement::Listed),
];

fn open_hopper() -> (Queue, DeviceRecord) {
    let devices = Platform::all().unwrap().into_iter().flat_map(|platform| platform.devices().unwrap());
    let mut described = devices.map(|device| (device, describe(device).unwrap()));
    let found = described.find(|(_, it)| (it.stack(), it.compute_capability()) == (Stack::Nvidia, Some((9, 0))));
    let (device, record) = found.expect("this test needs a Hopper GPU");
    (Queue::open(device).unwrap(), record)
}

#[test]
#[ignore = "needs an NVIDIA Hopper GPU"]
fn hoppers_pipeline_is_right_at_every_width_and_repeats_bit_for_bit() {
    let programs =
        HALVES.iter().chain(&[(Precision::B, "tn")]).flat_map(|variant| PROGRAMS.map(|program| (variant, program)));
    let opened: Vec<_> = programs.map(|program| (program, open_hopper())).collect();
    std::thread::scope(|scope| {
        for ((&(precision, trans), program), (queue, card)) in opened {
            let problem = Problem::new(precision, [4096; 3], trans.parse().unwrap());
            scope.spawn(move || check_program(&queue, &card, problem, program));
        }
    });
}

fn check_program(queue: &Queue, card: &DeviceRecord, problem: Problem, [pipeline, tile_m, widest]: [u32; 3]) {
    let sample = |tile_n| {
        let mut config = defaults(card, &problem).remove(0);
        let values = [("pipeline", pipeline), ("tile_m", tile_m), ("tile_n", tile_n), ("fill", 0)];
        config.parameters.extend(values.map(|(name, value)| (name.to_owned(), value)));
        // With few work-groups, each takes many jobs even of a small problem.
        Sample { config, problem, device: DeviceRecord { compute_units: 3, ..card.clone() } }
    };
    let first = sample(widest - 16);
    let mut built = Built::new(queue, &first);
    built.check_all(&[SMALL, LARGE, &ALIGNED[..3]].concat());
    built.check_repeats(&ALIGNED[0]);
    for recipe in (16..=widest).step_by(16).map(|tile_n| sample(tile_n).recipe()) {
        ALIGNED.iter().chain(&LARGE[..1]).for_each(|trial| drop(built.check_by(&recipe, trial)));
    }
}
