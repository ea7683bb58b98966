//! Sending what the journal holds and the server lacks.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    path::PathBuf,
};

use anyhow::Result;
use gemmcrowd_core::{
    Measurement, limits,
    protocol::{Batch, Disposition},
};
use uuid::Uuid;

use crate::{
    account::Account,
    api::{Api, Refusal},
    journal::{Header, Run, read_runs},
    terminal::{note, print_json},
};

/// The most that one measurement takes as JSON: all its samples, or a message in which everything is escaped.
const MEASUREMENT_BYTES: usize = 32 << 10;
const PER_BATCH: usize = limits::BODY_BYTES / MEASUREMENT_BYTES;

#[derive(Default)]
pub(crate) struct Sent {
    counts: BTreeMap<Disposition, usize>,
    /// The first reason given for each way of not storing.
    reasons: BTreeMap<Disposition, String>,
    /// By name, the pages of the devices.
    pub pages: BTreeMap<String, String>,
}

fn batch(header: &Header, measurements: &[Measurement]) -> Batch {
    Batch {
        client_version: header.client_version.clone(),
        machine: header.machine,
        device: header.device.clone(),
        measurements: measurements.to_vec(),
    }
}

/// Calls `each` with every run, and the position of its first unsent measurement.
fn unsent(
    journals: &[PathBuf],
    marks: &HashMap<Uuid, usize>,
    mut each: impl FnMut(&Run, usize) -> Result<()>,
) -> Result<()> {
    journals.iter().try_for_each(|journal| {
        read_runs(
            journal,
            |_| true,
            |run| each(&run, marks.get(&run.header.id).map_or(0, |&sent| sent.min(run.measurements.len()))),
        )
    })
}

/// Prints the batches exactly as they would be sent.
pub(crate) fn rehearse(journals: &[PathBuf], account: Option<&Account>) -> Result<()> {
    let marks = account.map(Account::marks).transpose()?.unwrap_or_default();
    let mut count = 0;
    unsent(journals, &marks, |run, sent| {
        count += run.measurements.len() - sent;
        run.measurements[sent..].chunks(PER_BATCH).try_for_each(|chunk| print_json(&batch(&run.header, chunk)))
    })?;
    note(format!("Measurements that wait to be sent: {count}."));
    Ok(())
}

pub(crate) fn send(journals: &[PathBuf], api: &Api, account: &Account, token: &str) -> Result<Sent> {
    let mut total = Sent::default();
    unsent(journals, &account.marks()?, |run, mut settled| {
        let mut is_unbroken = true;
        for chunk in run.measurements[settled..].chunks(PER_BATCH) {
            let receipt = match api.upload(token, &batch(&run.header, chunk)) {
                Ok(receipt) => receipt,
                // One damaged run must not hold up the others.
                Err(error) if error.is::<Refusal>() => {
                    total.add(Disposition::Refused, chunk.len(), Some(error.to_string()));
                    break;
                }
                Err(error) => return Err(error),
            };
            total.pages.insert(receipt.device.name, format!("{}/devices/{}", api.address, receipt.device.slug));
            is_unbroken &= receipt.results.len() == chunk.len();
            for verdict in receipt.results {
                is_unbroken &= verdict.status != Disposition::TryLater;
                total.add(verdict.status, 1, verdict.reason);
            }
            if is_unbroken {
                settled += chunk.len();
                account.mark(run.header.id, settled)?;
            }
        }
        Ok(())
    })?;
    Ok(total)
}

impl Sent {
    fn add(&mut self, status: Disposition, count: usize, reason: Option<String>) {
        *self.counts.entry(status).or_default() += count;
        if let Some(reason) = reason {
            self.reasons.entry(status).or_insert(reason);
        }
    }

    pub(crate) fn has_refusals(&self) -> bool {
        self.counts.contains_key(&Disposition::Refused)
    }
}

impl fmt::Display for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |(status, count): (&Disposition, &usize)| {
            let fate = match status {
                Disposition::Stored => "stored",
                Disposition::Duplicate => "there already",
                Disposition::Refused => "refused",
                Disposition::TryLater => "kept for later",
            };
            format!("{count} {fate}{}", self.reasons.get(status).map_or(String::new(), |reason| format!(" ({reason})")))
        };
        match &self.counts.iter().map(describe).collect::<Vec<_>>()[..] {
            [] => write!(f, "The server has everything already."),
            parts => write!(f, "Measurements sent: {}.", parts.join(", ")),
        }
    }
}
