//! The server passes on any record and problem that validate, so none may overflow or panic.

use fastrand::Rng;
use gemmcrowd_core::{
    DeviceKind, DeviceRecord, Method, Precision, Problem, Transpose, Transposes,
    limits::{BATCH, DEVICE_COUNT, DIMENSION},
};
use gemmcrowd_kernels::{Family, Recipe, defaults, regions, rough_seconds};

use crate::{devices, exporting::export};

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    rng.choice(choices).unwrap().clone()
}

pub(crate) fn odd_record(rng: &mut Rng) -> DeviceRecord {
    let count = |rng: &mut Rng| pick(rng, &[1, 2, 3, 7, 48, 100, 256, 1024, DEVICE_COUNT - 1, DEVICE_COUNT]);
    let word = |rng: &mut Rng| pick(rng, &[0, 1, 3, 8, 1 << 31, u32::MAX]);
    let bytes = |rng: &mut Rng| pick(rng, &[0, 1, 48 << 10, 1 << 32, u64::MAX]);
    let architectures = [
        "",
        "SM",
        "SM0.0",
        "SM7.5",
        "SM8.0",
        "SM9.0",
        "SM12.0",
        "SM4294967295.4294967295",
        "SM-1.é",
        "gfx1100",
        "gfx1201",
    ];
    let record = DeviceRecord {
        kind: pick(rng, DeviceKind::ALL),
        architecture: rng.bool().then(|| pick(rng, &architectures).into()),
        compute_units: count(rng),
        clock_mhz: word(rng),
        memory_bytes: bytes(rng),
        max_allocation_bytes: bytes(rng),
        local_memory_bytes: bytes(rng),
        max_work_group_size: count(rng),
        wave_width: rng.bool().then(|| count(rng)),
        vector_width: word(rng),
        double_precision: rng.bool(),
        sub_group_sizes: (0..rng.usize(..4)).map(|_| word(rng)).collect(),
        ..pick(rng, &devices::all())
    };
    assert_eq!(record.validate(), Ok(()));
    record
}

fn odd_problem(rng: &mut Rng) -> Problem {
    let size = [(); 3].map(|()| pick(rng, &[1, 2, 3, 100, 4096, 65_537, DIMENSION - 1, DIMENSION, DIMENSION]));
    let trans = Transposes { a: pick(rng, Transpose::ALL), b: pick(rng, Transpose::ALL) };
    let single = Problem::new(pick(rng, &Precision::ALL), size, trans).in_whole_blocks();
    let batched = single.with_batch(pick(rng, &[1, 2, 37, BATCH]));
    [batched, single].into_iter().find(|problem| problem.validate().is_ok()).unwrap_or_else(|| odd_problem(rng))
}

#[test]
fn any_valid_record_gets_a_default_to_export_and_a_finite_time() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..150 {
        // The first default for a device, precision and transposes is the slowest to find.
        let (device, like) = (odd_record(&mut rng), odd_problem(&mut rng));
        let alike = (0..10).map(|_| Problem { precision: like.precision, trans: like.trans, ..odd_problem(&mut rng) });
        for problem in Vec::from_iter(alike.filter(|problem| problem.validate().is_ok())) {
            let seconds = rough_seconds(&device, &Default::default(), &problem);
            assert!(seconds.is_finite() && seconds > 0.0, "{seconds} s for {problem} on {device:?}");
            let defaults = defaults(&device, &problem);
            assert!(!defaults.is_empty(), "no default for {problem} on {device:?}");
            assert!(export(&pick(&mut rng, &defaults), &problem, &device).is_ok());
        }
    }
}

#[test]
fn any_point_of_any_space_is_judged_alike_by_regions_validation_and_export() {
    let mut rng = Rng::with_seed(2);
    let every_family =
        Method { families: Family::ALL.iter().map(|family| family.name.into()).collect(), ..Method::default() };
    for _ in 0..300 {
        let (device, problem) = (odd_record(&mut rng), odd_problem(&mut rng));
        let regions = regions(&device, &problem, &every_family).unwrap();
        for family in Family::ALL {
            let space = family.space(problem.precision);
            let region = regions.iter().find(|region| region.space.family == family.name);
            for _ in 0..8 {
                let point: Vec<_> =
                    space.parameters.iter().map(|parameter| pick(&mut rng, &parameter.values)).collect();
                let config = space.config(&point);
                let is_valid = Family::validate(&config, problem.precision).is_ok();
                assert_eq!(export(&config, &problem, &device).is_ok(), is_valid, "{config}");
                assert!(is_valid >= Recipe::for_device(&config, &problem, &device).is_ok(), "{config}");
                if let Some(region) = region.filter(|region| (region.admits)(&point)) {
                    assert!(is_valid && (region.traits)(&point).iter().all(|value| value.is_finite()), "{config}");
                }
            }
        }
    }
}
