//! What `bench` measured, and the files that it can be written as.

mod clblast;
mod rocsparse;

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, DeviceRecord, KernelShare, Problem,
    statistics::{Pruned, Timing},
};
use serde::Serialize;
use serde_json::json;

use crate::spreadsheet::{self, CONFIG, PROBLEM, TIMING};

/// Our own name among the libraries.
pub const OURS: &str = "gemmcrowd";
/// CLBlast with the parameters that `tune` found, where `clblast` is the library as shipped.
pub const TUNED_CLBLAST: &str = "clblast-tuned";

#[derive(Serialize)]
pub struct Report {
    pub date: DateTime<Utc>,
    pub version: &'static str,
    pub command: String,
    pub device: DeviceRecord,
    /// Those of one problem stand together.
    pub results: Vec<Case>,
}

#[derive(Clone, Serialize)]
pub struct Case {
    /// Its part of a suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<&'static str>,
    pub problem: Problem,
    pub library: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library_version: Option<String>,
    #[serde(flatten)]
    pub config: Option<Config>,
    #[serde(flatten)]
    pub timing: Timing,
    #[serde(flatten)]
    pub pruned: Pruned,
    pub kernels: Vec<KernelShare>,
    pub samples_ms: Vec<f64>,
}

impl Report {
    /// The cases of each problem.
    pub fn points(&self) -> impl Iterator<Item = &[Case]> {
        self.results.chunk_by(|one, other| (one.panel, one.problem) == (other.panel, other.problem))
    }

    /// Every row names its run, so that files can be joined.
    pub fn to_csv(&self) -> String {
        let run = [
            ("date", "/run/date", "When the sweep began"),
            ("version", "/run/version", "The client's"),
            ("device", "/run/device", "The model's name"),
            ("driver", "/run/driver", "The driver's version"),
            ("command", "/run/command", "As it was typed"),
        ];
        let pruned = [
            ("min_ms", "/min_ms", "Of the samples that were kept"),
            ("mean_ms", "/mean_ms", "Likewise"),
            ("deviation_ms", "/deviation_ms", "Likewise"),
            ("pruned", "/pruned", "How many were not kept"),
        ];
        let (library, panel) = (("library", "/library", "What was timed"), ("panel", "/panel", "Its part of a suite"));
        let columns = [PROBLEM, &[library], TIMING, &pruned, CONFIG, &[panel], &run];
        let row = |case: &Case| {
            let mut row = json!(case);
            row["run"] = json!({
                "date": self.date,
                "version": self.version,
                "device": self.device.model().title(),
                "driver": self.device.driver,
                "command": self.command,
            });
            row
        };
        String::from_utf8_lossy(&spreadsheet::encode(&columns, self.results.iter().map(row), true)).into_owned()
    }
}
