//! A device of another computer, from what `devices --json` wrote there.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use gemmcrowd_core::DeviceRecord;
use serde::Deserialize;

use super::choosing::{Offered, choose};
use crate::{files::read_small, usage::Usage};

/// A device as `devices --json` lists it.
#[derive(Deserialize)]
pub(crate) struct ListedDevice {
    index: usize,
    id: String,
    pub families: Vec<String>,
    #[serde(flatten)]
    pub record: DeviceRecord,
}

/// The one that `--device` would choose on that computer.
pub(crate) fn read_listed_device(path: &Path, wanted: Option<&str>) -> Result<ListedDevice> {
    #[derive(Deserialize)]
    struct Listing {
        devices: Vec<ListedDevice>,
    }
    let read = || -> Result<ListedDevice> {
        let Listing { devices } = serde_json::from_str(&read_small(path)?)?;
        let offered = devices.iter().map(|it| Offered { index: it.index, id: it.id.clone(), record: &it.record });
        let index = choose(&offered.collect::<Vec<_>>(), wanted).map_err(|Usage(cause)| anyhow!(cause))?;
        let listed = devices.into_iter().find(|listed| listed.index == index).expect("it was chosen among them");
        Ok(listed.record.validate().map(|()| listed)?)
    };
    read().with_context(|| format!("cannot use {} as the output of `gemmcrowd devices --json`", path.display()))
}
