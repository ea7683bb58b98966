//! Writing out what the journal holds.

use std::io::Write;

use anyhow::{Result, bail, ensure};
use gemmcrowd_core::{
    Measurement,
    statistics::{Interval, Timing},
};
use gemmcrowd_formats::{
    spreadsheet::{self, CONFIG, IDENTITY, OUTCOME, PROBLEM, SAMPLING, TIMING},
    t4,
};
use serde_json::json;

use crate::{
    journal::{Header, Run},
    usage::Usage,
};

/// Takes runs one at a time, so that a long journal need not fit in memory.
pub(super) enum Writer {
    Journal,
    Csv { has_header: bool },
    T4(Option<(Box<Header>, Vec<Measurement>)>),
}

impl Writer {
    pub(super) fn add(&mut self, run: Run, out: &mut impl Write) -> Result<()> {
        match self {
            Self::Journal => run.write(out)?,
            Self::Csv { has_header } => out.write_all(&csv(&run, !std::mem::replace(has_header, true)))?,
            Self::T4(held) => {
                let (first, measurements) = held.get_or_insert_with(|| (Box::new(run.header.clone()), Vec::new()));
                ensure!(
                    first.problem == run.header.problem,
                    Usage::of(format!(
                        "a T4 file holds one problem, but both {} and {} match: choose with --precision, --size and --trans",
                        first.problem, run.header.problem
                    ))
                );
                if (first.machine, &first.device.driver) != (run.header.machine, &run.header.device.driver) {
                    bail!(Usage::of("a T4 file holds one device under one driver: choose it with --device"));
                }
                measurements.extend(run.measurements);
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, out: &mut impl Write) -> Result<()> {
        if let Self::T4(Some((header, measurements))) = self {
            serde_json::to_writer_pretty(&mut *out, &t4::write(&header.device, &header.problem, &measurements))?;
        }
        Ok(out.flush()?)
    }
}

fn csv(run: &Run, with_header: bool) -> Vec<u8> {
    let origin = [("device", "/device", "The model's name"), ("driver", "/driver", "The driver's version")];

    #[derive(serde::Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        measurement: &'a Measurement,
        #[serde(flatten)]
        timing: Option<Timing>,
        #[serde(flatten)]
        device: &'a serde_json::Value,
    }
    let device = &json!({ "device": run.header.device.model().title(), "driver": run.header.device.driver });
    let rows = run.measurements.iter().map(|measurement| {
        let samples = measurement.outcome.timed().map(|timed| &timed.samples_ms).filter(|samples| !samples.is_empty());
        Row {
            measurement,
            timing: samples.map(|samples| Timing::new(&measurement.problem, Interval::of(samples))),
            device,
        }
    });
    spreadsheet::encode(&[IDENTITY, &origin, PROBLEM, CONFIG, OUTCOME, TIMING, SAMPLING], rows, with_header)
}
