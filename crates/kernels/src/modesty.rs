//! Keeps launches short before anything has been measured.

use gemmcrowd_core::{DeviceRecord, Invalid, Problem, invalid, limits};

use crate::target::{Class, Target};

/// Whether a volunteer's computer stays usable during a problem, in memory and with calls of at most `seconds`.
pub fn check_modest(device: &DeviceRecord, problem: &Problem, seconds: f64) -> Result<(), Invalid> {
    device.can_run(problem)?;
    let is_modest = rough_seconds(device, problem) <= seconds && problem.bytes() <= limits::ASSIGNED_BYTES;
    // Every device runs the common problem, so that all can be compared.
    if is_modest || *problem == Problem::COMMON {
        return Ok(());
    }
    Err(invalid!("{problem} is too large for short launches on this device"))
}

/// A cautious guess at one call's time before anything was measured, for keeping launches short.
pub fn rough_seconds(device: &DeviceRecord, problem: &Problem) -> f64 {
    /// The share of the peak that a middling candidate reaches.
    const EFFICIENCY: f64 = 0.25;
    let target = Target::new(device, problem);
    let lanes = match target.class {
        Class::Cpu => target.vector_bytes / 4,
        Class::Mobile => 32,
        Class::Compact | Class::Large => 64,
    };
    let slowdown = if !problem.precision.is_double() {
        1.0
    } else if target.class == Class::Cpu || matches!(target.compute_capability, Some((6..=10, 0))) {
        // CPUs and NVIDIA's data-centre chips run double precision at half speed.
        2.0
    } else {
        32.0
    };
    // Some mobile drivers report a clock of a few MHz.
    let hertz = f64::from(device.clock_mhz.clamp(500, 5000)) * 1e6;
    problem.operations() * slowdown / (2.0 * f64::from(target.compute_units * lanes) * hertz * EFFICIENCY)
}
