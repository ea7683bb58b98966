//! What a site says about one machine.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::DeviceLink;
use crate::{Problem, observation::Peer};

/// `GET /api/v1/machines/{id}`: what one machine reached under its latest driver. Its page is `/machines/{id}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MachineSummary {
    pub device: DeviceLink,
    /// The software that the driver is a version of, such as `rocm`.
    pub stack: String,
    pub driver: String,
    /// The problems on which it has held a final.
    pub problems: u32,
    /// Never empty. First the problem that the places are for, which is SGEMM 1024³ or else the one that the
    /// most models have; then the machine's fastest in each precision.
    pub speeds: Vec<MachineSpeed>,
    /// Among the machines of its model, under any stack.
    pub among_machines: Place,
    /// Its model's place on the leaderboard.
    pub among_models: Place,
}

/// A machine's fastest final for one problem.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MachineSpeed {
    pub problem: Problem,
    pub result_id: Uuid,
    pub gflops: f64,
    /// Over the default in that final.
    pub gain: f64,
    /// The gain is within 3% or within the noise, so it is none.
    pub ties_default: bool,
    /// Of the arithmetic peak that the machine's own probe reached. With matrix units it can pass 1.
    pub share_of_peak: Option<f64>,
    pub libraries: Vec<ShareOfLibrary>,
}

/// Our speed over that of a library on the same machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ShareOfLibrary {
    pub library: Peer,
    pub share: f64,
    /// A call takes under 10 µs, so the share mostly times the host.
    pub is_host_bound: bool,
}

/// A place by speed, where 1 is the fastest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = PlaceBySpeed))]
pub struct Place {
    pub place: u32,
    pub of: u32,
}

impl Place {
    pub const FEWEST_FOR_A_PERCENTILE: u32 = 10;

    /// The percentage of the others that are no faster, unless there are too few to tell.
    pub fn percentile(self) -> Option<u32> {
        let behind = u64::from(self.of.saturating_sub(self.place));
        (self.of >= Self::FEWEST_FOR_A_PERCENTILE).then(|| (100 * behind / u64::from(self.of - 1)) as u32)
    }
}
