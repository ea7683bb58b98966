//! Sending what the journal holds and the server lacks.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gemmcrowd_core::{
    Config, Kind, Kinds, Measurement, Outcome,
    import::Import,
    limits,
    protocol::{Batch, Disposition, Receipt},
};
use gemmcrowd_kernels::Origin;
use itertools::Itertools;
use uuid::Uuid;

use crate::{
    account::Account,
    api::{Api, Refusal, Unavailable, Upload},
    journal::{Label, Run, read_imports, read_runs},
    terminal::{note, note_once, print_json},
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
    /// Those of the runs that stay here, because the server does not know them or the volunteer has not agreed.
    held_back: BTreeSet<Kind>,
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
    kinds: Vec<Kind>,
    /// Each with its number of results.
    uploads: Vec<(Upload, usize)>,
}

fn batches(Run { header, mut measurements, observations, has_ended, .. }: Run, sent: usize) -> Waiting {
    let is_own = |measurement: &&mut Measurement| measurement.config.origin() == Origin::Own;
    for measurement in measurements.iter_mut().filter(is_own) {
        // A compiler quotes the source, which is not ours to publish.
        if let Outcome::Failed(failure) = &mut measurement.outcome {
            failure.detail.clear();
        }
    }
    let empty = || Batch {
        client_version: header.client_version.clone(),
        machine: header.machine,
        device: header.device.clone(),
        measurements: Vec::new(),
        observations: Vec::new(),
    };
    // A run holds only one of the two.
    let measured = measurements
        .get(sent..)
        .unwrap_or_default()
        .chunks(PER_BATCH)
        .map(|chunk| (Batch { measurements: chunk.to_vec(), ..empty() }, chunk.len()));
    let observed = observations
        .get(sent..)
        .unwrap_or_default()
        .chunks(PER_BATCH)
        .map(|chunk| (Batch { observations: chunk.to_vec(), ..empty() }, chunk.len()));
    Waiting {
        id: header.id,
        sent,
        is_whole: has_ended,
        kinds: header.label().kinds().collect(),
        uploads: measured.chain(observed).map(|(batch, count)| (Upload::Batch(Box::new(batch)), count)).collect(),
    }
}

fn parts(mut import: Import, marks: &HashMap<Uuid, usize>) -> Waiting {
    let (id, kinds) = (import.id(), import.kinds());
    let (results, sent) = (std::mem::take(&mut import.results), marks.get(&id).copied().unwrap_or(0));
    let chunks = results.get(sent..).unwrap_or_default().chunks(limits::BATCH_MEASUREMENTS);
    let upload =
        |chunk: &[_]| (Upload::Import { id, part: Import { results: chunk.to_vec(), ..import.clone() } }, chunk.len());
    Waiting { id, sent, is_whole: true, kinds, uploads: chunks.map(upload).collect() }
}

/// The runs that a server with these marks lacks, in whole or in part.
pub(crate) fn unsent_runs(journal: &Path, labels: &[Label], marks: &HashMap<Uuid, usize>) -> Result<usize> {
    let mut count = labels.iter().filter(|label| !marks.contains_key(&label.id)).count();
    // A run that was killed never ends, so only its length tells.
    let is_unsettled = |label: &Label| marks.get(&label.id).is_some_and(|&sent| sent != SETTLED);
    if labels.iter().any(is_unsettled) {
        read_runs(journal, is_unsettled, |run| {
            count += usize::from(run.measurements.len() + run.observations.len() > marks[&run.header.id]);
            Ok(())
        })?;
    }
    Ok(count)
}

impl Outbox {
    fn each(&self, marks: &HashMap<Uuid, usize>, mut each: impl FnMut(Waiting) -> Result<()>) -> Result<()> {
        let is_private = |config: &Config| {
            config.origin() == Origin::Own && !self.with_all_own && !self.own_families.contains(&config.family)
        };
        for journal in &self.journals {
            read_runs(
                journal,
                |label| marks.get(&label.id) != Some(&SETTLED),
                |run| {
                    let sent = marks.get(&run.header.id).copied().unwrap_or(0);
                    let observed = run.observations.iter().filter_map(|observation| observation.finding.kernel());
                    if !run.measurements.iter().map(|measurement| &measurement.config).chain(observed).any(is_private) {
                        return each(batches(run, sent));
                    }
                    note_once("Runs of your own kernels stay here without `upload --include own`.".to_owned());
                    Ok(())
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
            if !waiting.kinds.is_empty() {
                note_once(
                    "Batches and observations go only to a site that knows them, and as far as you have agreed.".into(),
                );
            }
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
        let mut sender = Sender { api, account, token, kinds: None, total: Sent::default() };
        self.each(&account.marks()?, |waiting| sender.send(waiting))?;
        Ok(sender.total)
    }
}

struct Sender<'a> {
    api: &'a Api,
    account: &'a Account,
    token: &'a str,
    /// Asked for when the first run needs any.
    kinds: Option<Kinds>,
    total: Sent,
}

impl Sender<'_> {
    fn send(&mut self, Waiting { id, mut sent, is_whole, kinds, uploads }: Waiting) -> Result<()> {
        for kind in kinds {
            let allowed = self.kinds.take().map_or_else(|| self.api.kinds_to_send(self.token), Ok)?;
            if !self.kinds.insert(allowed).has(kind) {
                self.total.held_back.insert(kind);
                return Ok(());
            }
        }
        let end = sent + uploads.iter().map(|(_, count)| count).sum::<usize>();
        // A mark covers all before it, so it stops at the first result that must be sent again.
        let mut is_unbroken = true;
        for (upload, count) in uploads {
            let Some(Receipt { device, results }) = self.upload(&upload, count)? else { break };
            self.total.pages.insert(device.name, format!("{}/devices/{}", self.api.address, device.slug));
            let stored = results.iter().rfind(|it| matches!(it.status, Disposition::Stored | Disposition::Duplicate));
            if let Some(route) = stored.and_then(|stored| upload.route_of(stored.id)) {
                self.account.set_witness(&route)?;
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
            [] if self.held_back.is_empty() => write!(f, "Nothing waits to be sent.")?,
            [] => write!(f, "Nothing was sent.")?,
            parts => write!(f, "Measurements sent: {}.", parts.join(", "))?,
        }
        if !self.held_back.is_empty() {
            let kinds = self.held_back.iter().join(", ");
            write!(
                f,
                " These kinds of data stay here, as the site does not know them or you have not agreed to send them: {kinds}."
            )?;
        }
        Ok(())
    }
}
