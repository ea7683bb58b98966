//! A rough time for an unmeasured problem, which keeps launches short.

use gemmcrowd_core::{DeviceRecord, Invalid, Precision, Problem, Speeds, invalid, limits};

use crate::target::{Class, Target};

/// Whether a volunteer's computer stays usable during a problem, in memory and with calls of at most `seconds`.
pub fn check_short_launches(
    device: &DeviceRecord,
    speeds: &Speeds,
    problem: &Problem,
    seconds: f64,
) -> Result<(), Invalid> {
    device.can_run(problem)?;
    let is_small_enough =
        rough_seconds(device, speeds, problem) <= seconds && problem.bytes() <= limits::ASSIGNED_BYTES;
    // Every device runs the common problem, so that all can be compared.
    if is_small_enough || *problem == Problem::COMMON {
        return Ok(());
    }
    Err(invalid!("{problem} is too large for short launches on this device"))
}

/// A pessimistic estimate of a typical candidate's time: from measured speeds, or else from the driver's figures.
pub fn rough_seconds(device: &DeviceRecord, speeds: &Speeds, problem: &Problem) -> f64 {
    /// The fraction of a winner's speed, and of the peak, that a typical candidate reaches.
    const SHARE_OF_WINNER: f64 = 0.35;
    const SHARE_OF_PEAK: f64 = 0.25;
    let target = Target::new(device, problem);
    let slowdown = 1.0 / f64::from(target.precision_rate());
    let measured = speeds.gflops(problem.precision).or_else(|| Some(speeds.gflops(Precision::S)? / slowdown));
    let per_second = match measured {
        Some(gflops) => SHARE_OF_WINNER * gflops * 1e9,
        None => SHARE_OF_PEAK * claimed_peak(device, &target) / slowdown,
    };
    problem.operations() / per_second
}

/// Operations a second. An unknown number of compute units counts as 1, which errs towards short launches.
fn claimed_peak(device: &DeviceRecord, target: &Target) -> f64 {
    let lanes = match target.class {
        Class::Cpu => target.vector_bytes / 4,
        Class::Mobile => 32,
        Class::Compact | Class::Large => 64,
    };
    let hertz = f64::from(target.gigahertz) * 1e9;
    2.0 * f64::from(device.cores().unwrap_or(1).max(1)) * f64::from(lanes) * hertz
}
