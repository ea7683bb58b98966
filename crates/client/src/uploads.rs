//! Sending what the journal holds and the server lacks.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    path::PathBuf,
};

use anyhow::Result;
use gemmcrowd_core::{
    Measurement, Outcome,
    import::Import,
    limits,
    protocol::{Batch, Disposition, Receipt},
};
use gemmcrowd_kernels::Origin;
use uuid::Uuid;

use crate::{
    account::Account,
    api::{Api, Refusal, Unavailable, Upload},
    journal::{Run, read_imports, read_runs},
    terminal::{note, print_json},
};

/// The most that one measurement takes as JSON: all its samples, or a message in which everything is escaped.
const MEASUREMENT_BYTES: usize = 32 << 10;
const PER_BATCH: usize = limits::BODY_BYTES / MEASUREMENT_BYTES;

/// The mark of a run that has ended and was sent whole, so that it need not be read again.
const SETTLED: usize = u32::MAX as usize;

#[derive(Default)]
pub(crate) struct Sent {
    counts: BTreeMap<Disposition, usize>,
    /// The first reason given for each way of not storing.
    reasons: BTreeMap<Disposition, String>,
    /// By name, the pages of the devices.
    pub pages: BTreeMap<String, String>,
}

/// What to send from where. Imports and researchers' own kernels stay here unless they are asked for.
#[derive(Default)]
pub(crate) struct Outbox {
    pub journals: Vec<PathBuf>,
    pub with_imports: bool,
    pub with_all_own: bool,
    /// Own kernels that are sent in any case.
    pub own_families: Vec<String>,
}

/// The unsent part of a run or an import.
struct Waiting {
    id: Uuid,
    sent: usize,
    is_whole: bool,
    /// Each with its number of results.
    uploads: Vec<(Upload, usize)>,
}

fn batches(Run { header, mut measurements, has_ended, .. }: Run, sent: usize) -> Waiting {
    let is_own = |measurement: &&mut Measurement| measurement.config.origin() == Origin::Own;
    for measurement in measurements.iter_mut().filter(is_own) {
        // A compiler quotes the source, which is not ours to publish.
        if let Outcome::Failed(failure) = &mut measurement.outcome {
            failure.detail.clear();
        }
    }
    let batch = |chunk: &[Measurement]| Batch {
        client_version: header.client_version.clone(),
        machine: header.machine,
        device: header.device.clone(),
        measurements: chunk.to_vec(),
    };
    let chunks = measurements.get(sent..).unwrap_or_default().chunks(PER_BATCH);
    Waiting {
        id: header.id,
        sent,
        is_whole: has_ended,
        uploads: chunks.map(|chunk| (Upload::Batch(Box::new(batch(chunk))), chunk.len())).collect(),
    }
}

fn parts(mut import: Import, marks: &HashMap<Uuid, usize>) -> Waiting {
    let id = import.id();
    let (results, sent) = (std::mem::take(&mut import.results), marks.get(&id).copied().unwrap_or(0));
    let chunks = results.get(sent..).unwrap_or_default().chunks(limits::BATCH_MEASUREMENTS);
    let upload =
        |chunk: &[_]| (Upload::Import { id, part: Import { results: chunk.to_vec(), ..import.clone() } }, chunk.len());
    Waiting { id, sent, is_whole: true, uploads: chunks.map(upload).collect() }
}

impl Outbox {
    fn each(&self, marks: &HashMap<Uuid, usize>, mut each: impl FnMut(Waiting) -> Result<()>) -> Result<()> {
        let is_private = |measurement: &Measurement| {
            let family = &measurement.config.family;
            Origin::of(family) == Origin::Own && !self.with_all_own && !self.own_families.contains(family)
        };
        for journal in &self.journals {
            read_runs(
                journal,
                |header| marks.get(&header.id) != Some(&SETTLED),
                |run| {
                    let sent = marks.get(&run.header.id).copied().unwrap_or(0);
                    if run.measurements.iter().any(is_private) { Ok(()) } else { each(batches(run, sent)) }
                },
            )?;
            if self.with_imports {
                read_imports(journal, |import| each(parts(import, marks)))?;
            }
        }
        Ok(())
    }

    /// Prints the bodies exactly as they would be sent.
    pub(crate) fn show_dry_run(&self, account: Option<&Account>) -> Result<()> {
        let mut count = 0;
        self.each(&account.map(Account::marks).transpose()?.unwrap_or_default(), |waiting| {
            waiting.uploads.iter().try_for_each(|(upload, results)| {
                count += results;
                print_json(upload)
            })
        })?;
        note(format!("Measurements that wait to be sent: {count}."));
        Ok(())
    }

    pub(crate) fn send(&self, api: &Api, account: &Account, token: &str) -> Result<Sent> {
        if let Some(witness) = account.witness()?
            && api.lacks(token, &witness)?
        {
            note(format!("{} no longer has what was last sent to it, so everything is sent again.", api.address));
            account.drop_marks()?;
        }
        let mut sender = Sender { api, account, token, total: Sent::default() };
        self.each(&account.marks()?, |waiting| sender.send(waiting))?;
        Ok(sender.total)
    }
}

struct Sender<'a> {
    api: &'a Api,
    account: &'a Account,
    token: &'a str,
    total: Sent,
}

impl Sender<'_> {
    fn send(&mut self, Waiting { id, mut sent, is_whole, uploads }: Waiting) -> Result<()> {
        let end = sent + uploads.iter().map(|(_, count)| count).sum::<usize>();
        // A mark covers all before it, so it stops at the first result that must be sent again.
        let mut is_unbroken = true;
        for (upload, count) in uploads {
            let Some(Receipt { device, results }) = self.upload(&upload, count)? else { break };
            self.total.pages.insert(device.name, format!("{}/devices/{}", self.api.address, device.slug));
            if let Some(stored) = results.iter().rfind(|verdict| verdict.status == Disposition::Stored) {
                self.account.set_witness(&upload.route_of(stored.id))?;
            }
            is_unbroken &= results.len() == count;
            for verdict in results {
                is_unbroken &= verdict.status != Disposition::TryLater;
                self.total.add(verdict.status, 1, verdict.reason);
            }
            if is_unbroken {
                sent += count;
                self.account.mark(id, if is_whole && sent == end { SETTLED } else { sent })?;
            }
        }
        Ok(())
    }

    /// `None` if the server cannot take this upload but is otherwise well. One run must not hold up the others.
    fn upload(&mut self, upload: &Upload, count: usize) -> Result<Option<Receipt>> {
        let error = match self.api.upload(self.token, upload) {
            Ok(receipt) => return Ok(Some(receipt)),
            Err(error) => error,
        };
        let is_about_this_upload =
            |failure: &Unavailable| failure.is_own_error && self.api.volunteer(self.token).is_ok();
        let status = match error.downcast_ref() {
            Some(failure) if is_about_this_upload(failure) => Disposition::TryLater,
            _ if error.is::<Refusal>() => Disposition::Refused,
            _ => return Err(error),
        };
        self.total.add(status, count, Some(error.to_string()));
        Ok(None)
    }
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
            [] => write!(f, "Nothing waits to be sent."),
            parts => write!(f, "Measurements sent: {}.", parts.join(", ")),
        }
    }
}
