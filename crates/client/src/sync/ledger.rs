//! What was sent to a site, under which token, and whether the site still holds it.
//!
//! A site answers each upload with a receipt, and keeps each volunteer's receipts in order. A restore cuts that list
//! short. So while the site has our latest receipt that we have checked, it has all that it had before that one.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use anyhow::{Context, Result};
use gemmcrowd_core::{limits, protocol::ReceiptKey};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    account::{Account, fingerprint},
    api::Api,
};
use crate::home::{cannot_write, read_if_present, write_atomically};

/// A mark on each line. It is only appended to, as several jobs may share a home.
const MARKS: &str = "sent";
/// Stands for the end of a run that has ended, so that one that was sent whole need not be read again.
pub(super) const WHOLE: usize = u32::MAX as usize;

/// Results `from..to` of a run or an import were sent.
#[derive(Serialize, Deserialize)]
struct Mark {
    run: Uuid,
    /// The token's fingerprint.
    sender: Option<String>,
    from: usize,
    to: usize,
    /// A mark without one is written before a run's first upload, whose answer may be lost.
    receipt: Option<ReceiptKey>,
}

impl Mark {
    fn parse(line: &str) -> Option<Self> {
        // Before 0.3.0 a mark was `RUN COUNT`.
        let old = || {
            let (run, count) = line.split_once(' ')?;
            Some(Self { run: run.parse().ok()?, sender: None, from: 0, to: count.parse().ok()?, receipt: None })
        };
        serde_json::from_str(line).ok().or_else(old)
    }
}

/// The outcome of the last comparison with the site.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Checked {
    latest_held: Option<ReceiptKey>,
    lost: HashSet<Uuid>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    marks: HashMap<Uuid, Vec<Mark>>,
    sender: Option<String>,
    checked: Checked,
}

impl Ledger {
    /// The marks for all of the site's addresses, as they count for this token. It asks the site nothing.
    pub(crate) fn read(account: &Account, token: Option<&str>) -> Result<Self> {
        let mut ledger = Self::blank(token);
        for folder in account.folders_of_site()? {
            let text = read_if_present(&folder.join(MARKS))?.unwrap_or_default();
            text.lines().filter_map(Mark::parse).for_each(|mark| ledger.marks.entry(mark.run).or_default().push(mark));
        }
        // Without it, all receipts are compared anew.
        let checked = fs::read(ledger.checked_file(account)).ok();
        ledger.checked = checked.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Ok(ledger)
    }

    /// One by which nothing was sent yet.
    pub(super) fn blank(token: Option<&str>) -> Self {
        Self { sender: token.map(fingerprint), ..Self::default() }
    }

    fn checked_file(&self, account: &Account) -> PathBuf {
        account.file(&format!("checked-{}", self.sender.as_deref().unwrap_or_default()))
    }

    /// Asks the site which of this token's receipts it holds.
    pub(super) fn compare(&mut self, api: &Api, account: &Account, token: &str) -> Result<()> {
        let own = self.marks.keys().flat_map(|&run| self.own_marks(run));
        let receipts: Vec<_> = own.filter_map(|mark| mark.receipt).sorted().collect();
        let Checked { latest_held, lost: lost_before } = &self.checked;
        let is_unchecked = |receipt: &ReceiptKey| Some(*receipt) >= *latest_held && !lost_before.contains(&receipt.id);
        let mut lost = find_lost(api, token, &receipts.iter().copied().filter(is_unchecked).collect_vec())?;
        if latest_held.is_some_and(|latest| lost.contains(&latest.id)) {
            lost = find_lost(api, token, &receipts)?;
        } else {
            lost.extend(lost_before);
        }
        let checked = Checked { latest_held: receipts.into_iter().rfind(|receipt| !lost.contains(&receipt.id)), lost };
        if checked != self.checked {
            write_atomically(&self.checked_file(account), &serde_json::to_vec(&checked)?)?;
            self.checked = checked;
        }
        Ok(())
    }

    fn marks_of(&self, run: Uuid) -> impl Iterator<Item = &Mark> {
        self.marks.get(&run).into_iter().flatten()
    }

    fn own_marks(&self, run: Uuid) -> impl Iterator<Item = &Mark> {
        self.marks_of(run).filter(|mark| mark.sender.is_some() && mark.sender == self.sender)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// Whether this token has begun to send it.
    pub(super) fn has_begun(&self, run: Uuid) -> bool {
        self.own_marks(run).next().is_some()
    }

    /// How many of a run's results need no sending. A run that went under another token is never sent under this one,
    /// because it may have been erased.
    pub(super) fn sent(&self, run: Uuid) -> usize {
        let Some(start) = self.own_marks(run).map(|mark| mark.from).min() else {
            return self
                .marks_of(run)
                .map(|mark| if mark.sender.is_some() { WHOLE } else { mark.to })
                .max()
                .unwrap_or(0);
        };
        let held =
            self.own_marks(run).filter(|mark| mark.receipt.is_some_and(|it| !self.checked.lost.contains(&it.id)));
        held.sorted_by_key(|mark| mark.from)
            .fold(start, |end, mark| if mark.from <= end { end.max(mark.to) } else { end })
    }

    /// The runs of which the site holds less than it once acknowledged to this token.
    pub(super) fn lost_runs(&self) -> HashSet<Uuid> {
        let is_lost =
            |run: &Uuid| self.own_marks(*run).map(|mark| mark.to).max().is_some_and(|to| to > self.sent(*run));
        self.marks.keys().copied().filter(is_lost).collect()
    }

    /// It counts from the next [`Self::read`] on.
    pub(super) fn mark(
        &self,
        account: &Account,
        run: Uuid,
        [from, to]: [usize; 2],
        receipt: Option<ReceiptKey>,
    ) -> Result<()> {
        // The first line break ends a line that a crash has torn.
        let line =
            format!("\n{}", serde_json::to_string(&Mark { run, sender: self.sender.clone(), from, to, receipt })?);
        let path = account.file(MARKS);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).with_context(|| cannot_write(&path))
    }
}

/// `receipts` are in the order of their positions.
fn find_lost(api: &Api, token: &str, mut receipts: &[ReceiptKey]) -> Result<HashSet<Uuid>> {
    let mut lost = HashSet::new();
    while let Some(first) = receipts.first() {
        let (held, index) =
            (api.receipts(token, first.position)?, |it: &ReceiptKey| (it.position - first.position) as usize);
        let (answered, rest) = receipts.split_at(receipts.partition_point(|it| index(it) < limits::RECEIPTS));
        lost.extend(answered.iter().filter(|it| held.get(index(it)) != Some(&it.id)).map(|it| it.id));
        receipts = rest;
    }
    Ok(lost)
}
