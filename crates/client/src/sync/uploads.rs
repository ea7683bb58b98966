//! Sending what the journal holds and the server lacks.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gemmcrowd_core::{
    Config, Measurement, Outcome,
    import::Import,
    limits,
    observation::FindingKind,
    protocol::{Batch, Disposition, News, Receipt},
};
use gemmcrowd_kernels::Origin;
use itertools::Itertools;
use uuid::Uuid;

use super::{
    account::Account,
    api::{Api, Refusal, Unavailable, Upload},
    ledger::{Ledger, WHOLE},
};
use crate::{
    journal::{Label, Run, read_imports, read_runs},
    terminal::{count, note, note_once, print_json},
};

/// The most that one measurement takes as JSON: all its samples, or a message in which everything is escaped.
const MEASUREMENT_BYTES: usize = 32 << 10;
const PER_BATCH: usize = limits::BODY_BYTES / MEASUREMENT_BYTES;

#[derive(Default)]
pub(crate) struct Sent {
    counts: BTreeMap<Disposition, usize>,
    /// The first reason given for each way of not storing.
    reasons: BTreeMap<Disposition, String>,
    /// Observations that stay here, because the volunteer has not agreed to send them.
    without_consent: BTreeSet<FindingKind>,
    /// Runs that the site has lost, and that are in none of the journals.
    lost_elsewhere: usize,
    /// By name, the pages of the devices.
    pub pages: BTreeMap<String, String>,
    /// One for each upload.
    pub news: Vec<News>,
}

/// What to send from where. Imports and researchers' own kernels stay here unless they are asked for.
#[derive(Default)]
pub(crate) struct Outbox {
    pub journals: Vec<PathBuf>,
    pub with_imports: bool,
    pub with_all_own: bool,
    /// Own kernels that are sent in any case.
    pub own_families: Vec<String>,
    /// Send everything, also what was sent or erased before.
    pub again: bool,
}

/// The unsent part of a run or an import.
struct Waiting {
    id: Uuid,
    sent: usize,
    has_ended: bool,
    observes: Option<FindingKind>,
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
        has_ended,
        observes: header.observes,
        uploads: measured.chain(observed).map(|(batch, count)| (Upload::Batch(Box::new(batch)), count)).collect(),
    }
}

fn parts(mut import: Import, id: Uuid, sent: usize) -> Waiting {
    let results = std::mem::take(&mut import.results);
    let chunks = results.get(sent..).unwrap_or_default().chunks(limits::BATCH_MEASUREMENTS);
    let upload =
        |chunk: &[_]| (Upload::Import { id, part: Import { results: chunk.to_vec(), ..import.clone() } }, chunk.len());
    Waiting { id, sent, has_ended: true, observes: None, uploads: chunks.map(upload).collect() }
}

/// How many runs the site lacks, in whole or in part.
pub(crate) fn unsent_runs(journal: &Path, labels: &[Label], ledger: &Ledger) -> Result<usize> {
    let mut count = labels.iter().filter(|label| ledger.sent(label.id) == 0).count();
    // A run that was killed has no end, so its length must be read.
    let is_partly_sent = |label: &Label| (1..WHOLE).contains(&ledger.sent(label.id));
    if labels.iter().any(is_partly_sent) {
        read_runs(journal, is_partly_sent, |run| {
            count += usize::from(run.measurements.len() + run.observations.len() > ledger.sent(run.header.id));
            Ok(())
        })?;
    }
    Ok(count)
}

impl Outbox {
    /// Hands over what waits. What the site has lost was asked for once, so it goes even if it is private.
    /// Returns the lost runs that are in none of the journals.
    fn each(&self, ledger: &Ledger, mut each: impl FnMut(Waiting) -> Result<()>) -> Result<HashSet<Uuid>> {
        let is_private = |config: &Config| {
            config.origin() == Origin::Own && !self.with_all_own && !self.own_families.contains(&config.family)
        };
        let mut lost = ledger.lost_runs();
        for journal in &self.journals {
            read_runs(
                journal,
                |label| ledger.sent(label.id) != WHOLE,
                |run| {
                    let id = run.header.id;
                    let observed = run.observations.iter().filter_map(|observation| observation.finding.kernel());
                    if lost.remove(&id)
                        || !run
                            .measurements
                            .iter()
                            .map(|measurement| &measurement.config)
                            .chain(observed)
                            .any(is_private)
                    {
                        return each(batches(run, ledger.sent(id)));
                    }
                    note_once("Runs of your own kernels stay here without `upload --include own`.".to_owned());
                    Ok(())
                },
            )?;
            if self.with_imports || !lost.is_empty() {
                read_imports(journal, |import| {
                    let id = import.id();
                    if lost.remove(&id) || self.with_imports {
                        each(parts(import, id, ledger.sent(id)))
                    } else {
                        Ok(())
                    }
                })?;
            }
        }
        Ok(lost)
    }

