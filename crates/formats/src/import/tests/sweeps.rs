//! The tables that `bench` writes, read again.

use gemmcrowd_core::{
    DeviceKind, DeviceRecord, Problem,
    import::Statistic,
    statistics::{Interval, Pruned, Timing},
};

use super::*;
use crate::{
    samples::{TABLE, device},
    sweep::{Case, OURS, Report},
};

const SAMPLES_MS: [f64; 3] = [0.01, 0.0125, 0.5];

fn table(device: &DeviceRecord, problems: &[Problem]) -> String {
    let case = |problem: &Problem| Case {
        panel: None,
        problem: *problem,
        library: OURS,
        library_version: None,
        config: None,
        timing: Timing::new(problem, Interval::of(&SAMPLES_MS)),
        pruned: Pruned::of(&SAMPLES_MS, 2.0),
        kernels: Vec::new(),
        samples_ms: SAMPLES_MS.into(),
    };
    let results = problems.iter().map(case).collect();
    Report { date: Default::default(), version: "1", command: "bench".into(), device: device.clone(), results }
        .to_clblast()
        .unwrap()
}

#[test]
fn a_sweep_comes_back_as_the_same_model_problems_and_medians_without_a_warning() {
    let problems = Precision::BLAS.map(|precision| Problem::new(precision, [256, 100, 3], "nc".parse().unwrap()));
    for device in [
        device("Advanced Micro Devices, Inc.", "Radeon RX 6600", Some("gfx1032")),
        device("AMD", "Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]", None),
        device("QUALCOMM", "QUALCOMM Adreno(TM)", Some("Adreno(TM) 740")),
        DeviceRecord { ip_version: Some("12.55.8".into()), ..device("Intel", "Intel(R) Arc(TM) A770 Graphics", None) },
        DeviceRecord { kind: DeviceKind::Cpu, ..device("Acme", "pthread-generic-Rocket 9", None) },
    ] {
        let (import, warnings) = read(&table(&device, &problems), &Given::default());
        assert_eq!((import.device.model(), import.statistic, warnings), (device.model(), Statistic::Median, vec![]));
        assert_eq!(import.results.iter().map(|result| result.problem).collect::<Vec<_>>(), problems);
        assert!(import.results.iter().all(|result| (result.time_ms / SAMPLES_MS[1] - 1.0).abs() < 1e-4));
    }
}

#[test]
fn a_sweep_without_its_options_holds_medians_still_and_stays_apart_from_clblasts_minima() {
    let text = table(&device("NVIDIA", "Tesla T4", None), &[Problem::COMMON.with_size([64; 3])]);
    let (_, rows) = text.split_once("\n\n").unwrap();
    let (imports, _) = read_all(format!("{rows}{TABLE}"), &Given { precision: Some(Precision::S), ..flags() });
    assert_eq!(
        imports.iter().map(|import| import.statistic).collect::<Vec<_>>(),
        [Statistic::Minimum, Statistic::Median]
    );
}
