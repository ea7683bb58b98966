//! The device that an export is for.

use std::path::Path;

use anyhow::{Result, bail};
use gemmcrowd_core::DeviceRecord;
use itertools::Itertools;

use super::Context;
use crate::{
    device::{Device, Identity, is_named, read_listed_device},
    home::Home,
    journal::{Header, header_of, labels},
    sync::api,
    usage::Usage,
};

pub(super) enum Subject {
    Here(Box<Device>),
    /// From `--for` or from the journal, which may hold runs of it.
    Elsewhere(Box<DeviceRecord>, Option<Identity>),
    /// A model on the server.
    Slug(String),
}

impl Subject {
    pub(super) fn find(context: &Context, listing: Option<&Path>, has_server: bool) -> Result<Self> {
        let wanted = context.globals.device.as_deref();
        if let Some(path) = listing {
            let record = read_listed_device(path, wanted)?.record;
            let is_alike =
                |header: &Header| (header.device.model(), &header.device.driver) == (record.model(), &record.driver);
            let identity =
                journals_devices(&context.home)?.into_iter().find(is_alike).map(|header| header.label().identity);
            return Ok(Self::Elsewhere(Box::new(record), identity));
        }
        let (absent, wanted) = match (context.device(), wanted) {
            (Err(absent), Some(wanted)) => (absent, wanted),
            (device, _) => return device.map(Box::new).map(Self::Here),
        };
        let mut named = journals_devices(&context.home)?;
        named.retain(|header| is_named(&header.device, wanted));
        match &named.iter().map(|header| header.device.model().title()).unique().collect::<Vec<_>>()[..] {
            [] if has_server => Ok(Self::Slug(wanted.to_owned())),
            [] => Err(absent),
            [_] => Ok(Self::Elsewhere(Box::new(named[0].device.clone()), Some(named[0].label().identity))),
            titles => bail!(Usage(format!("{wanted:?} names several of the journal's devices: {}", titles.join(", ")))),
        }
    }

    pub(super) fn record(&self) -> Option<&DeviceRecord> {
        match self {
            Self::Here(device) => Some(&device.record),
            Self::Elsewhere(record, _) => Some(record),
            Self::Slug(_) => None,
        }
    }

    pub(super) fn identity(&self) -> Option<Identity> {
        match self {
            Self::Here(device) => Some(device.identity()),
            Self::Elsewhere(_, identity) => identity.clone(),
            Self::Slug(_) => None,
        }
    }

    pub(super) fn to_the_server(&self) -> api::Subject<'_> {
        match self {
            Self::Here(device) => api::Subject::Here(&device.record),
            Self::Elsewhere(record, _) => api::Subject::Here(record),
            Self::Slug(slug) => api::Subject::Slug(slug),
        }
    }
}

/// The latest run of each machine and driver, the latest first.
fn journals_devices(home: &Home) -> Result<Vec<Header>> {
    let latest = labels(&home.journal())?.into_iter().rev().unique_by(|label| label.identity.clone());
    latest.filter_map(|label| header_of(&home.journal(), label.id).transpose()).collect()
}