    fn ledger(&self, account: Option<&Account>, token: Option<&str>) -> Result<Ledger> {
        account.filter(|_| !self.again).map_or(Ok(Ledger::blank(token)), |account| Ledger::read(account, token))
    }

    /// Prints the bodies exactly as they would be sent.
    pub(crate) fn show_dry_run(&self, account: Option<&Account>) -> Result<()> {
        let (token, mut count) = (account.map(Account::token).transpose()?.flatten(), 0);
        self.each(&self.ledger(account, token.as_deref())?, |waiting| {
            if waiting.observes.is_some() {
                note_once("Observations are sent only as far as you have agreed.".into());
            }
            waiting.uploads.iter().try_for_each(|(upload, results)| {
                count += results;
                print_json(upload)
            })
        })?;
        note(format!("Results that wait to be sent: {count}."));
        Ok(())
    }

    pub(crate) fn send(&self, api: &Api, account: &Account, token: &str) -> Result<Sent> {
        let mut ledger = self.ledger(Some(account), Some(token))?;
        ledger.compare(api, account, token)?;
        let lost = ledger.lost_runs();
        let mut sender = Sender { api, account, token, ledger: &ledger, consent_version: None, total: Sent::default() };
        let lost_elsewhere = self.each(&ledger, |waiting| {
            if lost.contains(&waiting.id) {
                note_once(format!("{} has lost some of your results, so they are sent again.", api.address));
            }
            sender.send(waiting)
        })?;
        Ok(Sent { lost_elsewhere: lost_elsewhere.len(), ..sender.total })
    }
}

struct Sender<'a> {
    api: &'a Api,
    account: &'a Account,
    token: &'a str,
    ledger: &'a Ledger,
    /// The volunteer's, which is asked for when something first needs it.
    consent_version: Option<u32>,
    total: Sent,
}

impl Sender<'_> {
    fn send(&mut self, Waiting { id, mut sent, has_ended, mut observes, mut uploads }: Waiting) -> Result<()> {
        if uploads.is_empty() {
            return Ok(());
        }
        // A record's probe holds the device's peak. Measurements can do without it, but a survey is relative to it.
        for (upload, _) in &mut uploads {
            if let Upload::Batch(batch) = upload
                && batch.device.probed.is_some()
                && FindingKind::Peak.consent_version() > self.consent_version()?
            {
                batch.device.probed = None;
                observes = observes.and(Some(FindingKind::Peak));
            }
        }
        if let Some(kind) = observes
            && kind.consent_version() > self.consent_version()?
        {
            self.total.without_consent.insert(kind);
            return Ok(());
        }
        if !self.ledger.has_begun(id) {
            self.ledger.mark(self.account, id, [sent, sent], None)?;
        }
        let end = sent + uploads.iter().map(|(_, count)| count).sum::<usize>();
        for (upload, count) in uploads {
            let Some(Receipt { key, device, results, news }) = self.upload(&upload, count)? else { break };
            self.total.pages.insert(device.name, format!("{}/devices/{}", self.api.address, device.slug));
            self.total.news.push(news);
            // An upload with a result that must be sent again gets no mark.
            if results.len() == count && results.iter().all(|verdict| verdict.status != Disposition::TryLater) {
                let to = if has_ended && sent + count == end { WHOLE } else { sent + count };
                self.ledger.mark(self.account, id, [sent, to], Some(key))?;
            }
            results.into_iter().for_each(|verdict| self.total.add(verdict.status, 1, verdict.reason));
            sent += count;
        }
        Ok(())
    }

    fn consent_version(&mut self) -> Result<u32> {
        let ask = || self.api.volunteer(self.token).map(|volunteer| volunteer.consent_version);
        Ok(*self.consent_version.insert(self.consent_version.map_or_else(ask, Ok)?))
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

    /// The site has everything now.
    pub(crate) fn is_complete(&self) -> bool {
        self.counts.keys().all(|status| [Disposition::Stored, Disposition::Duplicate].contains(status))
            && self.without_consent.is_empty()
            && self.lost_elsewhere == 0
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
            [] if self.without_consent.is_empty() => write!(f, "Nothing waits to be sent.")?,
            [] => write!(f, "Nothing was sent.")?,
            parts => write!(f, "Results sent: {}.", parts.join(", "))?,
        }
        if !self.without_consent.is_empty() {
            write!(
                f,
                " These observations stay here, as you have not agreed to send them: {}.",
                self.without_consent.iter().join(", ")
            )?;
        }
        if self.lost_elsewhere > 0 {
            write!(
                f,
                " The site has lost {} from other journals: upload those again.",
                count(self.lost_elsewhere, "run")
            )?;
        }
        Ok(())
    }
}
