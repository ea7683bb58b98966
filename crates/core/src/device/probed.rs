//! What a probe found a GPU to be, whatever its driver claims.

use serde::{Deserialize, Serialize};

use crate::{Invalid, invalid, limits};

/// All but the units are rounded, so that the cards of one model mostly give the same record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Probed {
    /// The work-groups that run side by side, each at full speed.
    pub compute_units: u32,
    /// The peak in single precision, without matrix units.
    pub gflops: u32,
    /// The bandwidth of reading memory.
    pub gbs: u32,
    /// The last-level cache.
    pub cache_kib: u32,
    /// One of many back-to-back launches of an empty kernel.
    pub launch_ns: u32,
}

impl Probed {
    pub fn new(compute_units: u32, gflops: f64, gbs: f64, cache_kib: f64, launch_ns: f64) -> Self {
        let rounded = |value: f64, steps_in_a_doubling: f64| {
            ((value.max(1.0).log2() * steps_in_a_doubling).round() / steps_in_a_doubling).exp2().round() as u32
        };
        Self {
            compute_units,
            gflops: rounded(gflops, 4.0),
            gbs: rounded(gbs, 4.0),
            cache_kib: rounded(cache_kib, 1.0),
            launch_ns: rounded(launch_ns, 1.0),
        }
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let are_positive = [self.gflops, self.gbs, self.cache_kib, self.launch_ns].iter().all(|&value| value > 0);
        match are_positive && (1..=limits::DEVICE_COUNT).contains(&self.compute_units) {
            true => Ok(()),
            false => Err(invalid!("device.probed holds a figure that no device has")),
        }
    }
}
