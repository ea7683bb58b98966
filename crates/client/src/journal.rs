//! Everything that was measured, as lines of JSON that are only ever appended.
//!
//! Each run has a file of its own, so processes that share a home never write to one file.

mod history;
mod imports;
mod read;
mod record;
mod table;
mod write;

use gemmcrowd_core::{Config, DeviceRecord, Measurement, Problem};
pub(crate) use history::History;
pub(crate) use imports::{has_import, keep_import, read_imports};
pub(crate) use read::{Run, read_runs};
pub(crate) use record::{Record, rank_alone};
use serde::{Deserialize, Serialize};
pub(crate) use table::update_table;
use uuid::Uuid;
pub(crate) use write::Journal;

const FORMAT: u32 = 1;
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
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Run(Box<Header>),
    /// On disk before a launch. If nothing follows, the launch may have taken the machine down.
    AboutToRun(Config),
    Measurement(Measurement),
    /// These measurements turned out to lie in a stretch of drift.
    Drifted(Vec<Uuid>),
    /// The run ended in good order.
    End {},
}
