//! Caches whose grid is not their size, or that tune more than their kernel.

use super::*;
use crate::samples::{XGEMM, cache, config};

/// The grid is 512 by 256, and the rate that of 2.5 ms at this size.
fn cache_with_rate(name: &str, unit: f64, size: [u32; 3]) -> String {
    let rate = 2.0 * size.map(f64::from).iter().product::<f64>() / 2.5e-3 / unit;
    cache("Xgemm", &format!("{XGEMM} PRECISION=32")).replace("2.5", &format!("2.5, \"{name}\": {rate:.3}"))
}

fn sized(size: [u32; 3]) -> Given {
    Given { size: Some(size), ..Given::default() }
}

#[test]
fn a_rate_exposes_a_grid_that_is_not_the_size_and_the_size_mends_it() {
    for (name, unit) in [("GFLOP/s", 1e9), ("gflops", 1e9), ("TFLOPS", 1e12)] {
        let file = cache_with_rate(name, unit, [2048; 3]);
        let reason = refusal(&file, &Given { k: Some(2048), ..Given::default() });
        assert!(reason.contains("32.0 times the work of 512x256x2048") && reason.ends_with("--size"), "{reason}");
        let (import, warnings) = read(&file, &sized([2048; 3]));
        assert_eq!((problems(&import), warnings.len()), (vec!["SGEMM 2048x2048x2048 nt".into()], 1));
    }
}

#[test]
fn a_size_that_the_rate_contradicts_is_taken_with_a_warning() {
    let (import, warnings) = read(&cache_with_rate("GFLOP/s", 1e9, [1024; 3]), &sized([2048; 3]));
    assert_eq!(problems(&import), ["SGEMM 2048x2048x2048 nt"]);
    assert!(warnings[1].contains("1/8.0 of") && warnings[1].contains("square of 1024"), "{warnings:?}");
}

#[test]
fn a_rate_that_agrees_and_another_metric_raise_nothing() {
    for file in [cache_with_rate("GFLOP/s", 1e9, [512, 256, 128]), cache_with_rate("GFLOPS/W", 1e9, [4096; 3])] {
        assert_eq!(read(&file, &Given { device_name: None, ..flags() }).1.len(), 1);
    }
}

#[test]
fn a_grid_of_formulas_needs_the_size() {
    let file = cache("Xgemm", &format!("{XGEMM} PRECISION=32")).replace("[512, 256]", "[\"m\", \"n\"]");
    assert_eq!(refusal(&file, &flags()), "the file does not give its size: pass --size");
    assert_eq!(problems(&read(&file, &sized([64, 32, 16])).0), ["SGEMM 64x32x16 nt"]);
}

#[test]
fn a_clock_rate_is_no_parameter_of_clblast() {
    let (import, warnings) = read(&cache("Xgemm", &format!("nvml_gr_clock=1400 {XGEMM} PRECISION=32")), &flags());
    assert_eq!(import.results[0].config, config(XGEMM).parameters);
    assert!(warnings[1].ends_with(": nvml_gr_clock"), "{warnings:?}");
}
