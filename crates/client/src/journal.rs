//! Everything that was measured, as lines of JSON that are only ever appended.
//!
//! Each run has a file of its own, so processes that share a home never write to one file.

mod history;
mod imports;
mod index;
mod read;
mod record;
mod rewriting;
mod selectors;
mod table;
mod write;

use gemmcrowd_core::{Config, DeviceRecord, Measurement, Problem, observation::FindingKind, observation::Observation};
pub(crate) use history::History;
pub(crate) use imports::{count_imports, has_import, keep_import, read_imports};
pub(crate) use read::{Run, header_of, labels, read_runs};
pub(crate) use record::{Record, rank_alone};
pub(crate) use selectors::{keep_probe, surveys_of, update_selector};
use serde::{Deserialize, Serialize};
pub(crate) use table::update_table;
use uuid::Uuid;
pub(crate) use write::{Journal, record_findings};

use crate::device::Identity;

/// Of runs and of imports. Format 1 is the same without batches, observations and imported medians.
const FORMAT: u32 = 2;
const EXTENSION: &str = "jsonl";

/// How the name of a file ends that holds this run and no other.
fn file_ending(run: Uuid) -> String {
    format!("-{}.{EXTENSION}", &run.to_string()[..8])
}

/// What the lines after it have in common.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub format: u32,
    pub id: Uuid,
    pub client_version: String,
    pub machine: Uuid,
    pub device: DeviceRecord,
    pub problem: Problem,
    /// A run holds either measurements, or observations of this one kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observes: Option<FindingKind>,
}

/// What a run can be chosen by, without being read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub id: Uuid,
    pub identity: Identity,
    pub problem: Problem,
    pub observes: Option<FindingKind>,
}

impl Header {
    pub(crate) fn label(&self) -> Label {
        let identity = Identity { machine: self.machine, driver: self.device.driver.clone() };
        Label { id: self.id, identity, problem: self.problem, observes: self.observes }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Run(Box<Header>),
    /// On disk before a launch. If nothing follows, the launch may have taken the machine down.
    AboutToRun(Config),
    Measurement(Measurement),
    Observation(Observation),
    /// These measurements turned out to lie in a stretch of drift.
    Drifted(Vec<Uuid>),
    /// The run ended in good order.
    End {},
}
