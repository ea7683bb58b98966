//! The defaults need few programs, on any device.

use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::{DeviceKind, DeviceRecord, PerOperand, Precision, Problem, Transpose, Transposes};
use gemmcrowd_kernels::{Call, Program, Recipe, defaults};

use crate::{
    devices::{self, cpu, problem},
    strangers::odd_record,
};

/// As the library chooses: the first default whose copies are small enough for this call.
fn program(device: &DeviceRecord, problem: &Problem, call: &Call) -> Program {
    let mut recipes = defaults(device, problem).into_iter().map(|config| Recipe::of(&config, problem, device).unwrap());
    let recipe = recipes.find(|recipe| recipe.schedule(call).keeps_copies_small(problem));
    recipe.unwrap_or_else(|| panic!("no default for {problem} on {device:?}")).program
}

fn random_problem(rng: &mut Rng, precision: Precision, trans: Transposes) -> Problem {
    loop {
        let mut length =
            |bits: f32| (2_f32.powf(bits * rng.f32()) as u32).next_multiple_of(1 << rng.u32(..4).saturating_sub(1));
        let (size, batch) = ([length(14.0), length(14.0), length(18.0)], length(12.0));
        let problem =
            Problem::new(precision, size, trans).with_batch(if rng.bool() { batch } else { 1 }).in_whole_blocks();
        if problem.validate().is_ok() && problem.bytes() < 1 << 30 {
            return problem;
        }
    }
}

#[test]
fn the_defaults_use_at_most_4_programs_on_a_cpu_and_12_on_a_gpu_at_any_shape_and_offset() {
    let mut rng = Rng::with_seed(1);
    let odd: Vec<_> = (0..30).map(|_| odd_record(&mut rng)).collect();
    for device in devices::all().into_iter().chain(odd) {
        for precision in [Precision::H, rng.choice(&Precision::ALL[1..]).copied().unwrap()] {
            let [a, b] = [(); 2].map(|()| *rng.choice(Transpose::ALL).unwrap());
            let mut programs = HashSet::new();
            for _ in 0..200 {
                let problem = random_problem(&mut rng, precision, Transposes { a, b });
                let call = Call { offsets: PerOperand::all(rng.u32(..2)), ..Call::tightly_packed(&problem) };
                programs.insert(program(&device, &problem, &call));
            }
            let most = if device.kind == DeviceKind::Cpu { 4 } else { 12 };
            assert!(programs.len() <= most, "{} programs for {precision} {a}{b} on {device:?}", programs.len());
        }
    }
}

#[test]
fn a_transformers_products_take_at_most_8_programs_on_a_cpu_at_all_lengths() {
    let (hidden, heads, head, intermediate) = (384, 12, 32, 1536);
    let device = DeviceRecord { local_memory_bytes: 1 << 20, ..cpu(16) };
    let products = (1..=256).flat_map(|length| {
        let single = |size, trans| problem(Precision::S, size, trans);
        [
            single([hidden, length, hidden], "tn"),
            single([intermediate, length, hidden], "tn"),
            single([hidden, length, intermediate], "tn"),
            single([length, length, head], "tn").with_batch(heads),
            single([head, length, length], "nn").with_batch(heads),
        ]
    });
    let programs: HashSet<_> = products.map(|it| program(&device, &it, &Call::tightly_packed(&it))).collect();
    assert!(programs.len() <= 8, "{} programs", programs.len());
}
