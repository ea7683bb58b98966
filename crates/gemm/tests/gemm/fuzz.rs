//! Damaged crowd tables, from reading through to choosing and multiplying.

use std::{collections::HashSet, fs};

use fastrand::Rng;
use gemmcrowd_core::{DeviceKind, DeviceRecord, limits};
use gemmcrowd_engine::{Choices, CrowdTable, Source, Tables};
use gemmcrowd_gemm::{Gemm, Layout};
use gemmcrowd_kernels::{Call, Recipe, defaults};
use gemmcrowd_testbed::fuzz;

use crate::{
    choices::{cube, device, in_fresh_home, rival, table_for},
    host::check_random_call,
    opencl,
};

/// Each new Config costs a build, so only one table in so many may go on to the device.
const TABLES_FOR_EACH_BUILD: usize = 400;

fn fuzz_tables() {
    let (queue, device) = (opencl::queue(), device());
    let gpu = DeviceRecord { kind: DeviceKind::Gpu, ..device.clone() };
    let sample = |configs: &[_]| {
        let text = serde_json::to_string(&table_for(&device, configs)).unwrap();
        text.replace(r#""fills":[]"#, r#""fills":[1,4]"#)
    };
    let samples = [sample(&[rival(4)]), sample(&[rival(5), rival(3)]), sample(&defaults(&gpu, &cube(61)))];
    let problems = [cube(61), cube(1).with_batch(limits::BATCH), cube(1).with_size([3, 1, limits::DIMENSION])];

    let (mut tables, mut multiplied) = (0, HashSet::new());
    fuzz(&samples, |bytes| {
        tables += 1;
        fs::write("damaged.json", bytes).unwrap();
        let Ok(crowd) = CrowdTable::read("damaged.json".as_ref()) else { return false };
        let choices = Choices::new(&Tables { crowd, ..Tables::default() }, device.clone());
        let selected = |problem| {
            let candidates = choices.candidates(problem);
            candidates.take_while(|candidate| candidate.source == Source::CrowdSelector)
        };
        for problem in problems {
            for candidate in selected(problem) {
                assert!(candidate.needs_check);
                let Ok(recipe) = Recipe::for_device(&candidate.config, &problem, &device) else { continue };
                assert!(!recipe.schedule(&Call::tightly_packed(&problem)).launches.is_empty());
            }
        }
        let Some(first) = selected(cube(61)).next() else { return false };
        if multiplied.len() < tables / TABLES_FOR_EACH_BUILD && multiplied.insert(first.config) {
            let mut gemm = Gemm::with_crowd_table(&queue, "damaged.json").unwrap();
            check_random_call::<f32>(&mut gemm, &queue, &mut Rng::with_seed(3), Layout::ColumnMajor, "nn", [61; 3]);
        }
        true
    });
    assert!(multiplied.len() > samples.len(), "no damaged Config reached the device");
}

#[test]
fn fuzzed_tables_cost_at_most_speed() {
    in_fresh_home(|_| {}, fuzz_tables);
}
