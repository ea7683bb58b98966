//! Invented devices and measurements.

use chrono::Utc;
use gemmcrowd_core::{
    Clock, Config, DeviceKind, DeviceRecord, Failure, FailureKind, Measurement, Outcome, Problem, Purpose, Timed,
    observation::{Finding, Observation},
};
use gemmcrowd_kernels::Family;
use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) const SLUG: &str = "nvidia-testcard-1";

pub(crate) fn gpu() -> DeviceRecord {
    DeviceRecord {
        name: "NVIDIA Testcard 1".into(),
        vendor: "NVIDIA Corporation".into(),
        kind: DeviceKind::Gpu,
        architecture: Some("SM8.0".into()),
        platform: "Test platform".into(),
        driver: "1.0".into(),
        opencl_version: "OpenCL 3.0".into(),
        compute_units: 80,
        clock_mhz: 1500,
        memory_bytes: 16 << 30,
        max_allocation_bytes: 4 << 30,
        local_memory_bytes: 48 << 10,
        max_work_group_size: 1024,
        wave_width: Some(32),
        vector_width: 1,
        double_precision: true,
        unified_memory: false,
        ..DeviceRecord::default()
    }
}

pub(crate) fn named(name: &str) -> DeviceRecord {
    DeviceRecord { name: name.into(), ..gpu() }
}

/// Distinct Configs that any device can run. Number 0 plays the default.
pub(crate) fn config(number: usize) -> Config {
    let space = Family::named("simple").unwrap().space(Problem::COMMON.precision);
    let mut rest = number;
    let mut digit = |values: &[u32]| {
        let value = values[rest % values.len().min(4)];
        rest /= values.len().min(4);
        value
    };
    let point: Vec<_> = space
        .parameters
        .iter()
        .map(|parameter| if parameter.name == "vector" { 1 } else { digit(&parameter.values) })
        .collect();
    space.config(&point)
}

/// The number of the Config in an entry or a hint.
pub(crate) fn number(json: &Value) -> usize {
    (0..100).find(|&number| serde_json::to_value(config(number).parameters).unwrap() == json["config"]).unwrap()
}

/// A final with the default at `default_ms`, and the given Configs at their gains. A gain of 0 is a wrong result.
pub(crate) fn final_of(problem: Problem, default_ms: f64, gains: &[(usize, f64)]) -> Vec<Measurement> {
    let (run, final_id) = (Uuid::new_v4(), Some(Uuid::new_v4()));
    let measurement = |&(number, gain): &(usize, f64)| Measurement {
        id: Uuid::new_v4(),
        run,
        measured_at: Utc::now(),
        problem,
        config: config(number),
        purpose: if number == 0 { Purpose::Control } else { Purpose::Final },
        final_id,
        search: None,
        campaign: None,
        on_battery: false,
        drifted: false,
        outcome: if gain > 0.0 {
            let samples_ms = [0.998, 1.0, 1.0, 1.0, 1.002].map(|noise| noise * default_ms / gain).into();
            Outcome::Timed(Timed { samples_ms, clock: Clock::Wall, error: 0.1, kernels: Vec::new() })
        } else {
            Outcome::Failed(Failure::new(FailureKind::WrongResult, "C[0, 0] is NaN"))
        },
    };
    [(0, 1.0)].iter().chain(gains).map(measurement).collect()
}

/// The same for the common problem, on a machine of the usual speed.
pub(crate) fn usual_final(gains: &[(usize, f64)]) -> Vec<Measurement> {
    final_of(Problem::COMMON, 1.0, gains)
}

pub(crate) fn observation(problem: Problem, finding: Finding) -> Observation {
    Observation { id: Uuid::new_v4(), run: Uuid::nil(), measured_at: Utc::now(), problem, finding }
}

/// One run, on the one machine that such journals have.
pub(crate) fn journal_of(device: &DeviceRecord, measurements: &[Measurement]) -> String {
    let Measurement { run, problem, .. } = measurements[0];
    let header = json!({ "format": 1, "id": run, "client_version": "test", "machine": Uuid::max(), "device": device, "problem": problem });
    let lines = measurements.iter().map(|measurement| json!({ "measurement": measurement }));
    [json!({ "run": header })]
        .into_iter()
        .chain(lines)
        .chain([json!({ "end": {} })])
        .map(|line| format!("{line}\n"))
        .collect()
}

pub(crate) fn square(size: u32) -> Problem {
    Problem::COMMON.with_size([size; 3])
}
