use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use anyhow::{Context, Result};
use chrono::Utc;
use gemmcrowd_core::{
    Config, Measurement, Problem,
    observation::FindingKind,
    observation::{Finding, Observation},
};
use uuid::Uuid;

use super::{FORMAT, Header, Line, Run, file_ending};
use crate::{
    device::Device,
    home::{Home, cannot_write},
};

/// One run's file.
pub(crate) struct Journal {
    pub run: Uuid,
    path: PathBuf,
    file: File,
    has_measurements: bool,
}

impl Journal {
    pub(crate) fn begin(
        home: &Home,
        device: &Device,
        problem: &Problem,
        observes: Option<FindingKind>,
    ) -> Result<Self> {
        let run = Uuid::new_v4();
        let folder = home.journal();
        // Names sort by time.
        let path = folder.join(format!("{}{}", Utc::now().format("%Y%m%dT%H%M%S%3f"), file_ending(run)));
        let file =
            fs::create_dir_all(folder).and_then(|()| File::create_new(&path)).with_context(|| cannot_write(&path))?;
        let mut journal = Self { run, path, file, has_measurements: false };
        journal.append(&Line::Run(Box::new(Header {
            format: FORMAT,
            id: run,
            client_version: env!("CARGO_PKG_VERSION").to_owned(),
            machine: device.machine,
            device: device.record.clone(),
            problem: *problem,
            observes,
        })))?;
        Ok(journal)
    }

    fn append(&mut self, line: &Line) -> Result<()> {
        self.file.write_all((serde_json::to_string(line)? + "\n").as_bytes()).with_context(|| cannot_write(&self.path))
    }

    /// Returns once this, and everything before it, is on the disk.
    pub(crate) fn about_to_run(&mut self, config: &Config) -> Result<()> {
        self.append(&Line::AboutToRun(config.clone()))?;
        self.file.sync_data().with_context(|| cannot_write(&self.path))
    }

    pub(crate) fn record(&mut self, measurement: Measurement) -> Result<()> {
        self.has_measurements = true;
        self.append(&Line::Measurement(measurement))
    }

    pub(crate) fn flag_drifted(&mut self, ids: Vec<Uuid>) -> Result<()> {
        self.append(&Line::Drifted(ids))
    }
}

/// Findings of one kind, as a run of their own.
pub(crate) fn record_findings(home: &Home, device: &Device, problem: Problem, findings: Vec<Finding>) -> Result<()> {
    let Some(kind) = findings.first().map(Finding::kind) else { return Ok(()) };
    let mut journal = Journal::begin(home, device, &problem, Some(kind))?;
    journal.has_measurements = true;
    findings.into_iter().try_for_each(|finding| {
        let observation =
            Observation { id: Uuid::new_v4(), run: journal.run, measured_at: Utc::now(), problem, finding };
        journal.append(&Line::Observation(observation))
    })
}

impl Run {
    /// As lines that can follow any other run's.
    pub(crate) fn write(self, out: &mut impl Write) -> Result<()> {
        let lines =
            [Line::Run(Box::new(self.header))].into_iter().chain(self.measurements.into_iter().map(Line::Measurement));
        lines
            .chain(self.observations.into_iter().map(Line::Observation))
            .chain(self.has_ended.then_some(Line::End {}))
            .try_for_each(|line| Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Without this line the next run only skips one candidate.
        let _ = self.append(&Line::End {}).and_then(|()| Ok(self.file.sync_data()?));
        if !self.has_measurements {
            let _ = fs::remove_file(&self.path);
        }
    }
}
