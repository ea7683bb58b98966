//! Listing the devices, one driver at a time.

use anyhow::{Result, anyhow};
use gemmcrowd_runner::Found;

use super::{handle::START_DEADLINE, messages::Request, priority::Priority, process::Process};
use crate::interrupt::Stop;

#[derive(Default)]
pub(crate) struct Listing {
    pub found: Vec<Found>,
    pub platforms: Vec<String>,
    /// A sentence for each driver that failed.
    pub faults: Vec<String>,
}

impl Listing {
    /// `None` where OpenCL is not installed.
    pub(crate) fn take() -> Result<Option<Self>> {
        let mut process = Process::spawn(Stop::default(), Priority::Normal)?;
        let platforms: Option<Vec<String>> = process.call(&Request::Platforms, START_DEADLINE)?.map_err(|failure| {
            anyhow!("OpenCL cannot list its drivers ({failure}): update or remove the one that was installed last")
        })?;
        let Some(platforms) = platforms else { return Ok(None) };
        let mut listing = Self::default();
        for (platform, name) in platforms.iter().enumerate() {
            match process.call::<Vec<Found>>(&Request::Devices { platform }, START_DEADLINE)? {
                Ok(found) => listing.found.extend(found),
                Err(failure) => {
                    listing.faults.push(format!("{name} is left out, as it cannot list its devices ({failure})"));
                    process = Process::spawn(Stop::default(), Priority::Normal)?;
                }
            }
        }
        Ok(Some(Self { platforms, ..listing }))
    }
}
