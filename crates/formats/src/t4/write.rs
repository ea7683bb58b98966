//! Our measurements as T4 results.

use gemmcrowd_core::{DeviceRecord, FailureKind, Measurement, Outcome, Problem};
use serde_json::{Value, json};

/// The measurements of one problem on one device.
pub fn write(device: &DeviceRecord, problem: &Problem, measurements: &[Measurement]) -> Value {
    json!({
        "schema_version": "1.0.0",
        "metadata": { "timeunit": "milliseconds", "device": device, "problem": problem },
        "results": measurements.iter().map(result).collect::<Vec<_>>(),
    })
}

fn result(measurement: &Measurement) -> Value {
    let outcome = &measurement.outcome;
    let invalidity = match outcome {
        Outcome::Timed(_) => "correct",
        // It was cut short before its result was checked.
        Outcome::Abandoned { .. } => "timeout",
        Outcome::Failed(failure) => match failure.kind {
            FailureKind::DoesNotFit => "constraints",
            FailureKind::BuildFailed => "compile",
            FailureKind::LaunchFailed | FailureKind::Crashed => "runtime",
            FailureKind::WrongResult => "correctness",
            FailureKind::TimedOut => "timeout",
        },
    };
    let mut configuration = json!(measurement.config.parameters);
    configuration["family"] = json!(measurement.config.family);
    configuration["revision"] = json!(measurement.config.revision);
    json!({
        "timestamp": measurement.measured_at,
        "configuration": configuration,
        "times": { "runtimes": outcome.timed().map_or(&[][..], |timed| &timed.samples_ms) },
        "invalidity": invalidity,
        "correctness": u8::from(outcome.timed().is_some()),
        "objectives": ["time"],
        "measurements": figures(measurement),
    })
}

fn figures(measurement: &Measurement) -> Vec<Value> {
    let figure = |name: &str, value: f64, unit: &str| json!({ "name": name, "value": value, "unit": unit });
    let Some(time_ms) = measurement.outcome.time_ms() else { return Vec::new() };
    if measurement.outcome.timed().is_some() {
        vec![figure("time", time_ms, "ms"), figure("GFLOP/s", measurement.problem.gflops(time_ms), "GFLOP/s")]
    } else {
        vec![figure("estimated time", time_ms, "ms")]
    }
}
