//! The device in use, and its name on servers.

mod choosing;
pub(crate) mod drivers;
mod listed;
mod lock;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use choosing::as_flags;
pub(crate) use choosing::{Offered, choose, is_named, means_all, offered, preferred};
use drivers::hidden_gpus;
use gemmcrowd_core::{DeviceKind, DeviceRecord, Problem, Speeds, protocol::AssignmentRequest};
use gemmcrowd_engine::{Tables, TunedTable};
use gemmcrowd_kernels::Catalog;
use gemmcrowd_runner::{Found, Setup};
pub(crate) use listed::read_listed_device;
pub(crate) use lock::{Lock, StayedBusy};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    home::Home,
    terminal::note,
    worker::{Listing, Priority, WorkerPool, WorkerSettings},
};

/// Windows resets a display's driver after two seconds, and Android sooner.
const LONGEST_WATCHED_LAUNCH: Duration = Duration::from_millis(500);

/// One machine under one driver, as the journal tells them apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Identity {
    pub machine: Uuid,
    pub driver: String,
}

pub(crate) struct Device {
    pub place: (usize, usize),
    pub record: DeviceRecord,
    /// Outlasts driver changes, and says nothing without this volunteer's salt.
    pub machine: Uuid,
    pub catalog: Catalog,
    /// As of the last [`Self::recall_speeds`].
    pub speeds: Speeds,
    pub longest_launch: Option<Duration>,
    pub is_gentle: bool,
    /// The same for every user of this computer.
    pub lock_name: String,
    /// When the command means to be done with it.
    pub run_ends: Option<Instant>,
    pub workers: WorkerPool,
    home: PathBuf,
}

/// At least one device, or an error that says how to get one.
pub(crate) fn all() -> Result<Listing> {
    let listing = Listing::take()?.with_context(|| format!("OpenCL is not installed: {INSTALL}"))?;
    listing.faults.iter().for_each(|fault| note(format!("{fault}.")));
    if listing.found.is_empty() {
        let advice = hidden_gpus(&listing).join(". ");
        bail!("OpenCL has no device here: {}", if advice.is_empty() { INSTALL } else { &advice });
    }
    Ok(listing)
}

const INSTALL: &str = if cfg!(target_os = "android") {
    "in Termux, run gemmcrowd with LD_LIBRARY_PATH=/vendor/lib64, which holds the phone's own driver"
} else {
    "install your GPU's driver, or PoCL for the CPU (on Debian and Ubuntu: apt install ocl-icd-libopencl1 pocl-opencl-icd)"
};

/// What tells one physical device from any other.
struct Names {
    lock_name: String,
    machine: Uuid,
}

impl Names {
    /// Servers know machines by these ids, so the derivation must never change.
    fn of(found: &[Found], index: usize, home: &Home) -> Result<Self> {
        let Found { place, record, uuid, slot, .. } = found[index].clone();
        let twins_before =
            found[..index].iter().filter(|other| other.place.0 == place.0 && other.record.name == record.name).count();
        let on_this_computer =
            [record.machine_name().into_bytes(), slot.unwrap_or_else(|| twins_before.to_string().into_bytes())]
                .concat();
        // A CPU runtime's own id names the model at best, and one home can serve a whole cluster.
        let own_id = uuid.filter(|id| record.compute_capability().is_some() && id.iter().any(|&byte| byte != 0));
        let lock_name = hex::encode(&Sha256::digest(own_id.as_ref().unwrap_or(&on_this_computer))[..8]);
        let identity =
            own_id.unwrap_or_else(|| [gethostname::gethostname().into_encoded_bytes(), on_this_computer].concat());
        let digest = Sha256::new().chain_update(home.salt()?).chain_update(identity).finalize();
        Ok(Self { lock_name, machine: uuid::Builder::from_custom_bytes(digest[..16].try_into()?).into_uuid() })
    }
}

impl Device {
    pub(crate) fn select(wanted: Option<&str>, home: &Home) -> Result<Self> {
        let listing = all()?;
        let found = &listing.found;
        let offered = offered(found);
        let index = choose(&offered, wanted)?;
        // Linux has this folder where there is a GPU.
        if wanted.is_none() && found[index].record.kind != DeviceKind::Gpu && Path::new("/dev/dri").exists() {
            hidden_gpus(&listing).iter().for_each(|advice| note(format!("{advice}.")));
        }
        if wanted.is_none() && found.len() > 1 {
            note(format!(
                "Using {}. Also here: {}.",
                found[index].record.model().title(),
                as_flags(offered.iter().filter(|other| other.index != index))
            ));
        }
        let Found { place, mut record, is_watched, has_clblast, .. } = found[index].clone();
        let (tables, _) = Tables::usual(Some(home.folder()));
        // The defaults and split-K must be what this computer's programs get.
        record.probed = tables.probe_of(&record);
        let Names { lock_name, machine } = Names::of(found, index, home)?;
        let catalog = Catalog { has_clblast, own: Vec::new() };
        Ok(Self {
            speeds: tables.tuned.speeds(&record),
            place,
            record,
            machine,
            catalog,
            longest_launch: is_watched.then_some(LONGEST_WATCHED_LAUNCH),
            is_gentle: false,
            lock_name,
            run_ends: None,
            workers: WorkerPool::default(),
            home: home.folder().to_owned(),
        })
    }

    /// A table that cannot be read only leaves us with a guess.
    pub(crate) fn recall_speeds(&mut self, home: &Home) {
        self.speeds = TunedTable::of_home(home.folder()).unwrap_or_default().speeds(&self.record);
    }

    pub(crate) fn request(&self, campaign: Option<String>) -> AssignmentRequest {
        AssignmentRequest {
            campaign,
            extra_families: self.catalog.extra_families(),
            speeds: self.speeds.clone(),
            // Not every volunteer has agreed to send the peak, which a probe holds.
            ..AssignmentRequest::new(self.machine, DeviceRecord { probed: None, ..self.record.clone() })
        }
    }

    pub(crate) fn worker_settings(&self) -> WorkerSettings {
        let longest_launch_ms = self.longest_launch.map(|time| time.as_secs_f64() * 1e3);
        let setup = Setup {
            place: self.place,
            record: self.record.clone(),
            catalog: self.catalog.clone(),
            longest_launch_ms,
            home: Some(self.home.clone()),
        };
        WorkerSettings {
            setup,
            is_gentle: self.is_gentle,
            priority: if self.is_gentle { Priority::Low } else { Priority::Normal },
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity { machine: self.machine, driver: self.record.driver.clone() }
    }

    pub(crate) fn title(&self) -> String {
        self.record.model().title()
    }

    /// Drops, with a note, the problems whose precision the device lacks. Any other misfit is an error.
    pub(crate) fn runnable(&self, problems: Vec<Problem>) -> Result<Vec<Problem>> {
        let (kept, skipped): (Vec<_>, Vec<_>) =
            problems.into_iter().partition(|problem| self.record.supports(problem.precision));
        match skipped.first() {
            Some(problem) if kept.is_empty() => self.record.can_run(problem)?,
            Some(_) => note(format!("{} has no double precision, so d and z are skipped.", self.title())),
            None => {}
        }
        kept.iter().try_for_each(|problem| self.record.can_run(problem))?;
        Ok(kept)
    }
}
